"""How often people err, from where they disagree: Dawid and Skene's model (1979) with one error rate.

It assumes that people err independently, equally often, and on right and wrong triples alike. Maximum
likelihood does not mind that a third person is asked only after a tie.
"""

from collections.abc import Mapping
from math import ceil, comb, sqrt

import numpy as np

from ..constants import FIRST_DOUBLED, LEAST_DISAGREEMENTS, TOLERATED_ERROR

# The numbers of triples with so many sure verdicts of (correct, wrong).
Splits = Mapping[tuple[int, int], int]
_STEPS = 100


def error_rate(splits: Splits) -> float:
    """The chance that one verdict is wrong.

    For pairs that disagree with probability δ, it is (1 − √(1 − 2δ))/2.
    """
    correct, wrong, count = np.array([(*split, n) for split, n in sorted(splits.items())], np.float64).T
    if not (correct * wrong).any():
        return 0.0
    # The chance that each kind of triple is correct, improved in turn with the rate (the EM algorithm).
    chance = (correct + 0.5) / (correct + wrong + 1)
    rate = 0.0
    for _ in range(_STEPS):
        last = rate
        rate = float(count @ (chance * wrong + (1 - chance) * correct) / (count @ (correct + wrong)))
        if abs(rate - last) < 1e-9:
            break
        share = np.clip(count @ chance / count.sum(), 1e-9, 1 - 1e-9)
        odds = np.log(share / (1 - share)) + (correct - wrong) * np.log((1 - rate) / rate)
        chance = (1 + np.tanh(odds / 2)) / 2
    return min(rate, 0.5)


def disputed(splits: Splits) -> int:
    """The number of triples on which people differ."""
    return sum([count for split, count in splits.items() if min(split)])


def pairs_needed(epsilon: float) -> int:
    """The pairs of verdicts that show a tolerable error rate, if all agree."""
    return max(FIRST_DOUBLED, ceil(1 / _disagreement(TOLERATED_ERROR * epsilon) - 1))


def earned_quorum(splits: Splits, epsilon: float, is_team_at_work: bool) -> int:
    """2 while these pairs leave a doubt that one person errs rarely enough, and otherwise 1.

    The doubt is Wilson's upper bound at z = 1, with the pairs that are still needed taken to agree. Without a
    team at work to remove it, only a rate that is itself too high counts.
    """
    if not (differences := disputed(splits)):
        return 1
    pairs, tolerated = sum(splits.values()), _disagreement(TOLERATED_ERROR * epsilon)
    trials = max(pairs, pairs_needed(epsilon))
    share = _disagreement(error_rate(splits)) * pairs / trials
    if is_team_at_work:
        return 1 + (share > tolerated - sqrt(tolerated * (1 - tolerated) / trials))
    return 1 + (share > tolerated and differences >= LEAST_DISAGREEMENTS)


def quorum_error(rate: float, quorum: int) -> float:
    """The chance that so many people agree on the wrong verdict before as many agree on the right one."""
    most = 2 * quorum - 1
    return sum([comb(most, n) * rate**n * (1 - rate) ** (most - n) for n in range(quorum, most + 1)])


def shift(error: float, accuracy: float) -> float:
    """How far verdicts that are wrong this often have moved a figure that now stands at this accuracy."""
    return error * min(1.0, abs(2 * accuracy - 1) / max(1e-9, 1 - 2 * error))


def _disagreement(rate: float) -> float:
    """The chance that two people differ who each err this often."""
    return 2 * rate * (1 - rate)
