"""Notices a sample that was cleaned before it came here: in another state with this seed, or another stratum.

Its first draws have verdicts that their panel never asked for, and the findings that belong among them are
missing. The alarm cannot see that, since it follows only what its own panel has shown.
"""

from collections.abc import Mapping, Sequence
from heapq import nsmallest
from math import inf
from operator import itemgetter

from ..identity import entity_of
from ..labels.labels import Labels
from ..labels.votes import Terms
from ..sampling.alarm import are_findings_left_out
from ..sampling.checkpoints import GroupView
from ..sampling.order import Order, first_phase_size
from ..sampling.panel import Panel
from ..sampling.reports import Roster
from ..settings import Settings
from ..storage import keys
from ..storage.store import Store, StoredDict
from .sampling import Sampling


class Inheritance:
    """Keeps the triples that got a verdict unasked, until the sample has been found sound or given up."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        panels: Mapping[str, Panel],
        sampling: Sampling,
        labels: Labels,
    ) -> None:
        self._settings, self._panels, self._sampling, self._labels = settings, panels, sampling, labels
        self._rows = StoredDict(store, keys.UNASKED, dict[str, int])

    def note(self, labelled: Mapping[str, Terms | None]) -> None:
        """Take note of those that were never in the sample here. The best priorities are enough."""
        most = round(first_phase_size(self._settings.epsilon))
        new = {id_: x.key(self._settings) for id_, x in labelled.items() if x and x.stratum is None}
        if new:
            self._rows.put({b"": dict(nsmallest(most, (self._unasked | new).items(), key=itemgetter(1)))})

    def forget(self) -> None:
        self._rows.put({b"": None})

    def cleaned(self, rosters: Mapping[str, Roster]) -> set[str]:
        """The groups whose draws have verdicts from elsewhere, without the findings that were made there."""
        groups = self._sampling.groups
        has_arrivals = len(self._panels) > 1 and any(
            x.is_new and self._has_arrivals(x.view) for x in groups.values()
        )
        if not (has_arrivals or self._unasked):
            return set()
        # For each labelled triple among the draws, its group.
        drawn = {id_: name for name, one in groups.items() for id_ in self._labelled(one.view)}
        lost = self._lost([one.view for one in groups.values()], rosters) if self._unasked else []
        if lost and are_findings_left_out(drawn, lost, self._sampling.kinds):
            return set(drawn.values())
        names: set[str] = set()
        for origin, panel in self._panels.items() if has_arrivals else ():
            shown = {x.id for x, _ in panel.all_shown() if self._labels.votes(x.id)}
            moved = {id_ for id_ in shown if drawn.get(id_, origin) != origin}
            if moved and are_findings_left_out(moved, shown - moved, self._sampling.kinds):
                names.update(drawn[id_] for id_ in moved)
        return names

    @property
    def _unasked(self) -> dict[str, int]:
        """Each triple's key, by its id."""
        return self._rows.items.get(b"", {})

    def _labelled(self, view: GroupView) -> set[str]:
        return {x.id for draw in view.draws for x in draw.facts if x.id in self._labels.states}

    def _has_arrivals(self, view: GroupView) -> bool:
        is_open = not view.changes or bool(view.changes.adds)
        return is_open and bool(self._labelled(view).difference([x.id for x, _ in view.panel.all_shown()]))

    def _lost(self, views: Sequence[GroupView], rosters: Mapping[str, Roster]) -> list[str]:
        """The unasked triples that are not in the graph, and would otherwise be among the labelled draws."""
        ends: dict[Order, float] = {}
        # For each entity, the last key that its draw would take.
        last_keys: dict[str, float] = {}
        first_phase = min([view.group.first_phase for view in views])
        live = {id_ for view in views for part in view.anchors for id_ in part or ()}
        for view in views:
            count = sum([any(x.id in self._labels.states for x in draw.facts) for draw in view.draws])
            for draw in view.draws[:count]:
                ends[view.panel.order] = min(first_phase, max(draw.position, ends.get(view.panel.order, 0)))
                roster, is_full = rosters[draw.facts[0].s], len(draw.facts) == self._settings.draw_size
                last_keys[entity_of(draw.facts[0].id)] = max([x.key for x in draw.facts]) if is_full else inf
                live.update(roster.facts)
        return [
            id_
            for id_, key in self._unasked.items()
            if id_ not in live
            and (
                key < last_keys.get(entity_of(id_), 0)
                or any(x.position(key) < end for x, end in ends.items())
            )
        ]
