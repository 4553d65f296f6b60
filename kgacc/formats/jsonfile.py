"""Reads JSON objects and arrays of them a record at a time, in any layout. JSON Lines is one such."""

import json
import re
from collections.abc import Callable
from typing import TextIO

import orjson

from ..core.errors import RecordError
from .feeds.connect import unwrapped
from .jsonvalue import load
from .rows import MAX_LINE, NOT_TEXT, Rows, is_text

# Decodes a line straight into its record, or gives None.
Exact = Callable[[str], object]

_BLOCK = 2**20
_SMALL_RECORD = 4096
_BETWEEN_RECORDS = re.compile(r"[\s,]*")
# orjson cannot say where a value ends, and the standard decoder lets through what JSON forbids.
_find_end = json.JSONDecoder().raw_decode


class _Window:
    """The unread text. It takes a line at a time, so that a quiet pipe holds nothing back."""

    def __init__(self, source: TextIO) -> None:
        self._source = source
        self.text, self.at, self.line = "", 0, 1

    def read_more(self) -> bool:
        parts = [self.text[self.at :]]
        # A long record grows by doubling, since each try parses it from its start.
        wanted = len(parts[0]) if len(parts[0]) > _SMALL_RECORD else 1
        while wanted > 0 and (part := self._source.readline(_BLOCK)):
            parts.append(part)
            wanted -= len(part)
        self.text, self.at = "".join(parts), 0
        return len(parts) > 1

    def whole_lines(self, exact: Exact | None) -> Rows:
        """The quick way through JSON Lines: for as long as each line is one object."""
        text, readline = self.text, self._source.readline
        while not self.at and text[-2:] == "}\n":
            if not (record := exact and exact(text)) and type(record := _load(text)) is not dict:
                return
            yield self.line, record
            self.line += text.count("\n")
            self.text = text = readline(_BLOCK)

    def move_to(self, position: int) -> None:
        self.line += self.text.count("\n", self.at, position)
        self.at = position

    def skip_to(self, pattern: re.Pattern[str]) -> bool:
        """Move to the next line that starts with the pattern."""
        while not (found := pattern.search(self.text, self.at)):
            self.move_to(len(self.text) - self.text.endswith("\n"))
            if not self.read_more():
                return False
        self.move_to(found.end())
        return True


def read_json(source: TextIO, exact: Exact | None = None) -> Rows:
    window, in_array = _Window(source), False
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
            indent = at - text.rfind("\n", 0, at) - 1
            yield (line := window.line), (record := _take_value(window))
            if isinstance(record, _BrokenError):
                # Deeper lines belong to the broken record.
                if not window.skip_to(re.compile(rf"\n[ \t]{{0,{min(indent, 99)}}}(?=[{{\[\]])")):
                    in_array = False
                    window.move_to(len(window.text))
                if window.line > line + 1:
                    yield (
                        line + 1,
                        RecordError(f"skipped to line {window.line - 1}, as part of the broken record"),
                    )
    if in_array:
        yield window.line, RecordError("the file ends before its array does: it may be cut short")


class _BrokenError(RecordError):
    """A value whose end cannot be found."""


def _take_value(window: _Window) -> object:
    while True:
        text, at = window.text, window.at
        try:
            end = _find_end(text, at)[1]
        except json.JSONDecodeError as error:
            unfinished = not text.endswith("\n") or not text[error.pos :].strip()
            if len(text) - at > MAX_LINE:
                return _BrokenError(f"a record is longer than {MAX_LINE:,} characters")
            if not (unfinished and window.read_more()):
                cause = (
                    f"not valid JSON ({error.msg.removesuffix(' at')}), so the rest of the line was not read"
                )
                return _BrokenError(cause if is_text(text[at : at + 80]) else NOT_TEXT)
        except (ValueError, RecursionError):
            return _BrokenError("not valid JSON: nested too deeply, or with too long a number")
        else:
            window.move_to(end)
            return _load(text[at:end])


def _load(text: str) -> object:
    try:
        return unwrapped(load(text))
    except RecordError as error:
        return error
    except orjson.JSONDecodeError as error:
        return RecordError(f"not valid JSON: {error.msg}" if is_text(text) else NOT_TEXT)
