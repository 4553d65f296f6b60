"""Takes reports and labels, and gives estimates, task changes and requests to the shards."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from operator import attrgetter

from ..analysis.marks import Mark
from ..analysis.snapshot import SnapshotWriter
from ..design.design import Design
from ..erasure import Erasure
from ..estimators.variance import Rule, smoothed_wilson
from ..fieldwork.plan import Plan, joint_work
from ..judge import Judgements
from ..labels.labels import Labels
from ..labels.sheets import SheetRequest
from ..migrations import ghosts
from ..records.judgement import Judgement
from ..records.label import Label, identified
from ..records.times import iso_time
from ..results import Alert, Estimate, LabelReceipt, Offsets, Task
from ..sampling.checkpoints import GroupView
from ..sampling.groups import Group, Merged, TooShallowError, lay_out
from ..sampling.reports import Report, Request
from ..settings import Settings
from ..storage.store import Store
from .alerts import Alerts
from .assignments import Assignments
from .comparing import Comparing
from .erasing import erase
from .estimates import Estimates, stall_of
from .findings import Findings
from .glossary import Glossary
from .inheritance import Inheritance
from .judging import Judging
from .omissions import LoadState
from .panel_store import PanelStore
from .panels import Panels
from .requests import to_deepen, to_watch
from .reshaping import keep_shape, reshape, unlisted
from .sampling import Followed, Sampling
from .tasks import Purpose, TaskQueue
from .windowing import Windowing


@dataclass
class Outcome:
    """`estimate` is None if nothing moved, or if the reports are not yet enough for one."""

    estimate: Estimate | None = None
    tasks: list[Task] = field(default_factory=list)
    judge_tasks: list[Task] = field(default_factory=list)
    requests: dict[int, Request] = field(default_factory=dict)
    alerts: list[Alert] = field(default_factory=list)


class Evaluator:
    """Turns the shards' reports and people's verdicts into the estimate and the tasks: see `evaluate`.

    Reports are not stored, so after a restart it asks every shard for a new one.
    """

    def __init__(
        self,
        store: Store,
        settings: Settings,
        shards: int = 1,
        rule: Rule = smoothed_wilson,
        name: str | None = None,
    ) -> None:
        self._store, self.settings, self._shards = store, settings, shards
        self._rule, self._name = rule, name
        self._open()

    def _open(self) -> None:
        store, settings = self._store, self.settings
        self.labels = Labels(store, settings)
        self._judgements = Judgements(store, self.labels, settings.assist == "labellers")
        self._assignments = Assignments(store, settings, self.labels)
        self._stored_panels = PanelStore(store)
        self._sampling = Sampling(self._stored_panels, settings, self.labels, self._judgements)
        self._panels = Panels(self._stored_panels, self._sampling, self.labels)
        self._inheritance = Inheritance(store, settings, self._stored_panels, self._sampling, self.labels)
        self._judging = Judging(self._judgements, self._sampling, self.labels, settings)
        self._glossary = Glossary(store, settings)
        self._queue = TaskQueue(store, settings, self.labels, self._glossary, self._judgements, self._name)
        self._comparing = Comparing(store, settings, self.labels)
        self._findings = Findings(store, self.labels, settings)
        self._snapshots = SnapshotWriter(store)
        self.estimates = Estimates(store, settings, self.labels, self._name)
        self._window = Windowing(store, settings, self.labels)
        self._alerts = Alerts(store, self._name)
        self._reports: dict[int, Report] = {}
        self._merged: Merged | None = None
        # The reports for which the panels were fitted to new strata, or True once that is over.
        self._reshaped_for: Merged | bool = False
        self._is_merged = self._has_begun = False

    @property
    def estimate(self) -> Estimate | None:
        return self.estimates.last

    @property
    def tasks(self) -> list[Task]:
        return self._queue.open(Purpose.ESTIMATE)

    @property
    def judge_tasks(self) -> list[Task]:
        return self._queue.open(Purpose.JUDGE)

    @property
    def views(self) -> list[GroupView]:
        """The groups and draws behind the last evaluation."""
        return [one.view for one in self._sampling.groups.values()]

    def receive(self, report: Report) -> None:
        self._comparing.receive(report)
        self._findings.confirm(report.confirmed)
        self._reports[report.shard], self._is_merged = report, False
        # Workers learn of new strata one by one.
        if report.shape != self.settings.shape:
            self.forget(report.shard)

    def forget(self, shard: int) -> None:
        """Drop a shard's report, because a later one went missing. The shard will be asked again."""
        self._reports.pop(shard, None)

    def label(self, labels: Sequence[Label], arrival: float) -> LabelReceipt:
        tasks, labels = self._queue.for_people, identified(labels, self.settings.form)
        outdated = self.labels.add(labels, arrival, {t.id for task in tasks for t in task.triples})
        self._findings.queue([label.id for label in labels if label.verdict == "wrong"])
        if gone := [label.by for label in labels if label.retract and not label.id]:
            self._assignments.forget(gone)
        # Now, since the next reports may already hold fixes.
        self._judging.freeze_scores()
        ids = list(dict.fromkeys(label.id for label in labels if not label.retract))
        terms = dict(zip(ids, self.labels.terms(ids), strict=True))
        self._inheritance.note(terms)
        unmatched = [id_ for id_ in ids if terms[id_] is None]
        return LabelReceipt(len(labels) - outdated, tuple(unmatched), outdated)

    def judge(self, judgements: Sequence[Judgement], _arrival: float) -> None:
        self._judgements.add(identified(judgements, self.settings.form))
        if any(one.retract for one in judgements):
            self._panels.forget_opinions()

    def request_sheets(self, requests: Sequence[SheetRequest], arrival: float) -> None:
        for request in requests:
            self._assignments.request(request.by, arrival)

    def mark(self, marks: Sequence[Mark], arrival: float) -> None:
        if self.estimate:
            self._comparing.take(marks, self.estimate, arrival)

    def note_loads(self, states: Sequence[LoadState], _arrival: float) -> None:
        for state in states:
            self.estimates.loads.take(state, self.estimate.unmatched_deletes if self.estimate else 0)

    def erase(self, erasures: Sequence[Erasure], arrival: float) -> None:
        for one in erasures:
            erase(self._store, self.labels, one, arrival)
            self.estimates.loads.erase(one)
            self._window.erase(one)
        self._open()

    def evaluate(self, now: float, offsets: Offsets | None = None) -> Outcome:
        """Work out the estimate and the tasks, or else what the shards must report first."""
        if silent := set(range(self._shards)) - self._reports.keys():
            return Outcome(requests={shard: Request() for shard in silent})
        if self._merged is None or not self._is_merged:
            self._merged = Merged([self._reports[shard] for shard in range(self._shards)], self._merged)
            self._sampling.touch(subjects=self._merged.relisted)
        merged, self._is_merged = self._merged, True
        if requests := self._comparing.requests(merged, iso_time(now)[:10]):
            return Outcome(requests=requests)
        self._assignments.expire(now)
        settings = self.settings
        # After an alarm, a new triple to follow, a dropped wave or a lapsed verdict, all is looked at again.
        while True:
            in_use = self._sampling.entities + len(self._comparing.entities) + len(self._window.entities)
            self._sampling.touch(entities=self.labels.advance(now, in_use))
            watched = self._alerts.watched(merged.closed).union(self._stored_panels.alarms.failed)
            groups = lay_out(merged, settings, watched)
            try:
                if requests := self._missing(merged, groups, self._window.slide(now)):
                    return Outcome(requests=requests)
                if request := self._window.update(merged):
                    return Outcome(requests=dict.fromkeys(range(self._shards), request))
                if not groups:
                    self._sampling.groups = {}
                    return self._publish(None, merged, now, offsets) or Outcome()
                sample = self._sampling.update(groups, merged)
                if self._panels.raise_alarms():
                    self.estimates.is_alarmed = True
                    continue
                plan = Plan(Design(sample, settings, self._rule), self.labels)
                if cleaned := self._inheritance.cleaned(merged.rosters):
                    self._panels.begin_afresh(cleaned)
                    self._inheritance.forget()
                    self.estimates.is_alarmed = True
                    continue
                self._judging.freeze_scores()
                if not self._panels.follow_asked(plan) and (
                    outcome := self._publish(plan, merged, now, offsets)
                ):
                    return outcome
            except TooShallowError as shallow:
                return Outcome(requests=to_deepen(shallow.draws, groups, self._shards))

    def _missing(self, merged: Merged, groups: Sequence[Group], recent: Followed) -> dict[int, Request]:
        """The requests for what the panels need and the reports lack. The window follows `recent` triples."""
        panels, rosters = self._panels, merged.rosters
        if not self._has_begun:
            old = ghosts.OldFixes(self._store, merged, self.labels, self.settings)
            if requests := old.unlisted and to_watch(old.unlisted, rosters, self._shards):
                return requests
            for group, panel in old.take(groups):
                self._stored_panels.put(group.name, panel)
                if panel.waves:
                    panels.renew(group, panel, 1)
            self._has_begun = True
        if self._reshaped_for not in (merged, True):
            if needed := unlisted(self._store, merged, self.settings):
                return to_watch(needed, rosters, self._shards)
            self._reshaped_for = (
                reshape(self._store, self._stored_panels, merged, self.labels, self.settings) or merged
            )
        panels.regroup(groups)
        wanted = self._sampling.unlisted(groups, rosters, recent)
        requests = {} if wanted is None else to_watch(wanted, rosters, self._shards)
        if orders := panels.orders(groups):
            for shard in range(self._shards):
                requests.setdefault(shard, Request()).orders = orders
        return requests

    def _publish(
        self, plan: Plan | None, merged: Merged, now: float, offsets: Offsets | None
    ) -> Outcome | None:
        """Store what follows from the plan. None if it rests on a wave or a verdict that has now gone."""
        # The window's tasks come first, since they are soon out of date.
        plans = [x for x in (self._window.plan, plan) if x]
        work, for_judge = joint_work(plans), self._judging.asks(plan) if plan else {}
        judged = sorted(chain(*for_judge.values()), key=attrgetter("position"))
        asks = self._queue.affordable(
            {Purpose.ESTIMATE: work.asks, Purpose.JUDGE: judged, Purpose.COMPARISON: self._comparing.asks()}
        )
        renamed = self._glossary.follow(chain(*asks.values()), [x.design for x in plans], merged.reports)
        if renamed and self.labels.lapse(renamed, now):
            return None
        requests, (is_named, offsets) = self._glossary.requests(self._shards), self._glossary.waited(offsets)
        if not is_named:
            return Outcome(requests=requests)
        if plan and self._panels.remember(plan, for_judge, merged, iso_time(now)[:10]):
            return None
        if plan and plan.status == "ok":
            self._inheritance.forget()
        window, design = self._window.describe(plan), plan.design if plan else None
        removed = self._comparing.removed(asks[Purpose.COMPARISON])
        self._findings.follow(self._sampling.groups.values(), removed, merged)
        self._snapshots.write(design, merged.turnover)
        if self._reshaped_for is not True:
            self._reshaped_for = True
            keep_shape(self._store, self.settings)
        for shard in [report.shard for report in merged.reports if report.inherited]:
            requests.setdefault(shard, Request()).release = True
        for shard, findings in self._findings.to_tell(self._shards).items():
            requests.setdefault(shard, Request()).findings = findings

        answered = int(design.complete @ design.sample.is_draws) if design else 0
        changed = self._queue.update(asks, answered, iso_time(now))
        self._assignments.deal(self.tasks, self.judge_tasks)
        returned = self._findings.count(merged.returned)
        estimate = self.estimates.describe(plans, work, merged, self._sampling, returned, now)
        if self.settings.assist:
            estimate = self._judging.describe(estimate, plan, asks[Purpose.JUDGE])
        new = self.estimates.add(estimate := replace(estimate, offsets=offsets, window=window), now)
        closed = merged.closed if merged.has_batches and self.settings.stratum_floor else None
        alerts = self._alerts.follow(estimate, now, closed, stall_of(plans), self.labels.totals.sums.verdicts)
        # Readers must know when time alone will next change something.
        oldest = self.labels.span({*self._comparing.entities, *self._window.entities})[0]
        self.labels.keep_standing(
            min(oldest, self._sampling.span[0]), min(self._window.due, self._alerts.due)
        )
        return Outcome(new, changed[Purpose.ESTIMATE], changed[Purpose.JUDGE], requests, alerts)
