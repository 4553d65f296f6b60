"""The per-stratum figures of an estimate."""

from collections.abc import Container, Iterator, Sequence

from ..estimators.domains import by
from ..estimators.mean import Interval
from ..fieldwork.plan import Plan
from ..labels.labels import Labels
from ..results import WORST_FIRST, Stratum
from ..sampling.groups import POOL, Group
from ..settings import Settings

OTHER = "(other)"
# These keep an estimate inside one Kafka message.
MAX_LISTED = 2000
_NAME_TEXT = 100_000
# With this share of the graph in strata too small for a floor, the owner is told.
_UNFLOORED_SHARE = 0.05


def list_strata(plan: Plan, labels: Labels, closed: Container[str]) -> tuple[Stratum, ...]:
    """The strata, largest first. Past the limits, the smallest of those not below a floor are one entry."""
    design, targets, strata = plan.design, plan.groups, list[Stratum]()
    rows = zip(design.sample.groups, targets.published.listed(), plan.decisions(targets), strict=True)
    for at, (group, found, decision) in enumerate(rows):
        if group.name != POOL:
            own = found.accuracy, found.low, found.high, group.margin, False, group.floor, decision
            strata.append(Stratum(group.name, group.size, *own, group.name in closed))
            continue
        # The strata of the pool are slices of it.
        weighted = design.weighted(at, labels.state) if found.moe < 0.5 else ([], [])
        parts = by(lambda fact: [fact.stratum], weighted, labels.state, design.settings.confidence)
        for name, triples in group.triples.items():
            part = parts[name].interval if name in parts else Interval()
            strata.append(Stratum(name, triples, *part[:3], None, True, closed=name in closed))
    strata.sort(key=lambda stratum: (stratum.pooled, -stratum.triples, stratum.name))
    watched = {group.name for group in design.sample.groups if group.is_watched}
    text, by_need = 0, sorted(strata, key=lambda x: (x.decision != "below", x.name not in watched))
    for at, stratum in enumerate(by_need):
        text += len(stratum.name)
        if at == MAX_LISTED or text > _NAME_TEXT:
            listed, rest = {one.name for one in by_need[:at]}, by_need[at:]
            worst = min(rest, key=lambda one: WORST_FIRST.index(one.decision))
            size = sum(one.triples for one in rest)
            other = Stratum(OTHER, size, None, 0.0, 1.0, None, True, worst.floor, worst.decision)
            return (*[one for one in strata if one.name in listed], other)
    return tuple(strata)


def unfloored_warnings(groups: Sequence[Group], settings: Settings) -> Iterator[str]:
    if settings.stratum_floor:
        small = [group for group in groups if not group.floor]
        share = sum([group.size for group in small]) / (sum([group.size for group in groups]) or 1)
        if share >= _UNFLOORED_SHARE:
            yield (
                f"{sum([len(group.triples) for group in small]):,} strata, with {share:.0%} of the graph, "
                "are too small for stratum_floor, so a bad one would pass. To check them, lower "
                f"`kgacc settings --large-share` from {settings.large_share:g}."
            )
