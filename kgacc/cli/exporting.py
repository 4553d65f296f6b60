"""The export command."""

import sys

import click

from ..core.evaluator.evaluator import iso_time
from ..core.labels.labels import found_wrong
from ..formats.output import write_csv, write_json_lines
from .options import output_options
from .target import Target, target_options
from .text import count


@click.command()
@click.option("--wrong", is_flag=True, help="Only the triples whose verdict is wrong, deleted or not.")
@output_options("jsonl", "csv")
@target_options()
def export(target: Target, wrong: bool, format_: str) -> None:
    """Print every labeller's verdicts, in a form that `kgacc label` reads back."""
    with target.open() as runner:
        labels = runner.labels()
    columns = ["id", "s", "p", "o"]
    if wrong:
        labels = found_wrong(labels)
        if unknown := sum(label.s is None for label in labels):
            click.echo(f"Left out {count(unknown, 'id')} whose triple kgacc has not seen.", err=True)
        rows = [[x.id, x.s, x.p, x.o] for x in labels if x.s is not None]
    else:
        columns += ["verdict", "by", "time"]
        rows = [[x.id, x.s, x.p, x.o, x.verdict, x.by, iso_time(x.time or 0)] for x in labels]
    if format_ == "csv":
        write_csv(columns, rows, sys.stdout)
    else:
        records = (
            {name: cell for name, cell in zip(columns, row, strict=True) if cell is not None} for row in rows
        )
        write_json_lines(records, sys.stdout)
