"""The settled triples that go to a second person, to find out how often people differ.

The choice goes by hashes and by the order of the draws, and never by what the first person said.
"""

from collections.abc import Iterable, Iterator

from ..constants import FIRST_DOUBLED, USUAL_DOUBLE_SHARE
from ..estimators.tally import Tally
from ..identity import entity_of
from ..labels.labels import Labels
from .asks import Ask, distinct, pieces


def is_doubled(id_: str, share: float) -> bool:
    """Is the triple's entity among this share of all entities?"""
    entity = entity_of(id_)
    return bool(int(entity, 16) < share * 16 ** len(entity))


def single_opinions(tally: Tally, count: int, labels: Labels) -> list[Ask]:
    """Asks for the live triples of the first so many draws that rest on one person's word."""

    def asks() -> Iterator[Ask]:
        for draw in tally.sample.observations[:count]:
            own = [x for x in draw.facts if x.id not in tally.gone and labels.could_be_doubled(x.id)]
            for voters in dict.fromkeys([labels.answered([x.id]) for x in own]):
                for facts in pieces([x for x in own if labels.answered([x.id]) == voters]):
                    yield Ask(facts, draw.position, "second", identified=True)

    return distinct(asks())


def second_opinions(singles: Iterable[Ask], doubled: int, share: float | None) -> list[Ask]:
    """Those that are due when so many triples have had one. Without a share, a team's first all are."""
    ordered = sorted(singles, key=lambda ask: ask.position)
    due = {
        ask for ask in ordered if is_doubled(ask.facts[0].id, USUAL_DOUBLE_SHARE if share is None else share)
    }
    short = FIRST_DOUBLED - doubled - sum([len(ask.facts) for ask in due]) if share is None else 0
    for ask in ordered:
        if short > 0 and ask not in due:
            due.add(ask)
            short -= len(ask.facts)
    return [ask for ask in ordered if ask in due]
