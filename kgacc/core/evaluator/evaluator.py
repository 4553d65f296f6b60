"""Takes reports and labels, and gives estimates, task changes and requests to the shards."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from math import inf

import msgspec

from ..estimation.assessment import Assessment, TooShallowError, assess, half_width
from ..estimation.interval import Rule, smoothed_wilson
from ..estimation.sample import Group, Merged, draw_sample
from ..estimation.strata import list_strata
from ..identity import name_key, shard_of
from ..labels.labels import Labels
from ..recall.hits import Hits, f1
from ..records import Label
from ..reports import Depth, Report, Request, Watched
from ..results import Estimate, LabelReceipt, Offsets, Reason, RecallAtK, Task
from ..settings import Settings
from ..storage import keys
from ..storage.store import Store, encode, get
from .ghosts import Ghosts
from .history import History
from .tasks import OpenTasks

_EXCEEDED = ("sampling", "stalled")


@dataclass
class Outcome:
    """`estimate` is None if nothing moved, or if the reports are not yet enough for one."""

    estimate: Estimate | None = None
    tasks: list[Task] = field(default_factory=list)
    requests: dict[int, Request] = field(default_factory=dict)


def stored_estimate(store: Store) -> Estimate | None:
    row = get(store, keys.ESTIMATE)
    return None if row is None else msgspec.msgpack.decode(row, type=Estimate)


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


class Evaluator:
    """Reports are not stored: after a restart, `evaluate` asks every shard for a new one."""

    def __init__(
        self, store: Store, settings: Settings, shards: int = 1, rule: Rule = smoothed_wilson
    ) -> None:
        self._store = store
        self._settings = settings
        self._shards = shards
        self._rule = rule
        self.labels = Labels(store)
        self.estimate = stored_estimate(store)
        self._open_tasks = OpenTasks(store, self.labels)
        self._ghosts = Ghosts(store, self.labels)
        self._history = History(store)
        self._reports: dict[int, Report] = {}
        self._merged: Merged | None = None
        self._sample: tuple[set[str], list[Group]] | None = None

    @property
    def tasks(self) -> list[Task]:
        return list(self._open_tasks.open.values())

    @property
    def sample(self) -> list[Group]:
        """The draws behind the last evaluation."""
        return self._sample[1] if self._sample else []

    def receive(self, report: Report) -> None:
        last, self._reports[report.shard] = self._reports.get(report.shard), report
        self._merged = None
        # A report that only confirms a watch leaves the draws as they are.
        if last is None or (last.strata, last.entities, _gone(last)) != (
            report.strata,
            report.entities,
            _gone(report),
        ):
            self._sample = None

    def label(self, labels: Sequence[Label], arrival: float) -> LabelReceipt:
        self.labels.add(labels, arrival)
        unmatched = dict.fromkeys(label.id for label in labels if label.id not in self.labels.terms)
        return LabelReceipt(len(labels), tuple(unmatched))

    def evaluate(self, now: float, offsets: Offsets | None = None) -> Outcome:
        if silent := set(range(self._shards)) - self._reports.keys():
            return Outcome(requests={shard: Request() for shard in silent})
        if (merged := self._merged) is None:
            merged = self._merged = Merged(self._reports.values())
            self._ghosts.notice(merged)
        outcome = Outcome()
        for watch in self._ghosts.to_watch(merged):
            outcome.requests.setdefault(shard_of(watch.s, self._shards), Request()).watch.append(watch)
        ghosts = self._ghosts.current(merged)
        if self._sample is None or self._sample[0] != ghosts:
            self._sample = ghosts, draw_sample(merged, ghosts, self._settings)
        try:
            assessment = assess(self.sample, self.labels, self._settings, self._rule)
        except TooShallowError as shallow:
            for shard in range(self._shards):
                _ask_deeper(outcome.requests.setdefault(shard, Request()), shallow.draws)
            return outcome
        # Counting answered draws keeps a task's rank, and so its record, still while others get done.
        answered = sum(int((tally.pending[: tally.reach] == 0).sum()) for tally in assessment.tallies)
        outcome.tasks = self._open_tasks.update(assessment.asks, answered + 1, merged.strata)
        estimate = self._describe(assessment, merged, now, offsets)
        if merged.gold:
            estimate = _with_recall(estimate, Hits(merged.gold), self._settings)
        last = self.estimate
        if (
            last is None
            or replace(estimate, version=last.version, time=last.time, reason=last.reason) != last
        ):
            outcome.estimate = self.estimate = estimate
            self._store.write({keys.ESTIMATE: encode(estimate)})
            self._history.add(estimate, now)
        return outcome

    def _describe(
        self, assessment: Assessment, merged: Merged, now: float, offsets: Offsets | None
    ) -> Estimate:
        last, settings = self.estimate, self._settings
        reason: Reason = "changed"
        if assessment.status in _EXCEEDED:
            reason = "exceeded"
        elif assessment.status == "ok" and last and last.status in _EXCEEDED:
            reason = "restored"
        return Estimate(
            version=last.version + 1 if last else 1,
            time=iso_time(now),
            status=assessment.status,
            reason=reason,
            accuracy=assessment.accuracy,
            low=assessment.low,
            high=assessment.high,
            moe=half_width(assessment.low, assessment.high),
            epsilon=settings.epsilon,
            confidence=settings.confidence,
            triples=merged.triples,
            draws=sum(tally.used for tally in assessment.tallies),
            labelled=len(self.labels.states),
            pending=sum(len(ask.members) for ask in assessment.asks),
            hours=round(self.labels.hours(settings), 6),
            labels_needed=assessment.labels_needed,
            hours_needed=assessment.hours_needed,
            stalled_because=assessment.stalled_because,
            ghosts=sum(group.size - group.live for group in self.sample),
            unmatched_deletes=merged.unmatched_deletes,
            checksum=f"{merged.checksum:016x}",
            strata=list_strata(assessment.tallies, settings, self._rule),
            offsets=offsets,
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


def _gone(report: Report) -> dict[str, Watched]:
    return {id_: watched for id_, watched in report.watched.items() if watched.presence != "live"}


def _ask_deeper(request: Request, draws: dict[Group, int]) -> None:
    """Name a depth for every group, so that meeting one group's cannot undo another's."""
    for group, needed in draws.items():
        has = min(group.frontier, 1) * group.size
        growth = 1.5 if len(group.draws) < needed else 1
        wanted = max(1.25 * needed + 30, growth * has)
        depth = Depth(wanted / group.size if wanted < group.size else inf, wanted)
        if group.pooled:
            request.pool = depth
        else:
            request.depths[name_key(next(iter(group.sizes)))] = depth
