"""A new kind of input needs its entry in `INPUTS`, and nothing else in either runner."""

import sys
from contextlib import closing
from operator import attrgetter

import msgspec

from kgacc.core.inputs import INPUTS, ShardInput
from kgacc.runners.embedded import Embedded

from .helpers import ROOT, wait_for


class Note(msgspec.Struct):
    term: str
    text: str


def keep(shard, notes, _now):
    shard._store.write({b"~" + note.term.encode(): note.text.encode() for note in notes})
    yield len(notes)


NOTES = ShardInput(
    name="notes",
    record=Note,
    parse=lambda record: msgspec.convert(record, Note),
    subject=attrgetter("term"),
    apply=keep,
    stored=lambda store: (Note(key[1:].decode(), row.decode()) for key, row in store.scan(b"~")),
)
SOME = [Note(str(n), f"about {n}") for n in range(9)]


def work():
    INPUTS["notes"] = NOTES
    from kgacc.cli import main

    main()


def test_embedded():
    with closing(Embedded(None)) as runner:
        runner.apply(NOTES, SOME)
        assert list(runner.stored(NOTES)) == SOME


def test_on_kafka(deployment):
    start = f"import sys; sys.path.insert(0, {str(ROOT)!r}); import tests.test_inputs as t; t.work()"
    deployment.start(launcher=[sys.executable, "-c", start], shards=2).wait_ready()
    deployment.send("notes", [msgspec.to_builtins(SOME)])
    wait_for(lambda: deployment.estimate().offsets.get(f"{deployment.name}.notes") == {"0": 1})
    assert sorted(deployment.client.stored(NOTES), key=NOTES.subject) == SOME
