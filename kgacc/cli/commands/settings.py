"""The settings command."""

import sys
from contextlib import closing

import click
import msgspec

from ...core.errors import StateError
from ...core.settings import Settings, setting_text
from ...formats.output import write_json_lines
from ..config import as_toml
from ..help import explained
from ..options import json_option, person
from ..target import Target, target_options
from ..terminal import note
from ..text import plain


@explained(
    {
        "kgacc settings --epsilon 0.03": "Ask for a margin of 3 points.",
        "kgacc settings --floor 0.9": "Only find out whether the accuracy is at least 90%.",
        "kgacc settings --stratify-by source": "Give each source a figure of its own.",
        "kgacc settings --stratify-by batch --stratum-floor 0.8": "Give each batch a floor.",
        "kgacc settings --window-days 7": "Also watch what has arrived in the last week.",
        "kgacc settings --budget-hours 10": "Ask for no more than ten hours of labelling.",
    }
)
@json_option
@click.option("--toml", is_flag=True, help="Print a kgacc.toml with what is not the default.")
@target_options(show_settings=True)
def settings(target: Target, as_json: bool, toml: bool) -> None:
    """Show or change the margin and the other settings.

    The seed, m and normalise can change only while the graph is empty. Other strata keep every label.
    """
    with closing(target.connect(create=bool(target.given))) as runner:
        if target.given:
            runner.configure(target.given, person())
        stored = runner.settings()
    if stored is None:
        raise StateError("no settings are stored yet: start `kgacc worker`, or run `kgacc load`")
    values = msgspec.structs.asdict(stored)
    if toml:
        # Another state that was made from the file must draw a seed of its own.
        usual = msgspec.structs.asdict(Settings(seed=stored.seed))
        place = {"broker": target.broker, "name": target.name} if target.broker else {}
        click.echo("\n".join(as_toml(place | {x: value for x, value in values.items() if value != usual[x]})))
    elif as_json:
        write_json_lines([values], sys.stdout)
    else:
        for name, value in values.items():
            click.echo(f"{name:<20}{plain(setting_text(name, value))}")
        if now := [f"{name} {setting_text(name, values[name])}" for name in target.given]:
            note(f"Now in force: {'; '.join(now)}.")
