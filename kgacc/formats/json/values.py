"""Takes one JSON value after another from a text, within the limits on length and nesting."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TextIO

import orjson

from ...core.errors import RecordError
from ..feeds.connect import unwrapped
from ..rows import MAX_LINE, NOT_TEXT, Rows, is_text

# orjson reads deeper than it writes, and than Python can print or compare.
MAX_DEPTH = 255
TOO_DEEP = f"the JSON is nested over {MAX_DEPTH} levels deep"
# Decodes a line straight into its record, or gives None.
Exact = Callable[[str], object]

_BLOCK = 2**20
_SMALL_RECORD = 4096
_LONGEST_WORD = 16
_NUMBER_CUT = re.compile(r"[-+.\deE]{1,400}")
# orjson cannot say where a value ends, and the standard decoder lets through what JSON forbids.
_find_end = json.JSONDecoder().raw_decode


def load(text: Any) -> object:
    """Raises orjson's error for text that is not JSON."""
    value = orjson.loads(text)
    if len(text) > 2 * MAX_DEPTH:
        try:
            orjson.dumps(value)
        except orjson.JSONEncodeError:
            raise RecordError(TOO_DEEP) from None
    return value


def opened(value: Any) -> Any:
    """What a text holds, if that is an object or a list in JSON. Any other value stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(orjson.JSONDecodeError):
            return load(value)
    return value


class Window:
    """The unread text. It takes a line at a time, so that a quiet pipe holds nothing back."""

    def __init__(self, source: TextIO, start: str = "") -> None:
        self._source = source
        self.text, self.at, self.line = start, 0, 1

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


class BrokenError(RecordError):
    """A value whose end cannot be found."""


class TooLongError(BrokenError):
    def __init__(self) -> None:
        super().__init__(f"a record is longer than {MAX_LINE:,} characters")


def take_value(window: Window) -> object:
    while True:
        text, at = window.text, window.at
        try:
            end = _find_end(text, at)[1]
        except json.JSONDecodeError as error:
            # The parser places an error at the start of the string, word or escape that was cut.
            in_token = error.msg.startswith("Unterminated") or len(text) - error.pos < _LONGEST_WORD
            unfinished = (in_token and not text.endswith("\n")) or not text[error.pos :].strip()
            if unfinished and len(text) - at > MAX_LINE:
                return TooLongError()
            if not (unfinished and window.read_more()):
                cause = (
                    f"not valid JSON ({error.msg.removesuffix(' at')}), so the rest of the line was not read"
                )
                return BrokenError(cause if is_text(text[at : at + 80]) else NOT_TEXT)
        except (ValueError, RecursionError):
            return BrokenError("not valid JSON: nested too deeply, or with too long a number")
        else:
            # A number may go on in the next block.
            if _NUMBER_CUT.fullmatch(text, at) and window.read_more():
                continue
            window.move_to(window.at + end - at)
            return _load(text[at:end])


def _load(text: str) -> object:
    try:
        return unwrapped(load(text))
    except RecordError as error:
        return error
    except orjson.JSONDecodeError as error:
        return RecordError(f"not valid JSON: {error.msg}" if is_text(text) else NOT_TEXT)
