"""Where the graph is wrong: its slices by any attribute, and what each cut-off on the score would keep."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from ..constants import ENOUGH_DRAWS
from ..errors import SettingsError
from ..estimators.domains import Domain, Namer, StateOf
from ..estimators.domains import by as by_domain
from ..estimators.mean import Interval
from ..labels.archive import Archive
from ..labels.votes import CORRECT, PENDING, WRONG
from ..records.tags import tag_key
from ..records.times import PERIODS
from ..results import Estimate, Slice, Threshold
from ..sampling.observations import Fact, Observation, facts_in
from ..settings import UNTAGGED, Settings, period_of
from .snapshot import Weighting

BUILT_IN = ("predicate", "source", "batch", "score", *PERIODS)
KIND = "kind"
_TAGS_NAMED, _MOST_KINDS = 20, 50
P = TypeVar("P", Slice, Threshold)


class Slicing:
    """The figures of parts of the graph, from its weighted sample. An empty graph has none."""

    def __init__(
        self, weighting: Weighting | None, labels: Archive, state_of: StateOf, settings: Settings
    ) -> None:
        self._labels, self._state_of, self._settings = labels, state_of, settings
        self._draws, self._changes = list[Observation](), list[Observation]()
        # A slice leans as the whole sample does.
        self._bias = 0.0
        if weighting:
            self._bias = float(weighting.whole.bias[0])
            for draws, changes in weighting.groups:
                self._draws += draws
                self._changes += changes
        groups = weighting.snapshot.groups if weighting else []
        self._gone = {id_ for group in groups for id_, fact in group.fates.items() if not fact}
        spare = [draw for group in groups for draw in group.draws]
        self._facts = [fact for fact in facts_in([*self._draws, *self._changes, *spare]) if fact.id]

    @cached_property
    def attributes(self) -> list[str]:
        """The attributes that some sampled triple has, and so can be sliced by."""
        tags = sorted({key for fact in self._facts for key in fact.tags or ()}.difference(BUILT_IN))
        own = [by for by in BUILT_IN if any(_value(fact, by) is not None for fact in self._facts)]
        # A time says something only where there are several.
        return [by for by in own if by not in PERIODS or len({_value(x, by) for x in self._facts}) > 1] + tags

    def namer(self, by: str) -> Callable[[Fact], list[str]]:
        """The function from a triple to the name of its slice."""
        by = self.attribute(by)

        def name_of(fact: Fact) -> list[str]:
            value = _value(fact, by)
            return [self._settings.band(value) if isinstance(value, float) else value or UNTAGGED]

        return name_of

    def below(self, cut: float) -> Interval:
        """The figures of the triples whose score is under the cut-off."""
        parts = self._parts(lambda x: [""] * (x.score is not None and x.score < cut))
        return parts[""].interval if parts else Interval()

    def slices(self, by: str, estimate: Estimate) -> list[Slice]:
        """The slices, with those likely to hold the most wrong triples first. Times are in order."""
        if by.strip().lower() == KIND and KIND not in self.attributes:
            return self.kinds(estimate)
        by = self.attribute(by)
        parts = self._parts(self.namer(by))
        total = sum(part.triples for part in parts.values()) or 1
        found = {name: self._slice(name, part, total, estimate.triples) for name, part in parts.items()}
        if by == self._settings.stratify_by:
            # Strata have exact counts, and figures that the estimate has given already.
            blank = Slice("", 0, None, 0, 1, 0, None, False)
            found = {
                s.name: replace(
                    found.get(s.name, replace(blank, name=s.name)),
                    share=s.triples / estimate.triples,
                    accuracy=s.accuracy,
                    low=s.low,
                    high=s.high,
                    wrong=_wrong(s.triples, s.accuracy),
                )
                for s in estimate.strata
            }
        elif len(found) == 1:
            found = {name: _as_whole(one, estimate) for name, one in found.items()}
        # A figure that rests on no verdict of the slice's own is none.
        for one in [one for one in found.values() if not one.labelled]:
            found[one.name] = replace(one, accuracy=None, low=0.0, high=1.0, wrong=None)
        if by in PERIODS:
            return [found[name] for name in sorted(found)]
        return sorted(
            found.values(), key=lambda one: (one.wrong is None, -(one.wrong or 0), -one.share, one.name)
        )

    def kinds(self, estimate: Estimate) -> list[Slice]:
        """For each kind of error, the `share` of the graph that has it, from `low` to `high`."""
        state_of, found = self._state_of, []
        wrong = {x.id for one in (*self._draws, *self._changes) for x in one.facts if state_of(x.id) == WRONG}
        kinds = {id_: self._labels.kind(id_) or UNTAGGED for id_ in sorted(wrong)}
        for kind, count in Counter(kinds.values()).most_common(_MOST_KINDS):
            # Every other error counts as correct, so that the usual figure is that of this kind alone.
            states = dict.fromkeys([id_ for id_ in kinds if kinds[id_] != kind], CORRECT)
            whole = self._parts(lambda _: [""], lambda id_, own=states: own.get(id_) or state_of(id_)).get("")  # type: ignore[misc]
            if whole and (accuracy := whole.interval.accuracy) is not None:
                share, low, high = (
                    round(1 - x, 12) for x in (accuracy, whole.interval.high, whole.interval.low)
                )
                found.append(
                    Slice(kind, share, None, low, high, count, _wrong(estimate.triples, accuracy), True)
                )
        return sorted(found, key=lambda one: (-one.share, one.name))

    def thresholds(self, estimate: Estimate) -> list[Threshold]:
        """The cut-offs at the lowest sampled score, near each decile, and at each edge of the score bands."""
        if not (scores := [x.score for draw in self._draws for x in draw.facts if x.score is not None]):
            return []
        deciles = np.quantile(scores, np.arange(1, 10) / 10, method="lower").tolist()
        cuts = {*_shortened(deciles), *self._settings.score_bands}
        cuts = {min(scores), *(cut for cut in cuts if min(scores) < cut <= max(scores))}
        parts = self._parts(
            lambda x: ["", *(repr(cut) for cut in cuts if x.score is not None and x.score >= cut)]
        )
        whole = parts[""].triples if parts else 0
        found = [
            Threshold(
                cut,
                min(1, kept.triples / whole),
                *kept.interval[:3],
                len(self._labelled(kept)),
                _is_enough(kept),
            )
            for cut in sorted(cuts)
            if whole and (kept := parts.get(repr(cut)))
        ]
        return [_as_whole(one, estimate) if one.share > 1 - 1e-12 else one for one in found]

    def attribute(self, by: str) -> str:
        """The attribute that a user means by this name. Raises if no sampled triple has it."""
        by = by.strip().lower()
        if (by := tag_key(by) or by) not in (*BUILT_IN, *self.attributes) and self._facts:
            tags = ", ".join([tag for tag in self.attributes if tag not in BUILT_IN][:_TAGS_NAMED])
            raise SettingsError(
                f"no sampled triple has a tag {by!r:.70}. Slice by {', '.join(BUILT_IN)}"
                + (f", or a tag: {tags}" if tags else ", or load triples with tags")
            )
        return by

    def _parts(self, names: Namer, state_of: StateOf | None = None) -> dict[str, Domain]:
        """The parts that a draw has touched in a triple which is still in the graph."""
        weighted, confidence = (self._draws, self._changes), self._settings.confidence
        parts = by_domain(names, weighted, state_of or self._state_of, confidence, self._bias)
        return {
            name: x
            for name, x in parts.items()
            if any(fact.id not in self._gone for draw in x.draws for fact in draw.facts)
        }

    def _labelled(self, part: Domain) -> set[str]:
        own = (*part.draws, *(one for one in part.changes if one.weight > 0))
        return {fact.id for one in own for fact in one.facts if self._state_of(fact.id) != PENDING}

    def _slice(self, name: str, part: Domain, total: float, triples: int) -> Slice:
        share, (accuracy, low, high, _), labelled = part.triples / total, part.interval, self._labelled(part)
        wrong = [id_ for id_ in sorted(labelled - self._gone) if self._state_of(id_) == WRONG]
        kinds = {kind: n for kind, n in Counter(map(self._labels.kind, wrong)).most_common() if kind}
        count = _wrong(share * triples, accuracy)
        return Slice(name, share, accuracy, low, high, len(labelled), count, _is_enough(part), kinds)


def _is_enough(part: Domain) -> bool:
    return part.answered >= ENOUGH_DRAWS or part.interval.low == part.interval.high


def _as_whole(part: P, estimate: Estimate) -> P:
    """A part that is the whole graph, with the estimate's own figures."""
    return replace(part, accuracy=estimate.accuracy, low=estimate.low, high=estimate.high)


def _value(fact: Fact, by: str) -> str | float | None:
    if by in PERIODS:
        # A tag of this name was there first.
        return (fact.tags or {}).get(by) or (period_of(fact, by) if fact.time else None)
    if by in BUILT_IN:
        value: str | float | None = getattr(fact, "p" if by == "predicate" else by)
        return value
    return (fact.tags or {}).get(by)


def _wrong(triples: float, accuracy: float | None) -> int | None:
    return None if accuracy is None else round(triples * (1 - accuracy))


def _shortened(cuts: list[float]) -> list[float]:
    """The cut-offs with the fewest digits, from two, that keep them apart."""
    for digits in range(2, 17):
        if len(set(short := [float(f"{cut:.{digits}g}") for cut in cuts])) == len(set(cuts)):
            return short
    return cuts
