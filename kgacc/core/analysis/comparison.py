"""The accuracy now, less that at a mark."""

from collections.abc import Mapping

from ..estimators.difference import Weighted, difference
from ..estimators.ratio import StateOf, without_unsure
from ..estimators.reading import Reading, figures_of
from ..labels.votes import WRONG
from ..results import Comparison
from ..settings import Settings
from .version import Version


def compare(
    name: str,
    time: str,
    then: Version,
    now: Version,
    state_of: StateOf,
    departures: Mapping[str, int],
    settings: Settings,
) -> Comparison:
    """Both versions go by today's verdicts. The counts of changes bound what the samples may say."""
    old, new = then.readings(state_of, settings), now.readings(state_of, settings)
    sides = [([weighted(one, state_of) for one in own], x.triples) for own, x in ((old, then), (new, now))]
    found = difference(sides[0], sides[1], state_of, settings.confidence)
    left, added = now.turnover.left - then.turnover.left, now.turnover.added - then.turnover.added
    common = max(0, then.triples - left, now.triples - added)
    changed = (
        0.0
        if then.checksum == now.checksum
        else round(max(0, 1 - common / max(then.triples, now.triples)), 12)
    )
    middle, least, most = found.middle, -changed, changed
    fixed = sum([when > then.turnover.left and state_of(id_) == WRONG for id_, when in departures.items()])
    if 2 * fixed > left:
        # Deleting a wrong triple takes no correct one away, so only the other changes can have.
        accuracy, low, high, _ = figures_of(old)
        growth = then.triples / now.triples - 1
        least = max(least, min(low * growth, high * growth) - max(0, left - fixed) / now.triples)
        most = min(most, max(low * growth, high * growth) + added / now.triples)
        middle = accuracy * growth if accuracy is not None and (left, added) == (fixed, 0) else middle
    middle, low, high = (round(min(most, max(least, x)), 12) + 0.0 for x in (middle, found.low, found.high))
    warnings = []
    if min(found.unknown, high - low) > 2 * settings.epsilon and figures_of(old).moe > 2 * settings.epsilon:
        warnings.append(
            f"Too few of the triples sampled at the mark {name} have a verdict: nobody answered, or "
            "their verdicts were retracted. Tasks are only for the graph as it is now, so load those "
            "verdicts again with `kgacc label`, or compare with a later mark."
        )
    return Comparison(name, time, middle, min(low, middle), max(high, middle), changed, tuple(warnings))


def weighted(reading: Reading, state_of: StateOf) -> Weighted:
    """A group's weighted observations, without the "unsure" triples if those are skipped."""
    draws, changes = reading.weighted()
    if reading.method.settings.unsure != "skip":
        return draws, changes
    return without_unsure(draws, state_of), without_unsure(changes, state_of)
