#!/usr/bin/env python3
"""Compare the functions found in stripped programs with the symbols of their unstripped builds.

Usage: function_starts.py FOLDER [--lift PROGRAM] [--list]

FOLDER holds each program twice, as NAME and as NAME.full; `build-programs` makes one.
"""

import argparse
import subprocess
from pathlib import Path


def output(*command: str | Path) -> list[list[str]]:
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [line.split() for line in text.splitlines()]


def symbols(program: Path) -> dict[int, str]:
    """Each function's name by its address, without the bit that marks Thumb code."""
    is_arm = ["Machine:", "ARM"] in output("readelf", "-h", program)
    rows = [
        row
        for row in output("readelf", "-sW", program)
        if row[3:4] == ["FUNC"] and "UND" not in row
    ]
    return {int(row[1], 16) & ~is_arm: row[-1] for row in rows}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--lift", default="target/release/examples/lift")
    parser.add_argument(
        "--list", action="store_true", help="list the starts that are missed or wrong"
    )
    args = parser.parse_args()
    for full in sorted(args.folder.glob("*.full")):
        true = symbols(full)
        found = {
            int(row[0], 16)
            for row in output(args.lift, "functions", full.with_suffix(""))
        }
        right = len(found & true.keys())
        print(
            f"{full.stem:18} {len(true):5} functions, {right / len(true):7.2%} found, {right / len(found):7.2%} right"
        )
        if args.list:
            print(
                "  missed:",
                *(f"{at:x} {true[at]}" for at in sorted(true.keys() - found)),
            )
            print("  wrong:", *(f"{at:x}" for at in sorted(found - true.keys())))


if __name__ == "__main__":
    main()
