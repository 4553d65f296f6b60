"""What a reader can work out from the evaluator's rows."""

from datetime import datetime
from functools import cache, cached_property, partial
from math import inf
from statistics import fmean

from ..errors import RecordError, StateError
from ..estimators.domains import StateOf
from ..labels.archive import Archive
from ..labels.votes import UNSURE, WRONG
from ..records.times import DAY_SECONDS
from ..results import Comparison, Estimate, Slice, SliceChange, Threshold
from ..sampling.sketch import Sketch
from ..settings import Settings
from ..storage import keys
from ..storage.store import Scannable, Store, read_all
from .change_sample import ChangeSample
from .comparison import Versions, with_renames
from .marks import MOST_MARKS, Mark, read_part, stored_marks
from .slices import Slicing
from .snapshot import Snapshot, StoredDraws, Weighting

_NAMES_SHOWN = 10


class Analysis:
    """Answers questions about a stored state. It reads all at once, except a mark's parts, from `later`."""

    def __init__(
        self,
        store: Store,
        estimate: Estimate,
        labels: Archive,
        settings: Settings,
        later: Scannable | None = None,
        earlier: "Analysis | None" = None,
    ) -> None:
        self._later, self._state_of = later or store, dict[float, StateOf]()
        self._estimate, self._labels, self._settings = estimate, labels, settings
        self._draws: StoredDraws = StoredDraws(store, earlier._draws if earlier else None)
        self._snapshot = Snapshot.read(store, estimate.time, estimate.checksum, self._draws)
        # Slices and comparisons share one, unless labels age.
        self._weighting = cache(partial(Weighting, self._snapshot, settings=settings))
        # For each finding that has left the graph, the count of deletes at the time.
        self.departures = read_all(store, keys.GONE, int)
        self.marks = stored_marks(store)

    @property
    def weighting(self) -> Weighting | None:
        """The sample of the last estimate, or None for an empty graph."""
        return self._weighting(self._fresh_states) if self._snapshot.groups else None

    @cached_property
    def slicing(self) -> Slicing:
        return Slicing(self.weighting, self._labels, self._fresh_states, self._settings)

    @cached_property
    def sampled(self) -> set[str]:
        """The ids of the triples in the stored draws."""
        return {fact.id for group in self._snapshot.groups for draw in group.draws for fact in draw.facts}

    def slices(self, by: str) -> list[Slice]:
        return self.slicing.slices(by, self._estimate)

    def thresholds(self) -> list[Threshold]:
        return self.slicing.thresholds(self._estimate)

    def compare(self, name: str) -> Comparison:
        versions = self._versions(name)
        found, then = versions.forecast(self._estimate.quorum), versions.old
        share = self._renamed(then)
        return with_renames(found, share, then.snapshot.triples, self._settings.epsilon) if share else found

    def compare_slices(self, name: str, by: str) -> list[SliceChange]:
        return self._versions(name).slices(self.slicing.namer(by))

    def check(self, mark: Mark) -> None:
        """Raise if this mark cannot be set, removed or compared with."""
        if (mark.remove or mark.against) and mark.name not in self.marks:
            names = ", ".join(list(self.marks)[-_NAMES_SHOWN:])
            known = f"The latest are: {names}" if names else "Set one with `kgacc mark NAME` before a change"
            raise RecordError(f"there is no mark {mark.name!r:.70}. {known}")
        if not (mark.remove or self._snapshot.triples):
            raise StateError("the graph is empty, so there is nothing to mark: run `kgacc load FILE` first")
        if mark.name not in self.marks and len(self.marks) >= MOST_MARKS:
            raise StateError(
                f"there are {MOST_MARKS} marks already: drop one with `kgacc mark --remove NAME`"
            )

        if mark.against and not read_part(self._later, mark.name, Sketch):
            raise StateError(
                f"an earlier release set the mark {mark.name!r}, and kept none of its triples to ask about. "
                "`kgacc compare` still goes by the labels in hand"
            )

    def _versions(self, name: str) -> Versions:
        self.check(Mark(name := name.strip(), remove=True))
        then, now = read_part(self._later, name, Snapshot), self._snapshot
        if not (then and then.triples and now.triples):
            raise StateError("the graph is empty, or was at the mark: there is nothing to compare")
        state_of, settings = self._states(-inf), self._settings
        old, new = Weighting(then, state_of, settings), self._weighting(state_of)
        versions = Versions(self.marks[name], old, new, state_of, self.departures, settings)
        if contrast := read_part(self._later, name, ChangeSample):
            versions.consult(contrast, self._fresh_states)
        return versions

    def _renamed(self, old: Weighting) -> float:
        """The share of a mark's triples whose verdicts have lapsed since."""
        since = datetime.fromisoformat(old.snapshot.time).timestamp()
        lapsed = {id_ for id_, terms in self._labels.terms.items() if terms.renamed > since}
        draws = (draw for own, _ in old.groups for draw in own) if lapsed else ()
        triples = sum([draw.weight * fmean([x.id in lapsed for x in draw.facts]) for draw in draws])
        return round(triples / old.snapshot.triples, 12)

    @cached_property
    def _fresh_states(self) -> StateOf:
        age = (self._settings.label_max_age_days or inf) * DAY_SECONDS
        return self._states(datetime.fromisoformat(self._estimate.time).timestamp() - age)

    def _states(self, stale_at: float) -> StateOf:
        @cache
        def state_of(id_: str) -> int:
            state = self._labels.state(id_, stale_at)
            return WRONG if state == UNSURE and self._settings.unsure == "wrong" else state

        return self._state_of.setdefault(stale_at, state_of)
