"""The live triples with the lowest scores, where the errors that nobody has found are likely to be."""

import struct
from collections.abc import Iterator
from itertools import islice
from math import isfinite
from typing import Any

import msgspec

from ..core.errors import SettingsError
from ..core.identity import triple_id
from ..core.inputs import DELTAS
from ..core.labels.votes import CORRECT
from ..core.numerals import count
from ..core.records.delta import AUDIT, Delta
from ..core.storage.store import CHUNK, encode
from ..phrasing.words import sheet_advice
from ..runners.protocol import Runner
from ..runners.sqlite import SqliteStore

SHEET_COLUMNS = ("id", "s", "p", "o", "score", "evidence", "verdict")
_PREFIX = b"s"
_decode = msgspec.msgpack.Decoder(tuple[str, str, str, str, float, str | None, str | None]).decode


class Ranking:
    """The triples under the cut-off, sorted on disk, without any that people have found correct."""

    def __init__(self, runner: Runner, below: float, scratch: SqliteStore) -> None:
        if not (isinstance(below, int | float) and isfinite(below)):
            raise SettingsError(f"the cut-off must be a number, not {below!r:.60}")
        state, self._store, self._below = runner.state(), scratch, below
        self.triples = self.spared = self.scored = 0
        held, last = runner.stored(DELTAS), None
        while chunk := list(islice(held, CHUNK)):
            rows = {}
            for x in chunk:
                # A triple that is in several graphs comes once for each.
                is_new, last = last != (terms := (x.s, x.p or "", x.o or "")), terms
                self.scored += x.score is not None
                if x.score is None or x.score >= below:
                    continue
                if state.labels.verdict(id_ := triple_id(*map(state.settings.form, terms))) == CORRECT:
                    self.spared += is_new
                    continue
                self.triples += is_new
                key = _PREFIX + _sortable(x.score) + id_.encode() + (x.graph or "").encode()
                rows[key] = encode((id_, *terms, x.score, x.evidence, x.graph))
            with scratch.transaction(write=True):
                scratch.write(rows)
        figures, size = state.analysis.slicing.below(below), self.triples + self.spared
        self.wrong = (
            None if figures.accuracy is None else min(self.triples, round(size * (1 - figures.accuracy)))
        )
        self.wrong_low, self.wrong_high = (
            min(self.triples, round(size * (1 - x))) for x in (figures.high, figures.low)
        )

    def sheet(self) -> Iterator[dict[str, Any]]:
        last = None
        for *row, _ in self._rows():
            if last != (last := row[0]):
                yield dict(zip(SHEET_COLUMNS, [*row, ""], strict=True))

    def deletes(self) -> Iterator[Delta]:
        return (
            Delta(s, p, o, "delete", graph=graph, cause=AUDIT) for _, s, p, o, _, _, graph in self._rows()
        )

    def __str__(self) -> str:
        if not self.scored:
            return "No triple has a score. `kgacc judge FILE --out FILE` gives them one."
        text = f"{count(self.triples, 'triple')} with a score under {self._below:g}"
        text += f", beside {self.spared:,} that people found correct" * bool(self.spared)
        if self.wrong is None:
            return f"{text}." + f" To learn how many are wrong, {sheet_advice()}." * bool(self.triples)
        size, low, high = self.triples, self.wrong_low, self.wrong_high
        return (
            f"{text}. By the labels in hand, about {self.wrong:,} are wrong ({low:,} to {high:,}), and "
            f"{size - self.wrong:,} are correct ({size - high:,} to {size - low:,})."
        )

    def _rows(self) -> Iterator[tuple[str, str, str, str, float, str | None, str | None]]:
        with self._store.transaction(write=False):
            yield from (_decode(row) for _, row in self._store.scan(_PREFIX))


def _sortable(number: float) -> bytes:
    """Bytes that sort as the numbers do."""
    bits = int.from_bytes(struct.pack(">d", number))
    return (bits ^ (2**64 - 1 if bits >> 63 else 2**63)).to_bytes(8)
