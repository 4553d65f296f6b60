"""A judgement as it comes in."""

from collections.abc import Mapping

import msgspec

from ..errors import RecordError
from .fields import Tag, Term, Value, converted, field_name, known_fields, parse_score, values_as_text
from .label import ANONYMOUS, checked_id, has_terms, id_of_terms, parse_verdict

OPINION_FIELDS = frozenset({"probability", "verdict", "label"})
JUDGEMENT_FIELDS = frozenset({"id", "s", "p", "o", "by", "retract", *OPINION_FIELDS})
_BY_VERDICT = {"correct": 1.0, "wrong": 0.0, "unsure": None}


class Judgement(msgspec.Struct, omit_defaults=True, gc=False):
    """A judge's probability that a triple is correct, or None. A retraction is for all of that judge's."""

    id: str
    probability: float | None
    by: str = ANONYMOUS
    retract: bool = False
    s: str | None = None
    p: str | None = None
    o: str | None = None


class _About(msgspec.Struct):
    id: str = ""
    s: Term | None = None
    p: Term | None = None
    o: Value | None = None
    by: Tag = ANONYMOUS


def parse_judgement(record: object) -> Judgement:
    fields = known_fields(record, JUDGEMENT_FIELDS)
    values_as_text(fields)
    about = converted(fields | {"id": str(fields.get("id", ""))}, _About)
    by, by_terms = about.by.strip() or ANONYMOUS, id_of_terms(about.s, about.p, about.o)
    if fields.get("retract") is True:
        if "by" not in fields or about.id or by_terms:
            raise RecordError("a retraction of judgements needs `by`, and names no triple")
        return Judgement("", None, by, retract=True)
    given = OPINION_FIELDS.intersection(map(field_name, record if isinstance(record, Mapping) else ()))
    if not given:
        raise RecordError("a judgement needs `probability` or `verdict`; null is for no answer")
    if len(given) > 1:
        # Beside a judge's own column, this one holds people's verdicts.
        fields.pop("label", None)
    id_, terms = checked_id(about.id, by_terms, "judgement"), (about.s, about.p, about.o)
    return Judgement(
        id_, _probability(fields), by, False, *(terms if has_terms(id_, *terms) else (None,) * 3)
    )


def _probability(fields: Mapping[str, object]) -> float | None:
    if given := str(fields.get("probability", "")).strip():
        # Unlike a score, it cannot be in thousands.
        if not 0 <= (probability := parse_score(given.replace(",", "."), "probability")) <= 1:
            raise RecordError(f"probability: expected a number from 0 to 1, got {given!r:.60}")
        return probability
    said = str(fields.get("verdict", fields.get("label", ""))).strip()
    return _BY_VERDICT[parse_verdict(said)] if said else None
