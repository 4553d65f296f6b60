"""The people who label: who they are, who is at work, and how many of them must agree."""

from math import inf

from ..constants import FIRST_DOUBLED
from ..records.label import ANONYMOUS
from ..settings import Settings
from .noise import earned_quorum, pairs_needed
from .sheets import SHEET_SECONDS
from .totals import Totals


class Team:
    """Follows from the totals of the verdicts, the sheets that are out, and the time `now`."""

    def __init__(self, totals: Totals, settings: Settings) -> None:
        self._totals, self._settings = totals, settings
        # People who have taken a sheet, whether or not they have a verdict yet.
        self.expected = frozenset[str]()
        self.now = 0.0

    @property
    def known(self) -> frozenset[str]:
        """Everyone who has a say in the figure."""
        reviewers = self._settings.reviewer_names
        if self._settings.assist == "labellers":
            return reviewers
        return reviewers.union(self._totals.labellers, self.expected)

    @property
    def at_work(self) -> frozenset[str]:
        """The named people who have lately labelled, or taken a sheet."""
        recent = [
            name for name, own in self._totals.labellers.items() if own.latest + SHEET_SECONDS >= self.now
        ]
        return self.expected.union(recent) - {ANONYMOUS}

    @property
    def at_hand(self) -> frozenset[str]:
        """Those who may be expected to answer a task: the people at work, the reviewers, and the nameless."""
        return self.at_work | self._settings.reviewer_names | (self.known & {ANONYMOUS})

    @property
    def next_leaving(self) -> float:
        """When one of several people will next cease to be at work."""
        people = self._totals.labellers.values() if len(self.known) > 1 else ()
        return min([end for own in people if (end := own.latest + SHEET_SECONDS) > self.now], default=inf)

    @property
    def pairs_lacking(self) -> int:
        """The second opinions that it has yet to give before its error rate is known."""
        if self._settings.double_share is not None:
            return 0
        needed = pairs_needed(self._settings.epsilon) if self._settings.quorum == "auto" else FIRST_DOUBLED
        return max(0, needed - sum(self._totals.sums.splits.values()))

    def quorum(self) -> int:
        """The number of people who must agree, as things stand."""
        if self._settings.assist == "labellers":
            return 1
        if (quorum := self._settings.quorum) != "auto":
            return quorum
        return earned_quorum(self._totals.sums.splits, self._settings.epsilon, len(self.at_work) > 1)

    def can_ask_beyond(self, people: int) -> bool:
        """Is there someone else to settle what so many people could not, and any need to?"""
        return self._settings.unsure == "bounds" and len(self.known) > people
