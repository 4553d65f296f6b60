"""The graph as the shards report it together, and its strata in groups that are each sampled as one."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set

from msgspec import Struct

from ..constants import GAP
from ..settings import UNTAGGED, Settings
from .observations import Fact, Observation, in_order
from .order import Order, relative_depth
from .reports import BatchState, Cell, GraphTotals, Report, Roster, StratumView, Turnover, updated

# The name of the group of small strata. No stratum has it.
POOL = ""
# Past this many, strata get no floor for being of the usual size.
MOST_FLOORS = 2000


def knowing(
    rosters: Mapping[str, Roster], followed: Mapping[str, Sequence[Fact]]
) -> dict[str, Roster] | None:
    """The rosters of these subjects, or None unless all are there and know their triples."""
    own = {}
    for subject, facts in followed.items():
        roster = rosters.get(subject)
        if roster is None or (roster.depth < 1 and not all(map(roster.knows, facts))):
            return None
        own[subject] = roster
    return own


class Merged:
    """The sum of every shard's report."""

    def __init__(self, reports: Sequence[Report], last: "Merged | None" = None) -> None:
        self.reports = reports
        self.rosters: dict[str, Roster] = last.rosters if last else {}
        # The subjects whose rosters are not those of `last`.
        self.relisted: set[str] = set()
        for at, report in enumerate(reports):
            now, before = report.rosters, last.reports[at].rosters if last else {}
            if now is not before:
                changed = {s: one for s, one in now.items() if before.get(s) is not one}
                self.rosters = updated(self.rosters, dict.fromkeys(before.keys() - now.keys()) | changed)
                self.relisted.update(changed, before.keys() - now.keys())
        self.turnover = sum([report.turnover for report in reports], Turnover())
        self.totals = sum([report.totals for report in reports], GraphTotals())
        self.returned = [report.returned for report in reports]
        self.strata = dict(reports[0].strata)
        self.gold: Counter[Cell] = Counter(reports[0].gold)
        for report in reports[1:]:
            self.gold.update(report.gold)
            for name, view in report.strata.items():
                self.strata[name] = summed([view, self.strata[name]]) if name in self.strata else view
        self.triples = sum([view.triples for view in self.strata.values()])
        # The closed batches, each with the number of times that it has been opened again.
        self.closed: dict[str, int] = {}
        self.reopened: list[str] = []
        self.has_batches = bool(reports[0].batches) and reports[0].shape.stratify_by == "batch"
        for name in reports[0].batches if self.has_batches else ():
            states = [report.batches.get(name, BatchState()) for report in reports]
            if any(state.is_open for state in states):
                self.reopened += [name] * (name in self.strata)
            elif len({state.closes for state in states}) == 1:
                self.closed[name] = sum([state.reopenings for state in states])


class Group(Struct, frozen=True):
    """A stratum that stands alone, or the small ones collapsed into a pool. `StratumView` has its depths."""

    name: str
    triples: dict[str, int]
    size: int
    margin: float | None = None
    floor: float | None = None
    # So many unlabelled draws in a row end the part of its sample that counts.
    gap: int = GAP
    threshold: float = 0.0
    first_phase: float = 0.0
    # Empty while the shards disagree.
    orders: tuple[Order, ...] = ()
    is_watched: bool = False
    # The sum of its triples' weights.
    weight: float = 0.0


def lay_out(merged: Merged, settings: Settings, watched: Set[str]) -> list[Group]:
    """The groups. The `watched` strata have a floor, however small a share they are."""
    floored = floored_strata(merged, settings) | watched if settings.stratum_floor else set()
    members: dict[str, dict[str, StratumView]] = {}
    for name, view in sorted(merged.strata.items()):
        is_alone = name in floored or settings.stands_alone(name, view.triples / merged.triples)
        members.setdefault(name if is_alone else POOL, {})[name] = view
    groups = []
    for name, views in members.items():
        whole = summed(list(views.values()))
        share = whole.triples / merged.triples
        groups.append(
            Group(
                name,
                {own: view.triples for own, view in views.items()},
                whole.triples,
                None if name == POOL else settings.margin(name, share),
                settings.stratum_floor if name in floored else None,
                gap_for(share),
                whole.threshold,
                whole.first_phase,
                whole.orders,
                name in watched,
                whole.weight if name != UNTAGGED else 0.0,
            )
        )
    return groups


def gap_for(share: float) -> int:
    """The gap of a group with this share of the graph."""
    return round(GAP * relative_depth(share))


def floored_strata(merged: Merged, settings: Settings) -> set[str]:
    """The strata that get a floor: with `large_share` of the graph, or half the median triple's stratum.

    The second rule keeps each new batch checked when there are so many that none is a large share.
    """
    sizes = sorted([view.triples for view in merged.strata.values()], reverse=True)
    least, before = settings.large_share * merged.triples, 0
    usual = next((size for size in sizes if (before := before + size) >= merged.triples / 2), 0) / 2
    if len(sizes) <= MOST_FLOORS or sizes[MOST_FLOORS] < usual:
        least = min(least, usual)
    return {name for name, view in merged.strata.items() if view.triples >= least - 1e-9}


def merged_draws(parts: Sequence[Sequence[Observation] | None], threshold: float) -> list[Observation]:
    """The draws that every shard has reported in full, in order."""
    return in_order([draw for part in parts for draw in part or () if draw.position < threshold])


class TooShallowError(Exception):
    """The reports end before what matters. `draws` is the number that each of these groups needs."""

    def __init__(self, draws: Mapping[str, float]) -> None:
        self.draws = draws


def summed(views: Sequence[StratumView]) -> StratumView:
    """The view of these parts together."""
    if len(views) == 1:
        return views[0]
    return StratumView(
        sum([view.triples for view in views]),
        min([view.threshold for view in views]),
        min([view.first_phase for view in views]),
        views[0].orders if all(view.orders == views[0].orders for view in views) else (),
        sum([view.weight for view in views]),
    )
