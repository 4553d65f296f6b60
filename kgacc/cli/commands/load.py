"""The load command."""

import os
import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import click

from ...core.evaluator.estimates import reopened_warning
from ...core.inputs import NAMES
from ...core.journal import Entry
from ...core.records.delta import Delta
from ...core.records.name import Name, parse_name
from ...core.records.tags import read_tags
from ...core.results import SNAPSHOT_FIRST, Estimate
from ...formats import layouts
from ...formats.decoding import Decoding
from ...jobs.feed import Feed
from ...jobs.loading import Choices, Load, Read
from ...phrasing.words import count
from ..file_options import FILE, decoding_options
from ..help import explained
from ..options import person
from ..target import Target, target_options
from ..terminal import Terminal, note
from ..text import plain, triple_line

_MANY_UNMATCHED = 0.1
_EXAMPLE_LENGTH = 200


@explained(
    {
        "kgacc load triples.csv": "Add the triples of a table, or of JSON, a workbook, Parquet or RDF.",
        "kgacc load found.csv --columns s=head,p=relation,o=tail --dry-run": (
            "See how a file with other column names would be read."
        ),
        "kgacc load release.nt --replace --batch v2": "Make this file the whole graph.",
    },
    takes_settings=True,
)
@click.argument("files", nargs=-1, type=FILE)
@decoding_options(layouts.DELTAS)
@click.option("--source", help="The source of rows that name none.")
@click.option("--batch", help="The batch of rows that name none.")
@click.option(
    "--close", is_flag=True, help="End that batch, so that it gets its decision. FILES may be left out."
)
@click.option("--delete", is_flag=True, help="Treat every row as a delete.")
@click.option("--cause", help="The cause of rows that name none: `audit` if labels led to them.")
@click.option("--replace", is_flag=True, help="FILES are a full snapshot: apply only the difference.")
@click.option("--keep-other-sources", is_flag=True, help="With --replace, delete only triples of --source.")
@click.option("--yes", "shrink", is_flag=True, help="With --replace, go on even if under half is left.")
@click.option(
    "--tag", multiple=True, metavar="KEY=VALUE", help="A tag for rows that lack it. Can be repeated."
)
@click.option("--gold", is_flag=True, help="Change the gold set, against which recall is measured.")
@click.option("--names", is_flag=True, help="FILES say what terms are called: term, name, description, url.")
@click.option("--sparql", metavar="URL", help="Read an endpoint's triples, page by page, in place of FILES.")
@click.option(
    "--where", metavar="PATTERN", help="With --sparql, what binds ?s, ?p and ?o.  [default: ?s ?p ?o]"
)
@click.option("--page-size", type=click.IntRange(1, 10**6), default=10_000, help="With --sparql.")
@click.option("--dry-run", is_flag=True, help="Show what would be applied, filtered and refused.")
@target_options()
def load(
    target: Target,
    files: tuple[str, ...],
    reading: dict[str, Any],
    names: bool,
    tag: tuple[str, ...],
    sparql: str | None,
    where: str | None,
    page_size: int,
    **chosen: Any,
) -> None:
    """Add triples from files, or delete them.

    `-` is standard input. Good rows are kept. Bad rows are named by line, and make the exit status 1.
    """
    if not (files or sparql or chosen["close"]):
        raise click.UsageError("Missing argument 'FILES...'.")
    if (files or names) if sparql else where:
        raise click.UsageError("give FILES, or else --sparql and perhaps --where")
    decoding = Decoding(**reading)
    if not names:
        read = _reader(files, sparql, where, page_size, decoding)
        _load(target, Choices(**chosen, tags=_tags(tag)), decoding, *read)
    elif tag or any(chosen[x] for x in ("delete", "replace", "gold", "source", "batch", "cause")):
        raise click.UsageError(
            "--names takes none of --delete, --replace, --gold, --source, --batch, --tag and --cause"
        )
    else:
        _load_names(target, files, decoding, chosen["dry_run"])


def _load(target: Target, choices: Choices, decoding: Decoding, read: Read, name: str) -> None:
    dry_run = choices.dry_run
    with ExitStack() as stack:
        runner = None
        if not dry_run or (choices.replace and target.exists):
            runner = stack.enter_context(target.open(create=not dry_run))
        # A plain load over Kafka must not wait for the workers. A replacement does anyway.
        before = (
            runner.estimate() if runner and not dry_run and (choices.replace or not target.broker) else None
        )
        job = Load(runner, choices, decoding, Terminal())
        try:
            job.run(read, name, person())
        finally:
            sent = job.sent
            done = f"Produced {sent} to {target.name}.{job.kind.name}" if target.broker else f"Applied {sent}"
            filtered = f"{job.parser.filtered:,} filtered out; " if job.parser.filtered else ""
            click.echo(
                f"{f'Would apply {sent}' if dry_run else done}; {filtered}{job.feed.refused:,} refused."
            )
        if choices.close and job.feed.refused:
            note("The batch is left open, since rows were refused.")
        if kept := job.counts["kept"]:
            click.echo(f"Kept {count(kept, 'triple')} that another source still asserts.")
        if dry_run:
            _show_examples(job.examples, job.parser.filtered_examples)
        elif runner and before:
            _show_change(before, runner.estimate(), job.counts["delete"], choices.gold)
    if job.feed.refused:
        raise SystemExit(1)


def _reader(
    files: Sequence[str], url: str | None, where: str | None, page_size: int, decoding: Decoding
) -> tuple[Read, str]:
    """How to read the input, and what to call it."""
    if url is None:
        return files, _listed(files) or "no file"
    from ...formats.rdf.endpoint import Endpoint

    endpoint = Endpoint(
        url, *(os.environ.get(x, "").strip() for x in ("KGACC_SPARQL_TOKEN", "KGACC_CONTACT"))
    )
    return endpoint.read(where or "?s ?p ?o", page_size, decoding), str(endpoint)


def _listed(files: Sequence[str]) -> str:
    return ", ".join(["standard input" if file == "-" else file for file in files])


def _tags(pairs: Sequence[str]) -> dict[str, str]:
    tags = [read_tags(pair) for pair in pairs]
    if not all(tags):
        raise click.UsageError("--tag takes KEY=VALUE, such as type=place")
    return {key: value for own in tags for key, value in own.items()}


def _load_names(target: Target, files: Sequence[str], decoding: Decoding, dry_run: bool) -> None:
    with ExitStack() as stack:
        runner = None if dry_run else stack.enter_context(target.open(create=True))
        feed: Feed[Name] = Feed(
            layouts.NAMES,
            lambda record: [parse_name(record)],
            lambda batch: runner.apply(NAMES, batch) if runner else None,
            Terminal(),
        )
        try:
            feed.read(files, decoding)
        finally:
            if runner:
                feed.keep_refusals(runner)
                runner.note(
                    Entry(time.time(), "load", f"{_listed(files)}: {count(feed.delivered, 'name')}", person())
                )
            done = "Would store" if dry_run else "Produced" if target.broker else "Stored"
            click.echo(f"{done} {count(feed.delivered, 'name')}; {feed.refused:,} refused.")
    if feed.refused:
        raise SystemExit(1)


def _show_examples(deltas: Sequence[Delta], predicates: Sequence[str]) -> None:
    for delta in deltas:
        click.echo(f"  {delta.op:<9}{triple_line(delta)}")
    for predicate in predicates:
        click.echo(f"  filtered {plain(predicate[:_EXAMPLE_LENGTH])}")


def _show_change(before: Estimate, after: Estimate, deletes: int, gold: bool) -> None:
    if unmatched := after.unmatched_deletes - before.unmatched_deletes:
        click.echo(f"{count(unmatched, 'delete')} found nothing to delete.")
        if unmatched > max(1, _MANY_UNMATCHED * deletes):
            note(f"Warning: many deletes match nothing. {SNAPSHOT_FIRST}")
    name, was, now = (
        ("gold set", before.gold, after.gold) if gold else ("graph", before.triples, after.triples)
    )
    click.echo(f"The {name} has {count(now, 'triple')} ({now - was:+,}).")
    reopened = {reopened_warning(x.name) for x in before.strata if x.closed}
    for text in [text for text in after.warnings if text in reopened]:
        note(f"Warning: {text}")
    if (returned := after.returned - before.returned) > 0:
        note(
            f"Warning: this brought back {count(returned, 'triple')} found wrong before. To remove "
            f"{'it' if returned == 1 else 'them'} again, run `kgacc export --fixes | kgacc load -`."
        )
