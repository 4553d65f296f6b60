"""Takes reports and labels, and gives estimates, task changes and requests to the shards."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np

from ..analysis.kept import Keeper
from ..analysis.marks import Mark, put_mark
from ..estimation.answers import Answers
from ..estimation.assessment import assess
from ..estimation.basis import Basis
from ..estimation.interval import Rule, smoothed_wilson
from ..estimation.merged import Merged
from ..estimation.planning import TooShallowError
from ..estimation.sample import Group, Overlay, draw_sample
from ..estimation.tally import Tally
from ..fixes.fixes import Fixes
from ..judging.judgements import Judgements
from ..judging.record import Judgement
from ..labels.labels import Labels
from ..labels.votes import WRONG, Terms
from ..records import Label
from ..reports import Report, Request
from ..results import Estimate, LabelReceipt, Offsets, Task
from ..settings import Settings
from ..storage import keys
from ..storage.store import Store, encode
from .assisting import freeze_scores, judge_asks, judge_figures, judge_ranks
from .describing import describe, iso_time
from .glossary import Glossary
from .history import History
from .refusals import Refusals, stored_refusals
from .requests import to_deepen, to_name, to_watch
from .reshaping import Reshaping
from .stored import stored_estimate, stored_version
from .tasks import JudgeTasks, OpenTasks


@dataclass
class Outcome:
    """`estimate` is None if nothing moved, or if the reports are not yet enough for one."""

    estimate: Estimate | None = None
    tasks: list[Task] = field(default_factory=list)
    judge_tasks: list[Task] = field(default_factory=list)
    requests: dict[int, Request] = field(default_factory=dict)


class Evaluator:
    """Reports are not stored: after a restart, `evaluate` asks every shard for a new one."""

    def __init__(
        self, store: Store, settings: Settings, shards: int = 1, rule: Rule = smoothed_wilson
    ) -> None:
        self._store = store
        self._settings = settings
        self._shards = shards
        self._shape = settings.shape
        self.labels = Labels(store, settings)
        self._judgements = Judgements(store, self.labels)
        self._basis = Basis(self.labels, self._judgements, settings, rule)
        self.estimate = stored_estimate(store)
        self._glossary = Glossary(store, settings)
        # Terms whose names are awaited, and the offsets at which that began.
        self._awaited: tuple[set[str], Offsets | None] | None = None
        self._open_tasks = OpenTasks(store, self.labels, self._glossary)
        self._judge_tasks = JudgeTasks(store, self.labels, self._glossary, self._judgements)
        self._tallies: Sequence[Tally] = ()
        self._fixes = Fixes(store, self.labels, settings.draw_size)
        self._reshaping = Reshaping(store, settings, self._fixes)
        self._keeper = Keeper(store, self._basis)
        self._history = History(store)
        self._refusals = stored_refusals(store)
        self._reports: dict[int, Report] = {}
        self._merged: Merged | None = None
        self._is_merged = False
        # The draws behind the last evaluation, and what they were drawn from.
        self.sample: list[Group] = []
        self._drawn_from: tuple[Merged, Overlay] | None = None

    @property
    def tasks(self) -> list[Task]:
        return list(self._open_tasks.open.values())

    @property
    def judge_tasks(self) -> list[Task]:
        return list(self._judge_tasks.open.values())

    def receive(self, report: Report) -> None:
        self._reports[report.shard], self._is_merged = report, False
        # Workers learn of new strata one by one.
        if report.shape != self._shape:
            self.forget(report.shard)

    def forget(self, shard: int) -> None:
        """A report of this shard went missing."""
        self._reports.pop(shard, None)

    def label(self, labels: Sequence[Label], arrival: float) -> LabelReceipt:
        self.labels.add(labels, arrival)
        # Now, since the next reports may already hold fixes.
        freeze_scores(self._basis, self._tallies)
        ids = list(dict.fromkeys(label.id for label in labels if not label.retract))
        unmatched = (id_ for id_, terms in zip(ids, self.labels.terms(ids), strict=True) if terms is None)
        return LabelReceipt(len(labels), tuple(unmatched))

    def judge(self, judgements: Sequence[Judgement], _arrival: float) -> LabelReceipt:
        self._judgements.add(judgements)
        return LabelReceipt(len(judgements), ())

    def mark(self, marks: Sequence[Mark], arrival: float) -> LabelReceipt:
        if self.estimate:
            version = stored_version(self._store, self.estimate)
            for mark in marks:
                put_mark(self._store, mark, version, iso_time(arrival))
        return LabelReceipt(len(marks), ())

    def refuse(self, refusals: Refusals) -> None:
        self._refusals.extend(refusals.latest, refusals.count)
        self._store.write({keys.REFUSALS: msgspec.json.encode(self._refusals)})

    def evaluate(self, now: float, offsets: Offsets | None = None) -> Outcome:
        if silent := set(range(self._shards)) - self._reports.keys():
            return Outcome(requests={shard: Request() for shard in silent})
        if self._merged is None or not self._is_merged:
            self._merged = Merged([self._reports[shard] for shard in range(self._shards)], self._merged)
        merged, fixes, self._is_merged = self._merged, self._fixes, True
        if (watches := fixes.watches(merged)) is None:
            overlay = fixes.overlay
            self._reshaping.follow(merged)
            fixes.notice(merged)
            watches = None if fixes.overlay is overlay else fixes.watches(merged)
        if watches is not None:
            return Outcome(requests=to_watch(watches, merged.watched, self._shards))
        if self._drawn_from != (merged, fixes.overlay):
            self._drawn_from = merged, fixes.overlay
            self.sample = draw_sample(merged, fixes.overlay, self._settings, self.sample)
        self.labels.hold([group.draws.entities for group in self.sample], now)
        try:
            assessment = assess(self._basis, self.sample)
        except TooShallowError as shallow:
            return Outcome(requests=to_deepen(shallow.draws, self._shards))
        self._tallies = assessment.tallies
        freeze_scores(self._basis, self._tallies)
        glossary, for_judge = self._glossary, judge_asks(self._basis, self._tallies)
        glossary.follow(assessment.asks + for_judge, merged.reports)
        requests = to_name(glossary.missing, glossary.spare, self._shards)
        # Tasks wait for their names. On a graph that never rests, each round of asking gives an estimate
        # all the same, with the offsets up to which every task has them.
        if not requests:
            self._awaited = None
        elif self._awaited and self._awaited[0].isdisjoint(glossary.missing):
            offsets, self._awaited = self._awaited[1], (glossary.missing, offsets)
        else:
            self._awaited = self._awaited or (glossary.missing, offsets)
            return Outcome(requests=requests)
        fixes.follow(self._basis, assessment, merged)
        self._keeper.update(assessment.tallies)
        for tally in assessment.tallies:
            self._basis.cached(_name_wrong, tally.answers)
        for shard, report in self._reports.items():
            if report.era < fixes.era:
                requests.setdefault(shard, Request()).era = fixes.era
        outcome = Outcome(requests=requests)
        # Counting answered draws keeps a task's rank, and so its record, still while others get done.
        answered = sum([tally.answers.complete for tally in assessment.tallies])
        outcome.tasks = self._open_tasks.update(
            assessment.asks, range(answered + 1, answered + 1 + len(assessment.asks))
        )
        outcome.judge_tasks = self._judge_tasks.update(for_judge, judge_ranks(for_judge))
        last = self.estimate
        estimate = describe(self._basis, assessment, merged, self._refusals, last, now)
        if offsets is not None or self._settings.assist:
            estimate = replace(estimate, offsets=offsets, **judge_figures(assessment, for_judge))
        if (
            last is None
            or replace(estimate, version=last.version, time=last.time, reason=last.reason) != last
        ):
            outcome.estimate = self.estimate = estimate
            self._store.write({keys.ESTIMATE: encode(estimate)})
            self._history.add(estimate, now)
        return outcome


def _name_wrong(basis: Basis, answers: Answers) -> None:
    """A verdict can come with just an id that was issued elsewhere, and exports need the terms."""
    draws, found = answers.draws, {}
    for at in np.flatnonzero((answers.state == WRONG) & ~draws.is_ghost).tolist():
        if (id_ := draws.ids[at]) not in basis.labels.named:
            draw = draws.listed[int(np.searchsorted(draws.starts, at, "right")) - 1]
            member = next(member for member in draw.members if member.id == id_)
            found[id_] = Terms(draw.subject, member.p, member.o, draw.stratum, 0, member.evidence)
    basis.labels.named.update(found)
    basis.labels.remember(found)
