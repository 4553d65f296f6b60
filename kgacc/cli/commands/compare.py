"""The compare command."""

import sys

import click

from ...formats.output import write_json_lines
from ...formats.words import change, percent
from ..options import json_option
from ..target import Target, target_options
from ..text import UNFINISHED, plain


@click.command()
@click.argument("name_", metavar="NAME")
@json_option
@target_options()
def compare(target: Target, name_: str, as_json: bool) -> None:
    """Print the accuracy now, less that at the mark NAME, with its interval."""
    with target.open_as_stored() as runner:
        state = runner.state()
    found = state.analysis.compare(name_)
    if as_json:
        write_json_lines([found], sys.stdout)
    else:
        click.echo(f"{change(found)} since {found.name} ({found.time[:19]}Z).")
        if found.changed:
            level = f"{state.settings.confidence * 100:g}%"
            click.echo(f"The interval is at {level}. At most {percent(found.changed)} of the triples differ.")
        for warning in found.warnings:
            click.echo(f"Warning: {plain(warning)}")
    if state.tasks and found.changed:
        click.echo(UNFINISHED, err=True)
