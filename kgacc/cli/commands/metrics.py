"""The metrics command."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import click

from ...core.errors import RecordError
from ...core.recall.rankings import Rankings
from ...core.settings import DEFAULT_KS
from ...formats import layouts
from ...formats.decoding import Decoding
from ...formats.deltas import DeltaParser
from ...formats.output import write_json_lines
from ...jobs.feed import Feed
from ...metrics import Metrics, evaluate
from ...phrasing.words import count
from ..file_options import FILE, decoding_options, read_columns
from ..help import explained
from ..options import Command, json_option
from ..terminal import Terminal, note
from ..text import columns, plain

_PREDICATES_SHOWN = 30
_AT_K = {
    "precision_at_k": "precision at K",
    "mean_recall_over_queries": "mean recall at K over queries",
    "mean_recall_over_predicates": "mean recall at K over predicates",
}


def _for_one_file(side: str) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for name, placeholder in (("records", "PATH"), ("columns", "FIELD=COLUMN,..."), ("format", "FORMAT")):
            help_ = f"--{name} for the {side} file alone."
            command = click.option(f"--{side}-{name}", metavar=placeholder, help=help_)(command)
        return command

    return decorate


def _decoding(side: str, reading: dict[str, Any], given: dict[str, str | None]) -> Decoding:
    own: dict[str, Any] = {
        x.removeprefix(side): text for x, text in given.items() if text and x.startswith(side)
    }
    if "columns" in own:
        own["columns"] = read_columns([own["columns"]])
    return Decoding(**reading | own)


@explained(
    {
        "kgacc metrics --gold gold.csv --predicted found.csv -k 10": (
            "Score an extractor's output, and its ten best for each subject."
        )
    }
)
@click.option("--gold", type=FILE, required=True, help="What should have been found.")
@click.option("--predicted", type=FILE, required=True, help="What was found, with a score or best first.")
@click.option(
    "-k",
    "ks",
    type=click.IntRange(1),
    metavar="K",
    multiple=True,
    default=DEFAULT_KS,
    help="Where to cut each query's list. Can be repeated.",
)
@click.option(
    "--graph-constraint", is_flag=True, help="Keep only the best predicate for a subject and object."
)
@click.option(
    "--min-grade", type=click.IntRange(1), default=1, help="The least grade that makes an item gold."
)
@decoding_options(layouts.RANKINGS)
@_for_one_file("gold")
@_for_one_file("predicted")
@json_option
def metrics(
    gold: str,
    predicted: str,
    ks: Sequence[int],
    graph_constraint: bool,
    min_grade: int,
    reading: dict[str, Any],
    as_json: bool,
    **own: str | None,
) -> None:
    """Score predictions against a gold set.

    Rows have s, p and o, or an item, and may have a query and a score. Without a query, the subject is one.
    """
    if gold == predicted == "-":
        raise click.UsageError("only one of the files can be standard input")
    wanted = _Side(gold, _decoding("gold_", reading, own), min_grade)
    found = _Side(predicted, _decoding("predicted_", reading, own), None)
    if absent := wanted.absent & found.absent:
        raise RecordError(f"neither file has a column {min(absent)}, which --columns names")
    if dropped := wanted.rankings.drop_irrelevant():
        note(f"Note: {count(dropped, 'row')} with a grade under {min_grade} left out of the gold.")
    if (by := found.rankings.ranked_by) != "score":
        note(f"Note: predictions are ranked by {plain(by) if by else 'their order in the file'}.")
    gold_sets = {query: set(items) for query, items in wanted.rankings.scores().items()}
    results = evaluate(gold_sets, found.ranked(), ks, graph_constraint=graph_constraint)
    if as_json:
        write_json_lines(results, sys.stdout)
    else:
        click.echo("\n".join(_table(results)))
    if results[0].skipped_queries and results[0].recall == 0:
        note("Note: nothing matches. Do both files name their queries and terms in the same way?")


class _Side:
    def __init__(self, path: str, decoding: Decoding, least_grade: int | None) -> None:
        self.rankings, self._parser, self._is_trec = Rankings(least_grade), DeltaParser(decoding), False
        feed: Feed[None] = Feed(layouts.RANKINGS, self._take, lambda _: None, Terminal())
        feed.read([path], decoding, needs_columns=False)
        if feed.refused:
            raise RecordError(f"{path} has bad rows, so nothing was scored")
        self.absent = feed.absent or frozenset()

    def ranked(self) -> dict[Any, Any]:
        """In a TREC run, ties go as trec_eval has them: to the item that sorts last."""
        scores = self.rankings.scores()
        if not self._is_trec:
            return scores
        return {
            query: sorted(own, key=lambda item: (own[item], item), reverse=True)
            for query, own in scores.items()
        }

    def _take(self, record: object) -> list[None]:
        self._is_trec |= isinstance(record, dict) and record.get("trec") is True
        if self._parser.passes(record):
            self.rankings.take(record)
        return []


def _table(results: Sequence[Metrics]) -> list[str]:
    first, ks = results[0], [f"K={result.k}" for result in results]
    lines = [
        f"{first.gold:,} gold and {first.predicted:,} predicted. Queries with gold: {first.queries:,}.",
        f"Over all predictions: precision {_share(first.precision)}, recall {_share(first.recall)}, "
        f"F1 {_share(first.f1)}",
        "",
        *columns(
            [["", *ks], *([name, *(_share(getattr(r, x)) for r in results)] for x, name in _AT_K.items())]
        ),
    ]
    if worst := first.predicates[:_PREDICATES_SHOWN]:
        recalls = [{x.predicate: _share(x.recall_at_k) for x in result.predicates} for result in results]
        rows = ([plain(x.predicate), f"{x.gold:,}", *(at_k[x.predicate] for at_k in recalls)] for x in worst)
        lines += ["", *columns([["recall by predicate, worst first", "gold", *ks], *rows])]
    if more := len(first.predicates) - len(worst):
        lines.append(f"and {more:,} more, which --json lists")
    if first.skipped_queries or first.skipped_predicates:
        skipped = f"queries {first.skipped_queries:,}, predicates {first.skipped_predicates:,}"
        lines += ["", f"Left out of the means, having no gold: {skipped}."]
    return lines


def _share(value: float | None) -> str:
    return "none" if value is None else f"{value:.3f}"
