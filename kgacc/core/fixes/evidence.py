"""Tests whether changes fall on labelled entities far more often than the overall volume explains.

A change that knows nothing of the sample hits a checked triple by chance, so the weights of the hits add up
to about the volume. Fixes add up to many times more.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

import msgspec
import scipy

from ..reports import Activity
from .tracked import Change

SURPRISE = 0.002
_RATIO = 1.5
_WINDOWS_KEPT = 64


class Window(msgspec.Struct, array_like=True):
    """The changes between two looks at the graph, less the fixes. `quiet` if none was to a tracked entity."""

    number: int
    volume: Activity
    quiet: bool
    had_fixes: bool = False

    def of(self, added: bool, marked: bool) -> int:
        v = self.volume
        return max(
            0, (v.marked_added if marked else v.added) if added else v.marked_left if marked else v.left
        )

    def deduct(self, change: Change) -> None:
        v, self.had_fixes = self.volume, True
        if change.added:
            v.added, v.marked_added = v.added - 1, v.marked_added - change.marked
        else:
            v.left, v.marked_left = v.left - 1, v.marked_left - change.marked


class Hit(NamedTuple):
    """A change to a labelled entity. `weight` is 0 unless it is evidence."""

    subject: str
    change: Change
    weight: float


class _Run(NamedTuple):
    """The latest windows. `draws` counts the `checked` hits in clusters, as chance strikes them."""

    hits: list[Hit]
    volume: int
    checked: int
    weight: float
    draws: int
    before: Window | None

    @property
    def in_surplus(self) -> bool:
        expected = self.volume * self.checked / self.weight if self.weight else 0
        return self.checked >= min(_RATIO * expected, (expected + self.volume) / 2) - 1e-9

    def is_mostly_hits(self, missed: int = 0) -> bool:
        return 2 * len(self.hits) >= self.volume + missed and self.in_surplus


def combined(a: Activity, b: Activity, sign: int = 1) -> Activity:
    pairs = zip(msgspec.structs.astuple(a), msgspec.structs.astuple(b), strict=True)
    return Activity(*(x + sign * y for x, y in pairs))


def extended(windows: list[Window], window: Window, triples: int) -> list[Window]:
    """With the new window, and without those after which half the graph has gone."""
    if windows and window.quiet and windows[-1].quiet:
        windows, window.volume = windows[:-1], combined(windows[-1].volume, window.volume)
    kept, left = [window], window.volume.left
    for earlier in reversed(windows[-_WINDOWS_KEPT:]):
        if left > triples / 2:
            break
        kept.append(earlier)
        left += earlier.volume.left
    return kept[::-1]


def suspicious(windows: Sequence[Window], hits: Sequence[Hit], added: bool, m: int) -> list[Hit]:
    """The hits of the most surprising run of windows, if chance cannot explain it."""
    found: list[Hit] = []
    for marked in (False, True):
        least = SURPRISE
        for run in _runs(windows, [hit for hit in hits if hit.change.marked or not marked], added, marked, m):
            # A run that was picked for starting on a hit cannot count that hit as evidence.
            picked = bool(run.before and run.before.of(added, marked))
            if run.before and run.before.had_fixes and not picked and run.checked and run.is_mostly_hits():
                # The owner is still at it, one fix at a time.
                least, found = 0.0, list(run.hits)
            elif run.draws > picked and run.in_surplus:
                misses = max(0, run.volume - run.checked) * run.draws / run.checked
                chance = scipy.special.betainc(
                    run.draws - picked, misses + 1, min(1.0, run.checked / run.weight)
                )
                if chance < least:
                    least, found = chance, list(run.hits)
        if found:
            break
    return found


def believed(windows: Sequence[Window], hits: Sequence[Hit], added: bool, m: int) -> list[Hit]:
    """The marked hits, unless most marked changes were to entities without a label."""
    found: list[Hit] = []
    for run in _runs(windows, [hit for hit in hits if hit.change.marked], added, True, m):
        # A bad batch that is deleted bit by bit meets a labelled entity now and then.
        missed = run.before.of(added, True) if run.before and run.before.quiet else 0
        if run.is_mostly_hits(missed):
            found = list(run.hits)
    return found


def _runs(
    windows: Sequence[Window], hits: Sequence[Hit], added: bool, marked: bool, m: int
) -> Iterator[_Run]:
    """Each run that starts with a hit, the shortest first."""
    by_window: defaultdict[int, list[Hit]] = defaultdict(list)
    for hit in hits:
        by_window[hit.change.window].append(hit)
    run: list[Hit] = []
    counts: defaultdict[str, int] = defaultdict(int)
    volume, weight = 0, 0.0
    for at in reversed(range(len(windows))):
        volume += windows[at].of(added, marked)
        if own := by_window.get(windows[at].number):
            run += own
            for hit in own:
                if hit.weight:
                    counts[hit.subject] += 1
                    weight += hit.weight
            draws = len(counts) if added else sum(ceil(n / m) for n in counts.values())
            count = sum(counts.values())
            before = next((w for w in reversed(windows[:at]) if w.had_fixes or w.of(added, marked)), None)
            yield _Run(run, max(volume, count), count, weight, draws, before)
