"""The evaluator's dealings with a judge: what to ask it, and what to say of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..constants import DOUBTED
from ..fieldwork.asks import Question, pieces
from ..fieldwork.plan import Plan
from ..judge import Judged, Judgements
from ..labels.labels import Labels
from ..labels.votes import CORRECT, WRONG
from ..results import Estimate, JudgeAgreement
from ..settings import Settings
from .sampling import Sampling


class Judging:
    def __init__(
        self, judgements: Judgements, sampling: Sampling, labels: Labels, settings: Settings
    ) -> None:
        self._judgements, self._sampling = judgements, sampling
        self._labels, self._settings = labels, settings

    def freeze_scores(self) -> None:
        """Once people have begun, keep the scores that are in use."""
        if self._settings.assist == "score" and self._judgements.are_frozen:
            for one in self._sampling.groups.values():
                self._judgements.freeze(one.judged.fresh_scores if one.judged else {})

    def asks(self, plan: Plan) -> dict[str, list[Question]]:
        """The asks of each group that the judge works on. After an alarm, it waits until people need it."""
        if not self._settings.has_judge_tasks:
            return {}
        design, sample = plan.design, plan.design.sample
        asked = set(sample.by_block.index[[ask.row for ask in plan.asks]].tolist())
        # Unlike a model's, people's time is not spent once the figure is good enough.
        is_idle = self._settings.assist == "labellers" and plan.status != "sampling"
        return {
            name: [] if is_idle or not one.judged else _asks(one.judged)
            for at, (name, one) in enumerate(self._sampling.groups.items())
            if not design.is_carried[at] or sample.panel[at] in asked
        }

    def describe(self, estimate: Estimate, plan: Plan | None, asks: Sequence[Question]) -> Estimate:
        """The estimate with the judge's fields and warnings."""
        judged = sum([x.opinions.judged for x in plan.design.sample.blocks if x.opinions]) if plan else 0
        is_known = plan and judged and estimate.accuracy is not None
        return replace(
            estimate,
            judged=judged,
            unjudged=sum([len(ask.facts) for ask in asks]),
            judge_saving=round(float(plan.graph.intervals.saving[0]), 6) if plan and is_known else None,
            judge_agreement=self._agreement(plan) if plan else None,
            warnings=(*estimate.warnings, *self._warnings(bool(plan and not judged))),
        )

    def _agreement(self, plan: Plan) -> JudgeAgreement | None:
        """How its opinions stand to the sure verdicts. None for scores that are no probabilities."""
        facts = plan.design.sample.facts_of(plan.design.drawn)
        sure = {x.id: x for x in facts if self._labels.state(x.id) in (CORRECT, WRONG)}
        is_score = self._settings.assist == "score"
        given = [x.score for x in sure.values()] if is_score else self._judgements.given(list(sure))
        known: Mapping[str, float] = {
            id_: p for id_, p in zip(sure, given, strict=True) if p is not None and p == p
        }
        if not (known and all(0 <= p <= 1 for p in known.values())):
            return None
        pairs = [(self._labels.state(id_) == WRONG, p < DOUBTED) for id_, p in known.items()]
        caught, missed, blamed, passed = (pairs.count((x, y)) for x in (True, False) for y in (True, False))
        share = round((caught + passed) / len(pairs), 12)
        return JudgeAgreement(len(pairs), share, caught + missed, caught, blamed + passed, blamed)

    def _warnings(self, is_unjudged: bool) -> Iterator[str]:
        if self._settings.assist == "score" and is_unjudged:
            yield "assist is score, but no sampled triple has a score"
        if self._settings.assist == "judge" and (late := self._judgements.late):
            yield (
                f"later judgements left unused: {late:,}. Once people have begun, a triple keeps its first. "
                "To change the judge, begin with `kgacc label --judge --retract NAME`"
            )


def _asks(judged: Judged) -> list[Question]:
    waiting, asks = set(judged.unjudged), []
    for draw in judged.draws if waiting else ():
        facts = [fact for fact in draw.facts if fact.id in waiting]
        waiting.difference_update([fact.id for fact in facts])
        asks += [Question(own, draw.position) for own in pieces(facts)]
    return asks
