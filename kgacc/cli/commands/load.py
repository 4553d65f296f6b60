"""The load command."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import click

from ...core.errors import RecordError
from ...core.inputs import DELTAS, GOLD, NAMES, ShardInput
from ...core.names.choice import naming_predicates
from ...core.records import Delta, Name, Naming, parse_delta, parse_name
from ...core.results import SNAPSHOT_FIRST, Estimate
from ...core.settings import Settings
from ...core.tags import read_tags
from ...formats import layouts
from ...formats.decoding import FORMATS, Decoding
from ...formats.deltas import EXAMPLES, DeltaParser
from ...formats.words import count
from ...runners.protocol import Runner
from ...runners.snapshot import Snapshot
from ...runners.sqlite import scratch_store
from ..feed import MOST_SHOWN, Feed
from ..file_options import FILE, decoding_options
from ..options import SEE_SETTINGS
from ..target import Target, target_options
from ..text import plain

_MANY_UNMATCHED = 0.1
_EXAMPLE_LENGTH = 200


class _Sink:
    """Counts deltas on their way to the runner. A dry run has none."""

    def __init__(self, runner: Runner | None, kind: ShardInput[Delta]) -> None:
        self._runner, self._kind = runner, kind
        self.counts: Counter[str] = Counter()
        self.examples: list[Delta] = []

    def send(self, deltas: Sequence[Delta]) -> None:
        if self._runner and deltas:
            self._runner.apply(self._kind, deltas)
        deltas = [delta for delta in deltas if type(delta) is not Naming]
        self.counts.update([delta.op for delta in deltas])
        self.examples += deltas[: EXAMPLES - len(self.examples)]

    def __str__(self) -> str:
        return f"{count(self.counts['add'], 'add')} and {count(self.counts['delete'], 'delete')}"


@click.command(epilog=SEE_SETTINGS)
@click.argument("files", nargs=-1, type=FILE)
@decoding_options(FORMATS)
@click.option("--source", help="The source of rows that name none.")
@click.option("--batch", help="The batch of rows that name none.")
@click.option("--delete", is_flag=True, help="Treat every row as a delete.")
@click.option("--cause", help="The cause of rows that name none: `audit` if labels led to them.")
@click.option("--replace", is_flag=True, help="FILES are a full snapshot: apply only the difference.")
@click.option("--keep-other-sources", is_flag=True, help="With --replace, delete only triples of --source.")
@click.option(
    "--tag", multiple=True, metavar="KEY=VALUE", help="A tag for rows that lack it. Can be repeated."
)
@click.option("--gold", is_flag=True, help="Change the gold set, against which recall is measured.")
@click.option("--names", is_flag=True, help="FILES say what terms are called: term, name, description, url.")
@click.option("--sparql", metavar="URL", help="Read an endpoint's triples, page by page, in place of FILES.")
@click.option(
    "--where", metavar="PATTERN", help="With --sparql, what binds ?s, ?p and ?o.  [default: ?s ?p ?o]"
)
@click.option(
    "--page-size", type=click.IntRange(1, 10**6), default=10_000, show_default=True, help="With --sparql."
)
@click.option("--dry-run", is_flag=True, help="Show what would be applied, filtered and refused.")
@target_options()
def load(
    target: Target,
    files: tuple[str, ...],
    reading: dict[str, Any],
    delete: bool,
    replace: bool,
    keep_other_sources: bool,
    gold: bool,
    names: bool,
    dry_run: bool,
    tag: tuple[str, ...],
    sparql: str | None,
    where: str | None,
    page_size: int,
    **fields: str | None,
) -> None:
    """Apply the deltas in FILES, or produce them to Kafka. `-` is standard input.

    Good rows are kept. Bad rows are named by line, and make the exit status 1.
    """
    if bool(files) == bool(sparql) or (where and not sparql) or (sparql and names):
        raise click.UsageError(
            "give FILES, or else --sparql and perhaps --where"
            if files or sparql
            else "Missing argument 'FILES...'."
        )
    if names:
        if delete or replace or gold or tag or any(fields.values()):
            raise click.UsageError(
                "--names takes none of --delete, --replace, --gold, --source, --batch, --tag and --cause"
            )
        _load_names(target, files, Decoding(**reading), dry_run)
        return
    if replace and delete:
        raise click.UsageError("give --replace or --delete, not both")
    if keep_other_sources and (gold or not (replace and fields["source"])):
        raise click.UsageError("--keep-other-sources needs --replace and --source, and is not for --gold")
    decoding, defaults = Decoding(**reading), {name: value for name, value in fields.items() if value}
    parse_delta({"op": "delete", "s": "any", **defaults})
    kind, read = GOLD if gold else DELTAS, _reader(files, sparql, where, page_size, decoding)

    with ExitStack() as stack:
        runner = None
        if not dry_run or (replace and target.exists):
            runner = stack.enter_context(target.open(create=not dry_run))
        naming = (
            naming_predicates(runner.settings() or Settings()) if runner and not (gold or dry_run) else ()
        )
        parser = DeltaParser(decoding, delete, defaults, naming, _tags(tag))
        sink = _Sink(None if dry_run else runner, kind)
        before = runner.estimate() if runner and not (dry_run or target.broker) else None
        shown = EXAMPLES if dry_run else MOST_SHOWN
        feed = Feed(layouts.DELTAS, parser, sink.send, shown)
        try:
            if replace:
                snapshot = Snapshot(
                    stack.enter_context(scratch_store()), runner.stored(kind) if runner else iter(())
                )
                feed = Feed(
                    layouts.DELTAS,
                    lambda record: _only_adds(parser(record)),
                    lambda adds: sink.send(snapshot.news(adds)),
                    shown,
                )
                read(feed)
                if feed.refused or not snapshot.taken:
                    why = "has errors" if feed.refused else "is empty"
                    raise RecordError(f"the snapshot {why}, so nothing is deleted")
                if feed.doubt:
                    raise RecordError(
                        f"the snapshot may not have been read whole, so nothing is deleted. {feed.doubt}"
                    )
                for deletes in snapshot.missing(
                    fields["source"] if keep_other_sources else None, fields["cause"]
                ):
                    sink.send(deletes)
            else:
                read(feed)
        finally:
            if runner and not dry_run:
                feed.keep_refusals(runner)
            topic = f"{target.name}.{kind.name}"
            done = f"Produced {sink} to {topic}" if target.broker else f"Applied {sink}"
            filtered = f"{parser.filtered:,} filtered out; " if parser.filtered else ""
            click.echo(f"{f'Would apply {sink}' if dry_run else done}; {filtered}{feed.refused:,} refused.")
        if dry_run:
            _show_examples(sink.examples, parser.filtered_examples)
        elif runner and before:
            _show_change(before, runner.estimate(), sink.counts["delete"], gold)
    if feed.refused:
        raise SystemExit(1)


def _reader(
    files: Sequence[str], url: str | None, where: str | None, page_size: int, decoding: Decoding
) -> Callable[[Feed[Delta]], None]:
    if url is None:
        return lambda feed: feed.read(files, decoding)
    from ...formats.rdf.endpoint import Endpoint

    endpoint = Endpoint(url, os.environ.get("KGACC_SPARQL_TOKEN", "").strip())
    return lambda feed: feed.take(endpoint.read(where or "?s ?p ?o", page_size, decoding), str(endpoint))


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
        )
        try:
            feed.read(files, decoding)
        finally:
            if runner:
                feed.keep_refusals(runner)
            done = "Would store" if dry_run else "Produced" if target.broker else "Stored"
            click.echo(f"{done} {count(feed.delivered, 'name')}; {feed.refused:,} refused.")
    if feed.refused:
        raise SystemExit(1)


def _only_adds(deltas: list[Delta]) -> list[Delta]:
    if any(delta.op == "delete" and type(delta) is not Naming for delta in deltas):
        raise RecordError("a snapshot cannot hold a delete")
    return deltas


def _show_examples(deltas: Sequence[Delta], predicates: Sequence[str]) -> None:
    lines = [f"{d.op:<9}{' | '.join(x for x in (d.s, d.p, d.o) if x is not None)}" for d in deltas]
    for line in [*lines, *(f"filtered {predicate}" for predicate in predicates)]:
        click.echo(f"  {plain(line[:_EXAMPLE_LENGTH])}")


def _show_change(before: Estimate, after: Estimate, deletes: int, gold: bool) -> None:
    if unmatched := after.unmatched_deletes - before.unmatched_deletes:
        click.echo(f"{count(unmatched, 'delete')} found nothing to delete.")
        if unmatched > max(1, _MANY_UNMATCHED * deletes):
            click.echo(f"Warning: many deletes match nothing. {SNAPSHOT_FIRST}", err=True)
    name, was, now = (
        ("gold set", before.gold, after.gold) if gold else ("graph", before.triples, after.triples)
    )
    click.echo(f"The {name} has {count(now, 'triple')} ({now - was:+,}).")
