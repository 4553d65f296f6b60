"""The simulate command."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from ..core.errors import RecordError, StateError
from ..core.records import Delta, field_name, parse_delta, parse_label
from ..core.settings import Settings, resolve
from ..formats import layouts
from ..formats.decoding import RECORD_FORMATS, Decoding
from ..formats.output import write_json_lines
from ..simulation.designs import COMPARISONS, designs
from ..simulation.graphs import Labelled, Recipe
from ..simulation.scenarios import SCENARIOS
from ..simulation.study import Study
from ..simulation.summary import Summary
from .feed import Feed
from .file_options import FILE, decoding_options
from .options import SEE_SETTINGS, json_option, setting_options
from .text import count, plain

_MAX_TRIPLES = 20_000_000
_USUAL = Recipe()


def _sizes(_context: object, _parameter: object, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    low, _, high = (part.strip() for part in text.partition("-"))
    if not (low.isdecimal() and (high or low).isdecimal() and 1 <= int(low) <= int(high or low)):
        raise click.BadParameter("expected a number of triples, or a range such as 1-18")
    return int(low), int(high or low)


@click.command(epilog=SEE_SETTINGS)
@click.argument("file", required=False, type=FILE)
@decoding_options(RECORD_FORMATS)
@click.option(
    "--runs", type=click.IntRange(1, 10**6), metavar="N", default=200, show_default=True, help="Seeds to try."
)
@click.option(
    "--scenario",
    type=click.Choice(list(SCENARIOS)),
    metavar="NAME",
    default="static",
    show_default=True,
    help=f"How the graph changes: {', '.join(SCENARIOS)}.",
)
@click.option(
    "--compare",
    type=click.Choice([*COMPARISONS, "none"]),
    multiple=True,
    help="Can be repeated.  [default: designs, and intervals if static]",
)
@click.option(
    "--accuracy", type=click.FloatRange(0, 1), help=f"Of the generated graph.  [default: {_USUAL.accuracy}]"
)
@click.option(
    "--entities", type=click.IntRange(1), metavar="N", help=f"Its entities.  [default: {_USUAL.entities}]"
)
@click.option(
    "--sizes", callback=_sizes, metavar="N|N-N", help="Its triples for each entity.  [default: 1-18]"
)
@click.option(
    "--correlation",
    type=click.FloatRange(0, 0.99),
    help=f"Of its errors within an entity.  [default: {_USUAL.correlation}]",
)
@click.option("--hub", type=click.FloatRange(0, 0.9), help="The share of its triples in one poor entity.")
@click.option(
    "--strata", type=click.IntRange(1, 10**5), metavar="N", help="Deal its entities at random to N sources."
)
@click.option(
    "--answered",
    type=click.FloatRange(0.001, 1),
    default=0.2,
    show_default=True,
    help="The share of open tasks done between looks.",
)
@click.option("--jobs", type=click.IntRange(1, 1024), metavar="N", help="Processes.  [default: every core]")
@click.option(
    "--plot", type=click.Path(dir_okay=False, path_type=Path), help="Draw the result to a PNG, SVG or PDF."
)
@json_option
@setting_options(hidden=True)
def simulate(
    file: str | None,
    reading: dict[str, Any],
    runs: int,
    scenario: str,
    compare: Sequence[str],
    answered: float,
    jobs: int | None,
    plot: Path | None,
    as_json: bool,
    given: dict[str, Any],
    **recipe: Any,
) -> None:
    """Measure coverage and cost over many seeds, on a labelled FILE or a generated graph.

    FILE has s, p, o and label (1/0) for every triple.
    """
    recipe = {name: value for name, value in recipe.items() if value is not None}
    settings, evolving = resolve(None, given), scenario != "static"
    if file and recipe:
        raise click.UsageError(
            f"--{next(iter(recipe))} describes a generated graph, so it cannot go with FILE"
        )
    for name, value in {**recipe, "answered": answered}.items():
        if value != value:
            raise click.UsageError(f"--{name} takes a number")
    if plot:
        _check_plot(plot)
    graph = _read(file, Decoding(**reading)) if file else _recipe(recipe)
    compare = compare or ("designs",) + ("intervals",) * (not evolving)
    study = Study(graph, designs(settings, compare, graph, evolving), scenario, answered)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Simulating", total=runs)
        summaries = study.run(runs, jobs, lambda: progress.advance(bar))
    title = f"{_describe(graph, file)}; {scenario}; {count(runs, 'run')}"
    if as_json:
        write_json_lines(summaries, sys.stdout)
    else:
        click.echo(f"{title}; margin {settings.epsilon:g} at {settings.confidence * 100:g}%")
        _show(summaries, settings, evolving)
    if plot:
        from ..simulation.plot import draw

        draw(summaries, settings.confidence, title, plot)


def _check_plot(path: Path) -> None:
    """Fail before the runs, not after them."""
    try:
        from ..simulation.plot import SUFFIXES
    except ImportError:
        raise StateError("--plot needs matplotlib: run `pip install matplotlib`") from None
    if path.suffix.lower() not in SUFFIXES or not path.parent.is_dir():
        raise click.UsageError(
            f"--plot takes a file in a folder that exists, ending in {' or '.join(SUFFIXES)}"
        )


def _recipe(given: dict[str, Any]) -> Recipe:
    recipe = Recipe(**given)
    if recipe.entities * recipe.sizes[1] / (1 - recipe.hub) > _MAX_TRIPLES:
        raise click.UsageError(f"a generated graph can have at most {_MAX_TRIPLES:,} triples")
    return recipe


def _read(path: str, decoding: Decoding) -> Labelled:
    triples: dict[tuple[object, ...], tuple[Delta, bool]] = {}

    def parse(record: object) -> list[None]:
        delta = parse_delta(record)
        fields = record.items() if isinstance(record, dict) else ()
        verdict = parse_label({key: value for key, value in fields if field_name(key) != "id"}).verdict
        if delta.op != "add" or verdict == "unsure":
            raise RecordError("a simulation needs triples that are each correct or wrong")
        row = delta, verdict == "correct"
        if triples.setdefault((delta.s, delta.p, delta.o), row)[1] != row[1]:
            raise RecordError("this triple has the opposite label on an earlier line")
        return []

    feed: Feed[None] = Feed(layouts.LABELLED_TRIPLES, parse, lambda _: None)
    feed.read([path], decoding)
    if feed.refused or not triples:
        raise RecordError(
            f"{path} has {'bad rows' if feed.refused else 'no triples'}, so nothing was simulated"
        )
    return Labelled([delta for delta, _ in triples.values()], [correct for _, correct in triples.values()])


def _describe(graph: Labelled | Recipe, file: str | None) -> str:
    if isinstance(graph, Recipe):
        hub = f", a hub with {graph.hub:.0%}" if graph.hub else ""
        return f"{graph.entities:,} generated entities at accuracy {graph.accuracy:g}{hub}"
    accuracy = sum(graph.correct) / len(graph.correct)
    return f"{plain(Path(file or '').name)}: {count(len(graph.deltas), 'triple')} at accuracy {accuracy:.4f}"


def _show(summaries: Sequence[Summary], settings: Settings, evolving: bool) -> None:
    grid = Table("design", "strata", "interval", box=box.SIMPLE_HEAD, pad_edge=False)
    for name in (
        "coverage",
        "within ε",
        "bias",
        "labels",
        "hours",
        *(("while pending", "saving") * evolving),
    ):
        grid.add_column(name, justify="right")
    for s in summaries:
        cells = [
            s.design + " afresh" * s.afresh,
            s.strata,
            s.interval,
            f"{s.coverage:.3f} ± {s.coverage_error:.3f}",
        ]
        cells += [
            f"{s.within_epsilon:.3f}",
            "" if s.bias is None else f"{s.bias:+.4f}",
            f"{s.labels:.0f}",
            f"{s.hours:.2f}",
        ]
        if evolving:
            cells += [
                "" if s.afresh else f"{s.pending_coverage:.3f}",
                "" if s.saving is None else f"{s.saving:.0%}",
            ]
        grid.add_row(*cells, style="bold" if s.recommended else None)
    Console(width=140, highlight=False).print(grid)
    if evolving:
        path = summaries[0].steps
        click.echo("Mean truth    " + " ".join(f"{step.truth:.3f}" for step in path))
        click.echo(
            "Mean estimate " + " ".join("none " if s.accuracy is None else f"{s.accuracy:.3f}" for s in path)
        )
    for s in summaries:
        if s.recommended:
            click.echo(
                f"Recommended: {s.design} (--m {s.m or 'all'} --stratify-by {s.strata}), the cheapest here "
                f"whose coverage is {settings.confidence:g} within Monte Carlo error."
            )
