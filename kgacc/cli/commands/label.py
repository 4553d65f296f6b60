"""The label command."""

from typing import Any

import click

from ...core.records.label import Label
from ...formats import layouts
from ...formats.decoding import Decoding
from ...jobs.labelling import LabelFeed
from ...jobs.tasks import merge_names, verdicts_of
from ...phrasing.words import count
from ..file_options import FILE, decoding_options
from ..help import explained
from ..judgements import retract_judge, take_judgements
from ..options import person
from ..target import Target, target_options
from ..terminal import Terminal, note
from ..text import plain

_UNMATCHED_SHOWN = 5


@explained(
    {"kgacc label sheet.csv --by 'desk 1'": "Take a filled sheet, and say who filled it in."},
    takes_settings=True,
)
@click.argument("files", nargs=-1, type=FILE)
@decoding_options(layouts.LABELS)
@click.option("--by", metavar="NAME", help="The labeller of rows that name none.")
@click.option("--retract", metavar="NAME", help="Take back all of this labeller's verdicts.")
@click.option("--merge", metavar="NAME", help="Give this labeller's verdicts to the name in --by.")
@click.option(
    "--judge", is_flag=True, help="FILES, or NAME, are a judge's: they save labels, and decide nothing."
)
@target_options()
def label(
    target: Target,
    files: tuple[str, ...],
    reading: dict[str, Any],
    by: str | None,
    retract: str | None,
    merge: str | None,
    judge: bool,
) -> None:
    """Take in people's verdicts.

    A row of FILES has `verdict` (correct, wrong, unsure) or `label` (1/0, true/false), and either `id` or
    `s`, `p` and `o`. Rows without a verdict stay open. Bad rows are named, and make the exit status 1.
    `-` is standard input.
    """
    if merge is not None:
        if files or judge or retract is not None or not by:
            raise click.UsageError("--merge NAME goes with --by NAME alone")
        return _merge(target, merge.strip(), by.strip())
    if retract is not None:
        if files:
            raise click.UsageError("--retract takes no FILES: retract first, then label")
        return (retract_judge if judge else _retract)(target, retract.strip())
    if not files:
        raise click.UsageError("Missing argument 'FILES...'.")
    if judge:
        return take_judgements(target, files, Decoding(**reading), by)
    with target.open(create=True) as runner:
        feed = LabelFeed(runner, by, Terminal())
        receipts = feed.receipts
        try:
            feed.store(files, Decoding(**reading))
        finally:
            feed.keep_refusals(runner)
            click.echo(
                f"Stored {count(sum(x.stored for x in receipts), 'label')}; {feed.skipped:,} left blank; "
                f"{feed.refused:,} refused."
            )
    if outdated := sum(x.outdated for x in receipts):
        click.echo(f"Left out {count(outdated, 'verdict')} dated before the same labeller's stored one.")
    if unmatched := [id_ for x in receipts for id_ in x.unmatched]:
        note(
            f"Unmatched: {count(len(unmatched), 'id')} that this kgacc never issued, stored all the same. "
            f"Is this the right state? {', '.join(unmatched[:_UNMATCHED_SHOWN])}"
        )
    if feed.refused:
        raise SystemExit(1)
    return None


def _retract(target: Target, name: str) -> None:
    with target.open() as runner:
        own = verdicts_of(runner, name, "retract")
        runner.label([Label(by=name, retract=True, retracted_by=person())])
    click.echo(f"Retracted {count(len(own), 'verdict')} by {plain(name)}.")


def _merge(target: Target, name: str, into: str) -> None:
    with target.open() as runner:
        merged = merge_names(runner, name, into, person())
    click.echo(f"Gave {count(merged, 'verdict')} by {plain(name)} to {plain(into)}.")
