"""A change to the graph."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import astuple, replace

from ..errors import FieldError, RecordError
from ..normal import normal
from .fields import (
    TERM_LENGTH,
    Declared,
    Evidence,
    Score,
    Tag,
    Term,
    Value,
    check_spelling,
    converted,
    field_name,
    known_fields,
    optional_score,
    parse_score,
    spelled,
    values_as_text,
)
from .spellings import ADD_WORDS, DELETE_WORDS, MISSING_WORDS, UPDATE_WORDS, may_name_a_triple
from .tags import read_tags, tag_key
from .times import parse_time

AUDIT = "audit"
BATCH_OPS = ("close", "drop")
MOST_UNKNOWN, _NAME_KEPT = 20, 100


class Delta(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    s: Term = ""
    p: Term | None = None
    o: Value | None = None
    # `close` and `drop` are for a whole batch, and have no terms.
    op: Literal["add", "delete", "close", "drop"] = "add"
    source: Tag | None = None
    batch: Tag | None = None
    score: Score | None = None
    evidence: Evidence | None = None
    graph: Annotated[str, Meta(max_length=TERM_LENGTH)] | None = None
    cause: Tag | None = None
    tags: dict[str, str] | None = None
    # Unless `o` is stored as it is, a stored object with this spelling or numeric value stands for it.
    like: Value | None = None
    # An add makes its source the triple's only one. A delete takes only its source's word back.
    only_source: bool = False
    # When it happened. After parsing, it is in seconds since 1970.
    time: float | str | None = None
    # How much it matters, such as how often it is used.
    weight: Annotated[float, Meta(ge=0, le=1e100)] | None = None
    # The names of the fields that a program sent with it, and that kgacc does not know.
    unknown_fields: Annotated[tuple[Tag, ...], Meta(max_length=MOST_UNKNOWN)] = ()


class Respelled(Delta):
    """A delta whose terms are in their normal form, with their `spelling` as it was given."""

    spelling: tuple[str, str, str] | None = None


class Held(Delta):
    """A live triple, as an add, with the further sources that assert it."""

    other_sources: tuple[str, ...] = ()


class Naming(Delta):
    """A label triple that a filter keeps out of the audit. It only names its subject."""


# What Debezium adds to a row that it has flattened.
FLATTENED = frozenset({"__op", "__deleted"})
DELTA_FIELDS = frozenset(Delta.__struct_fields__)
READ_FIELDS = DELTA_FIELDS | FLATTENED
_decode_delta = msgspec.json.Decoder(Delta).decode


def parse_delta(record: object) -> Delta:
    try:
        delta = msgspec.convert(record, Delta)
    except msgspec.ValidationError:
        delta = _loosely(record)
    _settle(delta)
    if delta.op in BATCH_OPS:
        if delta.s or delta.p or delta.o or not delta.batch:
            raise RecordError(f"a {delta.op} is for a whole batch: it needs `batch`, and has no s, p or o")
    elif not delta.s:
        raise RecordError("missing field `s`")
    elif delta.p is None or delta.o is None:
        if delta.op == "add":
            raise RecordError(f"an add needs s, p and o, and {'p' if delta.p is None else 'o'} is missing")
        if delta.p is not None or delta.o is not None:
            raise RecordError("a delete needs both p and o, or neither to delete the whole entity")
    return delta


def parse_sent_delta(record: object) -> Delta:
    """A program's delta, which notes the fields that were not read, since nobody is there to be told."""
    delta = parse_delta(record)
    if isinstance(record, Mapping) and not record.keys() <= DELTA_FIELDS:
        names = [x for x in map(field_name, record) if x not in READ_FIELDS and not tag_key(x)]
        delta.unknown_fields = tuple([x[:_NAME_KEPT] for x in names[:MOST_UNKNOWN]])
    return delta


def _settle(delta: Delta) -> None:
    """Give its tags and its time their one form."""
    if delta.tags is not None:
        delta.tags = read_tags(delta.tags) or None
    if delta.time is not None:
        delta.time = _time(delta.time)


def _time(given: object) -> float | None:
    return None if isinstance(given, str) and given.strip().lower() in MISSING_WORDS else parse_time(given)


def _loosely(record: object) -> Delta:
    fields = known_fields(record, READ_FIELDS)
    assert isinstance(record, Mapping)
    check_spelling(record, DELTA_FIELDS)
    others = {name: record[key] for key in record if (name := field_name(key)) not in fields}
    if isinstance(op := fields.get("op"), str):
        fields["op"] = parse_op(op)
    if isinstance(flag := fields.get("only_source"), str):
        fields["only_source"] = flag.strip().lower() in ("true", "1")
    for name in ("source", "batch", "like"):
        if isinstance(fields.get(name), Mapping):
            # Another program's key of the same name, such as a node or a document.
            del fields[name]
    values_as_text(fields)
    if "time" in fields:
        fields["time"] = _time(fields["time"])
    if isinstance(score := fields.get("score"), Declared | Decimal):
        score = spelled(score)
    if isinstance(score, str | float):
        fields["score"] = optional_score(score)
    if isinstance(weight := spelled(fields.get("weight")), str):
        fields["weight"] = None if weight.strip().lower() in MISSING_WORDS else parse_score(weight, "weight")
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


def parse_op(said: str) -> str:
    if (word := said.strip().lower()) in ADD_WORDS or word in DELETE_WORDS:
        return "add" if word in ADD_WORDS else "delete"
    if word in BATCH_OPS:
        return word
    why = ": an update does not say which triple it replaces" * (word in UPDATE_WORDS)
    raise FieldError("op", f"expected add or delete, got {said!r:.60}{why}")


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


def exact_deltas(texts: Iterable[str | bytes]) -> list[Delta] | None:
    """The quick way for whole triples that are spelled as the schema has it. None unless all are."""
    try:
        deltas = list(map(_decode_delta, texts))
        for delta in deltas:
            if delta.p is None or delta.o is None or not delta.s or delta.op in BATCH_OPS:
                return None
            if delta.tags is not None or delta.time is not None:
                _settle(delta)
    except (msgspec.DecodeError, UnicodeError, RecordError):
        return None
    return deltas


def exact_delta(text: str | bytes) -> Delta | None:
    return deltas[0] if (deltas := exact_deltas((text,))) else None


def respelled(delta: Delta) -> Delta:
    """The delta with its terms in their normal form. One that only names its subject keeps the name."""
    if type(delta) is Naming:
        return replace(delta, s=normal(delta.s))
    s, p, o, *rest = astuple(delta)[: len(DELTA_FIELDS)]
    new = Respelled(normal(s), p and normal(p), o and normal(o), *rest)
    new.like = new.like and normal(new.like)
    new.spelling = None if (new.s, new.p, new.o) == (s, p, o) else (s, p, o)
    return new


def as_naming(delta: Delta) -> Naming:
    return Naming(delta.s, delta.p, delta.o, delta.op)


def packed(deltas: Sequence[Delta]) -> tuple[bytes, list[int]]:
    """Deltas as MessagePack, and the indexes of those that are a `Naming`, which it cannot tell apart."""
    namings = []
    # Most batches have none, which this finds more quickly.
    if Naming in set(map(type, deltas)):
        namings = [at for at, delta in enumerate(deltas) if type(delta) is Naming]
    return msgspec.msgpack.encode(deltas), namings


def unpacked(data: bytes | msgspec.Raw, namings: Iterable[int]) -> list[Delta]:
    """The deltas that `packed` was given."""
    deltas = msgspec.msgpack.decode(data, type=list[Delta])
    for at in namings:
        deltas[at] = as_naming(deltas[at])
    return deltas
