"""One run of one design: the product's shard and evaluator, a labeller who never errs, and the truth."""

from collections.abc import Sequence
from itertools import repeat
from math import ceil
from typing import NamedTuple

from msgspec.structs import replace

from ..core.analysis.analysis import Analysis
from ..core.analysis.marks import Mark
from ..core.estimation.interval import Sums, smoothed_wilson
from ..core.evaluator.evaluator import Evaluator
from ..core.evaluator.stored import stored_analysis
from ..core.inputs import DELTAS, MARKS
from ..core.judging.record import Judgement
from ..core.labels.archive import Archive
from ..core.pipeline import Pipeline
from ..core.records import Delta, Label
from ..core.results import Decision, Estimate
from ..core.shard.shard import Shard
from ..core.storage.store import MemoryStore
from .designs import Design
from .graphs import Labelled, tagged
from .judges import Judge, Terms
from .rules import FEWEST_LABELS, TEXTBOOK


class Reading(NamedTuple):
    """`hours`, `labels` and `rounds` of labelling are what this step added."""

    truth: float
    accuracy: float | None
    low: float
    high: float
    hours: float
    labels: int
    rounds: int
    decision: Decision | None = None

    @property
    def covers(self) -> bool:
        return self.low - 1e-9 <= self.truth <= self.high + 1e-9


class Step(NamedTuple):
    """The estimate right after a change, and once no more labels are asked for."""

    pending: Reading
    settled: Reading


class Trial:
    """`answered` is the share of the open tasks that the labeller does before looking again."""

    def __init__(
        self,
        design: Design,
        seed: int,
        answered: float,
        loaded: "Trial | None" = None,
        judge: Judge | None = None,
    ) -> None:
        """`loaded` lends the graph of a trial with the same seed and strata that has ended."""
        self._design = design
        self._answered = answered
        self._judge = judge
        self._settings = replace(design.settings, seed=seed)
        self._store: MemoryStore = loaded._store if loaded else MemoryStore()
        self.live: dict[Terms, bool] = loaded.live if loaded else {}
        self.sources: dict[str, str | None] = loaded.sources if loaded else {}
        self._shard = Shard(self._store, self._settings)
        self.steps: list[Step] = []
        self._start_evaluating()

    @property
    def found_wrong(self) -> list[Terms]:
        return [triple for triple, correct in self.labelled.items() if not correct and triple in self.live]

    @property
    def estimate(self) -> Estimate:
        return self._pipeline.settle(0)

    def analysis(self) -> Analysis:
        return stored_analysis(self._rows, self.estimate, Archive(self._rows), self._settings)

    def mark(self, mark: Mark) -> None:
        self._pipeline.apply(MARKS, [mark])

    def add(self, graph: Labelled) -> None:
        if self._design.reference:
            graph = tagged(graph, self._design.reference)
        self.sources.update((d.s, d.source) for d in graph.deltas)
        self.live.update(zip([(d.s, d.p or "", d.o or "") for d in graph.deltas], graph.correct, strict=True))
        self._pipeline.apply(DELTAS, graph.deltas)

    def delete(self, triples: Sequence[Terms], cause: str | None = None) -> None:
        for triple in triples:
            del self.live[triple]
        self._pipeline.apply(DELTAS, [Delta(*triple, "delete", cause=cause) for triple in triples])

    def update(self, deltas: Sequence[Delta]) -> None:
        """Give live triples other attributes."""
        self._pipeline.apply(DELTAS, deltas)

    def evaluate(self) -> None:
        if self._design.afresh:
            self._start_evaluating()
        truth = sum(self.live.values()) / max(1, len(self.live))
        evaluator = self._pipeline.evaluator
        first = self._pipeline.settle(0)
        estimate = self._judged(first)
        rounds = 0
        while tasks := evaluator.tasks:
            rounds += 1
            count = 1 if self._too_early() else ceil(self._answered * len(tasks) - 1e-9)
            labels = []
            for t in (t for task in tasks[:count] for t in task.triples):
                correct = self.labelled[t.s, t.p, t.o] = self.live[t.s, t.p, t.o]
                labels.append(Label("correct" if correct else "wrong", t.id))
            evaluator.label(labels, 0)
            estimate = self._judged(self._pipeline.settle(0))

        def reading(e: Estimate, rounds: int) -> Reading:
            return Reading(
                truth,
                e.accuracy,
                e.low,
                e.high,
                e.hours - first.hours,
                e.labelled - first.labelled,
                rounds,
                e.decision,
            )

        self.steps.append(Step(reading(first, 0), reading(estimate, rounds)))

    def _judged(self, estimate: Estimate) -> Estimate:
        evaluator, judge = self._pipeline.evaluator, self._judge
        while judge and estimate.unjudged:
            asked = {t.id: (t.s, t.p, t.o) for task in evaluator.judge_tasks for t in task.triples}
            # A ghost is no longer live.
            truths = [self.live.get(terms, self.labelled.get(terms, False)) for terms in asked.values()]
            answers = map(judge, asked.values(), truths, repeat(self._settings.seed))
            evaluator.judge(list(map(Judgement, asked, answers)), 0)
            estimate = self._pipeline.settle(0)
        return estimate

    def _start_evaluating(self) -> None:
        rule = self._textbook if self._design.interval in TEXTBOOK else smoothed_wilson
        self._rows = MemoryStore()
        self._pipeline = Pipeline([self._shard], Evaluator(self._rows, self._settings, rule=rule))
        self.labelled: dict[Terms, bool] = {}

    def _too_early(self) -> bool:
        return (
            self._design.interval in TEXTBOOK
            and self._pipeline.evaluator.labels.totals.sums.triples < FEWEST_LABELS
        )

    def _textbook(self, strata: Sequence[Sums], confidence: float) -> tuple[float, float]:
        return (0.0, 1.0) if self._too_early() else TEXTBOOK[self._design.interval](strata, confidence)
