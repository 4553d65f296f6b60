"""The check command."""

import click

from ..core.errors import KgaccError, SettingsError
from ..core.results import Estimate, Stratum
from .options import SEE_SETTINGS, share
from .target import Target, target_options
from .text import interval, plain

_NAMES_SHOWN = 10


@click.command(epilog=SEE_SETTINGS)
@click.option("--min", "least", type=share, required=True, help="The accuracy to reach, such as 0.9.")
@click.option("--stratum", metavar="NAME", help="Judge this stratum, not the whole graph.")
@target_options()
def check(target: Target, least: float, stratum: str | None) -> None:
    """Exit with 0 if the whole interval is at or above --min, 1 if it is below, and 3 if undecided.

    Any error gives 2, so that it cannot pass for a verdict.
    """
    try:
        with target.open() as runner:
            preview = runner.preview(target.given)
            estimate = preview.estimate if preview else runner.estimate()
    except (KgaccError, OSError) as error:
        raise SettingsError(str(error)) from error
    figures = estimate if stratum is None else _stratum(estimate, stratum)
    found = f"the {estimate.confidence * 100:g}% interval, {interval(figures)},"
    bar = f"{least * 100:g}%"
    if estimate.status == "empty":
        status, text = 3, "undecided: the graph is empty"
    elif figures.low >= least:
        status, text = 0, f"pass: {found} is at or above {bar}"
    elif figures.high < least:
        status, text = 1, f"fail: {found} is below {bar}"
    else:
        status, text = 3, f"undecided: {found} holds {bar}. {_advice(estimate, stratum)}"
    click.echo(text)
    raise SystemExit(status)


def _stratum(estimate: Estimate, name: str) -> Stratum:
    for stratum in estimate.strata:
        if stratum.name == name:
            return stratum
    names = ", ".join(stratum.name for stratum in estimate.strata[:_NAMES_SHOWN]) or "none"
    raise SettingsError(f"the estimate lists no stratum {name!r}. Its largest are: {names}")


def _advice(estimate: Estimate, stratum: str | None) -> str:
    if estimate.status == "sampling":
        return "Answer the open tasks."
    if estimate.stalled_because:
        return f"Labelling has stalled: {plain(estimate.stalled_because)}"
    return f"To ask for more labels, set {'a smaller --epsilon' if stratum is None else 'smaller --margins'}."
