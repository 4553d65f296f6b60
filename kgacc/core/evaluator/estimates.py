"""The estimate that the plans give, with the figures of its strata, as it is published."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from math import ceil, floor

import msgspec

from ..analysis.history import EstimateHistory
from ..estimators.domains import by
from ..estimators.mean import Interval
from ..fieldwork.asks import Work
from ..fieldwork.plan import Plan
from ..labels.labels import Labels
from ..numerals import count
from ..recall.hits import Hits, f1
from ..records.times import iso_time
from ..results import PROVISIONAL, WORST_FIRST, Estimate, RecallAtK, Status, Stratum
from ..sampling.groups import POOL, Group, Merged
from ..settings import Settings
from ..storage import keys
from ..storage.store import Store, put, read
from .labellers import agreement, list_labellers, warnings, whose_verdicts
from .omissions import Loads, Refusals, stored_refusals
from .sampling import Sampling

_EXCEEDED = ("sampling", "stalled")
_BY_NEED: tuple[Status, ...] = ("stalled", "sampling", "ok")
_REOPENED_SHOWN = 5
_UNFINISHED = (
    "the load of {} has not finished. If it has stopped, run it again, or give the whole graph to "
    "`kgacc load --replace FILE`"
)
OTHER = "(other)"
# These keep an estimate inside one Kafka message.
MAX_LISTED = 2000
_NAME_TEXT = 100_000
# With this share of the graph in strata too small for a floor, the owner is told.
_UNFLOORED_SHARE = 0.05


def stored_estimate(store: Store) -> Estimate | None:
    return read(store, keys.ESTIMATE, Estimate)


class Estimates:
    """Keeps the `last` estimate, and what the next needs beside the plans: the `loads` and the `refusals`."""

    def __init__(self, store: Store, settings: Settings, labels: Labels, name: str | None) -> None:
        self._store, self._settings, self._labels, self._name = store, settings, labels, name
        self.last, self._history = stored_estimate(store), EstimateHistory(store)
        self.loads, self.refusals = Loads(store), stored_refusals(store)
        # Whether an alarm has been raised since the last.
        self.is_alarmed = False

    def describe(
        self, plans: Sequence[Plan], work: Work, merged: Merged, sampling: Sampling, returned: int, now: float
    ) -> Estimate:
        """The next estimate. The graph's plan is the last of the `plans`, and an empty graph has none."""
        settings, labels, last, totals = self._settings, self._labels, self.last, self._labels.totals
        plan, unfinished = plans[-1] if plans else None, self.loads.unfinished
        figures = plan.graph.published.listed()[0] if plan else Interval()
        weighted = plan.weighted.published.listed()[0] if plan and plan.weighted else None
        status: Status = next((x for x in _BY_NEED if x in [one.status for one in plans]), "empty")
        stalled_because = stall_of(plans)
        if unfinished and plan:
            status, stalled_because = "stalled", _UNFINISHED.format("; ".join(unfinished))
        is_restored = status == "ok" and last and last.status in _EXCEEDED
        labellers, fixes = list_labellers(labels), [one.fixes for one in sampling.groups.values()]
        estimate = Estimate(
            version=last.version + 1 if last else 1,
            time=iso_time(now),
            status=status,
            reason="exceeded" if status in _EXCEEDED else "restored" if is_restored else "changed",
            accuracy=figures.accuracy,
            low=figures.low,
            high=figures.high,
            moe=figures.moe,
            epsilon=settings.epsilon,
            confidence=settings.confidence,
            triples=merged.triples,
            draws=int(plan.design.draws.sum()) if plan else 0,
            labelled=totals.sums.triples,
            pending=sum([len(ask.facts) for ask in work.asks]),
            hours=round(totals.hours(settings), 6),
            labels_needed=work.labels,
            hours_needed=work.hours,
            stalled_because=stalled_because,
            ghosts=sum([ghosts for ghosts, _ in fixes]),
            unmatched_deletes=merged.totals.unmatched_deletes,
            checksum=f"{merged.totals.checksum:016x}",
            strata=list_strata(plan, labels, merged.closed) if plan else (),
            offsets=None,
            repairs=sum([repairs for _, repairs in fixes]),
            labellers=labellers,
            agreement=agreement(totals.sums.splits),
            warnings=(
                *(f"The load of {name} has not finished." for name in unfinished),
                *[PROVISIONAL] * any(one.is_provisional for one in plans),
                *warnings(labels, labellers, figures.accuracy, settings),
                *unfloored_warnings(plan.design.sample.groups if plan else (), settings),
                *_hints(returned),
                *(reopened_warning(name) for name in sorted(merged.reopened)[:_REOPENED_SHOWN]),
            ),
            rejected=self.refusals.count,
            rejected_because=next((f"{r.place}: {r.reason}" for r in self.refusals.latest[-1:]), None),
            floor=settings.floor,
            decision=plan.decisions(plan.graph)[0] if plan else "undecided" if settings.floor else None,
            quorum=labels.quorum,
            assist=settings.assist,
            correct_triples=None if figures.accuracy is None else round(figures.accuracy * merged.triples),
            correct_triples_low=floor(figures.low * merged.triples + 1e-3),
            correct_triples_high=ceil(figures.high * merged.triples - 1e-3),
            returned=returned,
            left_out=tuple(self.loads.left_out(merged.totals.unmatched_deletes)),
            goes_by=whose_verdicts(labels, *sampling.span, settings),
            last_delta_time=iso_time(merged.totals.last_delta) if merged.totals.last_delta else None,
            weighted_accuracy=weighted.accuracy if weighted else None,
            weighted_accuracy_low=weighted.low if weighted else None,
            weighted_accuracy_high=weighted.high if weighted else None,
            name=self._name,
            unknown_fields=merged.totals.unknown_fields,
        )
        return _with_recall(estimate, Hits(merged.gold), settings) if merged.gold else estimate

    def add(self, estimate: Estimate, now: float) -> Estimate | None:
        """Store the estimate and return it, unless it says the same as the last."""
        last = self.last
        if last and replace(estimate, version=last.version, time=last.time, reason=last.reason) == last:
            return None
        put(self._store, keys.ESTIMATE, estimate)
        self._history.add(estimate, now, self.is_alarmed)
        self.last, self.is_alarmed = estimate, False
        return estimate

    def refuse(self, refusals: Refusals, stream: str | None = None) -> None:
        """Take note of refused input. `stream` names the source of deltas that are part of no load."""
        if stream:
            self.loads.refuse(stream, refusals.count)
        self.refusals.extend(refusals.latest, refusals.count)
        self._store.write({keys.REFUSALS: msgspec.json.encode(self.refusals)})


def stall_of(plans: Sequence[Plan]) -> str | None:
    """Why no labelling can go on, if so."""
    return next(filter(None, [plan.stalled_because for plan in plans]), None)


def reopened_warning(batch: str) -> str:
    return f"The batch “{batch[:100]}” was closed, and a later delta has opened it again."


def is_notable(estimate: Estimate, last: Estimate | None) -> bool:
    """Is it published even without `publish_changes`?"""

    def decisions(e: Estimate | None) -> object:
        window = e and e.window and (e.window.decision, e.window.trend)
        return e and e.decision, window, {s.name: s.decision for s in (e.strata if e else ()) if s.decision}

    return estimate.reason != "changed" or decisions(estimate) != decisions(last)


def _hints(returned: int) -> Iterator[str]:
    if returned:
        yield (
            f"{count(returned, 'triple')} found wrong left the graph and came back. To remove "
            f"{'it' if returned == 1 else 'them'} again, run `kgacc export --fixes | kgacc load -`."
        )


def _with_recall(estimate: Estimate, hits: Hits, settings: Settings) -> Estimate:
    low, high = hits.interval(settings.confidence)
    return replace(
        estimate,
        gold=hits.gold,
        recall=hits.recall,
        recall_low=low,
        recall_high=high,
        f1=f1(estimate.accuracy, hits.recall),
        recall_at_k=tuple(
            RecallAtK(k, hits.mean_recall_over_queries(k), hits.mean_recall_over_predicates(k))
            for k in sorted(set(settings.recall_k))
        ),
    )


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
