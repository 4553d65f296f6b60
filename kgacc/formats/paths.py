"""Paths into JSON: keys and numbers with dots between them, or else JMESPath."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import jmespath

from ..core.errors import RecordError
from ..core.records.fields import field_name
from .json.file import Spooled
from .json.values import opened

ABSENT: Any = object()
_EXPRESSION = re.compile(r'\[(?!\d+])|[|({"`]|\.\*|^\*|^@(\.|\[|$)')


def at(value: object, path: str) -> Any:
    """What stands at a path such as `head.name` or `spans[0].text`, in any letter case, or else ABSENT."""
    keys = {field_name(key): key for key in value} if isinstance(value, Mapping) else {}
    if isinstance(value, Mapping) and (whole := field_name(path)) in keys:
        return value[keys[whole]]
    if _EXPRESSION.search(path):
        try:
            return ABSENT if (found := jmespath.search(path, value)) is None else found
        except (ValueError, TypeError, RecursionError) as error:
            raise RecordError(f"cannot follow {path!r:.60}: {str(error).splitlines()[0]:.200}") from None
    first, _, rest = path.replace("[", ".").replace("]", "").partition(".")
    if isinstance(value, Mapping) and (name := field_name(first)) in keys:
        value = value[keys[name]]
    elif isinstance(value, list) and first.isdecimal() and len(first) < 10 and int(first) < len(value):
        value = value[int(first)]
    else:
        return ABSENT
    return at(opened(value), rest) if rest else value


def items_at(value: object, path: str, outer: tuple[object, ...] = ()) -> Iterator[tuple[object, Any]]:
    """The items of the list at a path, which may lead through other lists, and the objects round each."""
    if not _EXPRESSION.search(plain := re.sub(r"\[\*?]", "", path)):
        path = plain
    if isinstance(found := opened(at(value, path)), list | Spooled | None):
        yield from ((item, (value, *outer)) for item in found or ())
        return
    for dot in re.finditer(r"\.", path):
        if isinstance(found := at(value, path[: dot.start()]), list | Spooled):
            for inner in found:
                yield from items_at(inner, path[dot.end() :], (value, *outer))
            return
    raise RecordError(f"there is no list at {path!r:.60}: check --records")
