"""The stored verdicts, what several of them on one triple settle, and which have changed last."""

from collections.abc import Iterator, Mapping
from math import inf
from typing import NamedTuple

import msgspec

from ..identity import triple_key
from ..records.label import Verdict
from ..results import Why
from ..settings import Settings
from ..storage import keys
from ..storage.store import Store, put, read

# A triple's state in the sample.
PENDING, CORRECT, WRONG, UNSURE = range(4)
_SURE = {"correct": CORRECT, "wrong": WRONG}
MOST_UNSURE = 3
MOST_REPEATS = 2
_ID_END = 32
# An erased triple stays in a frozen sample under a made-up id, whose first letter is all that is left of it.
ERASED_STATES = {"c": CORRECT, "w": WRONG}
_KEPT = 100


class Vote(msgspec.Struct, array_like=True):
    verdict: Verdict
    time: float
    # Stored rows have this place. Giving it up would mean rewriting them all.
    spare: bool = False
    # How often the labeller has answered while the triple was open.
    tries: int = 1
    kind: str | None = None
    comment: str | None = None
    correction: str | None = None
    seconds: float | None = None
    # How often the labeller had to identify an entity that had been charged for before.
    returns: int = 0
    # How often they have answered its open task again, to no effect.
    echoes: float = 0
    # A term has since got another name, so the verdict was about something else.
    lapsed: bool = False


class Terms(msgspec.Struct, array_like=True):
    """`stratum` is set if kgacc has seen the triple in the sample."""

    s: str
    p: str
    o: str
    stratum: str | None = None
    spare: int = 0
    evidence: str | None = None
    # When its verdicts last lapsed.
    renamed: float = 0.0

    def key(self, settings: Settings) -> int:
        """The triple's seeded hash, which gives its priority."""
        form = settings.form
        return triple_key(form(self.s), form(self.p), form(self.o), settings.seed)


Votes = dict[str, Vote]
_decode_vote = msgspec.msgpack.Decoder(Vote).decode


class Rules(NamedTuple):
    reviewers: frozenset[str] = frozenset()
    # Whether "unsure" is put to someone else.
    ask_again: bool = False
    # Verdicts from this time or before are stale.
    stale_at: float = -inf
    # The number of people who must agree. One reviewer is enough.
    quorum: int = 1
    # Whether all other verdicts are only a judge's.
    reviewers_only: bool = False
    # Whether a verdict stands alone once the others who were asked have all been unsure.
    is_lenient: bool = False
    # Those who have taken a sheet. What the others could not settle is opened once more for them.
    expected: frozenset[str] = frozenset()

    def is_fresh(self, vote: Vote) -> bool:
        return vote.time > self.stale_at and not vote.lapsed

    def fresh(self, votes: Mapping[str, Vote]) -> Votes:
        return {by: vote for by, vote in votes.items() if self.is_fresh(vote)}

    def deciding(self, votes: Mapping[str, Vote]) -> Votes:
        """The sure verdicts that count: the reviewers', if they gave any."""
        sure = {by: vote for by, vote in votes.items() if vote.verdict != "unsure"}
        return {by: sure[by] for by in self.reviewers.intersection(sure)} or sure

    def counted(self, votes: Mapping[str, Vote]) -> Votes:
        """The verdicts that have a say in the figure."""
        fresh = self.fresh(votes)
        return {by: fresh[by] for by in self.reviewers.intersection(fresh)} if self.reviewers_only else fresh

    def settle(self, votes: Mapping[str, Vote]) -> tuple[int, Why]:
        """A triple's state, and why it is open if that is PENDING."""
        if not (votes := self.counted(votes)):
            return PENDING, "new"
        # The usual case, in short.
        if len(votes) == 1 == self.quorum and (state := _SURE.get(next(iter(votes.values())).verdict)):
            return state, "new"
        sure = self.deciding(votes)
        wrong = len(sure) - (correct := sum([vote.verdict == "correct" for vote in sure.values()]))
        if correct != wrong and (max(correct, wrong) >= self.quorum or not self.reviewers.isdisjoint(sure)):
            return CORRECT if correct > wrong else WRONG, "new"
        tries = sum(vote.tries for vote in votes.values())
        if not sure:
            return PENDING if self.ask_again and tries < MOST_UNSURE else UNSURE, "unsure"
        is_open = tries - len(votes) < MOST_REPEATS * (1 + bool(self.expected - votes.keys()))
        if correct and wrong:
            return PENDING if is_open else UNSURE, "tie"
        if is_open and len(votes) - len(sure) < MOST_UNSURE:
            return PENDING, "second"
        return (CORRECT if correct else WRONG, "new") if self.is_lenient else (UNSURE, "unsure")

    def missing(self, votes: Mapping[str, Vote]) -> int:
        """The least number of further people who could settle an open triple."""
        said = [vote.verdict for vote in self.counted(votes).values()]
        return max(1, self.quorum - max(said.count("correct"), said.count("wrong")))

    def half_errors(self, votes: Mapping[str, Vote]) -> dict[str, int]:
        """For each sure verdict that another has checked: 2 if it lost, 1 in a tie, and 0 if it won."""
        sure = {by: 1 if x.verdict == "correct" else -1 for by, x in votes.items() if x.verdict != "unsure"}
        lead = sum([sure[by] for by in self.deciding(votes)])
        return {by: 2 * (side * lead < 0) if lead else 1 for by, side in sure.items() if len(sure) > 1}


def stored_votes(store: Store, prefix: str = "", kind: bytes = keys.VOTE) -> Iterator[tuple[str, str, Vote]]:
    """The id, labeller and vote of each standing verdict whose id starts with the prefix."""
    for key, row in store.scan(kind + prefix.encode()):
        yield key[1:_ID_END].decode(), key[_ID_END:].decode(), _decode_vote(row)


class Trail(msgspec.Struct, array_like=True):
    """`serial` counts every change, and `ids` has those of the latest."""

    serial: int = 0
    ids: list[str] = []

    def since(self, serial: int) -> list[str] | None:
        """What has changed since then, or None if there were more changes than are kept."""
        start = len(self.ids) - (self.serial - serial)
        return self.ids[start:] if 0 <= start <= len(self.ids) else None


def stored_trail(store: Store) -> Trail:
    return read(store, keys.VOTE_TRAIL, Trail) or Trail()


def extend_trail(store: Store, ids: list[str] | None) -> None:
    """Record what has changed, so that readers can catch up. None says that anything may have."""
    if ids != []:
        before = stored_trail(store)
        latest = (before.ids + ids)[-_KEPT:] if ids else []
        put(store, keys.VOTE_TRAIL, Trail(before.serial + (len(ids) if ids else 1), latest))
