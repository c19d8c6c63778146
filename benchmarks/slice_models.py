#!/usr/bin/env python3
"""Compare models of slices, with two trivial ones, and print a table.

    benchmarks/slice_models.py WEAKSPOT TRAIN VALID TEST... [--seeds 3]

The data sets come from `weakspot dataset slice`, as JSON Lines. Each figure is a mean over the seeds, on one thread.
The time to score includes reading the rows, so the trivial models show its floor.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

Row = dict[str, Any]

TREES = "--model boost --set trees=192 --set leaves=12 --set rate=0.05 --set rows=1 --set leaf=2 --set balance=0"
NETWORK = "--input gadget --imbalance undersample --set balance=0.5 --set hidden=32 --set epochs=6 --set max-steps=160"
MODELS = {
    "trees on facts": f"{TREES} --set columns=0.6 --input facts",
    "trees on facts and gadget words": f"{TREES} --set columns=0.6 --input facts,gadget",
    "trees on facts and the slice's own words": f"{TREES} --set columns=0.6 --input facts,tokens",
    "BLSTM on gadgets": f"--model blstm {NETWORK}",
    "CNN-BLSTM on gadgets": f"--model cnn-blstm --set filters=32 {NETWORK}",
}
# The only facts that each trivial model is given.
TRIVIAL: dict[str, Callable[[Row], dict[str, int]]] = {
    "the slice's length alone": lambda row: {"lines": row["code"].count("\n")},
    "the kind of risk alone": lambda row: {fact: 1 for fact in row["facts"] if fact.startswith("risk:")},
}


def run(*words: str | Path) -> tuple[str, float]:
    """The output and the CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        words, check=True, capture_output=True, text=True, env=os.environ | {"RAYON_NUM_THREADS": "1"}
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return done.stdout, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def with_facts(source: Path, target: Path, facts: Callable[[Row], dict[str, int]]) -> Path:
    with source.open(encoding="utf-8") as lines, target.open("w", encoding="utf-8") as out:
        for row in map(json.loads, lines):
            print(json.dumps(row | {"facts": facts(row)}), file=out)
    return target


def trial(weakspot: str, options: str, sets: list[Path], seed: int, model: Path) -> list[float]:
    """ROC-AUC and PR-AUC on each test set, the seconds to train, and the microseconds to score a row."""
    train, valid, *tests = sets
    _, training = run(weakspot, "train", train, "--valid", valid, "--seed", str(seed), "-o", model, *options.split())
    figures, seconds, rows = [], 0.0, 0
    for test in tests:
        output, spent = run(weakspot, "evaluate", model, test, "--format", "json")
        result = json.loads(output)
        figures += [result["roc_auc"], result["pr_auc"]]
        seconds, rows = seconds + spent, rows + result["rows"]
    return [*figures, training, 1e6 * seconds / rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("weakspot")
    parser.add_argument("train", type=Path)
    parser.add_argument("valid", type=Path)
    parser.add_argument("tests", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    sets = [args.train, args.valid, *args.tests]
    measures = [f"{test.stem} {measure}" for test in args.tests for measure in ("ROC-AUC", "PR-AUC")]
    print("| Model", *measures, "Training, CPU s", "Scoring, µs a row |", sep=" | ")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def report(title: str, options: str, sets: list[Path], seeds: int) -> None:
            trials = [trial(args.weakspot, options, sets, seed, folder / "model") for seed in range(seeds)]
            *figures, training, scoring = map(statistics.mean, zip(*trials, strict=True))
            cells = [f"{figure:.3f}" for figure in figures]
            print(f"| {title}", *cells, f"{training:.0f}", f"{scoring:.0f} |", sep=" | ", flush=True)

        for title, facts in TRIVIAL.items():
            reduced = [with_facts(path, folder / f"{index}.jsonl", facts) for index, path in enumerate(sets)]
            report(title, f"{TREES} --input facts --set columns=1", reduced, 1)
        for title, options in MODELS.items():
            report(title, options, sets, args.seeds)


if __name__ == "__main__":
    main()
