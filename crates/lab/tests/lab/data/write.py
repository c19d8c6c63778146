"""Writes this folder's files with the libraries that data sets are published with: h5py and pyarrow."""

import bz2
import json
import lzma
from pathlib import Path

import h5py
import pyarrow
import pyarrow.parquet

CODE = ["void f(char *s) {\n  strcpy(b, s); /* é */\n}", "int g(void) { return 0; }", "int h(int *p) { return *p; }"]
CWES = [["CWE-119", "CWE-120"], [], ["CWE-other"]]
HERE = Path(__file__).parent

for name, options in (("vdisc.h5", {}), ("vdisc-chunked.h5", {"compression": "gzip", "chunks": (2,)})):
    with h5py.File(HERE / name, "w") as file:
        file.create_dataset("functionSource", data=CODE, dtype=h5py.string_dtype(), **options)
        for cwe in ("CWE-119", "CWE-120", "CWE-other"):
            file.create_dataset(cwe, data=[cwe in row for row in CWES], **options)

table = pyarrow.table({"func": CODE, "target": [int(bool(row)) for row in CWES], "cwe": CWES})
for codec in ("snappy", "zstd", "gzip"):
    pyarrow.parquet.write_table(table, HERE / f"{codec}.parquet", compression=codec, store_schema=False)

lines = "".join(json.dumps(row) + "\n" for row in table.to_pylist()).encode()
(HERE / "rows.jsonl.xz").write_bytes(lzma.compress(lines, preset=0))
(HERE / "rows.jsonl.bz2").write_bytes(bz2.compress(lines))
(HERE / "vdisc.h5.xz").write_bytes(lzma.compress((HERE / "vdisc.h5").read_bytes(), preset=0))
