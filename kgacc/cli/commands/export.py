"""The export command."""

import sys

import click

from ...core.constants import DOUBTED
from ...core.inputs import DELTAS, GOLD, NAMES
from ...formats.exports import (
    FIX_COLUMNS,
    GRAPH_COLUMNS,
    LABEL_COLUMNS,
    NAME_COLUMNS,
    WRONG_COLUMNS,
    fixes_for,
    graph_adds,
    write_export,
    write_rows,
)
from ...jobs.suspects import SHEET_COLUMNS, Ranking
from ...phrasing.words import count
from ...runners.sqlite import scratch_store
from ..help import explained
from ..options import output_options
from ..target import Target, target_options
from ..terminal import note


@explained(
    {
        "kgacc export > labels.jsonl": "Save every verdict.",
        "kgacc export --wrong --format csv > wrong.csv": "List the triples that were found wrong.",
        "kgacc export --fixes | kgacc load -": "Delete or correct them.",
    }
)
@click.option("--wrong", is_flag=True, help="Only the triples whose verdict is wrong, deleted or not.")
@click.option(
    "--fixes", is_flag=True, help="Deltas that delete or correct the wrong triples, for `kgacc load`."
)
@click.option(
    "--suspects", is_flag=True, help="A sheet of the live triples with the lowest scores, lowest first."
)
@click.option(
    "--below", type=float, metavar="SCORE", help=f"The cut-off for --suspects.  [default: {DOUBTED}]"
)
@click.option("--deletes", is_flag=True, help="With --suspects, deltas that delete them, for `kgacc load`.")
@click.option("--graph", is_flag=True, help="The live triples, for `kgacc load`.")
@click.option("--gold", is_flag=True, help="The gold set, for `kgacc load --gold`.")
@click.option("--names", is_flag=True, help="The names that were given, for `kgacc load --names`.")
@output_options("jsonl", "csv")
@target_options()
def export(
    target: Target,
    wrong: bool,
    fixes: bool,
    suspects: bool,
    below: float | None,
    deletes: bool,
    format_: str,
    **held: bool,
) -> None:
    """Print the verdicts, the wrong triples, or their fixes.

    By default it prints every labeller's verdicts, in a form that `kgacc label` reads back.
    """
    if wrong + fixes + suspects + sum(held.values()) > 1:
        raise click.UsageError("give only one of --wrong, --fixes, --suspects, --graph, --gold and --names")
    if suspects:
        return _suspects(target, DOUBTED if below is None else below, deletes, format_)
    if deletes or below is not None:
        raise click.UsageError("--below and --deletes go with --suspects")
    with target.open() as runner:
        if held["names"]:
            return write_export(NAME_COLUMNS, runner.stored(NAMES), format_, sys.stdout)
        if held["graph"] or held["gold"]:
            adds = graph_adds(runner.stored(GOLD if held["gold"] else DELTAS))
            return write_export(GRAPH_COLUMNS, adds, format_, sys.stdout)
        labels = runner.labels()
        if not (wrong or fixes):
            return write_export(LABEL_COLUMNS, labels, format_, sys.stdout)
        found = labels.named_wrong
        if unknown := len(labels.found_wrong) - len(found):
            note(f"Left out {count(unknown, 'id')} whose triple kgacc has not seen.")
        if wrong:
            return write_export(WRONG_COLUMNS, found, format_, sys.stdout)
        deltas = list(fixes_for(found, runner.stored(DELTAS)))
    if not deltas:
        note("There is nothing to fix: no triple in the graph has the verdict wrong.")
    return write_export(FIX_COLUMNS, deltas, format_, sys.stdout)


def _suspects(target: Target, below: float, deletes: bool, format_: str) -> None:
    with scratch_store() as scratch:
        with target.open_as_stored() as runner:
            ranking = Ranking(runner, below, scratch)
        note(str(ranking))
        if deletes:
            write_export(FIX_COLUMNS, ranking.deletes(), format_, sys.stdout)
        else:
            write_rows(SHEET_COLUMNS, ranking.sheet(), format_, sys.stdout)
