"""The choices that say how to read a file or a message: its columns, and which rows to keep."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import msgspec

from ..core.records.fields import field_name
from ..core.records.spellings import MISSING_WORDS, NO_WORDS, YES_WORDS, words_in
from .paths import ABSENT, at
from .rows import UNREAD

_MEANINGS = {"op": ("add", "delete"), "verdict": ("correct", "wrong", "unsure")}


def cell(value: object) -> str:
    """A value as options spell it. Each way of writing no value gives empty text."""
    return "" if (text := str(value).strip().lower()) in MISSING_WORDS - {"-"} else text


def flag_meanings(column: str) -> list[str]:
    """What yes and no mean for the operation, if the name of its column says so."""
    if re.search("delet|remov|retract|tombstone", column, re.IGNORECASE):
        yes, no = "delete", "add"
    elif words_in(column) & {"active", "live", "current", "present"}:
        yes, no = "add", "delete"
    else:
        return []
    return [f"{x}={yes}" for x in YES_WORDS] + [f"{x}={no}" for x in NO_WORDS]


class Selection:
    """Keeps or drops rows by a column's value, and gives values a meaning. `*` is any that is not blank."""

    def __init__(self, keep: Iterable[str], drop: Iterable[str], meanings: Iterable[str]) -> None:
        self.columns: dict[str, str] = {}
        self._values = defaultdict[tuple[str, bool], set[str]](set)
        for is_kept, pairs in ((True, keep), (False, drop)):
            for column, value in _split(pairs, "COLUMN=VALUE, such as status=active"):
                # No field has such a key.
                self.columns[key := f"?{field_name(column)}"] = column
                self._values[key, is_kept].add(cell(value))
        self._meanings = defaultdict[str, dict[str, str]](dict)
        for value, word in _split((x for text in meanings for x in text.split(",")), "VALUE=MEANING"):
            if not (field := next((x for x, words in _MEANINGS.items() if word.lower() in words), None)):
                raise ValueError(f"a value can mean add, delete, correct, wrong or unsure, not {word!r:.60}")
            self._meanings[field][cell(value)] = word.lower()

    def __bool__(self) -> bool:
        return bool(self.columns or self._meanings)

    def apply(self, record: dict[str, Any]) -> bool:
        """Give its values their meanings. Is it kept?"""
        cells = {key: cell(record.pop(key, None)) for key in self.columns}
        for key, value in record.items() if self._meanings else ():
            if own := self._meanings.get("verdict" if (name := field_name(key)) == "label" else name):
                record[key] = own.get(text := cell(value)) or (text and own.get("*")) or value
        return all(
            is_kept == (cells[key] in values or bool(cells[key] and "*" in values))
            for (key, is_kept), values in self._values.items()
        )


def _split(pairs: Iterable[str], form: str) -> Iterator[tuple[str, str]]:
    for pair in filter(None, pairs):
        left, equals, right = pair.partition("=")
        if not (equals and left.strip()):
            raise ValueError(f"expected {form}, not {pair!r:.60}")
        yield left.strip(), right.strip()


class Decoding(msgspec.Struct, frozen=True, omit_defaults=True, dict=True):
    """`columns` gives fields a column, path or constant. `include` and `exclude` match predicates."""

    format: str | None = None
    encoding: str = "utf-8-sig"
    strict: bool = False
    columns: dict[str, str] = {}
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    # The path to the list of records in each document.
    records: str | None = None
    base: str | None = None
    no_header: bool = False
    no_quotes: bool = False
    backslashes: bool = False
    unquote: bool = False
    day_first: bool | None = None
    # Pairs such as COLUMN=VALUE, and for `map` VALUE=MEANING.
    keep: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    map: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)
        except (LookupError, UnicodeError):
            raise ValueError(f"{self.encoding!r} is not a known encoding") from None
        Selection(self.keep, self.drop, self.map)

    @cached_property
    def selection(self) -> Selection:
        return Selection(self.keep, self.drop, (*flag_meanings(self.columns.get("op", "")), *self.map))

    @cached_property
    def constants(self) -> dict[str, str]:
        found = {field: _constant(column) for field, column in self.columns.items()}
        return {field: text for field, text in found.items() if text is not None}

    @cached_property
    def named(self) -> dict[str, str]:
        """The columns that options name, by the key under which a record gets their values."""
        own = {field: column for field, column in self.columns.items() if field not in self.constants}
        return own | self.selection.columns

    @cached_property
    def _fields(self) -> dict[str, str]:
        own = {field_name(column): field for field, column in reversed(self.columns.items())}
        return dict.fromkeys([*self.columns, *map(field_name, self.ignore)], "") | own

    @property
    def is_plain(self) -> bool:
        """Does a record mean just what it says?"""
        return not (self.columns or self.records or self.selection or self.unquote or self.ignore)

    def field_of(self, column: object) -> str:
        """Empty for a column whose field has been given to another, or that is ignored."""
        return self._fields.get(name := field_name(column), name)

    def renamed(self, record: object, outer: Sequence[object] = ()) -> object:
        """A path that leads nowhere in the record is tried in the `outer` objects that hold it."""
        if not ((self._fields or self.named) and isinstance(record, Mapping)):
            return record
        fields = {self.field_of(column): value for column, value in record.items()}
        fields.pop("", None)
        for field, column in self.named.items():
            found = (value for scope in (record, *outer) if (value := at(scope, column)) is not ABSENT)
            if field not in fields and (value := next(found, ABSENT)) is not ABSENT:
                fields[field] = value
        return fields | self.constants

    def edge(self, fields: Mapping[str, object], attributes: Mapping[str, object]) -> dict[str, object]:
        """The record of a graph's edge, from the `fields` that its format gives and those that options name.

        `attributes` has all that they can name. Those that are named like no field count as not read.
        """
        found = {field: at(attributes, column) for field, column in self.named.items()}
        kept = {name: value for name, value in fields.items() if name in "spo" or self.field_of(name) == name}
        unread = {name: value for name, value in attributes.items() if field_name(name) not in fields}
        return kept | {k: v for k, v in found.items() if v is not ABSENT} | self.constants | {UNREAD: unread}


def _constant(column: str) -> str | None:
    """Written `p==text`, or in quotes."""
    is_quoted = (
        len(column) > 2 and column[0] == column[-1] and column[0] in "'\"" and column.count(column[0]) == 2
    )
    return column[1:-1] if is_quoted else column[1:] if column.startswith("=") else None
