import pytest

from kgacc import RecordError
from kgacc.core.identity import triple_id
from kgacc.core.records.delta import Delta, parse_delta
from kgacc.core.records.label import parse_label

from ..helpers import schema

T = {"s": "a", "p": "b", "o": "c"}
ID = triple_id("a", "b", "c")


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"p": "b", "o": "c"}, "missing field `s`"),
        ({"s": "a"}, "p is missing"),
        ({"s": "a", "p": "b", "op": "delete"}, "both p and o, or neither"),
        ({**T, "op": "merge"}, "op: expected add or delete, got 'merge'"),
        ({**T, "o": [7]}, "o: expected text, got a list"),
        ({**T, "s": ""}, "s: expected text that is not empty"),
        ({**T, "score": "high"}, "score: expected a number"),
        ({**T, "score": float("inf")}, "score: "),
        ({**T, "s": "x" * 4097}, "s: expected text of at most 4096 characters"),
        (["a", "b", "c"], "expected an object"),
    ],
)
def test_bad_deltas_name_the_cause_and_fail_the_schema(record, cause):
    with pytest.raises(RecordError, match=cause):
        parse_delta(record)
    assert not schema("delta").is_valid(record)


@pytest.mark.parametrize(
    "record", [T, {"op": "delete", "s": "a"}, {**T, "score": 1, "source": None, "mine": []}, {**T, "o": ""}]
)
def test_deltas_that_pass_the_schema_are_taken(record):
    schema("delta").validate(record)
    assert parse_delta(record).s == "a"


def test_other_spellings_of_a_delta():
    record = {"Subject": "a", "predicate": "b", "OBJECT": "c", "op": "Delete", "batch": 51}
    assert parse_delta(record) == Delta("a", "b", "c", "delete", batch="51")
    with pytest.raises(RecordError, match="s is given twice"):
        parse_delta({**T, "subject": "z"})
    with pytest.raises(RecordError, match="score"):
        parse_delta({**T, "score": float("nan")})


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"id": ID}, "missing field `verdict`"),
        ({"id": ID, "verdict": "x"}, "got 'x'"),
        ({"id": "4.2E+15", "verdict": "wrong"}, "not a triple id"),
        ({"s": "a", "verdict": "wrong"}, "needs an id, or s, p and o"),
        ({"id": ID, "verdict": "wrong", "time": True}, "time: expected a date"),
    ],
)
def test_bad_labels_name_the_cause_and_fail_the_schema(record, cause):
    with pytest.raises(RecordError, match=cause):
        parse_label(record)
    assert not schema("label").is_valid(record)


@pytest.mark.parametrize("time", [86400, "86400", "1970-01-02", "1970-01-02 01:00:00+01:00"])
def test_spellings_of_a_time(time):
    record = {"id": ID, "verdict": "wrong", "time": time}
    schema("label").validate(record)
    assert parse_label(record).time == 86400


@pytest.mark.parametrize("time", ["01/02/2026", 1.8e15, -1])
def test_an_ambiguous_time_is_refused(time):
    with pytest.raises(RecordError, match="time: "):
        parse_label({"id": ID, "verdict": "wrong", "time": time})


def test_the_id_wins_over_terms_that_a_spreadsheet_changed():
    label = parse_label({"id": ID.upper(), **T, "o": "changed", "label": " TRUE "})
    assert (label.id, label.s, label.verdict) == (ID, None, "correct")


@pytest.mark.parametrize(
    ("text", "seconds"), [("31,5", 31.5), ("３１.５ s", 31.5), ("1 200", 1200), ("1,200", None)]
)
def test_seconds_as_spreadsheets_spell_them(text, seconds):
    assert parse_label({"id": "t" + "0" * 30, "verdict": "wrong", "seconds": text}).seconds == seconds
