"""Records that come in: deltas, labels and names, with their limits."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from .errors import RecordError, explain
from .identity import TRIPLE_ID, triple_id
from .spellings import (
    CORRECT_WORDS,
    LABELLER_NAMES,
    MISSING_WORDS,
    UNSURE_WORDS,
    WRONG_WORDS,
    may_name_a_triple,
    squeezed,
)
from .tags import read_tags, tag_key

# In characters. Together they keep one triple, fully escaped as JSON, inside one Kafka message.
TERM_LENGTH, EVIDENCE_LENGTH = 4096, 16384
Term = Annotated[str, Meta(min_length=1, max_length=TERM_LENGTH)]
Value = Annotated[str, Meta(max_length=65536)]
Tag = Annotated[str, Meta(max_length=1024)]
Evidence = Annotated[str, Meta(max_length=EVIDENCE_LENGTH)]
Score = Annotated[float, Meta(ge=-1e300, le=1e300)]
Verdict = Literal["correct", "wrong", "unsure"]

NAME_LENGTH, DESCRIPTION_LENGTH = 300, 1000
WEB_LINK = re.compile(r"https?://[^\s/]\S{0,2000}", re.IGNORECASE)

AUDIT = "audit"
ANONYMOUS = "anonymous"
ALIASES = {"subject": "s", "predicate": "p", "object": "o"}
VERDICTS: dict[str, Verdict] = {
    **dict.fromkeys(CORRECT_WORDS, "correct"),
    **dict.fromkeys(WRONG_WORDS, "wrong"),
    **dict.fromkeys(UNSURE_WORDS, "unsure"),
}
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_DURATION = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):([0-5]\d(?:\.\d+)?)")
_LAST_SECOND = 253_402_300_799  # of the year 9999

R = TypeVar("R")


class Delta(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    s: Term
    p: Term | None = None
    o: Value | None = None
    op: Literal["add", "delete"] = "add"
    source: Tag | None = None
    batch: Tag | None = None
    score: Score | None = None
    evidence: Evidence | None = None
    graph: Annotated[str, Meta(max_length=TERM_LENGTH)] | None = None
    cause: Tag | None = None
    tags: dict[str, str] | None = None
    # Unless `o` is stored as it is, a stored object with this spelling or numeric value stands for it.
    like: Value | None = None


class Naming(Delta):
    """A label triple that a filter keeps out of the audit. It only names its subject."""


class Name(msgspec.Struct, omit_defaults=True, gc=False):
    """With nothing but its term and language, it takes an earlier one back."""

    term: Term
    name: str | None = None
    description: str | None = None
    url: str | None = None
    language: Annotated[str, Meta(max_length=64)] = ""


class Label(msgspec.Struct, omit_defaults=True):
    """After parsing, `id` is set, and the terms are set only if they are that id's.

    A retraction has no verdict. Without an id, it is for all of its labeller's verdicts.
    """

    verdict: Verdict | None = None
    id: str = ""
    s: Term | None = None
    p: Term | None = None
    o: Value | None = None
    by: Tag = ANONYMOUS
    time: float | None = None
    kind: Tag | None = None
    comment: Evidence | None = None
    correction: Value | None = None
    seconds: float | None = None
    retract: bool = False


# What Debezium adds to a row that it has flattened.
FLATTENED = frozenset({"__op", "__deleted"})
DELTA_FIELDS = frozenset(Delta.__struct_fields__) - {"like"}
LABEL_FIELDS = frozenset((*Label.__struct_fields__, "label"))
NAME_FIELDS = frozenset((*Name.__struct_fields__, "id", "label", "lang"))
_decode_delta = msgspec.json.Decoder(Delta).decode


def field_name(name: object) -> str:
    name = str(name).strip().lower()
    return ALIASES.get(name, name)


def parse_delta(record: object) -> Delta:
    try:
        delta = msgspec.convert(record, Delta)
    except msgspec.ValidationError:
        delta = _loosely(record)
    if delta.tags is not None:
        delta.tags = read_tags(delta.tags) or None
    if delta.p is None or delta.o is None:
        if delta.op == "add":
            raise RecordError(f"an add needs s, p and o, and {'p' if delta.p is None else 'o'} is missing")
        if delta.p is not None or delta.o is not None:
            raise RecordError("a delete needs both p and o, or neither to delete the whole entity")
    return delta


def _loosely(record: object) -> Delta:
    fields = known_fields(record, DELTA_FIELDS | FLATTENED)
    assert isinstance(record, Mapping)
    others = {name: record[key] for key in record if (name := field_name(key)) not in fields}
    if isinstance(op := fields.get("op"), str):
        fields["op"] = op.strip().lower()
    for tag in ("source", "batch"):
        if type(fields.get(tag)) is int:
            fields[tag] = str(fields[tag])
    _object_as_text(fields)
    if isinstance(score := fields.get("score"), str | float):
        fields["score"] = optional_score(score)
    tags = read_tags(fields.pop("tags", None))
    if columns := {key: value for name, value in others.items() if (key := tag_key(name))}:
        tags = read_tags(columns | tags)
    if not FLATTENED.isdisjoint(fields):
        _unflatten(fields)
    if fields.get("op") == "delete" and fields.keys().isdisjoint("po") and "s" in fields:
        unknown = {k: v for k, v in others.items() if v is not None and not tag_key(k)}
        if may_name_a_triple(unknown):
            raise RecordError(
                f"this would delete the whole entity, but has {', '.join(unknown)[:100]}, which kgacc "
                "does not know: name them p and o, as --columns does, or leave them out"
            )
    delta = converted(fields, Delta)
    delta.tags = tags
    return delta


def _unflatten(fields: dict[str, Any]) -> None:
    op, deleted = (str(fields.pop(name, "")).strip().lower() for name in ("__op", "__deleted"))
    if op == "u":
        raise RecordError(
            "a flattened update does not say which triple it replaces: drop Debezium's "
            "ExtractNewRecordState, and give --format debezium"
        )
    if op == "d" or deleted == "true":
        if not fields.get("p") or "o" not in fields:
            raise RecordError("this flattened delete does not give its triple: set REPLICA IDENTITY FULL")
        fields["op"] = "delete"


def _object_as_text(fields: dict[str, Any]) -> None:
    """Extractors give years and amounts as numbers."""
    if isinstance(o := fields.get("o"), int | float) and (isinstance(o, int) or math.isfinite(o)):
        fields["o"] = msgspec.json.encode(o).decode()


def exact_delta(json: str | bytes) -> Delta | None:
    """The quick way for one whole triple, spelled as the schema has it. Leave the rest to `parse_delta`."""
    try:
        delta = _decode_delta(json)
    except (msgspec.DecodeError, UnicodeError):
        return None
    return None if delta.p is None or delta.o is None else delta if delta.tags is None else parse_delta(delta)


def exact_deltas(texts: Iterable[bytes]) -> list[Delta] | None:
    """`exact_delta` for many at once. None unless it would take every one."""
    try:
        deltas = list(map(_decode_delta, texts))
    except (msgspec.DecodeError, UnicodeError):
        return None
    odd = [delta for delta in deltas if delta.p is None or delta.o is None or delta.tags is not None]
    return (
        None
        if any(delta.p is None or delta.o is None for delta in odd)
        else list(map(parse_delta, deltas))
        if odd
        else deltas
    )


def parse_verdict(said: object) -> Verdict:
    if (verdict := VERDICTS.get(str(said).strip().lower())) is None:
        raise RecordError(
            f"verdict: expected correct, wrong or unsure (or 1/0, true/false), got {said!r:.60}"
        )
    return verdict


def parse_label(record: object) -> Label:
    fields = known_fields(record, LABEL_FIELDS)
    if "by" not in fields and isinstance(record, Mapping) and (by := labeller_in(record)):
        fields["by"] = by
    if type(fields.get("by")) is int:
        fields["by"] = str(fields["by"])
    _object_as_text(fields)
    said = fields.get("verdict", fields.get("label"))
    if fields.get("retract") is True:
        if said is not None or "by" not in fields:
            raise RecordError("a retraction needs `by`, and has no verdict")
    elif said is None:
        raise RecordError("missing field `verdict`")
    else:
        fields["verdict"] = parse_verdict(said)
    if "time" in fields:
        fields["time"] = _seconds(fields["time"])
    _read_notes(fields)
    label = converted(fields, Label)
    label.by = label.by.strip() or ANONYMOUS
    by_terms = id_of_terms(label.s, label.p, label.o)
    is_about_all = label.retract and fields.keys().isdisjoint(("id", "s", "p", "o"))
    label.id = "" if is_about_all else checked_id(label.id, by_terms, "label")
    if label.id != by_terms:
        # The id wins, because spreadsheets rewrite terms such as 007.
        label.s = label.p = label.o = None
    return label


def labeller_in(record: Mapping[Any, Any]) -> str | None:
    """Under another name than `by`."""
    given = {
        squeezed(str(key)): str(value).strip()
        for key, value in record.items()
        if isinstance(value, str | int)
    }
    return next((given[name][:1024] for name in LABELLER_NAMES if given.get(name)), None)


def id_of_terms(s: str | None, p: str | None, o: str | None) -> str | None:
    return None if s is None or p is None or o is None else triple_id(s, p, o)


def checked_id(given: str, by_terms: str | None, noun: str) -> str:
    if not (id_ := given.strip().lower() or by_terms):
        raise RecordError(f"a {noun} needs an id, or s, p and o")
    if not TRIPLE_ID.fullmatch(id_):
        raise RecordError(
            f"id: {given!r:.60} is not a triple id (t and 30 hex digits); "
            "copy it from the task again, or leave it out and give s, p and o"
        )
    return id_


def parse_name(record: object) -> Name:
    fields = known_fields(record, NAME_FIELDS)
    for field, alias in (("term", "id"), ("name", "label"), ("language", "lang")):
        if (value := fields.get(field, fields.pop(alias, None))) is not None:
            fields[field] = str(value) if type(value) is int else value
    # A record that only lacks the right keys must not pass for a removal.
    if isinstance(record, Mapping) and {"name", "label", "description", "url"}.isdisjoint(
        map(field_name, record)
    ):
        raise RecordError("a name needs `name`, `description` or `url`; an empty `name` takes one back")
    name = converted(fields, Name)
    name.name, name.language = shortened(name.name or "", NAME_LENGTH), name.language.strip().lower()
    name.description = shortened(name.description or "", DESCRIPTION_LENGTH)
    name.url = url if WEB_LINK.fullmatch(url := (name.url or "").strip()) else None
    return name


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


def converted(fields: dict[str, Any], kind: type[R]) -> R:
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise RecordError(explain(error)) from None


def parse_score(score: str | float, field: str = "score") -> float:
    text = unicodedata.normalize("NFKC", str(score)).strip()
    if _THOUSANDS.fullmatch(text):
        raise RecordError(f"{field}: {text!r} could be a decimal or thousands: write it with a point")
    with suppress(ValueError):
        if math.isfinite(number := float(text.replace(",", ".").removesuffix("%"))):
            return number / 100 if text.endswith("%") else number
    raise RecordError(f"{field}: expected a number, got {score!r:.60}")


def optional_score(score: str | float) -> float | None:
    return None if isinstance(score, str) and score.strip().lower() in MISSING_WORDS else parse_score(score)


def _read_notes(fields: dict[str, Any]) -> None:
    """Labels could always carry these names with any value, and no verdict is refused for its notes."""
    for name, most in (("kind", 1024), ("comment", 16384), ("correction", 65536)):
        note = fields.pop(name, "")
        text = note if isinstance(note, str) else msgspec.json.encode(note, enc_hook=str).decode()
        # A correction that is cut short would be another wrong triple.
        if text.strip() and (name != "correction" or len(text) <= most):
            fields[name] = text if name == "correction" else text.strip()[:most]
    if (seconds := _duration(str(fields.pop("seconds", "")))) is not None:
        fields["seconds"] = seconds
    fields["retract"] = fields.get("retract") is True


def _duration(text: str) -> float | None:
    text = "".join(unicodedata.normalize("NFKC", text).lower().split()).removesuffix("s")
    if _THOUSANDS.fullmatch(text):
        return None
    text = text.replace(",", ".")
    if clock := _DURATION.fullmatch(text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
    with suppress(ValueError):
        if 0 <= (seconds := float(text)) < 1e9:
            return seconds
    return None


def _seconds(time: object) -> float:
    seconds = -1.0
    with suppress(ValueError, OverflowError):
        if isinstance(time, str):
            time = float(time) if time.replace(".", "", 1).isdigit() else datetime.fromisoformat(time.strip())
        if isinstance(time, datetime):
            seconds = (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
        elif isinstance(time, int | float) and not isinstance(time, bool):
            seconds = float(time)
    if not 0 <= seconds <= _LAST_SECOND:
        raise RecordError(
            f"time: expected ISO 8601 (2026-12-25T09:30:00Z) or seconds since 1970, got {time!r:.60}"
        )
    return seconds
