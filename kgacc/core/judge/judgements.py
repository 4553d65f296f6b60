"""The stored probabilities, and the scores that stand in for them.

Once people have begun, a triple keeps its first one. A later one may know their verdicts, or be on
another scale. Either would set the labelled draws apart from the rest, and bias the estimate.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import nan

import msgspec

from ..labels.labels import Labels
from ..storage import keys
from ..storage.store import Changes, Store, encode, get
from .record import Judgement

# Retracting this name lets the scores be read anew.
SCORE_JUDGE = "score"
_MOST_HELD = 300_000
_decode = msgspec.msgpack.Decoder(tuple[float | None, str]).decode


class Probabilities:
    """Rows of a value and its judge. NaN stands for no answer, and None for no row."""

    def __init__(self, store: Store, prefix: bytes) -> None:
        self._store, self._prefix = store, prefix
        self._held: dict[str, float | None] = {}
        self.revision = 0

    def values(self, ids: Sequence[str]) -> list[float | None]:
        if len(self._held) > _MOST_HELD:
            self._held = {}
        new = list(set(ids).difference(self._held))
        for id_, row in zip(new, self._store.get_many([self._key(id_) for id_ in new]), strict=True):
            self._held[id_] = None if row is None else nan if (value := _decode(row)[0]) is None else value
        return list(map(self._held.__getitem__, ids))

    def put(self, rows: Mapping[str, tuple[float | None, str]]) -> None:
        self._write({self._key(id_): encode(row) for id_, row in rows.items()})

    def retract(self, by: str) -> None:
        self._write({key: None for key, row in self._store.scan(self._prefix) if _decode(row)[1] == by})

    def _write(self, changes: Changes) -> None:
        self._store.write(changes)
        self.revision += bool(changes)
        for key in changes:
            self._held.pop(key[1:].decode(), None)

    def _key(self, id_: str) -> bytes:
        return self._prefix + id_.encode()


def is_answer(value: float | None) -> bool:
    return value is not None and value == value


class Judgements:
    def __init__(self, store: Store, labels: Labels, by_labellers: bool) -> None:
        self._store, self._labels, self.by_labellers = store, labels, by_labellers
        self.probabilities, self.scores = (
            Probabilities(store, keys.JUDGEMENT),
            Probabilities(store, keys.SCORE),
        )
        # Different probabilities for triples without a verdict, which came too late to count.
        self.late: int = msgspec.msgpack.decode(get(store, keys.LATE_JUDGEMENTS) or encode(0))

    @property
    def revision(self) -> int:
        return self.probabilities.revision + self.scores.revision

    def given(self, ids: Sequence[str]) -> list[float | None]:
        """The judge's probabilities. NaN stands for no answer, and None for one that is still to come."""
        return self._labels.first_opinions(ids) if self.by_labellers else self.probabilities.values(ids)

    @property
    def are_frozen(self) -> bool:
        return bool(self._labels.totals.sums.triples)

    def add(self, judgements: Iterable[Judgement]) -> None:
        late, run = self.late, list[Judgement]()
        for judgement in judgements:
            if judgement.retract:
                self._take(run)
                self.probabilities.retract(judgement.by)
                if judgement.by == SCORE_JUDGE:
                    self.scores.retract(SCORE_JUDGE)
                self.late, run = 0, []
            else:
                run.append(judgement)
        self._take(run)
        if self.late != late:
            self._store.write({keys.LATE_JUDGEMENTS: encode(self.late)})

    def freeze(self, scores: Mapping[str, float]) -> None:
        ids = list(scores)
        new = (id_ for id_, kept in zip(ids, self.scores.values(ids), strict=True) if kept is None)
        self.scores.put({id_: (scores[id_], SCORE_JUDGE) for id_ in new})

    def _take(self, judgements: Sequence[Judgement]) -> None:
        ids, is_frozen = [judgement.id for judgement in judgements], self.are_frozen
        kept, rows = dict(zip(ids, self.probabilities.values(ids), strict=True)), {}
        for one in judgements:
            if not is_answer(kept[one.id]) or not (is_frozen or one.probability is None):
                kept[one.id], rows[one.id] = one.probability, (one.probability, one.by)
            elif one.probability not in (None, kept[one.id]) and not self._labels.votes(one.id):
                self.late += 1
        self.probabilities.put(rows)
