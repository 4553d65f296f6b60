"""When a quorum cannot be reached with the people at hand, and what to say then."""

from ..constants import FIRST_TASKS
from ..labels.labels import Labels
from ..settings import Settings
from .asks import Ask


def within_reach(asks: list[Ask], labels: Labels, settings: Settings) -> tuple[list[Ask], str | None]:
    """The asks to keep open, and the reason if nobody who is known can answer any of them.

    They stay open for whoever comes next, unless too small a team keeps repeating itself.
    """
    if labels.quorum == 1 or not asks:
        return asks, None
    team = labels.team
    if is_short := len(team) < settings.quorum:
        asks = [ask for ask in asks if not labels.is_echoed(ask.facts[0].id)]
    # A team's first person should not be stopped before the others have had time to begin.
    if asks and labels.totals.sums.triples < FIRST_TASKS:
        return asks, None
    if any(not team.issubset(labels.answered([ask.facts[0].id])) for ask in asks):
        return asks, None
    if is_short:
        who = "one person has" if len(team) == 1 else f"{len(team)} people have"
        return asks, (
            f"quorum is {settings.quorum}, but only {who} labelled, and the same name twice is no quorum. "
            "Have another person label, with `kgacc tasks --for NAME` or on the page, or "
            f"run `kgacc settings --quorum {max(1, len(team))}`"
        )
    return asks, (
        "everyone has answered the open triples without reaching a quorum. Have another person label, or "
        'have each look again with `kgacc tasks --for NAME`: what is then unsettled counts as "unsure"'
    )
