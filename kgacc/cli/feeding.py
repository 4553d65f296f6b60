"""Commands that take files: load and label."""

from collections import Counter

import click

from ..core.records import Delta, Label, field_name, parse_delta, parse_label
from ..formats import label_studio, table
from .inputs import Feed, file_options
from .options import SEE_SETTINGS
from .target import Target, target_options
from .text import count

_UNMATCHED_SHOWN = 5


@click.command(epilog=SEE_SETTINGS)
@file_options
@click.option("--source", help="The source of rows that name none.")
@click.option("--batch", help="The batch of rows that name none.")
@click.option("--delete", is_flag=True, help="Treat every row as a delete.")
@click.option("--cause", help="The cause of deletes that name none: `audit` if their labels led to them.")
@target_options()
def load(
    target: Target,
    files: tuple[str, ...],
    format_: str | None,
    encoding: str,
    delete: bool,
    **tags: str | None,
) -> None:
    """Apply the deltas in FILES, or produce them to Kafka. `-` is standard input.

    Good rows are kept. Bad rows are named by line, and make the exit status 1.
    """
    defaults = {name: value for name, value in tags.items() if value}
    parse_delta({"op": "delete", "s": "any", **defaults})
    operations: Counter[str] = Counter()

    def parse(record: object) -> list[Delta]:
        if delete and isinstance(record, dict):
            record = {name: value for name, value in record.items() if field_name(name) != "op"} | {
                "op": "delete"
            }
        delta = parse_delta(record)
        for name, value in defaults.items():
            if getattr(delta, name) is None:
                setattr(delta, name, value)
        return [delta]

    with target.open(create=True) as runner:

        def deliver(deltas: list[Delta]) -> None:
            runner.apply(deltas)
            operations.update(delta.op for delta in deltas)

        feed = Feed(table.DELTAS, parse, deliver)
        before = None if target.broker else runner.estimate()
        try:
            feed.read(files, format_, encoding)
        finally:
            feed.keep_refusals(runner)
            done = f"{count(operations['add'], 'add')} and {count(operations['delete'], 'delete')}"
            where = f"Produced {done} to {target.name}.deltas" if target.broker else f"Applied {done}"
            click.echo(f"{where}; {feed.refused:,} refused.")
        if before:
            after = runner.estimate()
            if unmatched := after.unmatched_deletes - before.unmatched_deletes:
                click.echo(f"{count(unmatched, 'delete')} found nothing to delete.")
            click.echo(
                f"The graph has {count(after.triples, 'triple')} ({after.triples - before.triples:+,})."
            )
    if feed.refused:
        raise SystemExit(1)


@click.command(epilog=SEE_SETTINGS)
@file_options
@click.option("--by", metavar="NAME", help="The labeller of rows that name none.")
@target_options()
def label(target: Target, files: tuple[str, ...], format_: str | None, encoding: str, by: str | None) -> None:
    """Take the verdicts in FILES. `-` is standard input.

    A row has `verdict` (correct, wrong, unsure) or `label` (1/0, true/false), and either `id` or `s`,
    `p` and `o`. Rows without a verdict stay pending. Bad rows are named, and make the exit status 1.
    """
    unmatched: list[str] = []

    def parse(record: object) -> list[Label]:
        if not isinstance(record, dict):
            return [parse_label(record)]
        labels = []
        for said in label_studio.labels_in(record):
            asked = {field_name(name) for name in said} & {"verdict", "label"}
            said = {name: value for name, value in said.items() if value not in (None, "") or name == "o"}
            given = {field_name(name) for name in said}
            if not asked or asked & given:
                labels.append(parse_label(said if "by" in given else {**said, "by": by}))
        return labels

    with target.open(create=True) as runner:
        feed: Feed[Label] = Feed(
            table.LABELS, parse, lambda labels: unmatched.extend(runner.label(labels).unmatched)
        )
        try:
            feed.read(files, format_, encoding)
        finally:
            feed.keep_refusals(runner)
            click.echo(
                f"Stored {count(feed.delivered, 'label')}; {feed.skipped:,} left blank; "
                f"{feed.refused:,} refused."
            )
    if unmatched:
        click.echo(
            f"Unmatched: {count(len(unmatched), 'id')} that this kgacc never issued, stored all the same. "
            f"Is this the right state? {', '.join(unmatched[:_UNMATCHED_SHOWN])}",
            err=True,
        )
    if feed.refused:
        raise SystemExit(1)
