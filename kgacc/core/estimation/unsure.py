"""When "unsure" verdicts make a margin not worth working for, and what to say then."""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

from ..settings import Settings
from .interval import quantile, wilson
from .tally import Tally

DRAWS_BEFORE_STALLING = 50
# A lone labeller is stopped when "unsure" would multiply the cost by more than this.
MOST_COST = 1.5
# Cost goes with the inverse square of the margin that is left, so this is the share that it may take.
_ALONE_SHARE = 1 - 1 / sqrt(MOST_COST)
_TEAM_SHARE = 0.8


class Unsure(NamedTuple):
    """The share of "unsure" in the `answered` draws of strata that hold the share `seen` of the triples."""

    share: float
    answered: int
    seen: float

    @classmethod
    def of(cls, tallies: Sequence[Tally]) -> "Unsure":
        answered = 0
        share = weight = 0.0
        for tally in tallies:
            if complete := tally.answers.complete:
                answered += complete
                weight += tally.group.size
                share += tally.group.size * tally.answers.unsure_sum / complete
        size = sum(tally.group.size for tally in tallies)
        return cls(share / weight, answered, weight / size) if answered else cls(0, 0, 0)

    def is_costly(self, margin: float) -> bool:
        """As far as it is known so far."""
        return self.share / 2 > _ALONE_SHARE * margin

    def stops(self, margin: float, needed: float, team: bool, settings: Settings) -> bool:
        """`needed` is the forecast of draws in all."""
        if self.answered < DRAWS_BEFORE_STALLING or not self.share:
            return False

        def takes(z: float) -> float:
            # Strata without answers count as having no "unsure", which can only delay the stall.
            return wilson(self.share, self.answered, z)[0] * self.seen / 2 / margin

        # A margin that is cheap anyway, or nearly met, is worth finishing.
        affordable = needed <= max(MOST_COST * (0.5 / margin) ** 2, 1.1 * self.answered)
        if not team and not affordable and takes(1) > _ALONE_SHARE:
            return True
        return takes(quantile(settings.confidence)) > _TEAM_SHARE

    def explain(self, goal: str, judged: tuple[float | None, float, float], team: bool) -> str:
        """`judged` is the accuracy and interval with the unsure triples left out."""
        accuracy, low, high = judged
        figure = (
            ""
            if accuracy is None
            else f"Of those that could be judged, {accuracy:.1%} are correct ({low:.1%} to {high:.1%}). "
        )
        ask = (
            "Have a reviewer settle them"
            if team
            else "Have a second person label (a name in reviewers counts)"
        )
        return (
            f'{self.share:.0%} of the triples are "unsure", too many for {goal}. {figure}'
            f"{ask}, give triples evidence, widen the margin, or set unsure to skip or wrong"
        )
