"""The mark and compare commands."""

import sys

import click

from ...core.analysis.marks import parse_mark
from ...formats.output import write_json_lines
from ...jobs.tasks import put_mark
from ...phrasing.words import change, change_details, count, share, sheet_advice
from ..help import explained
from ..options import json_option, person
from ..tables import change_table
from ..target import Target, target_options
from ..terminal import aimed, note
from ..text import columns, plain


@explained(
    {
        "kgacc mark v1": "Keep this version before you change the graph.",
        "kgacc mark v1 --remove": "Drop that mark.",
    }
)
@click.argument("name_", metavar="[NAME]", required=False)
@click.option("--remove", is_flag=True, help="Drop the mark.")
@target_options()
def mark(target: Target, name_: str | None, remove: bool) -> None:
    """Keep this version of the graph, to compare with later.

    Without NAME, it lists the marks.
    """
    with target.open_as_stored() as runner:
        if name_ is None:
            if remove:
                raise click.UsageError("--remove needs a NAME")
            rows = [[plain(one.name), f"{one.time[:19]}Z"] for one in runner.state().analysis.marks.values()]
            click.echo("\n".join(columns(rows)) or "There are no marks.")
            return
        earlier = put_mark(runner, given := parse_mark({"name": name_, "remove": remove, "by": person()}))
        estimate = runner.estimate()
    if remove:
        click.echo(f"Removed the mark {given.name}.")
        return
    replaced = f" It replaces that of {earlier.time[:19]}Z." if earlier else ""
    click.echo(f"Marked {count(estimate.triples, 'triple')} as {given.name}.{replaced}")
    if estimate.status == "sampling":
        note(f"To compare after the change, {sheet_advice(given.name)}.")


@explained(
    {
        "kgacc compare v1": "Compare the graph with the mark v1.",
        "kgacc compare v1 --by predicate": "See where the change lies.",
    }
)
@click.argument("name_", metavar="NAME")
@click.option(
    "--by", metavar="NAME", help="Where the change lies: by predicate, source, batch, score or a tag's key."
)
@json_option
@target_options()
def compare(target: Target, name_: str, by: str | None, as_json: bool) -> None:
    """Say whether the graph is better than at a mark.

    It prints the accuracy now, less that at the mark NAME, with its interval.
    """
    with target.open_as_stored() as runner:
        state = runner.state()
        found = state.analysis.compare(name_)
        slices = [] if by is None else state.analysis.compare_slices(name_, by)
    if as_json:
        write_json_lines([found] if by is None else slices, sys.stdout)
    else:
        click.echo(f"{change(found)} since {found.name} ({found.time[:19]}Z).")
        if found.changed:
            holds = f"Intervals hold at {share(state.settings.confidence)}, however often read."
            click.echo(" ".join([*change_details(found), holds]))
        for warning in found.warnings:
            click.echo(f"Warning: {aimed(plain(warning))}")
        if by is not None:
            click.echo("\n".join(["", *change_table(by, slices, state.term_names)]))
    if found.hours_needed:
        note(f"To decide it, {sheet_advice(found.name)}.")
