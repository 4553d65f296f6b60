"""One run of one design: the product's shard and evaluator, simulated people, and the truth."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import NamedTuple

from msgspec.structs import replace

from ..core.analysis.analysis import Analysis
from ..core.analysis.marks import Mark
from ..core.estimators.segments import Floats
from ..core.estimators.variance import Strata, smoothed_wilson
from ..core.evaluator.evaluator import Evaluator
from ..core.inputs import DELTAS, MARKS
from ..core.labels.archive import Archive
from ..core.pipeline import Pipeline
from ..core.records.delta import Delta
from ..core.records.judgement import Judgement
from ..core.records.label import Label
from ..core.results import Decision, Estimate, Task, Triple
from ..core.shard.shard import Shard
from ..core.storage.store import MemoryStore
from .designs import FEWEST_LABELS, TEXTBOOK, Design
from .graphs import Labelled, tagged
from .labellers import FLAWLESS, Judge, Person, Terms, whose_turn


class Measurement(NamedTuple):
    """`hours`, `labels` and `rounds` of labelling are what this step added."""

    truth: float
    accuracy: float | None
    low: float
    high: float
    hours: float
    labels: int
    rounds: int
    decision: Decision | None = None
    verdicts: int = 0
    # By the settings' costs.
    reviewer_hours: float = 0.0
    is_warned: bool = False
    is_stalled: bool = False

    @property
    def covers(self) -> bool:
        return self.low - 1e-9 <= self.truth <= self.high + 1e-9


class Step(NamedTuple):
    """The estimate right after a change, and once no more labels are asked for."""

    pending: Measurement
    settled: Measurement


class Trial:
    """`answered` is the share of the open tasks that the labeller does before looking again."""

    def __init__(
        self,
        design: Design,
        seed: int,
        answered: float,
        loaded: "Trial | None" = None,
        judge: Judge | None = None,
        people: Sequence[Person] = FLAWLESS,
    ) -> None:
        """`loaded` lends the graph of a trial with the same seed and strata that has ended."""
        self._design = design
        self._answered = answered
        self._judge = judge
        self._labellers, self._turn = people, 0
        self._reviewers = [Person(name) for name in sorted(design.settings.reviewer_names)]
        # The numbers of verdicts, and what the reviewers have been asked, in the present step.
        self._verdicts, self._reviewed = 0, list[Triple]()
        self._settings = replace(design.settings, seed=seed)
        self._store: MemoryStore = loaded._store if loaded else MemoryStore()
        self.live: dict[Terms, bool] = loaded.live if loaded else {}
        # Of the deleted triples too, which people may be asked about.
        self.truth: dict[Terms, bool] = loaded.truth if loaded else {}
        self.sources: dict[str, str | None] = loaded.sources if loaded else {}
        self._shard = Shard(self._store, self._settings)
        self.steps: list[Step] = []
        # What the owner does each time that verdicts have come, which is then right after each finding.
        self.after_verdicts: Callable[[], None] | None = None
        self._start_evaluating()

    @property
    def found_wrong(self) -> list[Terms]:
        return [triple for triple, correct in self.labelled.items() if not correct and triple in self.live]

    @property
    def estimate(self) -> Estimate:
        return self._pipeline.settle(0)

    def analysis(self) -> Analysis:
        return Analysis(self._rows, self.estimate, Archive(self._rows), self._settings)

    def mark(self, mark: Mark) -> None:
        self._pipeline.apply(MARKS, [mark])

    def add(self, graph: Labelled) -> None:
        if self._design.reference:
            graph = tagged(graph, self._design.reference)
        self.sources.update((d.s, d.source) for d in graph.deltas)
        added = dict(zip([(d.s, d.p or "", d.o or "") for d in graph.deltas], graph.correct, strict=True))
        self.live |= added
        self.truth |= added
        # Each load arrives later than the last.
        self._pipeline.apply(DELTAS, graph.deltas, now=len(self.truth))

    def delete(self, triples: Sequence[Terms], cause: str | None = None) -> None:
        for triple in triples:
            del self.live[triple]
        self._pipeline.apply(DELTAS, [Delta(*triple, "delete", cause=cause) for triple in triples])

    def update(self, deltas: Sequence[Delta]) -> None:
        """Give live triples other attributes."""
        self._pipeline.apply(DELTAS, deltas)

    def settle(self) -> None:
        """Let kgacc look at the changes so far, with nobody labelling."""
        self._pipeline.settle(0)

    def evaluate(self) -> None:
        if self._design.afresh:
            self._start_evaluating()
        before = self._accuracy()
        evaluator = self._pipeline.evaluator
        first, self._verdicts, self._reviewed = self._pipeline.settle(0), 0, []
        estimate = self._judged(first)
        rounds = 0
        while tasks := evaluator.tasks:
            rounds += 1
            count = 1 if self._too_early() else ceil(self._answered * len(tasks) - 1e-9)
            if self.after_verdicts:
                count = next((n for n, task in enumerate(tasks[:count], 1) if self._has_error(task)), count)
            self._answer(tasks[:count], for_judge=False)
            if self.after_verdicts:
                self._pipeline.settle(0)
                self.after_verdicts()
            estimate = self._judged(self._pipeline.settle(0))

        def reading(e: Estimate, truth: float, rounds: int) -> Measurement:
            return Measurement(
                truth,
                e.accuracy,
                e.low,
                e.high,
                e.hours - first.hours,
                e.labelled - first.labelled,
                rounds,
                e.decision,
                self._verdicts,
                self._settings.hours(len({t.s for t in self._reviewed}), len(self._reviewed)),
                any(text.startswith("Labellers") for text in e.warnings),
                e.status == "stalled",
            )

        self.steps.append(Step(reading(first, before, 0), reading(estimate, self._accuracy(), rounds)))

    def _answer(self, tasks: Sequence[Task], for_judge: bool) -> None:
        """Reviewers never err. They break ties, and do all that is not for the judge if labellers assist."""
        labels, seed = [], self._settings.seed
        for task in tasks:
            self._turn += 1
            is_assisted = self._settings.assist == "labellers" and not for_judge
            is_reviewed = self._reviewers and (is_assisted or task.why == "tie")
            person = whose_turn(task, self._reviewers if is_reviewed else self._labellers, self._turn)
            self._reviewed += task.triples if is_reviewed else ()
            for t in task.triples:
                correct = person.says_correct(t.id, self.truth[t.s, t.p, t.o], seed)
                self.labelled[t.s, t.p, t.o] = correct
                labels.append(Label("correct" if correct else "wrong", t.id, by=person.name, time=self._turn))
        self._verdicts += len(labels)
        self._pipeline.evaluator.label(labels, self._turn)

    def _accuracy(self) -> float:
        return sum(self.live.values()) / max(1, len(self.live))

    def _has_error(self, task: Task) -> bool:
        return not all(self.truth[t.s, t.p, t.o] for t in task.triples)

    def _judged(self, estimate: Estimate) -> Estimate:
        evaluator, judge = self._pipeline.evaluator, self._judge
        while self._settings.assist == "labellers" and estimate.unjudged:
            self._answer(evaluator.judge_tasks, for_judge=True)
            estimate = self._pipeline.settle(0)
        while judge and estimate.unjudged:
            asked = {t.id: (t.s, t.p, t.o) for task in evaluator.judge_tasks for t in task.triples}
            answers = [judge(terms, self.truth[terms], self._settings.seed) for terms in asked.values()]
            self.doubted += [
                x for x, p in zip(asked.values(), answers, strict=True) if p is not None and p < 0.5
            ]
            evaluator.judge(list(map(Judgement, asked, answers)), 0)
            estimate = self._pipeline.settle(0)
        return estimate

    def _start_evaluating(self) -> None:
        rule = self._textbook if self._design.interval in TEXTBOOK else smoothed_wilson
        self._rows = MemoryStore()
        self._pipeline = Pipeline([self._shard], Evaluator(self._rows, self._settings, rule=rule))
        self.labelled: dict[Terms, bool] = {}
        self.doubted: list[Terms] = []

    def _too_early(self) -> bool:
        return (
            self._design.interval in TEXTBOOK
            and self._pipeline.evaluator.labels.totals.sums.triples < FEWEST_LABELS
        )

    def _textbook(self, strata: Strata, confidence: float) -> tuple[Floats, Floats]:
        low, high = TEXTBOOK[self._design.interval](strata, confidence)
        return (0 * low, 0 * high + 1) if self._too_early() else (low, high)
