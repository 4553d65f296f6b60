"""What all rows with columns go through. The first are held back until their columns are understood."""

import re
from contextlib import suppress
from typing import Any

from ..core.errors import FieldError, RecordError
from ..core.numerals import count
from ..core.records.fields import field_name
from ..core.records.spellings import TIME_NAMES, squeezed
from ..core.records.times import DAY_SECONDS, parse_time, shown_order
from .decoding import Decoding
from .ignored import Watch
from .layouts import LABELS, TERMS, Layout
from .rows import Absent, Notice, Rows, text_size

_AHEAD_RECORDS, _AHEAD_TEXT = 10_000, 2**23
# A spreadsheet counts days from 30 December 1899. These are the years 1982 to 2118.
_DAY_NUMBER, _DAYS_TO_1970 = re.compile(r"[3-7]\d{4}([.,]\d+)?"), 25_569


class TimeColumn:
    """One date that shows whether its day or its month comes first decides for the whole column."""

    def __init__(self, day_first: bool | None, has_other_names: bool) -> None:
        self._day_first, self._has_other_names = day_first, has_other_names
        self._orders: set[bool | None] = set()

    def see(self, record: dict[str, Any]) -> None:
        """Take note of the record's time, which is then under the key `time`."""
        if self._has_other_names:
            given = {squeezed(key): key for key, value in record.items() if value not in (None, "")}
            if key := next((given[name] for name in TIME_NAMES if name in given), None):
                record["time"] = record.pop(key)
        if "time" in record:
            self._orders.add(shown_order(record["time"]))

    def read(self, record: dict[str, Any]) -> None:
        """Turn its time into seconds. One that cannot be read stays, for the record's parser to name."""
        shown = self._orders - {None}
        day_first = shown.pop() if self._day_first is None and len(shown) == 1 else self._day_first
        if _DAY_NUMBER.fullmatch(text := str(record["time"]).strip()):
            record["time"] = (float(text.replace(",", ".")) - _DAYS_TO_1970) * DAY_SECONDS
        with suppress(FieldError):
            record["time"] = parse_time(record["time"], day_first)


def sifted(rows: Rows, layout: Layout, decoding: Decoding, live: bool) -> Rows:
    times = TimeColumn(decoding.day_first, has_other_names=layout is LABELS)
    for where, record in _held_back(rows, layout, decoding, live, times):
        if type(record) is dict and "time" in record:
            times.read(record)
        yield where, record


def _held_back(rows: Rows, layout: Layout, decoding: Decoding, live: bool, times: TimeColumn) -> Rows:
    watch, selection, dropped = Watch(layout, decoding), decoding.selection, 0
    ahead: list[tuple[int | str, object]] = []
    room = 0 if live else _AHEAD_TEXT
    # A key can be left out of some records, so only one that none has is absent.
    unseen, present, is_quoted = decoding.named, dict[str, None](), False
    try:
        for where, record in rows:
            if type(record) is dict:
                if unseen:
                    unseen = {field: column for field, column in unseen.items() if field not in record}
                    present.update(dict.fromkeys(list(record)[: 30 - len(present)]))
                if selection and not selection.apply(record):
                    dropped += 1
                    continue
                watch.see(record)
                times.see(record)
                if decoding.unquote:
                    record |= {
                        k: v[1:-1] for k, v in record.items() if field_name(k) in TERMS and _in_quotes(v)
                    }
                elif not is_quoted:
                    is_quoted = _in_quotes(record.get("p"))
            elif isinstance(record, Absent):
                # A table's header has told.
                unseen = {}
            if room > 0:
                ahead.append((where, record))
                room -= max(text_size(record), _AHEAD_TEXT // _AHEAD_RECORDS)
                continue
            if ahead or type(record) is dict:
                watch.check()
                yield from ahead
                ahead = []
            yield where, record
    except RecordError:
        with suppress(RecordError):
            watch.check()
            yield from ahead
        raise
    if unseen and present:
        yield 1, Absent(frozenset(unseen.values()), [x for x in present if not x.startswith("?")])
    watch.check()
    yield from ahead
    yield from ((1, notice) for notice in watch.notices())
    if is_quoted:
        yield (
            1,
            Notice("its predicates stand in quotes, which stay part of the terms unless you give --unquote"),
        )
    if dropped:
        yield 1, Notice(f"--keep and --drop left out {count(dropped, 'row')}")


def _in_quotes(term: object) -> bool:
    return isinstance(term, str) and len(term) > 1 and term[0] == term[-1] == '"'
