"""Writes records as JSON and CSV."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

import orjson

from ..core.results import Task

TASK_COLUMNS = ("task", "id", "s", "p", "o", "evidence", "verdict")
NOTE_COLUMNS = ("kind", "comment", "correction", "seconds")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?([eE][-+]?\d+)?")


def unguarded(cell: str) -> str:
    """A cell as it was before `write_csv` guarded it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def to_json(record: object) -> bytes:
    # Each result of orjson holds on to a 4 KiB buffer, so keep a copy instead.
    return bytes(memoryview(orjson.dumps(record)))


def write_json_lines(records: Iterable[object], out: TextIO) -> None:
    for record in records:
        out.write(to_json(record).decode() + "\n")
    out.flush()


def write_csv(header: Sequence[str], rows: Iterable[Sequence[str | None]], out: TextIO) -> None:
    """A cell that a spreadsheet would run as a formula gets a leading apostrophe."""
    writer = csv.writer(out)
    writer.writerow(header)
    for row in rows:
        cells = (cell or "" for cell in row)
        writer.writerow(
            f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell for cell in cells
        )


def task_table(tasks: Iterable[Task], notes: bool) -> tuple[Sequence[str], Iterable[Sequence[str | None]]]:
    """A header, and a row for each triple. `notes` adds room for them, and says why a task is open."""
    header = (*TASK_COLUMNS, *NOTE_COLUMNS, "why", "answered") if notes else TASK_COLUMNS
    blanks = ("",) * (1 + len(NOTE_COLUMNS))
    return header, (
        (task.id, t.id, t.s, t.p, t.o, t.evidence, *blanks, task.why, ", ".join(task.answered))[: len(header)]
        for task in tasks
        for t in task.triples
    )
