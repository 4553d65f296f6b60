"""The export command."""

import sys

import click

from ...core.inputs import DELTAS
from ...formats.exports import FIX_COLUMNS, LABEL_COLUMNS, WRONG_COLUMNS, fixes_for, write_export
from ...formats.words import count
from ..options import output_options
from ..target import Target, target_options


@click.command()
@click.option("--wrong", is_flag=True, help="Only the triples whose verdict is wrong, deleted or not.")
@click.option(
    "--fixes", is_flag=True, help="Deltas that delete or correct the wrong triples, for `kgacc load`."
)
@output_options("jsonl", "csv")
@target_options()
def export(target: Target, wrong: bool, fixes: bool, format_: str) -> None:
    """Print every labeller's verdicts, in a form that `kgacc label` reads back."""
    if wrong and fixes:
        raise click.UsageError("give --wrong or --fixes, not both")
    with target.open() as runner:
        labels = runner.labels()
        if not (wrong or fixes):
            return write_export(LABEL_COLUMNS, labels, format_, sys.stdout)
        found = [label for label in labels.found_wrong if label.s is not None]
        if unknown := len(labels.found_wrong) - len(found):
            click.echo(f"Left out {count(unknown, 'id')} whose triple kgacc has not seen.", err=True)
        if wrong:
            return write_export(WRONG_COLUMNS, found, format_, sys.stdout)
        deltas = list(fixes_for(found, runner.stored(DELTAS))) if found else []
    if not deltas:
        click.echo("There is nothing to fix: no triple in the graph has the verdict wrong.", err=True)
    return write_export(FIX_COLUMNS, deltas, format_, sys.stdout)
