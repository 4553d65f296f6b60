"""Whether the graph, or one stratum, is above its floor, and which draws would tell."""

from functools import cached_property
from math import ceil, inf, nan, sqrt

import numpy as np
from numpy.typing import NDArray

from ..labels.votes import PENDING
from ..results import Decision
from .answers import GAP
from .basis import Basis
from .betting import Values, draws_to_win, proven, wins
from .figures import Figures, figures_of
from .interval import quantile
from .parts import Exact
from .tally import Tally
from .unsure import Unsure

_LEAST_STEP = 3


class FloorTest:
    """Merged by priority, the groups' draws are those of one unstratified sample."""

    def __init__(self, basis: Basis, tallies: tuple[Tally, ...], floor: float) -> None:
        self._basis, self.tallies, self.floor = basis, tallies, floor
        self.figures = figures_of(basis, tallies)
        rows = np.hstack([_rows(at, tally) for at, tally in enumerate(tallies)])
        rows = rows[:, np.argsort(rows[0], kind="stable")]
        rows = rows[:, rows[0] <= min(map(_last_shown, tallies))]
        # For each draw in order: its group, its place there, and whether it lacks a verdict.
        self.groups, self.places = rows[1:3].astype(np.int64)
        self._is_open, low, high = rows[3] > 0, rows[4], rows[5]
        self.live = sum([tally.group.live for tally in tallies])
        self._size = sum([tally.group.size for tally in tallies]) or 1
        self._is_census = all(isinstance(part, Exact) for t in tallies for part in t.reading.parts)
        above, below = self._thresholds()
        # Below is above, for the share that is wrong. A missing verdict counts against either.
        self._bets = (low, above), (1 - high, 1 - below)
        self.decision = self._decide()

    def _thresholds(self) -> tuple[float, float]:
        """The floor in terms of the graph that is sampled, which is that without fixes."""
        low = high = lost = 0.0
        for tally in self.tallies:
            fixed = tally.answers.fixed
            correction, _ = fixed.correction(
                self.floor if tally.reading.accuracy is None else tally.reading.accuracy
            )
            low, high = low + correction.low, high + correction.high
            lost += (tally.group.size / max(1, tally.used)) ** 2 * fixed.lost
        doubt, wanted = quantile(self._basis.settings.confidence) * sqrt(lost), self.floor * self.live
        return (wanted - low + doubt) / self._size, (wanted - high - doubt) / self._size

    def _decide(self) -> Decision:
        settings, (accuracy, low, high, _) = self._basis.settings, self.figures
        if self._is_census:
            is_above, is_below = low >= self.floor, high < self.floor
        else:
            is_above, is_below = (wins(*bet, settings.confidence) is not None for bet in self._bets)
        # A bet that was won early stands only while all the labels still lean its way.
        if accuracy is not None and (is_above if accuracy >= self.floor else is_below):
            return "above" if accuracy >= self.floor else "below"
        return "close" if self.figures.moe <= settings.floor_epsilon else "undecided"

    @cached_property
    def final_figures(self) -> Figures:
        """A decision comes soonest on a sample that overstates it, so that end is the bet's own."""
        figures = self.figures
        if self._is_census or self.decision not in ("above", "below"):
            return figures
        values, threshold = self._bets[self.decision == "below"]
        lead = (
            (proven(values, threshold, self._basis.settings.confidence) - threshold) * self._size / self.live
        )
        if self.decision == "above":
            return figures._replace(low=min(figures.low, round(self.floor + lead, 12)))
        return figures._replace(high=max(figures.high, round(self.floor - lead, 12)))

    def remaining(self) -> float | None:
        """A forecast of the draws still to be answered, once there is one to go by."""
        if not (answered := int(np.count_nonzero(~self._is_open))):
            return None
        settings, counts = self._basis.settings, []
        for values, threshold in self._bets:
            known = np.where(self._is_open, nan, values)
            if (won := wins(known, threshold, settings.confidence)) is None:
                counts.append(draws_to_win(known, threshold, settings.confidence))
            elif gaps := int(np.count_nonzero(self._is_open[:won])):
                counts.append(gaps)
        to_close = answered * ((self.figures.moe / settings.floor_epsilon) ** 2 - 1)
        return max(1, min(*counts, to_close, sum([tally.limit for tally in self.tallies]) - answered, inf))

    def next_draws(self) -> NDArray[np.int64]:
        """Few enough that someone who answers them all does little more than it takes."""
        waiting = np.flatnonzero(self._is_open)
        step = min(self.remaining() or 0, waiting[0] if len(waiting) else 0) / 2
        return waiting[: max(_LEAST_STEP, ceil(step))]

    def needs_repairs(self) -> bool:
        """Do the repairs without a verdict leave too much open?"""
        pending = sum([tally.answers.fixed.repairs[PENDING] for tally in self.tallies])
        return pending > self._basis.settings.floor_epsilon * self.live / 2 or not self._is_open.any()

    def hopeless(self) -> Unsure | None:
        """The "unsure" verdicts, if they could put it on either side, and are too many for `close`."""
        settings, unsure = self._basis.settings, Unsure.of(self.tallies)
        if not unsure.stops(settings.floor_epsilon, inf, self._basis.labels.has_team, settings):
            return None
        lead = max(np.nanmean(values[~self._is_open]) - threshold for values, threshold in self._bets)
        return unsure if lead < settings.floor_epsilon / 2 else None


def _shown(tally: Tally) -> int:
    """The draws that the reports are sure to show."""
    return min(tally.limit, tally.answers.reach + GAP, len(tally.group.draws.listed))


def _last_shown(tally: Tally) -> float:
    shown = _shown(tally)
    return tally.group.draws.listed[shown - 1].priority if 0 < shown < tally.group.size else inf


def _rows(index: int, tally: Tally) -> Values:
    """A column for each draw: its priority, group and place, whether it is open, and its two values."""
    shown, answers = _shown(tally), tally.answers
    kept, low, _, high, _ = answers.terms
    rows = np.ones((6, shown))
    rows[0] = [draw.priority for draw in tally.group.draws.listed[:shown]]
    rows[1], rows[2], rows[3], rows[4] = index, np.arange(shown), answers.pending[:shown], 0
    rows[4:, : answers.reach] = np.where(kept > 0, [low, high], nan)
    return rows
