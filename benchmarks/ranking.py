#!/usr/bin/env python3
"""How early `weakspot rank` reaches the CVE functions of whole source files, and what each signal adds.

    ranking.py FIXES.jsonl.xz [--weakspot PATH] [--model FILE]

The figures are those of `score rank`. The last row fits a weight to every signal, leaving out one package at a time.
It needs numpy and scipy.
"""

import argparse
import json
import lzma
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit, logsumexp, softmax

Numbers = NDArray[np.float64]
Span = tuple[int, int]


@dataclass
class File:
    package: str
    text: str
    spans: list[Span]
    flawed: set[Span] = field(default_factory=set)
    # As `rank` prints them, in the order of the text.
    functions: list[dict[str, Any]] = field(default_factory=list)

    def column(self, name: str) -> Numbers:
        return np.array([function.get(name, 0) for function in self.functions], dtype=float)

    def lines(self) -> Numbers:
        return self.column("end_line") - self.column("start_line") + 1

    def spans_of(self, function: dict[str, Any]) -> list[Span]:
        middle = (function["start_line"] + function["end_line"]) // 2
        return [span for span in self.spans if span[0] <= middle <= span[1]]

    def labels(self) -> Numbers:
        """One function for each flawed span, though a wrong span may hold many."""
        first = {span: at for at, it in reversed(list(enumerate(self.functions))) for span in self.spans_of(it)}
        return np.isin(range(len(self.functions)), [first.get(span, -1) for span in self.flawed]).astype(float)

    def signals(self) -> Numbers:
        lookalikes, findings = self.column("lookalikes"), self.column("findings")
        odds = logit(self.column("model_risk"))
        suspicion = np.log((0.01 + self.column("suspicion")) / 0.015)
        return np.column_stack([odds, np.log1p(lookalikes), suspicion, np.log(self.lines()), findings > 0])

    def risk_with(self, weights: list[int]) -> Numbers:
        return np.asarray(expit(self.signals()[:, : len(weights)] @ weights))

    def reached(self, scores: Numbers, cost: Callable[[Span], int], share: float) -> float:
        """How much of the flawed functions is read, best score first, within a share of the whole cost."""
        order = (span for at in np.argsort(-scores, kind="stable") for span in self.spans_of(self.functions[at]))
        left, read = share * sum(map(cost, self.spans)), 0.0
        for span in dict.fromkeys(order):
            read += (span in self.flawed) * min(1, max(0, left / cost(span)))
            left -= cost(span)
        return read


def read_files(path: Path) -> dict[str, File]:
    """The first version of each file, with every function that a fix changed in it."""
    files: dict[str, File] = {}
    with lzma.open(path) as rows:
        for fix in map(json.loads, rows):
            for changed in fix["files"]:
                first = File(fix["package"], changed["before"], [(a, b) for a, b in changed["spans"]])
                file = files.setdefault(f"{fix['package']}/{changed['path'].replace('/', '-')}", first)
                for function in changed["functions"]:
                    head = "\n".join(changed["before"].split("\n")[function["before"][0] - 1 :][:4])
                    if file.text.count(head) == 1:
                        line = file.text.partition(head)[0].count("\n") + 1
                        file.flawed.update(span for span in file.spans if span[0] == line)
    return files


def rank(files: dict[str, File], command: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, file in files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(file.text)
        output = subprocess.run([*command, folder], stdout=subprocess.PIPE, check=True).stdout
    for function in sorted(json.loads(output)["functions"], key=lambda function: function["start_line"]):
        files["/".join(Path(function["path"]).parts[-2:])].functions.append(function)


def fit(examples: list[tuple[Numbers, Numbers]]) -> Numbers:
    """The weights under which each file's flawed functions are likeliest to be the ones picked from it."""

    def loss(weights: Numbers) -> tuple[float, Numbers]:
        value = sum(labels @ (logsumexp(signals @ weights) - signals @ weights) for signals, labels in examples)
        errors = [signals.T @ (labels.sum() * softmax(signals @ weights) - labels) for signals, labels in examples]
        return value, np.sum(errors, axis=0)

    return np.asarray(minimize(loss, np.zeros(examples[0][0].shape[1]), jac=True, method="L-BFGS-B").x)


def report(name: str, files: list[File], risk: Callable[[File], Numbers]) -> None:
    """Prints both shares, each with its standard error when the packages are drawn again."""
    packages = sorted({file.package for file in files})
    totals = np.zeros((len(packages), 3))
    for file in files:
        by_risk = file.reached(risk(file), lambda _: 1, 0.05)
        by_payoff = file.reached(risk(file) / file.lines(), lambda span: span[1] - span[0] + 1, 0.1)
        totals[packages.index(file.package)] += by_risk, by_payoff, len(file.flawed)
    drawn = np.random.default_rng(0).choice(totals, (1000, len(packages))).sum(axis=1)
    shares, errors = totals.sum(axis=0)[:2] / totals[:, 2].sum(), (drawn[:, :2] / drawn[:, 2:]).std(axis=0)
    print(f"{name:34}", *(f"{share:9.3f} ± {error:.3f}" for share, error in zip(shares, errors, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fixes", type=Path)
    parser.add_argument("--weakspot", default="target/release/weakspot")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    model = ["--model", arguments.model] if arguments.model else []
    named = read_files(arguments.fixes)
    rank(named, [arguments.weakspot, "rank", "--format", "json", "--ignore", "known-cve", *model])
    files = list(named.values())

    examples = [(file.package, (file.signals(), file.labels())) for file in files if file.functions]
    packages = {file.package for file in files}
    weights = {left_out: fit([it for package, it in examples if package != left_out]) for left_out in packages}
    print(f"{'':34} {'5% of functions':>17} {'10% of lines':>17}")
    report("longest first", files, lambda file: file.lines() ** 2)
    report("model_risk", files, lambda file: file.column("model_risk"))
    report("with lookalikes", files, lambda file: file.risk_with([1, -1]))
    report("and suspicion", files, lambda file: file.risk_with([1, -1, 1]))
    report("and findings: risk", files, lambda file: file.column("risk"))
    report("every signal, weighted", files, lambda file: np.exp(file.signals() @ weights[file.package]))
    print("weights of log-odds, lookalikes, suspicion, lines and a finding:", np.mean([*weights.values()], 0).round(2))


if __name__ == "__main__":
    main()
