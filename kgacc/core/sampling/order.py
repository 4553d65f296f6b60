"""The random order in which a panel takes its anchors."""

from math import floor, inf, log2, sqrt

from msgspec import Struct
from xxhash import xxh3_64_intdigest

from ..constants import FIRST_PHASE_SIZE, LEAST_DEPTH

UNIT = 2.0**-64
# However small ε is, the shards list no more anchors than this unasked.
MOST_ANCHORS = 20_000
# Added to an order's number, these give further shuffles that have nothing to do with it.
MEMBERS, CHANGES, WINDOW = 2**32, 2**33, 2**34


class Order(Struct, array_like=True, frozen=True):
    """The first order is that of the priorities. A later one is independent of all that has been shown.

    What was shown revealed only priorities below `passed`. Those above it are still uniform there, so they
    are stretched over 0 to 1, and the few below it are dealt anew. No stored row changes.
    """

    number: int = 0
    passed: float = 0.0

    def position(self, key: int) -> float:
        """The place of the triple with this key, from 0 (first) to 1."""
        if (priority := key * UNIT) <= self.passed and self.number:
            return shuffled(key, self.number)
        return (priority - self.passed) / (1 - self.passed)

    def priority(self, position: float) -> float:
        """The priority below which lies every triple that comes before this position."""
        return inf if max(position, self.passed) >= 1 else self.passed + position * (1 - self.passed)


def shuffled(key: int, salt: int) -> float:
    """A number from 0 to 1 that is independent for each key and each salt."""
    return xxh3_64_intdigest(key.to_bytes(8), salt) * UNIT


def position_after(anchors: float, triples: float) -> float:
    """The position before which about so many of these triples lie, or infinity for all of them.

    It is rounded down in steps, so that it stays the same while the graph changes a little.
    """
    return 2 ** (floor(8 * log2(anchors / triples) + 1e-9) / 8) if anchors < triples else inf


def first_phase_size(epsilon: float) -> float:
    """The number of anchors in the whole graph on which its changes are measured."""
    return min(MOST_ANCHORS, FIRST_PHASE_SIZE / epsilon**2)


def relative_depth(share: float) -> float:
    """How deep to look in a part with this share of the graph, as a multiple of the depth for the whole."""
    return max(LEAST_DEPTH, sqrt(share))
