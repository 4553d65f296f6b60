"""One labeller's verdict on one triple."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, TypeVar

import msgspec
from msgspec.structs import replace

from ..errors import RecordError
from ..identity import TRIPLE_ID, triple_id
from ..normal import normal
from .fields import (
    THOUSANDS,
    Evidence,
    Tag,
    Term,
    Value,
    check_spelling,
    converted,
    field_name,
    known_fields,
    spelled,
    values_as_text,
)
from .spellings import CORRECT_WORDS, LABELLER_NAMES, MISSING_WORDS, UNSURE_WORDS, WRONG_WORDS, squeezed
from .times import parse_time

Verdict = Literal["correct", "wrong", "unsure"]
ANONYMOUS = "anonymous"
R = TypeVar("R", bound=Any)
VERDICTS: dict[str, Verdict] = {
    **dict.fromkeys(CORRECT_WORDS, "correct"),
    **dict.fromkeys(WRONG_WORDS, "wrong"),
    **dict.fromkeys(UNSURE_WORDS, "unsure"),
}
_NO_WORDS = MISSING_WORDS | WRONG_WORDS
_MEANT_AS_ID = re.compile(r"t[0-9a-f]{10}")
_DURATION = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):([0-5]\d(?:\.\d+)?)")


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
    # It revises the labeller's verdict with all its notes, and is no further answer.
    amend: bool = False
    # It was given under names that have since been replaced, and is kept only for the record.
    lapsed: bool = False
    # Who has made a retraction, for the log.
    retracted_by: Tag | None = None


LABEL_FIELDS = frozenset((*Label.__struct_fields__, "label"))


def parse_verdict(said: object) -> Verdict:
    if (verdict := VERDICTS.get(str(said).strip().lower())) is None:
        raise RecordError(
            f"verdict: expected correct, wrong or unsure (or 1/0, true/false), got {said!r:.60}"
        )
    return verdict


def is_blank_verdict(name: object, value: object) -> bool:
    """Is this cell a verdict that nobody has filled in?"""
    return field_name(name) in ("verdict", "label") and str(value).strip().lower() in MISSING_WORDS


def parse_label(record: object) -> Label:
    fields = known_fields(record, LABEL_FIELDS)
    assert isinstance(record, Mapping)
    # No verdict is refused for its notes.
    check_spelling(record, frozenset({"verdict", "by", "time", "retract"}))
    if "by" not in fields and (by := labeller_in(record)):
        fields["by"] = by
    fields |= {name: spelled(fields[name]) for name in ("by", "id") if type(fields.get(name)) in (int, float)}
    values_as_text(fields)
    said = fields.get("verdict", fields.get("label"))
    if fields.get("retract") is True:
        if said is not None or "by" not in fields:
            raise RecordError("a retraction needs `by`, and has no verdict")
    elif said is None:
        raise RecordError("missing field `verdict`")
    else:
        fields["verdict"] = parse_verdict(said)
    if "time" in fields:
        fields["time"] = parse_time(fields["time"])
    _read_notes(fields)
    label = converted(fields, Label)
    label.by = label.by.strip() or ANONYMOUS
    by_terms = id_of_terms(label.s, label.p, label.o)
    is_about_all = label.retract and fields.keys().isdisjoint(("id", "s", "p", "o"))
    label.id = "" if is_about_all else checked_id(label.id, by_terms, "label")
    if not has_terms(label.id, label.s, label.p, label.o):
        # The id wins, because spreadsheets rewrite terms such as 007.
        label.s = label.p = label.o = None
    return label


def dated(labels: Sequence[Label], arrival: float) -> list[Label]:
    """These labels, each with a time that is no later than their arrival.

    Of two on one triple that are both dated ahead, the later still wins.
    """
    found, latest = [], dict[tuple[str, str], float]()
    for label in labels:
        time = arrival if label.time is None else label.time
        if time > arrival:
            key = label.id, label.by
            latest[key] = max(time, latest.get(key, time))
            time = arrival if time == latest[key] else arrival - 0.001
        found.append(replace(label, time=time))
    return found


def labeller_in(record: Mapping[Any, Any]) -> str | None:
    """Under another name than `by`."""
    given = {
        squeezed(str(key)): str(value).strip()
        for key, value in record.items()
        if isinstance(value, str | int)
    }
    return next((given[name][:1024] for name in LABELLER_NAMES if given.get(name)), None)


def id_of_terms(s: str | None, p: str | None, o: str | None, form: Callable[[str], str] = str) -> str | None:
    return None if s is None or p is None or o is None else triple_id(form(s), form(p), form(o))


def has_terms(id_: str, s: str | None, p: str | None, o: str | None) -> bool:
    """Is this the id of these terms, as they are or in their normal form?"""
    return any(id_ == id_of_terms(s, p, o, form) for form in (str, normal))


def identified(labels: Sequence[R], form: Callable[[str], str]) -> list[R]:
    """These labels or judgements, with the ids of their terms in this form."""
    return [replace(x, id=id_of_terms(x.s, x.p, x.o, form) or x.id) for x in labels]


def checked_id(given: str, by_terms: str | None, noun: str) -> str:
    """The triple's id. Beside its terms, an `id` that is nothing like one is some tool's own."""
    id_ = given.strip().lower()
    if not (id_ := (id_ if _MEANT_AS_ID.match(id_) else "") or by_terms or id_):
        raise RecordError(f"a {noun} needs an id, or s, p and o")
    if not TRIPLE_ID.fullmatch(id_):
        raise RecordError(
            f"id: {given!r:.60} is not a triple id (t and 30 hex digits); "
            "copy it from the task again, or leave it out and give s, p and o"
        )
    return id_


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
    for flag in ("retract", "amend"):
        fields[flag] = fields.get(flag) is True
    # A spreadsheet may translate the word, and an export leaves the cell blank for no.
    fields["lapsed"] = str(fields.get("lapsed")).strip().lower() not in _NO_WORDS


def _duration(text: str) -> float | None:
    text = "".join(unicodedata.normalize("NFKC", text).lower().split()).removesuffix("s")
    if THOUSANDS.fullmatch(text):
        return None
    text = text.replace(",", ".")
    if clock := _DURATION.fullmatch(text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
    with suppress(ValueError):
        if 0 <= (seconds := float(text)) < 1e9:
            return seconds
    return None
