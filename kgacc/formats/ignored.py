"""Watches the columns that are not read, since one of them can change what a row means.

It goes by a column's name and its values together, since either alone often misleads.
"""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from ..core.errors import RecordError
from ..core.records.fields import field_name
from ..core.records.label import VERDICTS
from ..core.records.spellings import (
    ADD_WORDS,
    DELETE_WORDS,
    LABELLER_NAMES,
    NO_WORDS,
    UPDATE_WORDS,
    looks_like,
    squeezed,
    words_in,
)
from .decoding import Decoding, cell
from .layouts import TERMS, Layout
from .output import SHEET_COLUMNS
from .rows import UNREAD, Notice

FEW, _MOST_COLUMNS, _MOST_SHAPES, _SHOWN = 5, 200, 1000, 8
_OPERATIONS = ADD_WORDS | DELETE_WORDS | UPDATE_WORDS
# Words in a column's name. Beside the vague ones, a sign or a letter may as well be a grade.
_OF_OPERATIONS = {"op", "operation", "action", "change", "diff", "cdc"}
_VAGUE = {"type", "kind", "event", "verb", "status", "state"}
_OF_VERDICTS = {"answer", "choice", "decision", "judgement", "judgment", "verdict", "correct", "annotation"}
# What crowd platforms call work that does not count.
_TURNED_DOWN = {"rejected", "expired", "cancelled", "discarded", "spam", "draft"}
# Without these, a literal may be a different one.
_QUALIFIERS = ("lang", "language", "datatype", "negated", "negation")


class Watch:
    def __init__(self, layout: Layout, decoding: Decoding) -> None:
        self._layout, self._decoding = layout, decoding
        self._quiet = {*map(field_name, (*decoding.ignore, *decoding.named.values()))} | SHEET_COLUMNS
        self._shapes: dict[tuple[str, ...], dict[str, str]] = {}
        # Each column's first few values, and the number of rows in which it is filled.
        self._values: dict[str, dict[str, None]] = {}
        self._filled: dict[str, int] = {}
        self._verdicts: set[str] = set()
        self._rows = 0
        self._given: set[str] = set()
        self._is_new = False

    def see(self, record: dict[str, Any]) -> None:
        unread = record.pop(UNREAD, None) or {}
        if (names := self._shapes.get(shape := tuple(record))) is None:
            names = {key: field_name(key) for key in shape}
            names = names if self._layout.is_header({*names.values()}) else {}
            self._given.update(names.values() if len(self._given) < _MOST_COLUMNS else ())
            names = {k: x for k, x in names.items() if x in ("verdict", "label") or not self._layout.knows(x)}
            self._shapes = (
                {shape: names} if len(self._shapes) > _MOST_SHAPES else self._shapes | {shape: names}
            )
        for key, name in names.items():
            if not self._layout.knows(name):
                unread[key] = record[key]
            elif len(self._verdicts) < 2:
                self._verdicts.add(cell(record[key]))
        self._rows += 1
        for column, value in unread.items():
            if isinstance(value, Mapping):
                for key, inner in value.items():
                    self._count(f"{column}.{key}", inner)
            else:
                self._count(column, value)

    def check(self) -> None:
        """Raise where the deletes or the verdicts so far are in doubt."""
        for column, values in self._values.items() if self._is_new else ():
            if len(values) <= FEW and (found := self._stands_for(column, {*values})):
                raise RecordError(
                    f"{self._listed(column)} is ignored, but seems to hold the {found[0]}, so the rest was "
                    "not read. If it does not, name it with --ignore. "
                    f"If it does, give {shlex.join(found[1:])}"
                )
        self._is_new = False

    def notices(self) -> Iterator[Notice]:
        """On the columns that look like a field, may take a row back, or split the rows into a few groups."""
        lacking = self._layout.known - self._given - {"op", "like", "only_source", "unknown_fields", *TERMS}
        if any(squeezed(name) in LABELLER_NAMES for name in self._given):
            lacking -= {"by"}
        for name in map(field_name, self._values):
            if field := looks_like(name, lacking):
                option = shlex.quote(f"{field}={name[:60]}")
                yield Notice(f"{name!r:.60} is ignored. If it is the {field}, give --columns {option}")
            elif name in _QUALIFIERS and "o" in self._given:
                yield Notice(f"{name!r} is ignored, so triples that differ only in it count as one")
        deleting = [column for column in self._values if self._may_delete(column)]
        grouping = [
            column
            for column, values in self._values.items()
            if self._filled[column] < self._rows
            or len(values) < min(FEW + 1, self._rows)
            or _TURNED_DOWN & values.keys()
        ]
        if named := list(dict.fromkeys(deleting + grouping)):
            more = f", and {len(named) - _SHOWN} more" * (len(named) > _SHOWN)
            yield Notice(
                f"ignored {', '.join(map(self._listed, named[:_SHOWN]))}{more}. If a column changes what a "
                "row means, use --keep, --drop or --columns. --ignore COLUMN ends this note",
                doubtful=bool(deleting),
            )

    def _count(self, column: str, value: object) -> None:
        if (values := self._values.get(column)) is None:
            if field_name(column) in self._quiet or len(self._values) == _MOST_COLUMNS:
                return
            values = {}
        if isinstance(value, str | int | float) and (text := cell(value)[:40]):
            self._values[column], self._filled[column] = values, self._filled.get(column, 0) + 1
            if len(values) <= FEW and text not in values:
                values[text], self._is_new = None, True

    def _may_delete(self, column: str) -> bool:
        values = self._values[column].keys()
        if "delet" in column.lower() or looks_like(column, self._layout.known & {"op"}):
            return bool(values - ADD_WORDS - NO_WORDS)
        return (
            len(values) <= FEW and "op" not in self._given and any(len(x) > 2 for x in values & DELETE_WORDS)
        )

    def _stands_for(self, column: str, values: set[str]) -> tuple[str, str, str] | None:
        """What the column seems to hold, and the option that reads it so."""
        words, deletes = words_in(column), values & DELETE_WORDS
        if deletes and "op" in self._layout.known - self._given:
            is_spelled_out = max(map(len, deletes)) > 2 or {"i", "d"} <= values <= {"i", "u", "d"}
            if values <= _OPERATIONS and (words & _OF_OPERATIONS or (words & _VAGUE and is_spelled_out)):
                return "operation", "--columns", f"op={column}"
            if words & (_OF_OPERATIONS | _VAGUE) and is_spelled_out:
                return "operation", "--drop", f"{column}={max(deletes, key=len)}"
        is_open = len(self._verdicts) == 1 and "verdict" not in self._decoding.columns
        if is_open and words & _OF_VERDICTS and values | self._verdicts <= VERDICTS.keys():
            is_other = len({VERDICTS[x] for x in values | self._verdicts}) > 1
            return ("verdict", "--columns", f"verdict={column}") if is_other else None
        return None

    def _listed(self, column: str) -> str:
        values = list(self._values[column])
        shown = values if len(values) <= FEW else [values[0], "…"]
        return f"{column:.60} ({', '.join(shown + ['blank'] * (self._filled[column] < self._rows))})"
