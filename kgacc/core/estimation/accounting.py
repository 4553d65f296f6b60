"""From the graph without the audit's fixes, which is sampled, to the live one: by count."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from ..labels.votes import CORRECT, PENDING, UNSURE, WRONG
from ..settings import Settings
from .parts import Exact
from .sample import Draws


class Fixed(NamedTuple):
    """Ghosts, the unlabelled triples that went with them, and repairs, each by state."""

    ghosts: Counter[int]
    siblings: dict[int, float]
    repairs: Counter[int]
    lost: float
    skip_unsure: bool

    @classmethod
    def of(cls, draws: Draws, stratum: str | None, states: Mapping[str, int], settings: Settings) -> "Fixed":
        """Of one stratum, or of all."""
        lost = sum(squares for name, squares in draws.lost.items() if stratum in (None, name))
        fixed = cls(Counter(), dict.fromkeys(range(4), 0.0), Counter(), lost, settings.unsure == "skip")
        same = {UNSURE: WRONG} if settings.unsure == "wrong" else {}
        for name, ghosts in draws.ghosts.items():
            for _, state, siblings in ghosts if stratum in (None, name) else ():
                fixed.ghosts[same.get(state, state)] += 1
                fixed.siblings[same.get(state, state)] += siblings
        for draw in draws.repairs:
            for member in draw.members if stratum in (None, draw.stratum) else ():
                state = states.get(member.id, PENDING)
                fixed.repairs[same.get(state, state)] += 1
        return fixed

    def unlike(self, accuracy: float) -> float:
        """Siblings are in neither graph. They were between typical and like the ghosts beside them."""
        return accuracy * sum(self.siblings.values()) - self.siblings[CORRECT]

    def correction(self, accuracy: float) -> tuple[Exact, float]:
        """What to add to the sampled graph's correct triples, given its accuracy: bounds and a guess."""
        ghosts, repairs = self.ghosts, self.repairs
        known: float = repairs[CORRECT] - ghosts[CORRECT]
        open_ghosts, open_repairs = ghosts[PENDING], repairs[PENDING]
        if self.skip_unsure:
            known += accuracy * (repairs[UNSURE] - ghosts[UNSURE])
        else:
            open_ghosts, open_repairs = open_ghosts + ghosts[UNSURE], open_repairs + repairs[UNSURE]
        unlike = self.unlike(accuracy)
        return (
            Exact(known - open_ghosts + min(0, unlike), known + open_repairs + max(0, unlike)),
            known + accuracy * (open_repairs - open_ghosts) + unlike / 2,
        )
