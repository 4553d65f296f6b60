"""One labeller's verdict on one triple, and what several of them settle."""

from collections.abc import Iterator, Mapping
from math import inf
from typing import NamedTuple

import msgspec

from ..records import Verdict
from ..results import Why
from ..storage import keys
from ..storage.store import Store

# A triple's state in the sample.
PENDING, CORRECT, WRONG, UNSURE = range(4)
MOST_UNSURE = 3
MOST_REPEATS_IN_A_TIE = 2
_ID_END = 32


class Vote(msgspec.Struct, array_like=True):
    verdict: Verdict
    time: float
    ever_wrong: bool  # the first release's clients need this place filled
    # How often the labeller has answered while the triple was open.
    tries: int = 1
    kind: str | None = None
    comment: str | None = None
    correction: str | None = None
    seconds: float | None = None
    # How often the labeller had to identify the entity anew, because all its verdicts had gone stale.
    returns: int = 0


class Terms(msgspec.Struct, array_like=True):
    """`stratum` is set if kgacc has seen the triple in the sample."""

    s: str
    p: str
    o: str
    stratum: str | None = None
    deletes: int = 0  # the first release's clients need this place filled
    evidence: str | None = None


Votes = dict[str, Vote]
decode_terms = msgspec.msgpack.Decoder(Terms).decode
_decode_vote = msgspec.msgpack.Decoder(Vote).decode


class Rules(NamedTuple):
    reviewers: frozenset[str] = frozenset()
    # Whether "unsure" is put to someone else.
    ask_again: bool = False
    # Verdicts from this time or before are stale.
    stale_at: float = -inf

    def fresh(self, votes: Mapping[str, Vote]) -> Votes:
        return {by: vote for by, vote in votes.items() if vote.time > self.stale_at}

    def deciding(self, votes: Mapping[str, Vote]) -> Votes:
        """The sure verdicts that count: the reviewers', if they gave any."""
        sure = {by: vote for by, vote in votes.items() if vote.verdict != "unsure"}
        return {by: sure[by] for by in self.reviewers.intersection(sure)} or sure

    def settle(self, votes: Mapping[str, Vote]) -> tuple[int, Why]:
        """A triple's state, and why it is open if that is PENDING."""
        if not (votes := self.fresh(votes)):
            return PENDING, "new"
        sure = self.deciding(votes)
        if lead := sum(1 if vote.verdict == "correct" else -1 for vote in sure.values()):
            return CORRECT if lead > 0 else WRONG, "new"
        tries = sum(vote.tries for vote in votes.values())
        if sure:
            return PENDING if tries - len(votes) < MOST_REPEATS_IN_A_TIE else UNSURE, "tie"
        return PENDING if self.ask_again and tries < MOST_UNSURE else UNSURE, "unsure"


def stored_votes(store: Store, prefix: str = "") -> Iterator[tuple[str, str, Vote]]:
    """The id, labeller and vote of each standing verdict whose id starts with the prefix."""
    for key, row in store.scan(keys.VOTE + prefix.encode()):
        yield key[1:_ID_END].decode(), key[_ID_END:].decode(), _decode_vote(row)
