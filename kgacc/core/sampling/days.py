"""What the evaluator keeps of each day of the window, and the draws that follow from it.

Fixes would clean a live sample. So a draw that has a verdict stays as it was, even if its triples go. The
window's figure then allows exactly for those that have gone, and estimates the effect of other deletes.
"""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from .groups import merged_draws, summed
from .observations import Observation
from .order import Order
from .reports import DayView, Roster


class DayPanel(Struct):
    order: Order = field(default_factory=Order)
    # The draws that have been shown, as they were then, and the day's triples that had left before that.
    shown: list[Observation] = []
    left: int = 0
    # For the baseline: the day's triples and the values of its answered draws, when it was last looked at.
    triples: int = 0
    values: list[float] = []

    def afresh(self, end: float = 0.0) -> "DayPanel":
        """A panel in a new order, which passes all that has been shown and all before this position."""
        end = max([end, *(draw.position for draw in self.shown)])
        return DayPanel(Order(self.order.number + 1, min(1.0, self.order.priority(end))))


class Day:
    """One day as its `panel` and the shards' `parts` show it. `has_verdict` takes a triple's id."""

    def __init__(
        self,
        panel: DayPanel,
        parts: Sequence[DayView],
        rosters: Mapping[str, Roster],
        has_verdict: Callable[[str], bool],
    ) -> None:
        self.panel, self.view = panel, summed([part.view for part in parts])
        self.left = sum([part.left for part in parts])
        self.live = merged_draws([part.draws for part in parts], self.view.threshold)
        self._gone = {x.id for draw in panel.shown for x in draw.facts if x.id not in rosters[x.s].facts}
        self.frozen = [
            replace(draw, facts=[x for x in draw.facts if x.id not in self._gone or has_verdict(x.id)])
            for draw in panel.shown
            if any(has_verdict(x.id) for x in draw.facts)
        ]
        self.gone = {x.id for one in self.frozen for x in one.facts if x.id in self._gone}
        by_position = {draw.position: draw for draw in (*self.live, *self.frozen)}
        self.draws = [by_position[position] for position in sorted(by_position)]

    @property
    def unseen_loss(self) -> int:
        """The triples without a verdict here that have left since the first verdict."""
        return max(0, self.left - self.panel.left - len(self.gone)) if self.frozen else 0

    def showing(self, end: float) -> DayPanel:
        """The panel once the draws up to this position have been shown."""
        # One that has lost a triple is kept too, since its verdicts may be on a sheet that is still out.
        answered = {draw.position for draw in self.frozen}
        kept = [
            x for x in self.panel.shown if x.position in answered or any(y.id in self._gone for y in x.facts)
        ]
        shown = {draw.position: draw for draw in (*self.live, *kept) if draw.position <= end}
        shown = {draw.position: draw for draw in self.panel.shown} | shown
        left = self.panel.left if self.frozen else self.left
        return replace(self.panel, shown=[shown[position] for position in sorted(shown)], left=left)
