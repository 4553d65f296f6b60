"""The labels in Argilla's exports, nested or flat. Suggestions, drafts and discarded responses are none."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ...core.errors import RecordError
from ...core.identity import TRIPLE_ID
from ...core.records.fields import field_name
from .label_studio import ID

_NOTES = ("kind", "comment", "correction")
# A question's name, a user, a value and a status.
Response = tuple[str, object, object, object]


def is_column(name: str) -> bool:
    return (
        name in ("responses", "fields", "metadata", "external_id", "_server_id", ID) or ".responses" in name
    )


def recognises(record: dict[str, Any]) -> bool:
    if "_server_id" in record or any(key.endswith(".responses") for key in record):
        return True
    return "responses" in record and isinstance(record.get("fields"), dict)


def may_hold_drafts(record: dict[str, Any]) -> bool:
    """Whether a record's responses may be drafts. The nested export gives only the record a status."""
    given = record.get("responses")
    return record.get("status") == "pending" and isinstance(given, dict) and any(given.values())


def labels_in(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    answers = defaultdict[str, dict[str, object]](dict)
    try:
        known = {
            field_name(k): v
            for part in (record, record.get("metadata"), record.get("fields"))
            for k, v in (part or {}).items()
        }
        for question, user, value, status in _responses(record):
            if value is not None and status in (None, "submitted"):
                answers[str(user or "")][field_name(question)] = value
    except (LookupError, TypeError, AttributeError, ValueError):
        raise RecordError("not an Argilla record: its responses have another shape") from None
    ids = (known.get(key) for key in (ID, "external_id", "id"))
    about = {"id": next((x for x in ids if isinstance(x, str) and TRIPLE_ID.fullmatch(x)), None)}
    about |= {term: known.get(term) for term in "spo"}
    for user, said in answers.items():
        questions = [name for name in said if name in ("verdict", "label")] or [
            x for x in said if x not in _NOTES
        ]
        if len(questions) != 1:
            raise RecordError(f"no question is named verdict, among {', '.join(said)[:100]}")
        yield {
            **about,
            "verdict": said[questions[0]],
            "by": user,
            **{name: said.get(name) for name in _NOTES},
        }


def _responses(record: dict[str, Any]) -> Iterator[Response]:
    given = record.get("responses") or {}
    if isinstance(given, dict):
        yield from (
            (q, x.get("user_id"), x["value"], x.get("status")) for q, own in given.items() for x in own or ()
        )
    else:
        yield from (
            (q, x.get("user_id"), v["value"], x.get("status"))
            for x in given
            for q, v in (x["values"] or {}).items()
        )
    for key, values in record.items():
        if key.endswith(".responses") and values:
            users, statuses = (
                record.get(f"{key}.{part}") or [None] * len(values) for part in ("users", "status")
            )
            for user, value, status in zip(users, values, statuses, strict=True):
                yield key.removesuffix(".responses"), user, value, status
