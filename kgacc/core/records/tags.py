"""A triple's tags, from the ways in which people write them.

Deltas could always carry this field with any value, so none is refused for it: what does not fit is cut.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice

import msgspec

MOST_TAGS, KEY_LENGTH, VALUE_LENGTH = 20, 64, 256
_COLUMN = re.compile(r"tags?\s*[.:]\s*(.+)")
_NEXT_PAIR = re.compile(r"[;,](?=[^;,=]+=)")


def tag_key(field: str) -> str | None:
    """The key that a field such as `tags.type` stands for."""
    return match[1] if field.startswith("tag") and (match := _COLUMN.fullmatch(field)) else None


def read_tags(given: object) -> dict[str, str]:
    """From an object, its JSON, or text such as `type=place; language=en`."""
    if isinstance(given, str):
        text, pairs = given, (pair.partition("=") for pair in _NEXT_PAIR.split(given))
        given = {key: value for key, _, value in pairs}
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            given = msgspec.json.decode(text)
    tags = (
        (str(key).strip().lower()[:KEY_LENGTH], _text(value))
        for key, value in (given.items() if isinstance(given, Mapping) else ())
    )
    return dict(islice(filter(all, tags), MOST_TAGS))


def merged_tags(old: Mapping[str, str] | None, new: Mapping[str, str]) -> dict[str, str]:
    """A triple's tags with new ones added. Past the limit, the oldest give way."""
    return dict(list({**(old or {}), **new}.items())[-MOST_TAGS:])


def _text(value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text.strip()[:VALUE_LENGTH] if isinstance(value, str | int | float) else ""
