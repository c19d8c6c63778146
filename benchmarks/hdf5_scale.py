#!/usr/bin/env python3
"""Train on HDF5 files of a tenth of VDISC's size and all of it, to see whether time and memory grow linearly.

    benchmarks/hdf5_scale.py WEAKSPOT DATA.jsonl FOLDER

The files have VDISC's layout, and repeat DATA's rows. The larger takes 2 GB of FOLDER. Needs: pip install h5py
"""

import itertools
import json
import subprocess
import sys
from pathlib import Path

import h5py

SIZES = (127_437, 1_274_366)
CWES = ("CWE-119", "CWE-120", "CWE-469", "CWE-476", "CWE-other")
BATCH = 10_000


def write(data: str, rows: int, path: Path) -> None:
    with h5py.File(path, "w") as file:
        code = file.create_dataset("functionSource", (rows,), dtype=h5py.string_dtype())
        flags = [file.create_dataset(cwe, (rows,), dtype=bool) for cwe in CWES]
        lines = itertools.cycle(Path(data).read_bytes().splitlines())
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
    print("| Rows | CPU, s | Peak, MB |\n|---|---|---|")
    for rows in SIZES:
        write(data, rows, path)
        # Through GNU time, because a child's own peak would start from this process's.
        command = ["time", "-f", "%U %S %M", weakspot, "train", str(path), "--model", "forest", "-o", str(model)]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        user, system, kilobytes = map(float, done.stderr.splitlines()[-1].split())
        print(f"| {rows:,} | {user + system:.1f} | {kilobytes / 1024:.0f} |", flush=True)
    path.unlink()
    model.unlink()


if __name__ == "__main__":
    main()
