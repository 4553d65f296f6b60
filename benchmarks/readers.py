"""Every reader on a file and on one ten times its size, under a cap on memory.

usage: python -m benchmarks.readers [--triples N] [FILE ...]
It needs GNU time.
"""

import argparse
import json
import os
import resource
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from .rig import KGACC

CAP_BYTES = 1_500_000_000
PREFIX = "http://ex.org/"
Triples = Iterator[tuple[str, str, str]]


def text(line: str, start: str = "", end: str = "", between: str = "\n") -> Callable[[Path, Triples], None]:
    """`line` has $s, $p and $o."""
    template = line.replace("%", "%%").replace("$s", "%(s)s").replace("$p", "%(p)s").replace("$o", "%(o)s")

    def write(path: Path, triples: Triples) -> None:
        with path.open("w") as file:
            file.write(start)
            for at, (s, p, o) in enumerate(triples):
                file.write(between * bool(at) + template % {"s": s, "p": p, "o": o})
            file.write(end + "\n")

    return write


def workbook(path: Path, triples: Triples) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(list("spo"))
    for triple in triples:
        sheet.append(triple)
    book.save(path)


def parquet(path: Path, triples: Triples) -> None:
    pq.write_table(pa.table(dict(zip("spo", map(list, zip(*triples, strict=True)), strict=True))), path)


RECORD = json.dumps({x: f"{PREFIX}${x}" for x in "spo"})
STATEMENT = " ".join(f"<{PREFIX}${x}>" for x in "spo") + " ."
RDF = f'<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="{PREFIX}" xml:base="{PREFIX}">'
RESULTS = '<sparql xmlns="http://www.w3.org/2005/sparql-results#"><head>%s</head><results>'
WRITERS = {
    "lines.jsonl": text(RECORD),
    "array.json": text(RECORD, "[", "]", ","),
    "document.json": text(RECORD, '{"triples": [', "]}", ","),
    "table.csv": text(",".join(f"{PREFIX}${x}" for x in "spo"), "s,p,o\n"),
    "book.xlsx": workbook,
    "table.parquet": parquet,
    "graph.nt": text(STATEMENT),
    "graph.ttl": text(":$s :$p :$o .", f"PREFIX : <{PREFIX}>\n"),
    "graph.trig": text(":$s :$p :$o .", f"PREFIX : <{PREFIX}>\n:g {{\n", "}"),
    "graph.rdf": text('<r:Description r:about="$s"><$p r:resource="$o"/></r:Description>', RDF, "</r:RDF>"),
    "graph.jsonld": text(
        '{"@id": "x:$s", "x:$p": {"@id": "x:$o"}}',
        f'{{"@context": {{"x": "{PREFIX}"}}, "@graph": [',
        "]}",
        ",",
    ),
    "patch.rdfp": text(f"A {STATEMENT}", "TX .\n", "\nTC ."),
    "results.srj": text(
        json.dumps({x: {"type": "uri", "value": f"{PREFIX}${x}"} for x in "spo"}),
        '{"head": {"vars": ["s", "p", "o"]}, "results": {"bindings": [',
        "]}}",
        ",",
    ),
    "results.srx": text(
        "<result>"
        + "".join(f'<binding name="{x}"><uri>{PREFIX}${x}</uri></binding>' for x in "spo")
        + "</result>",
        RESULTS % "".join(f'<variable name="{x}"/>' for x in "spo"),
        "</results></sparql>",
    ),
    "edges.graphml": text(
        '<edge source="$s" target="$o"><data key="label">$p</data></edge>',
        "<graphml><graph>",
        "</graph></graphml>",
    ),
    "apoc.jsonl": text('{"type": "relationship", "label": "$p", "start": {"id": "$s"}, "end": {"id": "$o"}}'),
    "debezium.jsonl": text(f'{{"op": "c", "before": null, "after": {RECORD}}}'),
}


def read(path: Path, triples: int) -> tuple[float, float]:
    """Processor seconds and peak MiB."""
    WRITERS[path.name](path, ((f"e{n // 9}", f"p{n % 50}", f"v{n}") for n in range(triples)))
    flags = ["--format", "debezium"] if path.stem == "debezium" else []
    # Through GNU time, since a child of this process would count its parent's peak too.
    done = subprocess.run(
        ["time", "-f", "%U %S %M", *KGACC, "load", "--dry-run", path, *flags],
        capture_output=True,
        text=True,
        check=False,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES)),
    )
    if done.returncode or f"Would apply {triples:,} adds" not in done.stdout:
        raise RuntimeError(done.stdout + done.stderr)
    user, system, kib = map(float, done.stderr.split()[-3:])
    return user + system, kib / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", metavar="FILE", default=WRITERS, help=", ".join(WRITERS))
    parser.add_argument("--triples", type=int, default=100_000)
    arguments = parser.parse_args()
    print("| file | triples a second | time at ten times | peak MiB | at ten times |\n|---|---|---|---|---|")
    for name in arguments.files:
        with tempfile.TemporaryDirectory() as folder:
            try:
                small, large = (read(Path(folder, name), n * arguments.triples) for n in (1, 10))
            except RuntimeError as error:
                print(f"| `{name}` | **failed**: {error} |", flush=True)
                continue
        rate = round(10 * arguments.triples / large[0], -3)
        print(
            f"| `{name}` | {rate:,.0f} | {large[0] / small[0]:.1f} × | {small[1]:.0f} | {large[1]:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
