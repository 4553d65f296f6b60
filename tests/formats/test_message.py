import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgacc import Monitor, RecordError
from kgacc.core.inputs import DELTAS, INPUTS
from kgacc.core.records.delta import DELTA_FIELDS, exact_delta, parse_delta
from kgacc.core.records.label import LABEL_FIELDS
from kgacc.formats.catalogue import FORMATS
from kgacc.formats.decoding import Decoding
from kgacc.formats.message import MESSAGE_FORMATS, DeltaMessages, decode_message
from streams.kafka import wire

from .reading import read

ONE = b'{"s": "a", "p": "b", "o": "c"}'


@pytest.mark.parametrize(
    ("value", "count"),
    [(ONE, 1), (b"[%b, %b]" % (ONE, ONE), 2), (b"%b\r\n\n%b\n" % (ONE, ONE), 2), (b"[]", 0)],
)
def test_the_three_shapes_of_a_message(value, count):
    assert [delta.s for delta in decode_message(value, parse_delta)] == ["a"] * count


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (None, "empty"),
        (b" \n", "empty"),
        (ONE + b"\n{", "line 2: not valid JSON"),
        (b"[%b, {}]" % ONE, "record 2: missing field `s`"),
        (b"[" * 100_000 + b"]" * 100_000, "not valid JSON"),
        (b" " * (16 * 2**20 + 1), "the limit is"),
    ],
    ids=range(6),
)
def test_one_bad_record_fails_the_message(value, cause):
    with pytest.raises(RecordError, match=cause):
        decode_message(value, parse_delta)


values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.sampled_from(["delete", "wrong"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=4,
)
records = st.builds(
    lambda fields: {"s": "a", "p": "b", "o": "c", "verdict": "wrong"} | fields,
    st.dictionaries(st.sampled_from(sorted(DELTA_FIELDS | LABEL_FIELDS)), values, max_size=3),
)
pieces = st.sampled_from(
    [b"s,p,o,score\n", b'"', b",", b"\n", b"\r", b"[", b"]", b"{", ONE, b"\0", b"\xff", b"a"]
)
noise = st.binary() | st.lists(pieces, max_size=20).map(b"".join)


@settings(max_examples=500)
@given(noise | (records | values).map(lambda value: json.dumps(value).encode()))
def test_any_message_is_refused_or_can_be_processed(value):
    for kind in INPUTS.values():
        try:
            parsed = decode_message(value, kind.parse)
        except RecordError as error:
            assert 0 < len(str(error).encode()) < 1000
        else:
            pack = wire.Pack(kind, 0, 0, 1, [0] * len(parsed), parsed)
            assert wire.decode(wire.encode(pack), "topic") == pack


@settings(max_examples=500)
@given(st.dictionaries(st.sampled_from(sorted(DELTA_FIELDS)), values | st.just("\ud800"), max_size=2))
def test_the_quick_decoder_agrees_with_the_full_one(fields):
    value = json.dumps({"s": "a", "p": "b", "o": "c"} | fields).encode()
    if delta := exact_delta(value):
        assert [delta] == decode_message(value, parse_delta)
    assert delta or fields


@settings(max_examples=100)
@given(records)
def test_any_python_record_is_refused_or_applied(record):
    monitor = Monitor(stratify_by="score")
    try:
        monitor.apply([record])
    except RecordError:
        assert monitor.estimate().version == 1
    else:
        assert monitor.estimate().triples + monitor.estimate().unmatched_deletes == 1


rdf_pieces = st.sampled_from(
    [*b"""A D TX TC TA H . ; , <x:a> <_:b> _:c <> " ' \\ # [ ] ( ) <<( )>> @en ^^ 1 \xff""".split(), b"\n"]
)
rdf_noise = st.lists(rdf_pieces | st.just(b"<x:s> <x:p>"), max_size=12).map(b" ".join)
events = st.fixed_dictionaries(
    {"op": st.sampled_from("rcudtm") | values, "operation": st.just("diff"), "entity_id": st.text()},
    optional={
        "before": records | values,
        "after": records | values,
        "rdf_added_data": st.builds(lambda data: {"data": data.decode(errors="replace")}, rdf_noise) | values,
    },
).map(lambda event: json.dumps(event).encode())


@settings(max_examples=300)
@given(noise | rdf_noise | events)
def test_any_message_in_any_format_is_refused_or_can_be_packed(value):
    for format_ in MESSAGE_FORMATS:
        with suppress(RecordError):
            deltas = DeltaMessages(Decoding(format_, include=("*",))).decode(value)
            pack = wire.Pack(DELTAS, 0, 0, 1, [0] * len(deltas), deltas)
            assert wire.decode(wire.encode(pack), "topic") == pack


@settings(max_examples=300)
@given(noise | rdf_noise)
def test_any_file_names_its_bad_lines_or_gives_a_clear_error(content):
    for format_ in (None, *FORMATS):
        with suppress(RecordError):
            lines = [place for place in read(content, "-", format=format_)[1] if isinstance(place, int)]
            assert all(1 <= line <= len(content.splitlines()) + 1 for line in lines)
