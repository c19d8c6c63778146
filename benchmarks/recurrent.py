#!/usr/bin/env python3
"""Time the paper's BLSTM (2 x 256, batch 32) beside PyTorch's, on functions from `dataset compile`.

    benchmarks/recurrent.py WEAKSPOT DATA.jsonl [--rows 640] [--threads 2]

weakspot's times are whole commands, from file to result. PyTorch's are its loops alone.
Needs: pip install torch
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import nn
from torch.nn.utils import rnn

SLOTS, EMBEDDING, HIDDEN, LAYERS, BATCH, STEPS = 13, 8, 256, 2, 32, 400


class Blstm(nn.Module):
    def __init__(self, words: int, packed: bool) -> None:
        super().__init__()
        self.packed = packed
        self.table = nn.Embedding(words, EMBEDDING, padding_idx=0)
        self.lstm = nn.LSTM(SLOTS * EMBEDDING, HIDDEN, LAYERS, bidirectional=True)
        self.output = nn.Linear(2 * HIDDEN, 1)

    def forward(self, rows: list[torch.Tensor]) -> torch.Tensor:
        steps = self.table(rnn.pad_sequence(rows)).flatten(2)
        if self.packed:
            packed = rnn.pack_padded_sequence(steps, [len(row) for row in rows], enforce_sorted=False)
            states = rnn.pad_packed_sequence(self.lstm(packed)[0], padding_value=-1)[0]
        else:
            states = self.lstm(steps)[0]
        return self.output(states.amax(0))[:, 0]


def train(model: Blstm, rows: list[torch.Tensor], labels: torch.Tensor, adam: torch.optim.Adam) -> None:
    for first in range(0, len(rows), BATCH):
        adam.zero_grad()
        log_odds = model(rows[first : first + BATCH])
        nn.functional.binary_cross_entropy_with_logits(log_odds, labels[first : first + BATCH]).backward()
        adam.step()


def infer(model: Blstm, rows: list[torch.Tensor]) -> None:
    by_length = sorted(rows, key=len)
    with torch.inference_mode():
        for first in range(0, len(rows), BATCH):
            model(by_length[first : first + BATCH])


def timed(work: Callable[[], object]) -> str:
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    work()
    return f"{time.perf_counter() - wall:.2f} | {sum(os.times()[:4]) - cpu:.2f}"


def time_weakspot(command: list[str], lines: list[str], precision: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        data, valid, model = (Path(folder, name) for name in ["data.jsonl", "valid.jsonl", "model"])
        data.write_text("".join(lines[BATCH // 2 :]))
        valid.write_text("".join(lines[: BATCH // 2]))
        settings = [f"--set={setting}" for setting in ["epochs=1", "word2vec=false", f"precision={precision}"]]
        fit = ["train", str(data), "--valid", str(valid), "--model=blstm", "--preset=paper", "-o", str(model)]
        steps = [[*fit, *settings], ["evaluate", str(model), str(data)]]
        return " | ".join(
            timed(partial(subprocess.run, command + step, check=True, capture_output=True)) for step in steps
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("weakspot")
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=640)
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    lines = random.Random(1).sample(arguments.data.read_text().splitlines(keepends=True), arguments.rows + BATCH // 2)
    functions = [json.loads(line) for line in lines[BATCH // 2 :]]
    ids = {"_": 0}

    def encode(instruction: str) -> list[int]:
        return [ids.setdefault(word, len(ids)) for word in (instruction.split() + ["_"] * SLOTS)[:SLOTS]]

    rows = [torch.tensor([encode(line) for line in row["code"].splitlines()[:STEPS]]) for row in functions]
    labels = torch.tensor([float(row["label"]) for row in functions])
    lengths = sorted(map(len, rows))
    print(f"{len(rows)} functions of {lengths[0]} to {lengths[-1]} instructions, {sum(lengths)} in all\n")
    print("| By | Epoch: wall, s | CPU, s | Inference: wall, s | CPU, s |\n|---|---|---|---|---|")
    for precision in ["bf16", "f32"]:
        command = [arguments.weakspot, "--threads", str(arguments.threads)]
        print(f"| weakspot, {precision} | {time_weakspot(command, lines, precision)} |", flush=True)
    torch.set_num_threads(arguments.threads)
    torch.set_flush_denormal(True)
    for packed in [False, True]:
        model = Blstm(len(ids), packed)
        adam = torch.optim.Adam(model.parameters(), 0.001, fused=True)
        train(model, rows[:2], labels[:2], adam)  # Loads its kernels before the clock starts.
        times = f"{timed(partial(train, model, rows, labels, adam))} | {timed(partial(infer, model, rows))}"
        print(f"| PyTorch f32, {'packed' if packed else 'padded'} | {times} |", flush=True)


if __name__ == "__main__":
    main()
