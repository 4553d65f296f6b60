"""Sums and searches within consecutive runs of an array, for all the runs at once."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


class Segments:
    """Runs of these lengths along an array's last axis. `index` and `place` say where each element lies."""

    def __init__(self, lengths: ArrayLike) -> None:
        self.lengths: Ints = np.asarray(lengths, np.int64)
        self.starts: Ints = self.lengths.cumsum() - self.lengths
        self.index: Ints = np.arange(len(self.lengths)).repeat(self.lengths)
        self.place: Ints = np.arange(len(self.index)) - self.each(self.starts)
        self._are_filled = bool(self.lengths.all())

    @classmethod
    def of(cls, index: Ints, count: int) -> Self:
        """The runs of a sorted array of numbers from 0 up to `count`."""
        return cls(np.bincount(index, minlength=count))

    def each(self, values: NDArray[Any]) -> NDArray[Any]:
        """For each element, the value of its run."""
        return values.repeat(self.lengths, axis=-1)

    def total(self, values: NDArray[Any]) -> Floats:
        """Each run's sum."""
        return self._reduced(np.add, values, 0.0)

    def least(self, values: NDArray[Any]) -> Floats:
        """Each run's minimum, or infinity if it is empty."""
        return self._reduced(np.minimum, values, np.inf)

    def running(self, values: NDArray[Any]) -> Floats:
        """For each element, the sum of its run up to it and with it."""
        sums = _padded(values, 0.0, at_end=False).cumsum(axis=-1)
        return np.asarray(sums[..., 1:] - self.each(sums[..., self.starts]))

    def onward(self, values: NDArray[Any]) -> Floats:
        """For each element, the sum of its run from it to the end."""
        return np.asarray(self.each(self.total(values)) - self.running(values) + values)

    def first(self, flags: Flags) -> Ints:
        """The place of each run's first true element, or its length if it has none."""
        found = np.append(np.flatnonzero(flags), len(flags))
        return np.asarray(np.minimum(found[found.searchsorted(self.starts)] - self.starts, self.lengths))

    def heads(self, counts: Ints) -> Flags:
        """Whether each element is among the first so many of its run."""
        return self.place < self.each(counts)

    def _reduced(self, function: np.ufunc, values: NDArray[Any], empty: float) -> Floats:
        if self._are_filled:
            return np.asarray(function.reduceat(values, self.starts, axis=-1, dtype=np.float64))
        reduced = function.reduceat(_padded(values, empty, at_end=True), self.starts, axis=-1)
        return np.where(self.lengths > 0, reduced, empty)


def quotient(dividend: ArrayLike, divisor: ArrayLike, otherwise: ArrayLike = 0.0) -> Floats:
    """The quotient, or `otherwise` where the divisor is not positive."""
    is_defined = np.greater(divisor, 1e-12)
    return np.where(is_defined, np.divide(dividend, np.where(is_defined, divisor, 1)), otherwise)


def sum_by(index: Ints, rows: Floats, count: int) -> Floats:
    """Each row of a matrix summed by an index in any order."""
    return np.array([np.bincount(index, row, count) for row in rows], np.float64)


def _padded(values: NDArray[Any], value: float, at_end: bool) -> Floats:
    padded = np.full((*values.shape[:-1], values.shape[-1] + 1), value)
    padded[..., slice(-1) if at_end else slice(1, None)] = values
    return padded
