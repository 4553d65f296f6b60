"""An assessment as the estimate that is published."""

from dataclasses import replace
from datetime import UTC, datetime

from ..estimation.assessment import Assessment
from ..estimation.basis import Basis
from ..estimation.labellers import agreement, list_labellers, warnings
from ..estimation.merged import Merged
from ..estimation.strata import list_strata
from ..recall.hits import Hits, f1
from ..results import Estimate, Reason, RecallAtK
from ..settings import Settings
from .assisting import judge_warnings
from .refusals import Refusals

_EXCEEDED = ("sampling", "stalled")


def describe(
    basis: Basis,
    assessment: Assessment,
    merged: Merged,
    refusals: Refusals,
    last: Estimate | None,
    now: float,
) -> Estimate:
    settings, figures, test = basis.settings, assessment.figures, assessment.floors.get(None)
    reason: Reason = "changed"
    if assessment.status in _EXCEEDED:
        reason = "exceeded"
    elif assessment.status == "ok" and last and last.status in _EXCEEDED:
        reason = "restored"
    totals, labellers = basis.labels.totals, list_labellers(basis.labels)
    estimate = Estimate(
        version=last.version + 1 if last else 1,
        time=iso_time(now),
        status=assessment.status,
        reason=reason,
        accuracy=figures.accuracy,
        low=figures.low,
        high=figures.high,
        moe=figures.moe,
        epsilon=settings.epsilon,
        confidence=settings.confidence,
        triples=merged.triples,
        draws=sum(tally.used for tally in assessment.tallies),
        labelled=totals.sums.triples,
        pending=sum([len(ask.members) for ask in assessment.asks]),
        hours=round(totals.hours(settings), 6),
        labels_needed=assessment.labels_needed,
        hours_needed=assessment.hours_needed,
        stalled_because=assessment.stalled_because,
        ghosts=sum(tally.ghosts for tally in assessment.tallies),
        unmatched_deletes=merged.unmatched_deletes,
        checksum=f"{merged.checksum:016x}",
        strata=list_strata(basis, assessment.tallies, assessment.floors),
        offsets=None,
        repairs=sum(tally.repairs for tally in assessment.tallies),
        labellers=labellers,
        agreement=agreement(totals.sums.splits),
        warnings=(*warnings(labellers, settings), *judge_warnings(basis, assessment)),
        rejected=refusals.count,
        rejected_because=next((f"{r.place}: {r.reason}" for r in refusals.latest[-1:]), None),
        floor=settings.floor,
        decision=test.decision if test else "undecided" if settings.floor else None,
    )
    return _with_recall(estimate, Hits(merged.gold), settings) if merged.gold else estimate


def is_notable(estimate: Estimate, last: Estimate | None) -> bool:
    """Is it published even without `publish_changes`?"""

    def decisions(e: Estimate | None) -> object:
        return (e.decision, {s.name: s.decision for s in e.strata if s.decision}) if e else (None, {})

    return estimate.reason != "changed" or decisions(estimate) != decisions(last)


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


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
