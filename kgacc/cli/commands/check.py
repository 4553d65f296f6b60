"""The check command."""

import click

from ...core.errors import KgaccError, SettingsError
from ...core.results import WORST_FIRST, Estimate, Stratum
from ...core.settings import resolve
from ...formats.words import decision, interval
from ..options import SEE_SETTINGS, share
from ..target import Target, target_options
from ..text import plain

_NAMES_SHOWN = 10
_STATUSES = {"below": (1, "fail"), "above": (0, "pass")}


@click.command(epilog=SEE_SETTINGS)
@click.option("--min", "least", type=share, help="The accuracy for the whole interval to reach, such as 0.9.")
@click.option("--stratum", metavar="NAME", help="Judge this stratum, not the whole graph.")
@target_options()
def check(target: Target, least: float | None, stratum: str | None) -> None:
    """Exit with 0 if the whole interval is at or above --min, 1 if it is below, and 3 if undecided.

    Without --min, go by the decisions on `floor` and `stratum_floor`: 0 if all are above, 1 if any is below.
    Any error gives 2, so that it cannot pass for a verdict.
    """
    try:
        with target.open() as runner:
            preview = runner.preview(target.given)
            estimate = preview.estimate if preview else runner.estimate()
            settings = resolve(runner.settings(), target.given, is_empty=True)
    except (KgaccError, OSError) as error:
        raise SettingsError(str(error)) from error
    figures = estimate if stratum is None else _stratum(estimate, stratum)
    if estimate.status == "empty" and (least is not None or settings.floor or settings.stratum_floor):
        status, text = 3, "undecided: the graph is empty"
    else:
        status, text = (
            _by_floors(estimate, figures) if least is None else _by_interval(estimate, figures, least)
        )
    click.echo(text)
    raise SystemExit(status)


def _by_interval(estimate: Estimate, figures: Estimate | Stratum, least: float) -> tuple[int, str]:
    found, bar = f"the {estimate.confidence * 100:g}% interval, {interval(figures)},", f"{least * 100:g}%"
    if figures.low >= least:
        return 0, f"pass: {found} is at or above {bar}"
    if figures.high < least:
        return 1, f"fail: {found} is below {bar}"
    if isinstance(figures, Stratum):
        remedy = "set smaller --margins"
    else:
        remedy = "set --floor none and a smaller --epsilon" if estimate.floor else "set a smaller --epsilon"
    return 3, f"undecided: {found} holds {bar}. {_advice(estimate, remedy)}"


def _by_floors(estimate: Estimate, figures: Estimate | Stratum) -> tuple[int, str]:
    tested = [x for x in (figures, *(estimate.strata if figures is estimate else ())) if x.decision]
    if not tested:
        raise SettingsError(
            "there is no floor to go by: give --min, or set floor. stratum_floor is only for large strata."
        )
    worst = min((x.decision for x in tested), key=WORST_FIRST.index)
    named = [x for x in tested if x.decision == worst]
    found = "; ".join(
        f"{f'stratum {plain(x.name)}' if isinstance(x, Stratum) else 'the graph'} is {decision(x)}"
        for x in named[:_NAMES_SHOWN]
    ) + f"; and {len(named) - _NAMES_SHOWN:,} more" * (len(named) > _NAMES_SHOWN)
    status, word = _STATUSES.get(worst or "", (3, "undecided"))
    advice = f". {_advice(estimate, 'set a smaller --floor-epsilon')}" if status == 3 else ""
    return status, f"{word}: {found}{advice}"


def _stratum(estimate: Estimate, name: str) -> Stratum:
    for stratum in estimate.strata:
        if stratum.name == name:
            return stratum
    names = ", ".join(stratum.name for stratum in estimate.strata[:_NAMES_SHOWN]) or "none"
    raise SettingsError(f"the estimate lists no stratum {name!r}. Its largest are: {names}")


def _advice(estimate: Estimate, remedy: str) -> str:
    if estimate.status == "sampling":
        return "Answer the open tasks."
    if estimate.stalled_because:
        return f"Labelling has stalled: {plain(estimate.stalled_because)}"
    return f"To ask for more labels, {remedy}."
