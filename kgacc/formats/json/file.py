"""Reads JSON objects and arrays of them a record at a time, in any layout. JSON Lines is one such."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import IO, TextIO

import orjson

from ...core.errors import RecordError
from ..rows import MAX_LINE, CutShortError, Rows
from .values import MAX_DEPTH, TOO_DEEP, BrokenError, Exact, TooLongError, Window, take_value

# Language models put a Markdown fence round their answers.
_BETWEEN_RECORDS = re.compile(r"(?:[\s,]|```[a-z]*)*+")
MAX_SPOOLED_BYTES, MOST_ITEMS = 2**30, 5_000_000
_SHORT_LIST_BYTES = 2**16
# What holding a key costs, beside its text.
_KEY_BYTES = 32
_SPACE = re.compile(r"\s*")


def read_json(source: TextIO, exact: Exact | None = None) -> Rows:
    window, in_array = Window(source), False
    while window.at < len(window.text) or window.read_more():
        yield from window.whole_lines(exact)
        text, at = window.text, window.at
        if not text:
            break
        if (gap := _BETWEEN_RECORDS.match(text, at)) and gap.end() > at:
            window.move_to(gap.end())
        elif text[at] == ("]" if in_array else "["):
            in_array = not in_array
            window.at += 1
        else:
            line, record = window.line, take_value(window)
            if isinstance(record, TooLongError) and text[at] == "{":
                with TemporaryFile() as spool:
                    yield line, (record := LongDocument(window, spool).take())
            else:
                yield line, record
            if isinstance(record, BrokenError):
                # Deeper lines belong to the broken record.
                indent = at - text.rfind("\n", 0, at) - 1
                if not window.skip_to(re.compile(rf"\n[ \t]{{0,{min(indent, 99)}}}(?=[{{\[\]])")):
                    in_array = False
                    window.move_to(len(window.text))
                if window.line > line + 1:
                    yield (
                        line + 1,
                        RecordError(f"skipped to line {window.line - 1}, as part of the broken record"),
                    )
    if in_array:
        yield window.line, CutShortError("the file ends before its array does: it may be cut short")


@dataclass(frozen=True)
class Spooled:
    """A list that is not empty."""

    spool: IO[bytes] = field(repr=False)
    start: int
    length: int

    def __iter__(self) -> Iterator[object]:
        at = self.start
        for _ in range(self.length):
            # Another list may have been read meanwhile.
            at = self.spool.seek(at) + len(line := self.spool.readline())
            yield orjson.loads(line)


class LongDocument:
    """A document that is too long to hold. Its lists wait on disk, since what follows them may matter."""

    def __init__(self, window: Window, spool: IO[bytes]) -> None:
        self._window, self._spool = window, spool
        self._held = self._listed = 0

    def take(self) -> object:
        """The document at the window's place, or what is wrong with it."""
        try:
            return self._value(0)
        except BrokenError as error:
            return error
        except RecordError as error:
            return BrokenError(f"{error}, on line {self._window.line}")

    @property
    def is_last(self) -> bool:
        return not self._next_character()

    def _value(self, depth: int) -> object:
        if depth > MAX_DEPTH:
            raise RecordError(TOO_DEEP)
        if self._passes("["):
            return self._list()
        if not self._passes("{"):
            self._hold(len(orjson.dumps(value := self._whole())))
            return value
        members = {}
        for _ in self._items("}"):
            if not (isinstance(key := self._whole(), str) and self._passes(":")):
                raise RecordError("not valid JSON: expected a key and a colon")
            self._hold(len(key) + _KEY_BYTES)
            members[key] = self._value(depth + 1)
        return members

    def _list(self) -> list[object] | Spooled:
        start = end = self._spool.seek(0, 2)
        length = 0
        for _ in self._items("]"):
            end += self._spool.write(orjson.dumps(self._whole(), option=orjson.OPT_APPEND_NEWLINE))
            length, self._listed = length + 1, self._listed + 1
            if end > MAX_SPOOLED_BYTES or self._listed > MOST_ITEMS:
                raise BrokenError(
                    f"its lists have over {MOST_ITEMS:,} items or {MAX_SPOOLED_BYTES:,} bytes: save them as "
                    "JSON Lines"
                )
        items = Spooled(self._spool, start, length)
        if end - start > _SHORT_LIST_BYTES:
            return items
        self._hold(end - start)
        return list(items)

    def _items(self, closer: str) -> Iterator[None]:
        """Yields before each."""
        if self._passes(closer):
            return
        yield
        while self._passes(","):
            yield
        if not self._passes(closer):
            raise RecordError(f"not valid JSON: expected a comma or {closer}. It may be cut short")

    def _whole(self) -> object:
        self._next_character()
        if isinstance(value := take_value(self._window), RecordError):
            raise value
        return value

    def _passes(self, character: str) -> bool:
        found = self._next_character() == character
        self._window.at += found
        return found

    def _next_character(self) -> str:
        window = self._window
        while not (character := window.text[window.at : window.at + 1]).strip():
            if character and (space := _SPACE.match(window.text, window.at)):
                window.move_to(space.end())
            elif not window.read_more():
                break
        return character

    def _hold(self, size: int) -> None:
        self._held += size
        if self._held > MAX_LINE:
            raise TooLongError
