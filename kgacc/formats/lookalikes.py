"""Names the columns that look like the fields which a file lacks, so that its error says what to do."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from ..core.records.fields import field_name
from ..core.records.spellings import looks_like, squeezed
from .decoding import Decoding
from .json.values import opened
from .layouts import TERMS, Layout

_MOST_KEYS, _MOST_DEPTH = 100, 3
# These stand for the field only where nothing more like it is there, and the first is the most like it.
_LOOSE_NAMES = {
    "s": ("source",),
    "p": ("label", "type", "name"),
    "verdict": ("answer", "choice", "judgement"),
}
_SUFFIX = re.compile(r"(?<=.)(id|name|text|label|uri)$")


def advice_on_rows(headers: Iterable[Sequence[str]], layout: Layout, decoding: Decoding) -> str | None:
    """A sentence on the first of these rows that would be a header under other names."""
    found = next(filter(None, (_columns(names, layout, decoding) for names in headers)), None)
    return f"Some columns look like them. If they are, give {shlex.join(found)}" if found else None


def advice_on_record(record: Mapping[str, Any], layout: Layout, decoding: Decoding) -> str:
    """A sentence on a JSON object that lacks the layout's fields."""
    if record.keys() >= {"before", "after", "op"}:
        return "the records look like Debezium's events. If they are, give --format debezium"
    found = _columns(list(_paths(record, list_items=False)), layout, decoding)
    for path, item in () if found or decoding.records else _paths(record, list_items=True).items():
        names = list(_paths(item, list_items=False)) if isinstance(item, dict) else [*TERMS]
        if (columns := _columns(names, layout, decoding)) or layout.is_header({*map(field_name, names)}):
            found = ["--records", path, *columns]
            break
    if found:
        return f"some keys look like the fields that it lacks. If they are, give {shlex.join(found)}"
    return "a record lacks its fields. --columns and --records say where they are, and --format what wrote it"


def _columns(names: Sequence[str], layout: Layout, decoding: Decoding) -> list[str]:
    """The option that gives each lacking field the name that is most like it, if that is enough."""
    names = [name for name in names if name.strip().isprintable()]
    have, meant = {*map(decoding.field_of, names), *decoding.columns}, dict[str, str]()
    for field in layout.in_order + ("id",) * ("id" in layout.known):
        ranked = [(rank, len(x), x) for x in names if x not in meant.values() and (rank := _rank(x, field))]
        if ranked and field not in have:
            meant[field] = min(ranked)[2]
    if not have | {*meant} >= TERMS:
        meant = {field: name for field, name in meant.items() if field not in TERMS}
    pairs = ",".join([f"{field}={name.strip()}" for field, name in meant.items()])
    return ["--columns", pairs] if meant and layout.is_header(have | {*meant}) else []


def _rank(name: str, field: str) -> int | None:
    """The lower, the more this name is like the field."""
    whole, parts = squeezed(name), [squeezed(part) for part in name.split(".")]
    # In a path such as head.name, the last part may only say what is given of the thing.
    owner = parts[-2:-1] if _SUFFIX.match(f"x{parts[-1]}", 1) else []
    stems = [whole, _SUFFIX.sub("", whole), parts[-1], *owner]
    if any(field in (field_name(stem), looks_like(stem, frozenset([field]))) for stem in stems):
        return 1
    return next((at for at, loose in enumerate(_LOOSE_NAMES.get(field, ()), 2) if loose in stems), None)


def _paths(record: Mapping[str, Any], *, list_items: bool, prefix: str = "") -> dict[str, object]:
    """The plain values by their paths or, with `list_items`, the first item of each list of records."""
    found: dict[str, object] = {}
    for key in islice(record, _MOST_KEYS):
        value = opened(record[key])
        is_list = isinstance(value, list) and bool(value) and isinstance(value[0], dict | list)
        inner = value[0] if is_list and list_items else value
        if not key.isprintable():
            continue
        if is_list if list_items else not isinstance(value, list | dict):
            found[prefix + key] = inner
        if isinstance(inner, dict) and prefix.count(".") < _MOST_DEPTH:
            found |= _paths(inner, list_items=list_items, prefix=f"{prefix}{key}.")
    return found
