"""The evaluator's dealings with a judge: what to ask it, and what to say of it."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from ..estimation.assessment import Assessment
from ..estimation.basis import Basis
from ..estimation.opinions import Opinions
from ..estimation.selection import Ask, pieces
from ..estimation.tally import Tally
from ..labels.labels import Labels
from ..reports import Member

_RANKS = 2**48


def judge_asks(basis: Basis, tallies: Sequence[Tally]) -> list[Ask]:
    if basis.settings.assist != "judge":
        return []
    return basis.cached(_all_asks, tuple([basis.cached(_asks, t.opinions) for t in tallies if t.opinions]))


def judge_ranks(asks: Sequence[Ask]) -> list[int]:
    """From the priority, so that one new task does not renumber thousands."""
    return [1 + int(ask.draw.priority * _RANKS) for ask in asks]


def freeze_scores(basis: Basis, tallies: Sequence[Tally]) -> None:
    for tally in tallies if basis.settings.assist == "score" and basis.judgements.are_frozen else ():
        if opinions := tally.opinions:
            basis.judgements.freeze(opinions.fresh_scores)


def judge_figures(assessment: Assessment, asks: Sequence[Ask]) -> dict[str, Any]:
    """The judge's fields of an estimate."""
    judged = sum([tally.opinions.judged for tally in assessment.tallies if tally.opinions])
    is_known = judged and assessment.figures.accuracy is not None
    return {
        "judged": judged,
        "unjudged": sum([len(ask.members) for ask in asks]),
        "judge_saving": round(assessment.figures.saving, 6) if is_known else None,
    }


def judge_warnings(basis: Basis, assessment: Assessment) -> Iterator[str]:
    opinions = [tally.opinions for tally in assessment.tallies if tally.opinions]
    if basis.settings.assist == "score" and opinions and not any(own.judged for own in opinions):
        yield "assist is score, but no sampled triple has a score"
    if basis.settings.assist == "judge" and (late := basis.judgements.late):
        yield (
            f"later judgements left unused: {late:,}. Once people have begun, a triple keeps its first. "
            "To change the judge, begin with `kgacc label --judge --retract NAME`"
        )


def _all_asks(_: Basis, groups: tuple[tuple[Ask, ...], ...]) -> list[Ask]:
    return sorted([ask for asks in groups for ask in asks], key=lambda ask: ask.draw.priority)


def _asks(basis: Basis, opinions: Opinions) -> tuple[Ask, ...]:
    waiting, asks = set(opinions.unjudged), []
    for draw in opinions.draws.listed[: opinions.count] if waiting else ():
        if members := [_with_terms(m, basis.labels) for m in draw.members if m.id in waiting]:
            waiting.difference_update([member.id for member in members])
            asks += [
                Ask(draw, own, "new", False) for own in pieces(draw.subject, [m for m in members if m.p])
            ]
    return tuple(asks)


def _with_terms(member: Member, labels: Labels) -> Member:
    """A ghost is judged like any other triple, or the labelled draws would differ from the rest."""
    [terms] = [None] if member.p else labels.terms([member.id])
    return replace(member, p=terms.p, o=terms.o, evidence=terms.evidence) if terms else member
