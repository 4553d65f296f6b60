"""The settings command."""

import sys

import click
import msgspec

from ...core.errors import StateError
from ...core.settings import setting_text
from ...formats.output import write_json_lines
from ..options import json_option
from ..target import Target, target_options
from ..text import plain


@click.command()
@json_option
@target_options(show_settings=True)
def settings(target: Target, as_json: bool) -> None:
    """Print the stored settings, after changing those given.

    The seed and m can change only while the graph is empty. Other strata keep every label.
    """
    with target.open(create=bool(target.given)) as runner:
        stored = runner.settings()
    if stored is None:
        raise StateError("no settings are stored yet: start `kgacc worker`, or run `kgacc load`")
    values = msgspec.structs.asdict(stored)
    if as_json:
        write_json_lines([values], sys.stdout)
    else:
        for name, value in values.items():
            click.echo(f"{name:<20}{plain(setting_text(name, value))}")
