"""The check command."""

import sys
from typing import Any

import click

from ...core.errors import KgaccError, SettingsError
from ...formats.output import write_json_lines
from ...jobs import gate
from ..help import explained
from ..options import json_option, share
from ..target import Target, target_options
from ..terminal import aimed, say

_STATUSES = {"pass": 0, "fail": 1, "undecided": 3}


@explained(
    {
        "kgacc check --min 0.9": "Pass only if the accuracy is shown to be at least 90%.",
        "kgacc check --against v1": "Fail if the graph is worse than at the mark v1.",
    },
    takes_settings=True,
)
@click.option("--min", "least", type=share, help="The accuracy for the whole interval to reach, such as 0.9.")
@click.option("--stratum", metavar="NAME", help="Judge this stratum, not the whole graph.")
@click.option("--batch", metavar="NAME", help="Judge this batch, once it is closed.")
@click.option("--against", metavar="NAME", help="Fail if the graph is worse than at this mark.")
@click.option(
    "--max-drop", type=share, help="With --against, the largest drop to accept.  [default: epsilon]"
)
@json_option
@target_options()
def check(target: Target, as_json: bool, **bars: Any) -> None:
    """Pass or fail a pipeline on the accuracy.

    It exits with 0 if the whole interval is at or above --min, 1 if it is below, and 3 if undecided.
    Without --min, it goes by `floor` and `stratum_floor`: 0 if all are above, and 1 if any is below.
    With --against: 0 once a drop of more than --max-drop is ruled out, and otherwise 1 if it is worse.
    Any error gives 2, so that it cannot pass for a verdict.
    """
    try:
        with target.open() if bars["against"] is None else target.open_as_stored() as runner:
            found = gate.check(runner, **bars, given=target.given)
    except (KgaccError, OSError) as error:
        raise SettingsError(str(error)) from error
    if as_json:
        write_json_lines([{"outcome": found.outcome, "reason": aimed(found.reason)}], sys.stdout)
    else:
        say(f"{found.outcome}: {found.reason}")
    raise SystemExit(_STATUSES[found.outcome])
