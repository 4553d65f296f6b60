"""Whether the graph, or one stratum, is above its floor, and which draws would tell."""

from collections.abc import Sequence
from functools import cached_property
from math import ceil, inf, nan

import numpy as np
from numpy.typing import NDArray

from ..constants import GAP, LEAST_STEP
from ..results import Decision
from .betting import Values, draws_to_win, proven_lead, wins
from .reading import Reading, figures_of
from .stratified import Exact, Figures
from .tally import Tally


class FloorTest:
    """Merged by position, the groups' draws are those of one unstratified sample.

    A group's frozen draws come before its panel's, each with a threshold that allows for the changes since.
    """

    def __init__(self, readings: Sequence[Reading], floor: float) -> None:
        self.readings, self.floor, self._settings = readings, floor, readings[0].method.settings
        self.figures = figures_of(readings)
        columns, ends = zip(*[self._columns(at, reading) for at, reading in enumerate(readings)], strict=True)
        rows = np.hstack(columns)
        rows = rows[:, np.argsort(rows[0], kind="stable")]
        rows = rows[:, rows[0] <= min(ends)]
        # For each draw in order: its group, its place in that panel, and whether it lacks a verdict.
        self.groups, self.places = rows[1:3].astype(np.int64)
        self._is_open, (low, high, above, below) = rows[3] > 0, rows[4:]
        self.size = sum([reading.group.size for reading in readings])
        self._is_counted = all(isinstance(part, Exact) for one in readings for part in one.result[0])
        # Below is above, for the share that is wrong. A missing verdict counts against either.
        self._bets = (low, above), (1 - high, 1 - below)
        self.decision = self._decide()

    @cached_property
    def final_figures(self) -> Figures:
        """The figures, with the end towards the floor no further than the bet has proved, and no nearer.

        A decision comes soonest on a sample that overstates it, and on too few draws for the usual interval.
        """
        figures = self.figures
        if self._is_counted or self.decision not in ("above", "below"):
            return figures
        lead = proven_lead(*self._bets[self.decision == "below"], self._settings.confidence)
        if self.decision == "above":
            low = round(self.floor + lead, 12)
            low = min(figures.low, low) if figures.low >= self.floor else low
            return figures._replace(low=min(low, figures.accuracy or 0))
        high = round(self.floor - lead, 12)
        high = max(figures.high, high) if figures.high < self.floor else high
        return figures._replace(high=max(high, figures.accuracy or 0))

    @property
    def lead(self) -> float:
        """How far the answered draws lie beyond the floor, on the side that they favour."""
        gaps = [(values - threshold)[~self._is_open & ~np.isnan(values)] for values, threshold in self._bets]
        return max([float(own.mean()) for own in gaps]) if len(gaps[0]) else 0.0

    @cached_property
    def remaining(self) -> float | None:
        """A forecast of the draws still to be answered, once there is one to go by."""
        if not (answered := int(np.count_nonzero(~self._is_open))):
            return None
        settings, counts = self._settings, []
        for values, threshold in self._bets:
            known = np.where(self._is_open, nan, values)
            if (won := wins(known, threshold, settings.confidence)) is None:
                counts.append(draws_to_win(known, threshold, settings.confidence))
            elif gaps := int(np.count_nonzero(self._is_open[:won])):
                counts.append(gaps)
        to_close = answered * ((self.figures.moe / settings.floor_epsilon) ** 2 - 1)
        frozen = int(np.count_nonzero(self.places < 0))
        return max(
            1, min(*counts, to_close, sum([one.limit for one in self.readings]) + frozen - answered, inf)
        )

    def next_draws(self) -> NDArray[np.int64]:
        """The draws to ask for: few enough that someone who answers all does little more than it takes."""
        waiting = np.flatnonzero(self._is_open)
        step = min(self.remaining or 0, waiting[0] if len(waiting) else 0) / 2
        return waiting[: max(LEAST_STEP, ceil(step))]

    def _decide(self) -> Decision:
        settings, (accuracy, low, high, _) = self._settings, self.figures
        if self._is_counted:
            is_above, is_below = low >= self.floor, high < self.floor
        else:
            is_above, is_below = (wins(*bet, settings.confidence) is not None for bet in self._bets)
        # A bet that was won early stands only while all the labels still lean its way.
        if accuracy is not None and (is_above if accuracy >= self.floor else is_below):
            return "above" if accuracy >= self.floor else "below"
        return "close" if self.figures.moe <= settings.floor_epsilon else "undecided"

    def _columns(self, index: int, reading: Reading) -> tuple[Values, float]:
        """A group's draws, and the position up to which the reports are sure to show them all."""
        columns, offset = [], 0.0
        if (past := reading.past) and reading.prefixes:
            waves = zip(past.tallies, reading.prefixes, *past.thresholds(self.floor), strict=True)
            for tally, prefix, above, below in waves:
                count = min(prefix, tally.answered)
                # The unknown changes of an older wave would cost the bet more than its draws can win.
                if (
                    count
                    and above - below <= self._settings.floor_epsilon
                    and (tally.sample.weights == 1).all()
                ):
                    columns.append(_draws(index, tally, count, offset, above, below))
                    columns[-1][2], offset = -1, columns[-1][0, -1]
        tally = reading.tally
        count = min(reading.limit, tally.reach + GAP, len(tally.sample))
        columns.append(_draws(index, tally, count, offset, self.floor, self.floor))
        return np.hstack(columns), columns[-1][0, -1] if 0 < count < reading.group.size else inf


def _draws(index: int, tally: Tally, count: int, offset: float, above: float, below: float) -> Values:
    """A column for each draw: position, group, place, whether it is open, two values and two thresholds."""
    kept, low, _, high, _ = tally.terms[:, :count]
    rows = np.ones((8, count))
    rows[0] = [offset + draw.position for draw in tally.sample.observations[:count]]
    rows[1], rows[2], rows[3], rows[4] = index, np.arange(count), tally.pending[:count], 0
    rows[4:6, : len(kept)] = np.where(kept > 0, [low, high], nan)
    rows[6], rows[7] = above, below
    return rows
