"""What all records share: their fields' limits, names and numbers."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta
from rapidfuzz.distance import OSA

from ..errors import FieldError, RecordError, explain
from .spellings import MISSING_WORDS

# In characters. Together they keep one triple, fully escaped as JSON, inside one Kafka message.
TERM_LENGTH, EVIDENCE_LENGTH = 4096, 16384
Term = Annotated[str, Meta(min_length=1, max_length=TERM_LENGTH)]
Value = Annotated[str, Meta(max_length=65536)]
Tag = Annotated[str, Meta(max_length=1024)]
Evidence = Annotated[str, Meta(max_length=EVIDENCE_LENGTH)]
Score = Annotated[float, Meta(ge=-1e300, le=1e300)]
ALIASES = {"subject": "s", "predicate": "p", "object": "o"}
_TEXTS = frozenset({"s", "p", "o", "graph", "source", "batch", "cause", "like", "evidence"})
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")

R = TypeVar("R")
S = TypeVar("S", bound=msgspec.Struct)


def field_name(name: object) -> str:
    name = str(name).strip().lower()
    return ALIASES.get(name, name)


@dataclass(frozen=True)
class Declared:
    """A value that a schema has explained, such as a date, and the text that it was written as."""

    value: object
    written: str


def spelled(value: object) -> object:
    """A number or a date as text that does not depend on where it came from. Other values stay as they are.

    Tables turn whole numbers into floats, and dates into midnights, so those are turned back.
    """
    value = value.value if isinstance(value, Declared) else value
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, datetime) and value.tzinfo is None and value.time() == time():
        return value.date().isoformat()
    return _as_written(value)


def _as_written(value: object) -> object:
    if isinstance(value, Declared):
        return value.written
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return f"{value:f}"
    is_number = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    return msgspec.json.encode(value, enc_hook=float).decode() if is_number else value


def values_as_text(fields: dict[str, Any]) -> None:
    """Spell the fields that hold text, but were given as numbers or dates.

    A stored triple may have its terms as they were written. `like` finds such an object. It cannot find a
    subject, predicate or graph, so those keep that spelling.
    """
    for name in _TEXTS.intersection(fields):
        if isinstance(value := fields[name], str) or (isinstance(value, bool) and name != "o"):
            continue
        is_kept = name in ("s", "p", "graph") and not isinstance(value, float)
        fields[name] = _as_written(value) if is_kept else spelled(value)
        if name == "o" and isinstance(written := _as_written(value), str) and written != fields[name]:
            fields.setdefault("like", written)


def shortened(text: str, most: int) -> str | None:
    text = text.strip()
    return (text if len(text) <= most else text[: most - 1] + "…") or None


def parse_all(records: Iterable[object], parse: Callable[[object], R]) -> list[R]:
    """Parse every record, or raise for the first bad one."""
    parsed: list[R] = []
    for record in records:
        try:
            parsed.append(parse(record))
        except RecordError as error:
            raise RecordError(f"record {len(parsed) + 1}: {error}") from None
    return parsed


def known_fields(record: object, known: frozenset[str]) -> dict[str, Any]:
    if not isinstance(record, Mapping):
        raise RecordError(f"expected an object with named fields, got {record!r:.60}")
    fields: dict[str, Any] = {}
    for key, value in record.items():
        name = field_name(key)
        if name in known and value is not None and fields.setdefault(name, value) is not value:
            if fields[name] == value:
                continue
            raise RecordError(f"{name} is given twice, with different values")
    return fields


def check_spelling(record: Mapping[Any, Any], known: frozenset[str]) -> None:
    """Raise if an unknown field is one slip of the hand away from a known one that the record lacks."""
    if slip := _slip(tuple(record), known):
        raise RecordError(
            f"{slip[0]!r:.60} is no field, but one letter from `{slip[1]}`, which is missing: "
            "correct it, or leave it out (for a file, with --ignore)"
        )


@lru_cache(maxsize=256)
def _slip(keys: tuple[object, ...], known: frozenset[str]) -> tuple[str, str] | None:
    names = dict.fromkeys(map(field_name, keys))
    # Too many ordinary words are one letter from these.
    absent = sorted(known - names.keys() - {"s", "p", "o", "like"})
    pairs = ((x, field) for x in names if x not in known and len(x) > 1 for field in absent)
    return next((pair for pair in pairs if OSA.distance(*pair, score_cutoff=1) <= 1), None)


def converted(fields: dict[str, Any], kind: type[R]) -> R:
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        field, _, cause = (text := explain(error)).partition(": ")
        raise (FieldError(field, cause) if field in fields else RecordError(text)) from None


def parse_as(kind: type[S], record: object) -> S:
    """A record of this kind, from those of its fields that the kind has."""
    return converted(known_fields(record, frozenset(kind.__struct_fields__)), kind)


def parse_score(score: str | float, field: str = "score") -> float:
    text = unicodedata.normalize("NFKC", str(score)).strip()
    if THOUSANDS.fullmatch(text):
        raise FieldError(field, f"{text!r} could be a decimal or thousands: write it with a point")
    with suppress(ValueError):
        if math.isfinite(number := float(text.replace(",", ".").removesuffix("%"))):
            return number / 100 if text.endswith("%") else number
    raise FieldError(field, f"expected a number, got {score!r:.60}")


def optional_score(score: str | float) -> float | None:
    return None if isinstance(score, str) and score.strip().lower() in MISSING_WORDS else parse_score(score)
