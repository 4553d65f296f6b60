"""Every labeller's verdicts, what they add up to, and the terms behind the ids."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby

import msgspec

from ..identity import entity_of
from ..records import Label, Verdict
from ..settings import Settings
from ..storage import keys
from ..storage.store import Changes, Store, encode

# A triple's state in the sample. A tie is pending again.
PENDING, CORRECT, WRONG, UNSURE = range(4)
_ID_END = 32


class Vote(msgspec.Struct, array_like=True):
    verdict: Verdict
    time: float
    ever_wrong: bool


class Terms(msgspec.Struct, array_like=True):
    """`stratum` and its running count of `deletes` are as of when kgacc saw the triple in the sample."""

    s: str
    p: str
    o: str
    stratum: str | None = None
    deletes: int = 0
    evidence: str | None = None


class Labels:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.votes: dict[str, dict[str, Vote]] = {}
        self._entities: set[str] = set()
        self._verdicts_given = 0
        self.states: dict[str, int] = {}
        self.ever_wrong: set[str] = set()
        self.terms = {
            key[1:].decode(): msgspec.msgpack.decode(row, type=Terms) for key, row in store.scan(keys.ISSUED)
        }
        for key, row in store.scan(keys.VOTE):
            self._count(
                key[1:_ID_END].decode(), key[_ID_END:].decode(), msgspec.msgpack.decode(row, type=Vote)
            )

    def add(self, labels: Iterable[Label], arrival: float) -> None:
        changes: Changes = {}
        for label in labels:
            vote = Vote(
                label.verdict, arrival if label.time is None else label.time, label.verdict == "wrong"
            )
            if earlier := self.votes.get(label.id, {}).get(label.by):
                latest = earlier if earlier.time > vote.time else vote
                vote = Vote(latest.verdict, latest.time, earlier.ever_wrong or vote.ever_wrong)
            self._count(label.id, label.by, vote)
            changes[keys.VOTE + label.id.encode() + label.by.encode()] = encode(vote)
            if label.id not in self.terms and label.s is not None:
                self.remember(label.id, Terms(label.s, label.p or "", label.o or ""))
        self._store.write(changes)

    def remember(self, id_: str, terms: Terms) -> None:
        self.terms[id_] = terms
        self._store.write({keys.ISSUED + id_.encode(): encode(terms)})

    def was_sampled(self, id_: str) -> bool:
        return id_ in self.terms and self.terms[id_].stratum is not None

    def knows_entity(self, id_: str) -> bool:
        """Has someone already identified this triple's entity?"""
        return entity_of(id_) in self._entities

    def hours(self, settings: Settings) -> float:
        return settings.hours(len(self._entities), self._verdicts_given)

    def __iter__(self) -> Iterator[Label]:
        """Each labeller's standing verdicts."""
        for id_, votes in sorted(self.votes.items()):
            terms = self.terms.get(id_)
            s, p, o = (terms.s, terms.p, terms.o) if terms else (None, None, None)
            for by, vote in sorted(votes.items()):
                yield Label(vote.verdict, id_, s, p, o, by, vote.time)

    def _count(self, id_: str, by: str, vote: Vote) -> None:
        votes = self.votes.setdefault(id_, {})
        self._verdicts_given += by not in votes
        votes[by] = vote
        self._entities.add(entity_of(id_))
        self.states[id_] = _majority(Counter(vote.verdict for vote in votes.values()))
        if vote.ever_wrong:
            self.ever_wrong.add(id_)


def found_wrong(labels: Iterable[Label]) -> list[Label]:
    """One label for each triple whose verdict is wrong, given each labeller's standing verdicts by id."""
    triples = (list(votes) for _, votes in groupby(labels, key=lambda label: label.id))
    return [votes[0] for votes in triples if _majority(Counter(vote.verdict for vote in votes)) == WRONG]


def _majority(verdicts: Counter[Verdict]) -> int:
    if 2 * verdicts["unsure"] > verdicts.total():
        return UNSURE
    if verdicts["correct"] == verdicts["wrong"]:
        return PENDING
    return CORRECT if verdicts["correct"] > verdicts["wrong"] else WRONG
