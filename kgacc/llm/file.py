"""A whole file as a judge's work. Its triples wait on disk, and go to the output with their scores."""

import fcntl
import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO, Self

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_128_hexdigest

from ..core.errors import RecordError, SettingsError, StateError
from ..core.records.delta import Delta, exact_delta
from ..core.records.judgement import Judgement
from ..core.results import Task, Triple
from ..core.storage.store import CHUNK, encode
from ..formats import layouts
from ..formats.decoding import Decoding
from ..formats.deltas import DeltaParser
from ..jobs.feed import Feed, Listener
from ..runners.sqlite import SqliteStore, scratch_store

_PREFIX = b"w"
_AT_ONCE = 2000
_DONE = b""
_decode = msgspec.msgpack.Decoder(Delta).decode


class FileDocket:
    """The order is that of a hash, so an unfinished output is a random sample of the file."""

    def __init__(self, store: SqliteStore, out: BinaryIO) -> None:
        self._store, self._out, self._place = store, out, b""
        self.total = self.done = self.refused = 0
        self._has_scores = False

    @classmethod
    @contextmanager
    def open(cls, paths: Sequence[str], decoding: Decoding, out: Path, listener: Listener) -> Iterator[Self]:
        """Read the files, and then what an earlier run has left in `out`."""
        if out.suffix.lower() not in (".jsonl", ".ndjson"):
            raise SettingsError(
                "--out must end in .jsonl, which keeps every term exact. `kgacc load` reads it"
            )
        if out.exists() and any(path != "-" and out.samefile(path) for path in paths):
            raise SettingsError("--out must be another file than those to judge")
        with scratch_store() as store, out.open("a+b") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise StateError(f"another `kgacc judge` is writing {out}") from None
            docket, parser = cls(store, file), DeltaParser(decoding, no_deletes="a delete cannot be judged")
            feed: Feed[Delta] = Feed(layouts.DELTAS, parser, docket._add, listener)
            feed.read(paths, decoding)
            docket.refused = feed.refused
            docket._resume(out)
            yield docket

    def waiting(self) -> list[tuple[Task, Triple]]:
        with self._store.transaction(write=False):
            rows = list(islice((row for row in self._store.scan(_PREFIX, self._place) if row[1]), _AT_ONCE))
        self._place = rows[-1][0] + b"\0" if rows else self._place
        deltas = ((key[1:].decode(), _decode(row)) for key, row in rows)
        triples = (Triple(name, x.s, x.p or "", x.o or "", x.evidence) for name, x in deltas)
        return [(Task(x.id, "open", 0, x.s, (x,)), x) for x in triples]

    def save(self, judgements: Sequence[Judgement]) -> None:
        with self._store.transaction(write=False):
            rows = self._store.get_many([_PREFIX + one.id.encode() for one in judgements])
        scored = (
            replace(_decode(row or b""), score=one.probability)
            for one, row in zip(judgements, rows, strict=True)
        )
        self._out.write(b"".join([msgspec.json.encode(delta) + b"\n" for delta in scored]))
        self._out.flush()
        os.fsync(self._out.fileno())

    def has_answers(self) -> bool:
        return self._has_scores

    def _add(self, deltas: list[Delta]) -> None:
        rows = dict(map(_row, deltas))
        with self._store.transaction(write=True):
            self.total += list(self._store.get_many(list(rows))).count(None)
            self._store.write(rows)

    def _resume(self, out: Path) -> None:
        """Strike off what is done. A line that an interruption cut short is judged again."""
        self._out.seek(0)
        end = number = 0
        while lines := list(islice(self._out, CHUNK)):
            if not lines[-1].endswith(b"\n") and lines[-1].startswith(b'{"s":'[: len(lines[-1])]):
                lines.pop()
            deltas = [exact_delta(line) for line in lines]
            self._has_scores |= any(x and x.score is not None for x in deltas)
            keys = [_row(x)[0] if x else b"" for x in deltas]
            with self._store.transaction(write=True):
                rows = list(self._store.get_many(keys))
                if None in rows:
                    raise RecordError(
                        f"{out}, line {number + rows.index(None) + 1}: this is not from these files, and "
                        "would be loaded with them. Give another --out, or remove that one"
                    )
                self.done += len({key for key, row in zip(keys, rows, strict=True) if row})
                self._store.write(dict.fromkeys(keys, _DONE))
            end, number = end + sum(map(len, lines)), number + len(lines)
        self.total -= self.done
        self._out.truncate(end)
        self._out.seek(0, io.SEEK_END)


def _row(delta: Delta) -> tuple[bytes, bytes]:
    row = encode(replace(delta, score=None))
    return _PREFIX + xxh3_128_hexdigest(row).encode(), row
