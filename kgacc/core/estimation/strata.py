"""The per-stratum figures of an estimate."""

from collections.abc import Sequence

from ..results import Stratum
from ..settings import Settings
from .interval import Rule, bounds
from .tally import Tally

OTHER = "(other)"
# These keep an estimate inside one Kafka message.
MAX_LISTED = 2000
_NAME_TEXT = 100_000


def list_strata(tallies: Sequence[Tally], settings: Settings, rule: Rule) -> tuple[Stratum, ...]:
    """Largest first. Past the limits, the smallest are summed in one entry."""
    strata = []
    for tally in tallies:
        group, readings = tally.group, tally.readings()
        for name, triples in group.triples.items():
            low, high, accuracy = 0.0, 1.0, None
            if (reading := readings.get(name)) and reading.accuracy is not None:
                low, high = bounds(reading.parts, triples, settings.confidence, rule)
                accuracy = min(high, max(low, round(reading.accuracy, 12)))
            strata.append(Stratum(name, triples, accuracy, low, high, group.margin, group.pooled))
    strata.sort(key=lambda stratum: (stratum.pooled, -stratum.triples, stratum.name))
    text = 0
    for at, stratum in enumerate(strata):
        text += len(stratum.name)
        if at == MAX_LISTED or text > _NAME_TEXT:
            rest = sum(stratum.triples for stratum in strata[at:])
            return (*strata[:at], Stratum(OTHER, rest, None, 0.0, 1.0, None, True))
    return tuple(strata)
