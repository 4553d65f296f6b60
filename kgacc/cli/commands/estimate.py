"""The estimate command."""

import sys
from contextlib import suppress

import click

from ...core.analysis.slices import KIND
from ...core.errors import SettingsError
from ...formats.output import write_json_lines
from ..help import explained
from ..options import json_option
from ..tables import kind_table, slice_table, threshold_table
from ..target import Target, target_options
from ..terminal import aimed, note
from ..text import EMPTY, UNFINISHED, describe, one_line


@explained(
    {
        "kgacc estimate": "Print the accuracy, and what to do next.",
        "kgacc estimate --by predicate": "See where the errors are.",
        "kgacc estimate --json": "Print the record, for a program.",
    },
    takes_settings=True,
)
@json_option
@click.option("--follow", is_flag=True, help="Keep printing estimates as they change.")
@click.option(
    "--by",
    metavar="NAME",
    help="Slice it by predicate, source, batch, score, day, week, month, a tag, or kind of error.",
)
@click.option("--thresholds", is_flag=True, help="Show what each cut-off on the score would keep.")
@target_options()
def estimate(target: Target, as_json: bool, follow: bool, by: str | None, thresholds: bool) -> None:
    """Print the share of correct triples, with its interval."""
    if follow + (by is not None) + thresholds > 1:
        raise click.UsageError("give only one of --follow, --by and --thresholds")
    if by is not None or thresholds:
        _show_slices(target, by, as_json)
        return
    # An interrupt that lands in one of the Kafka client's tasks is raised again when the client closes.
    with suppress(*[KeyboardInterrupt] if follow else []), target.open() as runner:
        preview = runner.preview(target.given)
        if preview and follow:
            raise SettingsError("--follow shows the stored settings: change them with `kgacc settings`")
        for current in runner.follow() if follow else [preview.estimate if preview else runner.estimate()]:
            if as_json:
                write_json_lines([current], sys.stdout)
            else:
                click.echo(one_line(current) if follow else aimed(describe(current)))


def _show_slices(target: Target, by: str | None, as_json: bool) -> None:
    """Print the slices, or without `by` the thresholds."""
    with target.open_as_stored() as runner:
        state = runner.state()
    slices = [] if by is None else state.analysis.slices(by)
    thresholds = state.analysis.thresholds() if by is None or by.strip().lower() == "score" else []
    if as_json:
        write_json_lines(thresholds if by is None else slices, sys.stdout)
    elif by and by.strip().lower() == KIND and KIND not in state.analysis.slicing.attributes:
        click.echo("\n".join(kind_table(slices)) if slices else "No error has a figure yet.")
    else:
        tables = (
            [slice_table(by or "", slices, state.term_names, state.settings.confidence)] if slices else []
        )
        tables += [threshold_table(thresholds)] if thresholds else []
        click.echo("\n\n".join(map("\n".join, tables)), nl=bool(tables))
    if state.estimate and state.estimate.status == "empty":
        note(EMPTY)
    elif by is None and not thresholds:
        note("No sampled triple has a score.")
    elif state.tasks:
        note(UNFINISHED)
