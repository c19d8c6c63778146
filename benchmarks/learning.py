#!/usr/bin/env python3
"""Time weakspot's models beside scikit-learn, LightGBM and PyTorch, from data file to test score.

    benchmarks/learning.py WEAKSPOT TRAIN VALID TEST [--models forest,boost] [--seeds 5] [--threads 2]

The data sets are JSON Lines with `code` and `label`. Both sides read the same rows, keep 4,000 words, weight
the classes alike, score the validation rows for a threshold, and then score the test rows.
Needs: pip install scikit-learn lightgbm torch
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

WORDS = 4000
STEPS = 400
EPOCHS = 3
TOKEN = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|\w+|->|[-+&|<>=!]=|&&|\|\||\+\+|--|<<|>>|\S', re.DOTALL)


def tokens(code: str) -> list[str]:
    return ['"' if word[0] == '"' else word for word in TOKEN.findall(code) if word[:2] not in ("//", "/*")]


def read(path: str) -> tuple[list[str], list[int]]:
    codes, labels = [], []
    with open(path, encoding="utf-8") as lines:
        for line in lines:
            row = json.loads(line)
            codes.append(row["code"])
            labels.append(int(row["label"]))
    return codes, labels


def counts(parts: list[list[str]], logarithmic: bool) -> list[Any]:
    import numpy
    from sklearn.feature_extraction.text import CountVectorizer

    vectorizer = CountVectorizer(analyzer=tokens, max_features=WORDS, dtype=numpy.float32)
    matrices = [vectorizer.fit_transform(parts[0]), *map(vectorizer.transform, parts[1:])]
    return [matrix.log1p() for matrix in matrices] if logarithmic else matrices


def classical(kind: str, parts: list[list[str]], labels: list[int], weight: float, seed: int, threads: int) -> Any:
    train, *others = counts(parts, logarithmic=kind in ("knn", "logistic"))
    classes = {0: 1.0, 1: weight}
    model: Any
    if kind == "forest":
        from sklearn.ensemble import RandomForestClassifier

        model = RandomForestClassifier(100, min_samples_leaf=3, class_weight=classes, n_jobs=threads, random_state=seed)
    elif kind == "boost":
        from lightgbm import LGBMClassifier

        model = LGBMClassifier(n_estimators=320, learning_rate=0.04, colsample_bytree=0.3, reg_lambda=20,
                               class_weight=classes, n_jobs=threads, random_state=seed, verbose=-1)  # fmt: skip
    elif kind == "knn":
        from sklearn.neighbors import KNeighborsClassifier

        model = KNeighborsClassifier(50, n_jobs=threads)
    else:
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(C=0.01, class_weight=classes)
    model.fit(train, labels)
    return [model.predict_proba(matrix)[:, 1] for matrix in others]


def mlp(parts: list[list[str]]) -> tuple[Any, Any, list[list[int]]]:
    """The layers, a function from (part, rows) to their logits, and the rows' lengths."""
    import torch
    from torch import nn

    matrices = counts(parts, logarithmic=True)
    layers = nn.Sequential(nn.Linear(matrices[0].shape[1], 64), nn.ReLU(), nn.Dropout(0.2), nn.Linear(64, 1))

    def logits(part: int, rows: list[int]) -> Any:
        return layers(torch.from_numpy(matrices[part][rows].toarray()))[:, 0]

    return layers, logits, [[0] * len(part) for part in parts]


def cnn(parts: list[list[str]]) -> tuple[Any, Any, list[list[int]]]:
    import torch
    from torch import nn

    texts = [[tokens(code)[:STEPS] for code in part] for part in parts]
    common = Counter(word for text in texts[0] for word in set(text)).most_common(WORDS)
    ids = {word: index for index, (word, _) in enumerate(common, 2)}
    sequences = [[torch.tensor([ids.get(word, 1) for word in text] or [0]) for text in part] for part in texts]
    embedding, convolution = nn.Embedding(WORDS + 2, 32, padding_idx=0), nn.Conv1d(32, 128, 5, padding=2)
    head = nn.Sequential(nn.ReLU(), nn.Linear(128, 64), nn.ReLU(), nn.Dropout(0.2), nn.Linear(64, 1))

    def logits(part: int, rows: list[int]) -> Any:
        padded = nn.utils.rnn.pad_sequence([sequences[part][row] for row in rows], batch_first=True)
        return head(convolution(embedding(padded).transpose(1, 2)).amax(2))[:, 0]

    return nn.ModuleList([embedding, convolution, head]), logits, [list(map(len, part)) for part in sequences]


def network(kind: str, parts: list[list[str]], labels: list[int], weight: float, seed: int, threads: int) -> Any:
    import torch

    torch.manual_seed(seed)
    torch.set_num_threads(threads)
    layers, logits, lengths = (mlp if kind == "mlp" else cnn)(parts)
    size = 128 if kind == "mlp" else 32

    def scores(part: int) -> Any:
        # Sorted by length, so that little is spent on padding.
        order = torch.tensor(lengths[part]).argsort()
        layers.eval()
        with torch.inference_mode():
            return torch.cat([logits(part, rows.tolist()) for rows in order.split(256)])[order.argsort()].numpy()

    adam, targets = torch.optim.Adam(layers.parameters(), 0.001, fused=True), torch.tensor(labels).float()
    loss = torch.nn.BCEWithLogitsLoss(pos_weight=torch.tensor(weight))
    for _ in range(EPOCHS):
        layers.train()
        for rows in torch.randperm(len(labels)).split(size):
            adam.zero_grad()
            loss(logits(0, rows.tolist()), targets[rows]).backward()
            adam.step()
        valid = scores(1)
    return valid, scores(2)


def peer(kind: str, paths: list[str], seed: int, threads: int) -> float:
    from sklearn.metrics import average_precision_score, precision_recall_curve

    parts, (train, valid, test) = zip(*map(read, paths))
    weight = ((len(train) - sum(train)) / sum(train)) ** 0.5
    fit = network if kind in ("mlp", "cnn") else classical
    valid_scores, test_scores = fit(kind, list(parts), train, weight, seed, threads)
    precision_recall_curve(valid, valid_scores)
    return float(average_precision_score(test, test_scores))


@dataclass
class Run:
    pr_auc: float = 0.0
    wall: float = 0.0
    cpu: float = 0.0
    megabytes: float = 0.0


def measure(commands: list[list[str]], threads: int) -> Run:
    """Run the commands in turn; the last prints JSON with `pr_auc`."""
    run, start = Run(), time.perf_counter()
    environment = {**os.environ, "OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": str(threads)}
    for command in commands:
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
            child = subprocess.Popen(command, stdout=out, stderr=errors, env=environment)
            _, status, usage = os.wait4(child.pid, 0)
            out.seek(0)
            errors.seek(0)
            if status:
                sys.exit(f"{' '.join(command)} failed:\n{errors.read().decode()}")
            printed = out.read()
        run.cpu += usage.ru_utime + usage.ru_stime
        run.megabytes = max(run.megabytes, usage.ru_maxrss / 1024)
    run.pr_auc, run.wall = json.loads(printed)["pr_auc"], time.perf_counter() - start
    return run


def ours(args: argparse.Namespace, kind: str, seed: int) -> Run:
    weakspot = [args.weakspot, "--threads", str(args.threads)]
    fixed_epochs = ["--set", f"epochs={EPOCHS}"] if kind in ("mlp", "cnn") else []
    with tempfile.TemporaryDirectory() as folder:
        model = os.path.join(folder, "model")
        train = ["train", args.train, "--valid", args.valid, "--model", kind, "--seed", str(seed), "-o", model]
        evaluate = ["evaluate", model, args.test, "--format", "json"]
        return measure([weakspot + train + fixed_epochs, weakspot + evaluate], args.threads)


def theirs(args: argparse.Namespace, kind: str, seed: int) -> Run:
    script = [sys.executable, __file__, args.weakspot, args.train, args.valid, args.test]
    return measure([[*script, "--models", kind, "--threads", str(args.threads), "--peer", str(seed)]], args.threads)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("weakspot", "train", "valid", "test"):
        parser.add_argument(name)
    parser.add_argument("--models", default="forest,boost,knn,logistic,mlp,cnn")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--peer-seeds", type=int, help="fewer seeds for the peers, which are slow; 0 skips them")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--peer", type=int, metavar="SEED", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.peer is not None:
        paths = [args.train, args.valid, args.test]
        print(json.dumps({"pr_auc": peer(args.models, paths, args.peer, args.threads)}))
        return
    print("| Model | By | Seeds | PR-AUC | Wall, s | CPU, s | Peak, MB |\n|---|---|---|---|---|---|---|")
    peer_seeds = args.seeds if args.peer_seeds is None else args.peer_seeds
    for kind in args.models.split(","):
        for name, side, seeds in (("weakspot", ours, args.seeds), ("peer", theirs, peer_seeds)):
            # These two draw no random numbers.
            runs = [side(args, kind, seed) for seed in range(min(seeds, 1) if kind in ("knn", "logistic") else seeds)]
            if runs:
                mean = Run(*map(statistics.fmean, zip(*(vars(run).values() for run in runs))))
                figures = f"{mean.pr_auc:.3f} | {mean.wall:.1f} | {mean.cpu:.1f} | {mean.megabytes:.0f}"
                print(f"| {kind} | {name} | {len(runs)} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
