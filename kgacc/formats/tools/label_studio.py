"""Label Studio's import and export formats."""

from collections.abc import Iterable, Iterator
from typing import Any, TextIO

import msgspec

from ...core.errors import RecordError, explain
from ...core.records.fields import field_name
from ...core.results import Task, Triple
from ..output import legend_columns, write_json_lines

ID, ADDRESS = "kgacc_id", "?address"
# The columns of its CSV export that matter, beside `verdict`.
COLUMNS = frozenset({ID, "lead_time"})
_NOTES = ("kind", "comment", "correction")


class _Result(msgspec.Struct):
    from_name: str = ""
    value: dict[str, Any] = {}


class _Annotation(msgspec.Struct):
    result: list[_Result] | None = None
    completed_by: int | str | dict[str, Any] | None = None
    was_cancelled: bool = False
    created_at: str | None = None
    updated_at: str | None = None
    lead_time: Any = None


class _Exported(msgspec.Struct):
    data: dict[str, Any]
    annotations: list[_Annotation]


def write_tasks(tasks: Iterable[Task], out: TextIO) -> None:
    write_json_lines([[{"data": _data(task, triple)} for task in tasks for triple in task.triples]], out)


def _data(task: Task, triple: Triple) -> dict[str, str]:
    data = {ID: triple.id, "s": triple.s, "p": triple.p, "o": triple.o, "evidence": triple.evidence or ""}
    legend = legend_columns(task, triple)
    for at in "spo":
        name, about = legend[f"{at}_name"], filter(None, (legend[f"{at}_description"], legend[f"{at}_link"]))
        data[f"{at}_text"] = " · ".join([f"{name} ({data[at]})" if name else data[at], *about])
    if task.as_of:
        # In a text that every labelling set-up already shows.
        data |= {"as_of": task.as_of, "s_text": f"As of {task.as_of}: {data['s_text']}"}
    return data | {column: text for column, text in legend.items() if text}


def labels_in(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The labels in one record of an export. Any other record is passed on as it is."""
    if "annotations" in record:
        yield from _annotations(record)
    elif "result" in record and isinstance(task := record.get("task"), dict):
        # Its storage has one annotation to a file.
        yield from _annotations({"data": task.get("data"), "annotations": [record]})
    elif ID in (fields := {field_name(name): value for name, value in record.items()}):
        # Its own `id` column numbers its tasks.
        yield _label(fields, fields.get("verdict"), fields.get("annotator"), fields)
    else:
        yield record


def _annotations(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    try:
        task = msgspec.convert(record, _Exported)
    except msgspec.ValidationError as error:
        raise RecordError(f"not a Label Studio task: {explain(error)}") from None
    if ID not in task.data:
        raise RecordError(f"the task's data has no {ID}: import it from `kgacc tasks --format label-studio`")
    for annotation in task.annotations:
        if annotation.result and not annotation.was_cancelled:
            choices = next(
                (r.value.get("choices") for r in annotation.result if r.from_name == "verdict"), None
            )
            if not isinstance(choices, list) or len(choices) != 1:
                raise RecordError('an annotation needs one choice from <Choices name="verdict">')
            notes = {r.from_name: r.value.get("text") or r.value.get("choices") for r in annotation.result}
            details = {**notes, **msgspec.structs.asdict(annotation)}
            yield _label(task.data, choices[0], annotation.completed_by, details)


def _label(data: dict[str, Any], verdict: object, who: object, details: dict[str, Any]) -> dict[str, Any]:
    """A label with its own time, so that an old export cannot undo a later correction."""
    user = who if isinstance(who, dict) else {"id": who}
    return {
        **{term: data[term] for term in "spo" if isinstance(data.get(term), str)},
        "id": data[ID],
        "verdict": verdict,
        # Only the number is in every kind of export.
        "by": user.get("id") or user.get("email"),
        ADDRESS: user.get("id") and user.get("email"),
        "time": details.get("time") or details.get("updated_at") or details.get("created_at"),
        "seconds": details.get("lead_time") or details.get("seconds"),
        **{name: _text(details.get(name)) for name in _NOTES},
    }


def _text(note: object) -> object:
    """A text area or a set of choices gives a list."""
    return "; ".join(map(str, note)) if isinstance(note, list) else note
