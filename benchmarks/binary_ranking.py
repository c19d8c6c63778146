#!/usr/bin/env python3
"""How early `weakspot rank` reaches CVE functions in stripped builds of Debian packages.

    binary_ranking.py FIXES.jsonl.xz FOLDER [--weakspot PATH] [--model FILE]

FIXES lists each package's CVE patches and the functions that they changed. Packages are fetched with
`apt-get source`, have those patches reversed, and are built at -O2 into FOLDER, once.
"""

import argparse
import json
import lzma
import shutil
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

Function = dict[str, Any]
FLAGS = "-O2 -g1 -w"


class Package(NamedTuple):
    name: str
    host: str
    build: str
    binary: str
    # The built-in model was chosen on the others.
    held_out: bool = False


CONFIGURE = f"./configure --host=$HOST --disable-static --disable-dependency-tracking CFLAGS='{FLAGS}'"
CMAKE = f"cmake -B out -DCMAKE_C_COMPILER=$HOST-gcc -DCMAKE_C_FLAGS='{FLAGS}'"
TIFF_OPTIONS = (
    "-Dcxx=OFF -Dzlib=OFF -Djpeg=OFF -Djbig=OFF -Dlerc=OFF -Dlzma=OFF -Dzstd=OFF -Dwebp=OFF -Dlibdeflate=OFF"
    " -DCMath_LIBRARY=$($HOST-gcc -print-file-name=libm.so)"
)
PACKAGES = [
    Package("tiff", "mips-linux-gnu", f"{CMAKE} {TIFF_OPTIONS} && make -C out tiff",
            "out/libtiff/libtiff.so"),
    Package("dnsmasq", "mipsel-linux-gnu", f"make CC=$HOST-gcc CFLAGS='{FLAGS}'", "src/dnsmasq"),
    Package("libxml2", "arm-linux-gnueabihf",
            f"{CONFIGURE} --without-python --without-zlib --without-lzma && make libxml2.la", ".libs/libxml2.so"),
    Package("nginx", "x86_64-linux-gnu",
            "./configure --without-http_rewrite_module --without-pcre --with-http_v2_module --with-mail"
            f" --with-http_mp4_module --with-http_dav_module && make -f objs/Makefile binary CFLAGS='{FLAGS}'",
            "objs/nginx"),
    Package("libarchive", "aarch64-linux-gnu",
            f"{CONFIGURE} --without-xml2 --without-openssl --without-expat && make libarchive.la",
            ".libs/libarchive.so", held_out=True),
    Package("curl", "arm-linux-gnueabihf", f"{CONFIGURE} --without-ssl --without-zlib && make -C lib",
            "lib/.libs/libcurl.so", held_out=True),
    Package("libssh", "x86_64-linux-gnu", f"{CMAKE} -DWITH_GSSAPI=OFF -DWITH_EXAMPLES=OFF && make -C out ssh",
            "out/lib/libssh.so", held_out=True),
]  # fmt: skip


def output(*command: str | Path, text: str = "") -> str:
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def reverse_patches(tree: Path, fixes: list[dict[str, Any]]) -> set[str]:
    """Undoes the CVE patches that still come off cleanly, last first. Returns the functions they changed."""
    flawed = set()
    for patch in reversed((tree / ".pc/applied-patches").read_text().split()):
        undo = ["patch", "--reverse", "--force", "-p1", "-i", f"debian/patches/{patch}"]
        for fix in (fix for fix in fixes if fix["patch"] == Path(patch).name):
            if subprocess.run([*undo, "--dry-run"], cwd=tree, capture_output=True, check=False).returncode == 0:
                subprocess.run(undo, cwd=tree, capture_output=True, check=True)
                flawed |= {function["name"] for file in fix["files"] for function in file["functions"]}
    return flawed


def locate(package: Package, binary: Path, names: set[str]) -> dict[str, list[int]]:
    """Addresses inside each named function's code, wherever it was inlined."""
    header = next(line for line in output(f"{package.host}-objdump", "-h", binary).splitlines() if " .text" in line)
    size, start = (int(field, 16) for field in header.split()[2:4])
    samples = "\n".join(hex(address) for address in range(start, start + size, 16))
    found: dict[str, list[int]] = {}
    for line in output(f"{package.host}-addr2line", "-afi", "-e", binary, text=samples).splitlines():
        if line.startswith("0x"):
            address = int(line, 16)
        elif line.split(".")[0] in names:
            found.setdefault(line.split(".")[0], []).append(address)
    return found


def build(package: Package, fixes: list[dict[str, Any]], folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with (folder / "log").open("w") as log:
        fetch = ["apt-get", "source", f"{package.name}={fixes[0]['version']}"]
        subprocess.run(fetch, cwd=folder, stdout=log, stderr=log, check=True)
        tree = next(path for path in folder.iterdir() if path.is_dir())
        names = reverse_patches(tree, fixes)
        # Equal times keep make from running autotools on the patched files.
        script = f"HOST={package.host}; find . -type f -exec touch -r . {{}} +; {package.build}"
        subprocess.run(script, shell=True, cwd=tree, stdout=log, stderr=log, check=True)
    output(f"{package.host}-strip", "-o", folder / "stripped", tree / package.binary)
    (folder / "flawed.json").write_text(json.dumps(locate(package, tree / package.binary, names)))


def places(functions: list[Function], flawed: list[list[int]], cost: Callable[[Function], int]) -> list[float]:
    """For each CVE function, the share of the whole cost spent when half of its first copy has been read."""
    total, spent, reached = sum(map(cost, functions)), 0, [1.0] * len(flawed)
    for function in functions:
        start = function["address"]
        for index, addresses in enumerate(flawed):
            if any(start <= address < start + function["size"] for address in addresses):
                reached[index] = min(reached[index], (spent + cost(function) / 2) / total)
        spent += cost(function)
    return reached


def measure(command: list[str], folder: Path) -> dict[str, list[float]]:
    flawed = list(json.loads((folder / "flawed.json").read_text()).values())
    by_risk = json.loads(output(*command, folder / "stripped"))["functions"]
    by_payoff = sorted(by_risk, key=lambda function: -function["risk"] / max(1, function["size"]))
    by_size = sorted(by_risk, key=lambda function: (-function["size"], function["address"]))
    return {
        "functions, by risk": places(by_risk, flawed, lambda _: 1),
        "functions, by size": places(by_size, flawed, lambda _: 1),
        "bytes, by risk": places(by_risk, flawed, lambda function: function["size"]),
        "bytes, by risk/byte": places(by_payoff, flawed, lambda function: function["size"]),
        "bytes, by size": places(by_size, flawed, lambda function: function["size"]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fixes", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--weakspot", default="target/release/weakspot")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    with lzma.open(arguments.fixes) as file:
        fixes = [json.loads(line) for line in file]
    for package in PACKAGES:
        if not (arguments.folder / package.name / "flawed.json").exists():
            build(package, [fix for fix in fixes if fix["package"] == package.name], arguments.folder / package.name)

    command = [
        arguments.weakspot,
        "rank",
        "--format",
        "json",
        *(["--model", arguments.model] if arguments.model else []),
    ]
    for held_out in [False, True]:
        names = [package.name for package in PACKAGES if package.held_out == held_out]
        results = [measure(command, arguments.folder / name) for name in names]
        print(f"\n{', '.join(names)}\n{'':20} CVE functions  in first 5%  10%   25%  median place")
        for order in results[0]:
            found = [place for result in results for place in result[order]]
            shares = "  ".join(
                f"{statistics.mean(place <= budget for place in found):.2f}" for budget in [0.05, 0.1, 0.25]
            )
            print(f"{order:20} {len(found):13} {shares:>24}  {statistics.median(found):.2f}")


if __name__ == "__main__":
    main()
