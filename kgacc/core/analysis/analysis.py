"""What a reader can work out from the evaluator's rows."""

from datetime import datetime
from functools import cache, cached_property
from math import inf

from ..errors import RecordError, StateError
from ..labels.archive import Archive
from ..labels.votes import UNSURE, WRONG
from ..results import Comparison, Estimate, Slice, Threshold
from ..settings import Settings
from ..storage.store import Store
from .difference import changed_share, difference
from .kept import stored_traits
from .marks import MOST_MARKS, Mark, stored_marks
from .slicing import Slicing
from .version import StateOf, Version

_DAY = 86_400
_NAMES_SHOWN = 10


class Analysis:
    """It reads all that it needs at once."""

    def __init__(
        self, store: Store, version: Version, estimate: Estimate, labels: Archive, settings: Settings
    ) -> None:
        self._version, self._estimate, self._labels, self._settings = version, estimate, labels, settings
        self._traits = stored_traits(
            store, {id_ for one in version.kept for id_ in one.ids}.union(labels.votes)
        )
        self.marks = stored_marks(store)

    @cached_property
    def slicing(self) -> Slicing:
        age = (self._settings.label_max_age_days or inf) * _DAY
        ghosts = {one.ids[0] for one in self._version.kept if one.role == "ghost"}
        state_of = self._states(datetime.fromisoformat(self._estimate.time).timestamp() - age, ghosts)
        return Slicing(self._version, self._traits, self._labels, state_of, self._settings)

    def slices(self, by: str) -> list[Slice]:
        self._check_kept()
        return self.slicing.slices(by, self._estimate)

    def thresholds(self) -> list[Threshold]:
        self._check_kept()
        return self.slicing.thresholds()

    def compare(self, name: str) -> Comparison:
        self.check(Mark(name := name.strip(), remove=True))
        then, now = self.marks[name].decoded(), self._version
        if not (then.live and now.live):
            raise StateError("the graph is empty, or was at the mark: there is nothing to compare")
        found = difference(then, now, self._states(-inf, set()), self._settings)
        return Comparison(name, self.marks[name].time, *found, changed_share(then, now))

    def check(self, mark: Mark) -> None:
        """Raises if it cannot be set, or removed."""
        self._check_kept()
        if mark.remove and mark.name not in self.marks:
            names = ", ".join(list(self.marks)[-_NAMES_SHOWN:])
            known = f"The latest are: {names}" if names else "Set one with `kgacc mark NAME` before a change"
            raise RecordError(f"there is no mark {mark.name!r:.70}. {known}")
        if not (mark.remove or self._version.live):
            raise StateError("the graph is empty, so there is nothing to mark: load it first")
        if mark.name not in self.marks and len(self.marks) >= MOST_MARKS:
            raise StateError(
                f"there are {MOST_MARKS} marks already: drop one with `kgacc mark --remove NAME`"
            )

    def _check_kept(self) -> None:
        if self._estimate.triples and not self._version.counts:
            raise StateError("the workers are from an earlier release, which keeps no draws: upgrade them")

    def _states(self, stale_at: float, ageless: set[str]) -> StateOf:
        @cache
        def state_of(id_: str) -> int:
            state = self._labels.state(id_, -inf if id_ in ageless else stale_at)
            return WRONG if state == UNSURE and self._settings.unsure == "wrong" else state

        return state_of
