#!/usr/bin/env python3
"""Measures the rule `known-cve` on edited copies of flawed and fixed functions.

Usage: known_copies.py WEAKSPOT DATA_FOLDER [--part valid|test] [--pairs N]

DATA_FOLDER holds the data sets that the built-in database was made from. One CVE in four is in the
validation part, on which the rule's thresholds were chosen.
"""

import argparse
import difflib
import json
import lzma
import random
import re
import subprocess
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SETS = ["primevul-train", "primevul-valid", "primevul-test", "linuxvul", "sysevr-nvd", "bigvul-part"]
TOKEN = re.compile(
    r"""(?P<comment>/\*.*?\*/|//[^\n]*)|\#(?:\\\n|/\*.*?\*/|[^\n])*|L?"(?:\\.|[^"\\\n])*"|L?'(?:\\.|[^'\\\n])*'"""
    r"|\.?\d(?:[eEpP][+-]|[\w.])*|[\w$]+|<<=|>>=|\.\.\.|->|::|\+\+|--|<<|>>|&&|\|\||[-+*/%&|^<>=!]=|\S",
    re.DOTALL,
)
KEYWORD = re.compile(
    "auto|bool|break|case|catch|char|const|const_cast|continue|default|delete|do|double|dynamic_cast|else|enum"
    "|extern|false|float|for|goto|if|inline|int|long|new|nullptr|operator|register|reinterpret_cast|return|short"
    "|signed|sizeof|static|static_cast|struct|switch|this|throw|true|try|typedef|typeof|union|unsigned|using|void"
    "|volatile|while|asm|__asm__|__attribute__|NULL"
)
MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "==": "==", "!=": "!="}
EDITED_SHARE = 0.1

Row = dict[str, Any]
Statement = tuple[str, ...]


@dataclass(frozen=True)
class Pair:
    id: str
    cves: tuple[str, ...]
    project: str
    flawed: str
    fixed: str


def rows(path: Path) -> Iterator[Row]:
    with lzma.open(path, "rt") as lines:
        yield from map(json.loads, lines)


def read_pairs(folder: Path) -> Iterator[Pair]:
    for name in SETS:
        versions: dict[str, dict[int, Row]] = defaultdict(dict)
        for row in rows(folder / f"{name}.jsonl.xz"):
            if row["pair"] and row["cve"]:
                versions[row["pair"]][row["label"]] = row
        for both in versions.values():
            flawed = both[1]
            yield Pair(flawed["id"], (flawed["cve"],), flawed["project"], flawed["code"], both[0]["code"])
    for number, fix in enumerate(rows(folder / "debian-fixes.jsonl.xz")):
        for file in fix["files"]:
            for function in file["functions"]:
                before, after = (
                    "\n".join(file[side].split("\n")[function[side][0] - 1 : function[side][1]])
                    for side in ("before", "after")
                )
                yield Pair(f"{number}-{function['name']}", tuple(fix["cves"]), fix["package"], before, after)


def part_of(pair: Pair) -> str:
    return "valid" if zlib.crc32(pair.cves[0].encode()) % 4 == 0 else "test"


def statements(code: str) -> list[Statement]:
    """Runs of tokens that end at a brace, at a directive, or at a `;` outside brackets."""
    found: list[Statement] = []
    run: list[str] = []
    depth = 0
    for token in (match[0] for match in TOKEN.finditer(code) if not match["comment"]):
        run.append(token)
        depth = max(0, depth + (token == "(") - (token == ")"))
        if token in "{}" or token[0] == "#" or (token == ";" and depth == 0):
            found.append(tuple(run))
            run = []
    return [*found, tuple(run)] if run else found


def changed(own: list[Statement], other: list[Statement]) -> set[int]:
    operations = difflib.SequenceMatcher(None, own, other, autojunk=False).get_opcodes()
    return {at for tag, start, end, _, _ in operations if tag != "equal" for at in range(start, end)}


def is_name(token: str) -> bool:
    return token.isidentifier() and not KEYWORD.fullmatch(token)


def variables(statement: Statement) -> list[str]:
    """The names that are not members, tags, macros, types before a name, or called."""
    neighbours = zip(("", *statement), statement, (*statement[1:], ""))
    return [
        token
        for before, token, after in neighbours
        if is_name(token)
        and before not in (".", "->", "struct", "union", "enum", "::")
        and not (token.isupper() or after in ("(", "::") or is_name(after) or (after == "*" and not before))
    ]


def add_and_remove(own: list[Statement], in_fix: set[int], rng: random.Random) -> list[Statement]:
    """Adds statements anywhere, and removes some that the fix didn't touch."""
    count = max(1, round(len(own) * EDITED_SHARE))
    body = next((at + 1 for at, statement in enumerate(own) if statement[-1] == "{"), len(own))
    plain = [at for at in range(body, len(own)) if own[at][-1] == ";" and own[at][0] not in ("else", "while")]
    removable = [at for at in plain if at not in in_fix and not {"if", ":"} & set(own[at])]
    removed = set(rng.sample(removable, min(count, len(removable) // 3)))
    names = [name for statement in own for name in variables(statement)] or ["state"]
    edited = []
    places = rng.choices(plain, k=count) if plain else []
    for at, statement in enumerate(own):
        for _ in range(places.count(at)):
            number, name = rng.randrange(100), rng.choice(names)
            edited += statements(
                rng.choice(
                    [
                        f"int extra{number} = {number};",
                        f'vendor_log("step {number}: %d", {name});',
                        f"stats.calls[{number}]++;",
                        f"if (trace_level > {number}) trace_point({number});",
                        f"board_hook({name});",
                        "watchdog_kick();",
                    ]
                )
            )
        if at not in removed:
            edited.append(statement)
    return edited


def rename(own: list[Statement], everything: bool, rng: random.Random) -> list[Statement]:
    names = {
        name
        for statement in own
        for name in (filter(is_name, statement) if everything else variables(statement))
    }
    names |= {before for before, token in zip(own[0], own[0][1:]) if token == "(" and is_name(before)}
    new = {name: f"n{number}" for name, number in zip(sorted(names), rng.sample(range(100_000), len(names)))}
    return [
        tuple(
            token if before in (".", "->", "struct") and not everything else new.get(token, token)
            for before, token in zip(("", *statement), statement)
        )
        for statement in own
    ]


def reword(statement: Statement) -> Statement:
    """A statement of the fix as a back-port might have it: a mirrored condition, and another way out."""
    if statement[:2] == ("if", "(") and ")" in statement:
        depths = [
            statement[: at + 1].count("(") - statement[: at + 1].count(")") for at in range(len(statement))
        ]
        end = next((at for at in range(2, len(statement)) if depths[at] == 0), len(statement) - 1)
        test, rest = statement[2:end], reword(statement[end + 1 :])
        signs = [at for at, token in enumerate(test) if token in MIRRORED]
        if len(signs) == 1 and not {"&&", "||", "("} & set(test):
            return ("if", "(", *test[signs[0] + 1 :], MIRRORED[test[signs[0]]], *test[: signs[0]], ")", *rest)
        return ("if", "(", "(", *test, ")", "!=", "0", ")", *rest)
    return ("goto", "backport_out", ";") if statement[:1] in (("return",), ("goto",)) else statement


def reformat(own: list[Statement], rng: random.Random) -> str:
    gaps = [" "] * 12 + ["\n\t", " /* ported */ "]
    tokens = (token for statement in own for token in statement)
    return "".join(f"\n{token}\n" if token[0] == "#" else token + rng.choice(gaps) for token in tokens) + "\n"


def edit(code: str, other: str, seed: str, everything: bool = False, reworded: bool = False) -> str:
    rng, own = random.Random(seed), statements(code)
    in_fix = changed(own, statements(other))
    if reworded:
        own = [reword(statement) if at in in_fix else statement for at, statement in enumerate(own)]
    return reformat(rename(add_and_remove(own, in_fix, rng), everything, rng), rng)


COPIES: dict[str, Callable[[Pair], str]] = {
    "flawed": lambda pair: pair.flawed,
    "flawed-edited": lambda pair: edit(pair.flawed, pair.fixed, pair.id),
    "flawed-all-renamed": lambda pair: edit(pair.flawed, pair.fixed, pair.id, everything=True),
    "fixed": lambda pair: pair.fixed,
    "fixed-edited": lambda pair: edit(pair.fixed, pair.flawed, pair.id),
    "fixed-all-renamed": lambda pair: edit(pair.fixed, pair.flawed, pair.id, everything=True),
    "fixed-reworded": lambda pair: edit(pair.fixed, pair.flawed, pair.id, reworded=True),
}


def reported(weakspot: str, pairs: list[Pair], copy: Callable[[Pair], str]) -> set[int]:
    """The pairs whose copy is reported with the pair's own CVE."""
    with tempfile.TemporaryDirectory() as folder:
        for number, pair in enumerate(pairs):
            Path(folder, f"{number}.c").write_text(copy(pair))
        command = [weakspot, "scan", folder, "--select", "known-cve", "--format", "sarif"]
        results = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["runs"][0][
            "results"
        ]
    found = set()
    for result in results:
        number = int(Path(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]).stem)
        if set(pairs[number].cves) & set(re.findall(r"CVE-\d+-\d+", result["message"]["text"])):
            found.add(number)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weakspot")
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", choices=["valid", "test"], default="test")
    parser.add_argument("--pairs", type=int, default=2000)
    arguments = parser.parse_args()
    pairs = [pair for pair in read_pairs(arguments.data) if part_of(pair) == arguments.part]
    pairs = random.Random(0).sample(pairs, min(arguments.pairs, len(pairs)))
    found = {name: reported(arguments.weakspot, pairs, copy) for name, copy in COPIES.items()}
    held = found["flawed"]
    print(f"{'copies reported':20} {f'of {len(held)} in the database':>24} {f'of all {len(pairs)}':>12}")
    for name, numbers in found.items():
        print(f"{name:20} {len(numbers & held) / len(held):24.2%} {len(numbers) / len(pairs):12.2%}")


if __name__ == "__main__":
    main()
