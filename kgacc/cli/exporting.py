"""The export command."""

import sys
from collections.abc import Iterable, Iterator, Sequence

import click
from msgspec.structs import replace

from ..core.evaluator.evaluator import iso_time
from ..core.inputs import DELTAS
from ..core.records import AUDIT, Delta, Label
from ..formats.output import NOTE_COLUMNS, write_csv, write_json_lines
from .options import output_options
from .target import Target, target_options
from .text import count

_WRONG = ("id", "s", "p", "o")
_LABELS = (*_WRONG, "verdict", "by", "time", *NOTE_COLUMNS)
_FIXES = ("op", "s", "p", "o", "source", "batch", "graph", "cause")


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
            return _write(_LABELS, labels, format_)
        found = [label for label in labels.found_wrong if label.s is not None]
        if unknown := len(labels.found_wrong) - len(found):
            click.echo(f"Left out {count(unknown, 'id')} whose triple kgacc has not seen.", err=True)
        if wrong:
            return _write(_WRONG, found, format_)
        deltas = list(_fixes(found, runner.stored(DELTAS))) if found else []
    if not deltas:
        click.echo("There is nothing to fix: no triple in the graph has the verdict wrong.", err=True)
    return _write(_FIXES, deltas, format_)


def _fixes(wrong: Sequence[Label], graph: Iterable[Delta]) -> Iterator[Delta]:
    """For each graph that holds a wrong triple. The add comes first, so that no entity is left empty."""
    corrections = {(label.s, label.p, label.o): label.correction for label in wrong}
    for held in graph:
        if (terms := (held.s, held.p, held.o)) in corrections:
            # A correction that was itself found wrong would come back in every round.
            if (right := corrections[terms]) is not None and (held.s, held.p, right) not in corrections:
                yield replace(held, o=right, score=None, evidence=None, cause=AUDIT)
            yield Delta(*terms, "delete", graph=held.graph, cause=AUDIT)


def _write(columns: Sequence[str], records: Iterable[Label | Delta], format_: str) -> None:
    rows = ({name: _cell(record, name) for name in columns} for record in records)
    if format_ == "csv":
        write_csv(
            columns, ([None if x is None else str(x) for x in row.values()] for row in rows), sys.stdout
        )
    else:
        write_json_lines(({name: x for name, x in row.items() if x is not None} for row in rows), sys.stdout)


def _cell(record: Label | Delta, name: str) -> object:
    value = getattr(record, name)
    return iso_time(value or 0) if name == "time" else value
