"""The alerts command."""

import sys
import time
from contextlib import suppress

import click

from ...formats.output import write_json_lines
from ..help import explained
from ..options import json_option
from ..target import Target, target_options
from ..terminal import aimed
from ..text import plain

_POLL_SECONDS = 0.5


@explained({"kgacc alerts --follow": "Print the alerts, and wait for more."})
@json_option
@click.option("--follow", is_flag=True, help="Keep printing alerts as they come.")
@target_options()
def alerts(target: Target, as_json: bool, follow: bool) -> None:
    """List the alerts, the oldest first.

    They tell of decided batches, of floors that are missed or reached again, of a worse trend and of stalls.
    """
    with suppress(*[KeyboardInterrupt] if follow else []), target.open_as_stored() as runner:
        last = 0
        while True:
            for alert in [alert for alert in runner.alerts() if alert.id > last]:
                last = alert.id
                if as_json:
                    write_json_lines([alert], sys.stdout)
                else:
                    click.echo(f"{alert.time[:19]}Z  {alert.kind:<9}  {aimed(plain(alert.text))}")
            if not follow:
                break
            time.sleep(_POLL_SECONDS)
        if not (last or as_json):
            click.echo("There have been no alerts.")
