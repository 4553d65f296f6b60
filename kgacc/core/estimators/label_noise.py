"""How often people err, from where they disagree: Dawid and Skene's model (1979) with one error rate.

It assumes that people err independently, equally often, and on right and wrong triples alike. Maximum
likelihood does not mind that a third person is asked only after a tie.
"""

from collections.abc import Mapping
from math import comb

import numpy as np

_STEPS = 100


def error_rate(splits: Mapping[tuple[int, int], int]) -> float:
    """The chance that one verdict is wrong, from the numbers of triples with so many (correct, wrong).

    For pairs that disagree with probability δ, it is (1 − √(1 − 2δ))/2.
    """
    correct, wrong, count = np.array([(*split, n) for split, n in sorted(splits.items())], np.float64).T
    if not (correct * wrong).any():
        return 0.0
    # The chance that each kind of triple is correct, improved in turn with the rate (the EM algorithm).
    chance = (correct + 0.5) / (correct + wrong + 1)
    rate = 0.0
    for _ in range(_STEPS):
        last, rate = (
            rate,
            float(count @ (chance * wrong + (1 - chance) * correct) / (count @ (correct + wrong))),
        )
        if abs(rate - last) < 1e-9:
            break
        share = np.clip(count @ chance / count.sum(), 1e-9, 1 - 1e-9)
        odds = np.log(share / (1 - share)) + (correct - wrong) * np.log((1 - rate) / rate)
        chance = (1 + np.tanh(odds / 2)) / 2
    return min(rate, 0.5)


def quorum_error(rate: float, quorum: int) -> float:
    """The chance that so many people agree on the wrong verdict before as many agree on the right one."""
    most = 2 * quorum - 1
    return sum([comb(most, n) * rate**n * (1 - rate) ** (most - n) for n in range(quorum, most + 1)])


def shift(error: float, accuracy: float) -> float:
    """How far verdicts that are wrong this often have moved a figure that now stands at this accuracy."""
    return error * min(1.0, abs(2 * accuracy - 1) / max(1e-9, 1 - 2 * error))
