"""The per-stratum figures of an estimate."""

from collections.abc import Mapping, Sequence

from ..results import Stratum
from .basis import Basis
from .figures import figures
from .floor import FloorTest
from .tally import Reading, Tally

OTHER = "(other)"
# These keep an estimate inside one Kafka message.
MAX_LISTED = 2000
_NAME_TEXT = 100_000


def list_strata(
    basis: Basis, tallies: Sequence[Tally], floors: Mapping[str | None, FloorTest]
) -> tuple[Stratum, ...]:
    """Largest first. Past the limits, the smallest are summed in one entry."""
    strata = [
        stratum
        for tally in tallies
        for stratum in basis.cached(_of_group, tally, floors[tally.group.name] if tally.group.floor else None)
    ]
    strata.sort(key=lambda stratum: (stratum.pooled, -stratum.triples, stratum.name))
    text = 0
    for at, stratum in enumerate(strata):
        text += len(stratum.name)
        if at == MAX_LISTED or text > _NAME_TEXT:
            rest = sum(stratum.triples for stratum in strata[at:])
            return (*strata[:at], Stratum(OTHER, rest, None, 0.0, 1.0, None, True))
    return tuple(strata)


def _of_group(basis: Basis, tally: Tally, test: FloorTest | None) -> list[Stratum]:
    group, readings = tally.group, tally.readings()
    if test and group.name is not None:
        # With a margin of its own, it is not the decision that ends its labelling.
        accuracy, low, high, _ = test.figures if group.margin else test.final_figures
        return [
            Stratum(
                group.name, group.live, accuracy, low, high, group.margin, False, test.floor, test.decision
            )
        ]
    return [
        Stratum(
            name, triples, *basis.cached(_figures, readings.get(name), triples), group.margin, group.pooled
        )
        for name, triples in group.triples.items()
    ]


def _figures(basis: Basis, reading: Reading | None, triples: int) -> tuple[float | None, float, float]:
    if reading is None or reading.accuracy is None:
        return None, 0.0, 1.0
    return figures(basis, [reading], [triples])[:3]
