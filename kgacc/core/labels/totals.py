"""Running sums over every verdict, so that an estimate need not read them all."""

from collections import Counter
from collections.abc import Mapping
from itertools import groupby

import msgspec

from ..settings import Settings
from ..storage import keys
from ..storage.store import Store, put, put_many, read, read_all
from .votes import Rules, Vote, stored_votes

# A longer time on one verdict is a break, not work.
LONGEST_SECONDS = 600
# The settings' costs weigh as much as this many timed verdicts.
_PRIOR_VERDICTS = 3


class Counts(msgspec.Struct, array_like=True):
    """One labeller's standing verdicts. Whole milliseconds sum to the same in any order."""

    correct: int = 0
    wrong: int = 0
    unsure: int = 0
    timed: int = 0
    milliseconds: int = 0
    # The sure verdicts on triples that someone else was sure of too, and twice the number that lost.
    checked: int = 0
    half_errors: int = 0
    # When the last one was given.
    latest: float = 0.0


class LabelSums(msgspec.Struct, array_like=True):
    triples: int = 0
    # With those that were identified again.
    entities: int = 0
    # With those that were given again on request.
    verdicts: int = 0
    # Triples with several sure verdicts, by their numbers of (correct, wrong).
    splits: dict[tuple[int, int], int] = {}
    # The reviewers by whom errors were counted. None if they have not been.
    reviewers: frozenset[str] | None = None


class Totals:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.labellers = read_all(store, keys.LABELLER, Counts)
        self.sums = read(store, keys.LABEL_TOTALS, LabelSums) or LabelSums()
        self._changed: set[str] = set()

    def replace(self, by: str, before: Mapping[str, Vote], after: Mapping[str, Vote]) -> None:
        """Update the totals for one labeller's vote on a triple that came, changed or went."""
        sums, counts = self.sums, self.labellers.setdefault(by, Counts())
        for votes, sign in ((before, -1), (after, 1)):
            sums.triples += sign * bool(votes)
            if vote := votes.get(by):
                sums.verdicts += sign
                sums.entities += sign * vote.returns
                setattr(counts, vote.verdict, getattr(counts, vote.verdict) + sign)
                if vote.seconds is not None:
                    counts.timed += sign
                    counts.milliseconds += sign * round(1000 * min(vote.seconds, LONGEST_SECONDS))
            if len(votes) > 1 and len(votes := Rules().fresh(votes)) > 1:
                self._count_errors(votes, sign)
                said = Counter(vote.verdict for vote in votes.values())
                if sum(split := (said["correct"], said["wrong"])) > 1:
                    sums.splits[split] = sums.splits.get(split, 0) + sign
                    if not sums.splits[split]:
                        del sums.splits[split]
        if not (counts.correct or counts.wrong or counts.unsure):
            del self.labellers[by]
        self._changed.add(by)

    def recount_errors(self, reviewers: frozenset[str]) -> None:
        """Read every verdict once, because other reviewers settle disagreements differently."""
        self.sums.reviewers = reviewers
        for counts in self.labellers.values():
            counts.checked = counts.half_errors = 0
        for _, rows in groupby(stored_votes(self._store) if self.sums.splits else (), lambda row: row[0]):
            self._count_errors({by: vote for _, by, vote in rows if not vote.lapsed}, 1)
        self._changed.update(self.labellers)
        self.save()

    def _count_errors(self, votes: Mapping[str, Vote], sign: int) -> None:
        for by, halves in Rules(self.sums.reviewers or frozenset()).half_errors(votes).items():
            self.labellers[by].checked += sign
            self.labellers[by].half_errors += sign * halves
            self._changed.add(by)

    def save(self) -> None:
        put(self._store, keys.LABEL_TOTALS, self.sums)
        put_many(self._store, keys.LABELLER, {by: self.labellers.get(by) for by in self._changed})
        self._changed = set()

    def hours(self, settings: Settings) -> float:
        """Measured where a verdict has its seconds, and otherwise by the settings' costs."""
        timed, hours = self._measured()
        modelled = settings.hours(self.sums.entities, self.sums.verdicts)
        return hours + modelled * (1 - timed / self.sums.verdicts) if timed else modelled

    def slowness(self, settings: Settings) -> float:
        """What the timed verdicts took, as a multiple of what the settings' costs expect."""
        timed, hours = self._measured()
        if not timed or not (expected := settings.hours(self.sums.entities / self.sums.verdicts, 1)):
            return 1.0
        return (hours / expected + _PRIOR_VERDICTS) / (timed + _PRIOR_VERDICTS)

    def _measured(self) -> tuple[int, float]:
        counts = self.labellers.values()
        return sum(c.timed for c in counts), sum(c.milliseconds for c in counts) / 3_600_000
