"""The tasks that need a further person: second opinions, and what to say when nobody is there to give one.

The choice of second opinions goes by hashes and by the order of the draws, and never by the first verdict.
"""

from collections.abc import Iterator

import numpy as np

from ..constants import FIRST_TASKS, USUAL_DOUBLE_SHARE
from ..design.design import Design
from ..estimators.segments import Ints
from ..identity import entity_of
from ..labels.labels import Labels
from ..labels.noise import disputed
from ..settings import Settings
from .asks import Question, pieces

_IN_VAIN = (
    "the open tasks were answered again and again by verdicts that do not count. Check their `time`, `amend` "
    "and `by`, or have another person label"
)
_ANOTHER = "Have another person label, with `kgacc tasks --for NAME` or on the page"


def is_doubled(id_: str, share: float) -> bool:
    """Is the triple's entity among this share of all entities?"""
    entity = entity_of(id_)
    return bool(int(entity, 16) < share * 16 ** len(entity))


def second_opinions(design: Design, labels: Labels) -> list[Question]:
    """Those that are due among the draws in use. Unless a share is set, a team's first triples all are."""
    sample, share = design.sample, design.settings.double_share
    is_team = len(labels.team.expected.union(labels.totals.labellers)) > 1
    if labels.is_shared or share == 0 or not (is_team and labels.team.at_work):
        return []
    rows = np.flatnonzero(sample.by_block.heads(design.used * sample.is_draws))
    drawn = rows[np.argsort(sample.position[rows], kind="stable")]
    usual = share or USUAL_DOUBLE_SHARE
    chosen = drawn[[is_doubled(one.facts[0].id, usual) for *_, one in sample.observations(drawn)]]
    asked: set[str] = set()
    due = list(_single_opinions(design, chosen, labels, asked))
    short = labels.team.pairs_lacking - sum([len(ask.facts) for ask in due])
    for ask in _single_opinions(design, drawn, labels, asked) if short > 0 else ():
        due.append(ask)
        if (short := short - len(ask.facts)) <= 0:
            break
    # Those that the first person keeps answering are given up, and no others take their place.
    return sorted([ask for ask in due if not labels.is_echoed(ask.facts[0].id)], key=lambda ask: ask.position)


def _single_opinions(design: Design, rows: Ints, labels: Labels, asked: set[str]) -> Iterator[Question]:
    """Asks for these rows' live triples that rest on one person's word, if someone else is at work."""
    at_work = labels.team.at_work
    for row, block, draw in design.sample.observations(rows):
        own = [
            x
            for x in draw.facts
            if x.id not in block.gone and x.id not in asked and labels.could_be_doubled(x.id)
        ]
        asked.update([x.id for x in own])
        for voters in dict.fromkeys([labels.answered([x.id]) for x in own]):
            for facts in (
                ()
                if at_work.issubset(voters)
                else pieces([x for x in own if labels.answered([x.id]) == voters])
            ):
                yield Question(facts, draw.position, "second", identified=True, row=row)


def unechoed(asks: list[Question], labels: Labels) -> list[Question]:
    """The asks without those that keep being answered to no effect, so that every loop ends."""
    return [ask for ask in asks if not any(labels.is_echoed(x.id, patient=True) for x in ask.facts)]


def within_reach(
    asks: list[Question], labels: Labels, settings: Settings
) -> tuple[list[Question], str | None]:
    """The asks to keep open for whoever comes next, and the reason if nobody at hand can answer any."""
    kept, people, sums = unechoed(asks, labels), labels.team.at_hand, labels.totals.sums
    # Once the triples that are given up take half the margin, further ones are not worth asking about.
    given_up = sum([len(ask.facts) for ask in asks]) - sum([len(ask.facts) for ask in kept])
    asks = [] if given_up > settings.epsilon * sums.triples else kept
    if labels.quorum == 1:
        return asks, None if asks else _IN_VAIN
    # A team's first person should not be stopped before the others have had time to begin.
    if asks and sums.triples < FIRST_TASKS:
        return asks, None
    if any(ask.why == "new" or not people.issubset(labels.answered([ask.facts[0].id])) for ask in asks):
        return asks, None
    if asks and len(people) >= labels.quorum:
        return asks, (
            "everyone has answered the open triples without reaching a quorum. Have another person label, or "
            'have each look again with `kgacc tasks --for NAME`: what is then unsettled counts as "unsure"'
        )
    if settings.quorum == "auto":
        return asks, (
            f"labellers disagree on {disputed(sums.splits):,} of {sum(sums.splits.values()):,} triples, so "
            f"each needs two people, and nobody is there to give second verdicts. {_ANOTHER}. To go by one "
            "verdict all the same, run `kgacc settings --quorum 1`"
        )
    count = max(1, min(len(people), labels.quorum - 1))
    return asks, (
        f"quorum is {labels.quorum}, but only {'one person has' if count == 1 else f'{count} people have'} "
        f"labelled these, and the same name twice is no quorum. {_ANOTHER}, or "
        f"run `kgacc settings --quorum {count}`"
    )
