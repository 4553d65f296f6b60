"""The labels in the rows of people's sheets and of labelling tools' exports."""

import re
from collections.abc import Iterator
from typing import Any

from ..core.errors import FieldError
from ..core.numerals import count
from ..core.records import Label, field_name, is_blank_verdict, labeller_in, parse_label, parse_time
from ..formats.decoding import Decoding
from ..formats.rows import SHEET
from ..formats.tools import argilla, label_studio

# A spreadsheet counts days from 30 December 1899. These are the years 1982 to 2118.
_DAY_NUMBER, _DAYS_TO_1970 = re.compile(r"[3-7]\d{4}([.,]\d+)?"), 25_569
_DIGITS_OF_A_DAY = re.compile(r"(20\d\d)(\d\d)(\d\d)")
_A_YEAR = 365 * 86_400


class LabelParser:
    """`by` is the labeller of rows that name none."""

    def __init__(self, decoding: Decoding, by: str | None) -> None:
        self._day_first, self._by = decoding.day_first, by
        self._unsigned: dict[str, object] = {}
        self._overruled: set[str] = set()
        self._sheets: dict[str, None] = {}
        self._unfinished = self._early = 0

    def __call__(self, record: object) -> list[Label]:
        if not isinstance(record, dict):
            return [parse_label(record)]
        self._unfinished += argilla.may_hold_drafts(record)
        tool = argilla if argilla.recognises(record) else label_studio
        return [one for said in tool.labels_in(record) if (one := self._label(said, record.get(SHEET)))]

    def notes(self) -> Iterator[str]:
        if self._overruled:
            yield (
                f"on {count(len(self._overruled), 'triple')}, rows without a labeller disagree, and only "
                "the last counts. If a column tells labellers apart, give --columns by=COLUMN."
            )
        if self._sheets:
            yield (
                f"each sheet is taken for a labeller: {', '.join(self._sheets)[:200]}. "
                "If they are all one person's, give --by NAME."
            )
        if self._early:
            yield f"{count(self._early, 'time')} fell in 1970. For durations, give --columns seconds=time."
        if self._unfinished:
            yield (
                f"Argilla has {count(self._unfinished, 'answered record')} as pending, and this export does "
                "not say which responses are drafts, so all count. to_list(flatten=True) does."
            )

    def _label(self, said: dict[str, Any], sheet: str | None) -> Label | None:
        """The label in a row, or None for a verdict that nobody has filled in."""
        fields: dict[str, Any] = {}
        for key, value in said.items():
            if (
                (name := field_name(key)) in ("verdict", "label")
                and isinstance(value, list)
                and len(value) < 2
            ):
                value = next(iter(value), None)
            if name == "o" or (value not in (None, "") and not is_blank_verdict(key, value)):
                fields[key] = self._time(value) if name == "time" else value
        given = {field_name(key): key for key in fields}
        if given.keys().isdisjoint(("verdict", "label")) and {"verdict", "label"} & {*map(field_name, said)}:
            return None
        if given.keys() >= {"id", *"spo"} and str(fields[given["id"]]).isdecimal():
            # The tool's own number for the row.
            del fields[given["id"]]
        if "by" in given or labeller_in(fields):
            return parse_label(fields)
        if sheet and not self._by:
            self._sheets[sheet] = None
            return parse_label(fields | {"by": sheet})
        one = parse_label(fields | {"by": self._by})
        if self._unsigned.setdefault(one.id, one.verdict) != one.verdict:
            self._overruled.add(one.id)
        return one

    def _time(self, value: object) -> float:
        if _DAY_NUMBER.fullmatch(text := str(value).strip()):
            return (float(text.replace(",", ".")) - _DAYS_TO_1970) * 86_400
        try:
            seconds = parse_time(
                "-".join(day.groups()) if (day := _DIGITS_OF_A_DAY.fullmatch(text)) else value,
                self._day_first,
            )
        except FieldError as error:
            advice = ": give --day-first or --month-first" * error.cause.endswith("first")
            raise FieldError("time", error.cause + advice) from None
        self._early += seconds < _A_YEAR and text[-1].isdecimal()
        return seconds
