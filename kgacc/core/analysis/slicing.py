"""Where the graph is wrong: its slices by any attribute, and what each cut-off on the score would keep."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..errors import SettingsError
from ..labels.archive import Archive
from ..labels.votes import CORRECT, PENDING, WRONG
from ..results import Estimate, Slice, Threshold
from ..settings import Settings
from ..tags import tag_key
from .attributes import BUILT_IN, Value, name_of, singled_out, value_of
from .kept import Kept, Traits, Versions
from .ratio import Ratio, Touch, ratio
from .version import StateOf, Version, fixed_by

# With fewer labelled draws than this, a slice's figure says next to nothing.
ENOUGH_DRAWS = 10
_TAGS_NAMED = 20


class _Part(NamedTuple):
    figures: Ratio
    labelled: set[str]
    enough: bool


class Slicing:
    def __init__(
        self,
        version: Version,
        traits: Mapping[str, Versions],
        labels: Archive,
        state_of: StateOf,
        settings: Settings,
    ) -> None:
        self._version, self._labels, self._state_of, self._settings = version, labels, state_of, settings
        self._draws, self._spare = version.split(state_of, settings.unsure == "skip")
        # Of a ghost from before attributes were kept, only the terms are known.
        bare = {id_: Traits(terms.p) for id_, terms in labels.terms.items() if id_ not in traits}
        self._traits = {**{id_: Versions(own, own) for id_, own in bare.items()}, **traits}
        self._bare, self._fixes = bare.keys(), version.fixes
        self._ghosts = {one.ids[0] for one in self._fixes if one.role == "ghost"}
        self._repairs = {one.ids[0] for one in self._fixes if one.role == "repair"}

    @property
    def attributes(self) -> list[str]:
        """Those that some kept triple has."""
        known = [own.now for own in self._traits.values()]
        tags = sorted({key for traits in known for key in traits.tags or ()}.difference(BUILT_IN))
        return [by for by in BUILT_IN if any(value_of(traits, by) is not None for traits in known)] + tags

    def knows(self, id_: str) -> bool:
        """Were its attributes kept?"""
        return id_ not in self._bare

    def singled_out(self, by: str) -> set[str]:
        used, spare = ([draw.ids for draw in draws] for draws in (self._draws, self._spare))
        return singled_out(self._traits, by, used, spare, self._state_of) | (self._ghosts & self._repairs)

    def sampled_as(self, by: str) -> dict[str, Value]:
        frozen = self.singled_out(by)
        return {
            id_: value_of(own.first if id_ in frozen else own.now, by) for id_, own in self._traits.items()
        }

    def slices(self, by: str, estimate: Estimate) -> list[Slice]:
        """Those likely to hold the most wrong triples first."""
        by = self._attribute(by)
        parts = self._parts(by, lambda value: [name_of(value, self._settings)])
        total = sum(part.figures.triples for part in parts.values()) or 1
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
        return sorted(
            found.values(), key=lambda one: (one.wrong is None, -(one.wrong or 0), -one.share, one.name)
        )

    def thresholds(self) -> list[Threshold]:
        """At the lowest sampled score, near each decile, and at each edge of the score bands."""
        values = self.sampled_as("score")
        scores = [x for draw in self._draws for id_ in draw.ids if isinstance(x := values.get(id_), float)]
        if not scores:
            return []
        deciles = np.quantile(scores, np.arange(1, 10) / 10, method="lower").tolist()
        cuts = {*_shortened(deciles), *self._settings.score_bands}
        cuts = {min(scores), *(cut for cut in cuts if min(scores) < cut <= max(scores))}

        def keeps(value: Value) -> list[str]:
            return ["", *(repr(cut) for cut in cuts if isinstance(value, float) and value >= cut)]

        parts = self._parts("score", keeps)
        whole = parts[""].figures.triples if parts else 0
        return [
            Threshold(
                cut, min(1, kept.figures.triples / whole), *kept.figures[1:], len(kept.labelled), kept.enough
            )
            for cut in sorted(cuts)
            if whole and (kept := parts.get(repr(cut)))
        ]

    def _attribute(self, by: str) -> str:
        by = by.strip().lower()
        if (by := tag_key(by) or by) not in (*BUILT_IN, *self.attributes) and self._traits:
            tags = ", ".join([tag for tag in self.attributes if tag not in BUILT_IN][:_TAGS_NAMED])
            raise SettingsError(
                f"no sampled triple has a tag {by!r:.70}. Slice by {', '.join(BUILT_IN)}"
                + (f", or a tag: {tags}" if tags else ", or load triples with tags")
            )
        return by

    def _parts(self, by: str, names: Callable[[Value], Iterable[str]]) -> dict[str, _Part]:
        values, state_of = self.sampled_as(by), self._state_of
        touches, fixes = defaultdict[str, list[Touch]](list), defaultdict[str, list[Kept]](list)
        labelled, live = defaultdict[str, set[str]](set), set[str]()
        for draw in self._draws:
            members = defaultdict[str, list[str]](list)
            for id_ in draw.ids:
                for name in names(values.get(id_)):
                    members[name].append(id_)
            for name, ids in members.items():
                states, n = list(map(state_of, ids)), len(ids)
                shares = states.count(CORRECT) / n, 1 - states.count(WRONG) / n
                touches[name].append(Touch(draw.weight * n / len(draw.ids), *shares, draw.is_census))
                labelled[name].update(id_ for id_ in ids if state_of(id_) != PENDING)
        for one in self._fixes:
            # A repair counts where it is now.
            own = self._traits.get(one.ids[0])
            for name in names(
                value_of(own.now, by) if own and one.role == "repair" else values.get(one.ids[0])
            ):
                fixes[name].append(one)
                live.update([name] * (one.role == "repair"))
        drawn = {id_ for one in self._version.kept if one.role == "draw" for id_ in one.ids} - self._ghosts
        live.update(name for value in {values.get(id_) for id_ in drawn} for name in names(value))
        lost = self._version.lost(self._draws) / max(1, self._version.live)
        return {
            name: self._part(touches[name], fixes[name], labelled[name], lost)
            for name in live & (touches.keys() | fixes.keys())
        }

    def _part(self, touches: list[Touch], fixes: list[Kept], labelled: set[str], lost: float) -> _Part:
        settings, size = self._settings, sum(touch.weight for touch in touches)
        fixed = fixed_by(fixes, self._state_of, settings.unsure == "skip")
        figures = ratio(touches, fixed, lost * size, settings.confidence)
        answered = sum(touch.high - touch.low < 1 for touch in touches)
        return _Part(figures, labelled, answered >= ENOUGH_DRAWS or figures.low == figures.high)

    def _slice(self, name: str, part: _Part, total: float, triples: int) -> Slice:
        size, accuracy, low, high = part.figures
        kinds = Counter(
            self._labels.kind(id_)
            for id_ in sorted(part.labelled - self._ghosts)
            if self._state_of(id_) == WRONG
        )
        named = {kind: n for kind, n in kinds.most_common() if kind}
        wrong = _wrong(size / total * triples, accuracy)
        return Slice(name, size / total, accuracy, low, high, len(part.labelled), wrong, part.enough, named)


def _wrong(triples: float, accuracy: float | None) -> int | None:
    return None if accuracy is None else round(triples * (1 - accuracy))


def _shortened(cuts: list[float]) -> list[float]:
    """With the fewest digits, from two, that keep them apart."""
    for digits in range(2, 17):
        if len(set(short := [float(f"{cut:.{digits}g}") for cut in cuts])) == len(set(cuts)):
            return short
    return cuts
