#!/usr/bin/env python3
"""Train on HDF5 files up to VDISC's size, to show that time and memory grow linearly.

    benchmarks/hdf5_scale.py WEAKSPOT DATA.jsonl FOLDER

The files have VDISC's layout, and repeat DATA's rows. The largest takes 2 GB of FOLDER. Needs: pip install h5py
"""

import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import h5py

SIZES = (127_437, 637_183, 1_274_366)
CWES = ("CWE-119", "CWE-120", "CWE-469", "CWE-476", "CWE-other")
BATCH = 10_000


def write(data: str, rows: int, path: Path) -> None:
    with h5py.File(path, "w") as file:
        code = file.create_dataset("functionSource", (rows,), dtype=h5py.string_dtype())
        flags = [file.create_dataset(cwe, (rows,), dtype=bool) for cwe in CWES]
        lines = (line for _ in itertools.count() for line in open(data, encoding="utf-8"))
        for start in range(0, rows, BATCH):
            batch = [json.loads(line) for line in itertools.islice(lines, min(BATCH, rows - start))]
            span = slice(start, start + len(batch))
            # The comment keeps the repeats from being grouped as copies when rows are held out.
            code[span] = [f"{row['code']} /* {start + place} */".replace("\0", " ") for place, row in enumerate(batch)]
            for index, flag in enumerate(flags):
                flag[span] = [row["label"] and len(row["code"]) % len(CWES) == index for row in batch]


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    weakspot, data, folder = sys.argv[1:]
    path, model = Path(folder, "vdisc.h5"), Path(folder, "vdisc.model")
    print("| Rows | Sample | CPU, s | Peak, MB |\n|---|---|---|---|")
    for rows in SIZES:
        write(data, rows, path)
        for sample in ("1%", "100%"):
            # Through GNU time, because a child's own peak would start from this process's.
            command = ["time", "-f", "%U %S %M", weakspot, "train", path, "--model", "forest", "--sample", sample]
            done = subprocess.run([*map(os.fspath, command), "-o", model], capture_output=True, text=True, check=True)
            user, system, kilobytes = map(float, done.stderr.splitlines()[-1].split())
            print(f"| {rows:,} | {sample} | {user + system:.1f} | {kilobytes / 1024:.0f} |", flush=True)
    path.unlink()
    model.unlink()


if __name__ == "__main__":
    main()
