"""Labels, wrong triples and their fixes, as files to take away."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TextIO

from msgspec.structs import replace

from ..core.analysis.history import Day, Period, Point, stretches
from ..core.errors import SettingsError
from ..core.journal import Entry
from ..core.normal import normal
from ..core.records.delta import AUDIT, Delta
from ..core.records.label import Label
from ..core.records.times import iso_time
from .output import NOTE_COLUMNS, to_json, write_csv, write_json_lines

WRONG_COLUMNS = ("id", "s", "p", "o")
LABEL_COLUMNS = (*WRONG_COLUMNS, "verdict", "by", "time", *NOTE_COLUMNS, "lapsed")
FIX_COLUMNS = ("op", "s", "p", "o", "source", "batch", "graph", "cause", "tags")
GRAPH_COLUMNS = ("s", "p", "o", "source", "batch", "score", "evidence", "graph", "tags", "time", "weight")
NAME_COLUMNS = ("term", "name", "description", "url", "language")
LOG_COLUMNS = ("time", "action", "by", "text")
_FLOORS = ("floor", "decision", "strata_below")
_FIGURES = ("version", "accuracy", "low", "high", "triples", "labelled", "status", *_FLOORS)


def fixes_for(wrong: Sequence[Label], graph: Iterable[Delta]) -> Iterator[Delta]:
    """For each graph that holds a wrong triple. The add comes first, so that no entity is left empty."""
    corrections = {(label.s, label.p, label.o): label.correction for label in wrong}
    for held in graph if wrong else ():
        if (terms := (held.s, held.p, held.o)) in corrections:
            right, fix = corrections[terms], [Delta(*terms, "delete", graph=held.graph, cause=AUDIT)]
            # A correction that was itself found wrong would come back in every round.
            if right is not None and (held.s, held.p, right) not in corrections:
                add = replace(held, o=right, score=None, evidence=None, cause=AUDIT, time=None)
                # Where spellings count as one, a later delete would take the corrected triple too.
                fix.insert(normal(right) == normal(held.o or ""), add)
            yield from () if right == held.o else fix


def export_rows(columns: Sequence[str], records: Iterable[object]) -> Iterator[dict[str, Any]]:
    return ({name: _cell(record, name) for name in columns} for record in records)


def graph_adds(held: Iterable[Delta]) -> Iterator[Delta]:
    """Adds that would rebuild these triples. A triple's latest source comes last."""
    for delta in held:
        yield from (replace(delta, source=name) for name in getattr(delta, "other_sources", ()) if name)
        yield delta


def history_table(
    points: Iterable[Point], days: Sequence[Day], by: str | None, period: Period, now: float
) -> tuple[Sequence[str], list[dict[str, Any]]]:
    """The columns and rows of the history: each estimate that is kept, or each day or month."""

    def figures(point: Point) -> dict[str, Any]:
        return {name: getattr(point, name) for name in _FIGURES}

    if by is None:
        return ("time", *_FIGURES), [
            {"time": iso_time(x.seconds), **figures(x)} for x in points if period.holds(x.seconds)
        ]
    if by not in ("day", "month"):
        raise SettingsError(f"by: expected day or month, not {by!r:.60}")
    rows = [
        {by: x.name, **figures(x.last), "lowest": x.lowest, "hours_below": round(x.seconds_below / 3600, 6)}
        for x in stretches(days, by, period, now)
    ]
    return (by, *_FIGURES, "lowest", "hours_below"), rows


def log_rows(entries: Iterable[Entry]) -> Iterator[dict[str, Any]]:
    return (
        dict(zip(LOG_COLUMNS, (iso_time(x.seconds), x.action, x.by, x.text), strict=True)) for x in entries
    )


def write_export(columns: Sequence[str], records: Iterable[object], format_: str, out: TextIO) -> None:
    write_rows(columns, export_rows(columns, records), format_, out)


def write_rows(
    columns: Sequence[str], rows: Iterable[Mapping[str, object]], format_: str, out: TextIO
) -> None:
    if format_ == "csv":
        write_csv(columns, ([_text(x) for x in row.values()] for row in rows), out)
    else:
        write_json_lines(({name: x for name, x in row.items() if x is not None} for row in rows), out)


def _cell(record: object, name: str) -> object:
    value = getattr(record, name)
    return iso_time(value) if name == "time" and value is not None else None if value is False else value


def _text(cell: object) -> str | None:
    return None if cell is None else to_json(cell).decode() if isinstance(cell, dict) else str(cell)
