"""Reads JSON Lines, and JSON documents of any size, a record at a time."""

import json
import re
from typing import TextIO

import orjson

from ..core.errors import RecordError
from .rows import MAX_LINE, NOT_TEXT, Rows, is_text, lines

_BLOCK = 2**20
_BETWEEN_RECORDS = re.compile(r"[\s,]*")
_NEXT_RECORD = re.compile(r"\n[ \t]*(?=[{\]])")


def read_json_lines(text: TextIO) -> Rows:
    for number, line in enumerate(lines(text), 1):
        if line.isspace():
            continue
        value = _load(line)
        if isinstance(value, list):
            yield from ((number, record) for record in value)
        else:
            yield number, value


def read_json(text: TextIO) -> Rows:
    """Objects and arrays of them, laid out in any way. JSON Lines is one such layout."""
    buffer, at, line, in_array, ended = "", 0, 1, False, False
    # orjson cannot say where a value ends, and the standard decoder lets through what JSON forbids.
    find_end = json.JSONDecoder().raw_decode

    def move_to(position: int) -> None:
        nonlocal at, line
        line += buffer.count("\n", at, position)
        at = position

    def read_more() -> None:
        nonlocal buffer, at, ended
        block = text.read(_BLOCK)
        buffer, at, ended = buffer[at:] + block, 0, not block

    while True:
        if gap := _BETWEEN_RECORDS.match(buffer, at):
            move_to(gap.end())
        if len(buffer) - at < _BLOCK and not ended:
            read_more()
        elif at == len(buffer):
            break
        elif buffer[at] == ("]" if in_array else "["):
            in_array = not in_array
            at += 1
        else:
            # Trying a short stretch first keeps the cost of an error from growing with the buffer.
            stretch = buffer[at : at + 2048]
            try:
                try:
                    end = find_end(stretch)[1]
                except ValueError:
                    stretch = buffer[at:]
                    end = find_end(stretch)[1]
            except (ValueError, RecursionError) as error:
                following = _NEXT_RECORD.search(buffer, at)
                if not following and not ended and len(stretch) < MAX_LINE:
                    read_more()
                    continue
                cause = (
                    error.msg if isinstance(error, json.JSONDecodeError) else "nested too deeply or too long"
                )
                cause = f"not valid JSON: {cause}" if is_text(stretch[:80]) else NOT_TEXT
                yield line, RecordError(cause if following else f"{cause}; nothing after this was read")
                if not following:
                    return
                move_to(following.end())
            else:
                yield line, _load(stretch[:end])
                move_to(at + end)
    if in_array:
        yield line, RecordError("the file ends before its array does: it may be cut short")


def _load(text: str) -> object:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        return RecordError(f"not valid JSON: {error.msg}" if is_text(text) else NOT_TEXT)
