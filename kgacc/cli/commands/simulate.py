"""The simulate command."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from ...core.errors import RecordError, StateError
from ...core.records.delta import Delta, parse_delta
from ...core.records.fields import field_name
from ...core.records.judgement import parse_judgement
from ...core.records.label import parse_label
from ...core.settings import resolve
from ...formats import layouts
from ...formats.decoding import Decoding
from ...formats.output import write_json_lines
from ...jobs.feed import Feed
from ...phrasing.words import count
from ...simulation.designs import COMPARISONS, designs
from ...simulation.graphs import Labelled, Recipe
from ...simulation.labellers import FLAWLESS, Judge, Person, Rates, Recorded, Terms, team
from ...simulation.scenarios import SCENARIOS
from ...simulation.study import Study
from ..file_options import FILE, decoding_options
from ..help import explained
from ..options import Whole, json_option, setting_options, share
from ..tables import show
from ..terminal import Terminal, progress_bar
from ..text import plain

_MAX_TRIPLES = 20_000_000
_MOST_PEOPLE = 100
_USUAL = Recipe()


def _sizes(_context: object, _parameter: object, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    low, _, high = (part.strip() for part in text.partition("-"))
    if not (low.isdecimal() and (high or low).isdecimal() and 1 <= int(low) <= int(high or low)):
        raise click.BadParameter("expected a number of triples, or a range such as 1-18")
    return int(low), int(high or low)


def _people(_context: object, _parameter: object, text: str | None) -> tuple[Person, ...] | None:
    if text is None:
        return None
    rates = [[share(rate) for rate in one.split("/", 1)] for one in text.split(",")]
    if len(rates) > _MOST_PEOPLE:
        raise click.BadParameter(f"at most {_MOST_PEOPLE} people")
    return team([(own[0], own[-1]) for own in rates])


@explained(
    {
        "kgacc simulate --accuracy 0.8 --runs 50": "Try a generated graph.",
        "kgacc simulate labelled.csv --runs 200": "Try a graph whose labels you have.",
    },
    takes_settings=True,
)
@click.argument("file", required=False, type=FILE)
@decoding_options(layouts.LABELLED_TRIPLES)
@click.option("--runs", type=Whole(1, 10**6), default=200, help="Seeds to try.")
@click.option(
    "--scenario",
    type=click.Choice(list(SCENARIOS)),
    metavar="NAME",
    default="static",
    help=f"How the graph changes: {', '.join(SCENARIOS)}.",
)
@click.option(
    "--compare",
    type=click.Choice([*COMPARISONS, "none"]),
    multiple=True,
    help="Can be repeated.  By default savings, quorum or designs, whichever fits the other options.",
)
@click.option(
    "--accuracy", type=click.FloatRange(0, 1), help=f"Of the generated graph.  [default: {_USUAL.accuracy}]"
)
@click.option("--entities", type=Whole(1), help=f"Its entities.  [default: {_USUAL.entities}]")
@click.option(
    "--sizes", callback=_sizes, metavar="N|N-N", help="Its triples for each entity.  [default: 1-18]"
)
@click.option(
    "--correlation",
    type=click.FloatRange(0, 0.99),
    help=f"Of its errors within an entity.  [default: {_USUAL.correlation}]",
)
@click.option("--hub", type=click.FloatRange(0, 0.9), help="The share of its triples in one poor entity.")
@click.option("--strata", type=Whole(1, 10**5), help="Deal its entities at random to N sources.")
@click.option(
    "--answered",
    type=click.FloatRange(0.001, 1),
    default=0.2,
    help="The share of open tasks done between looks.",
)
@click.option(
    "--judge",
    metavar="COLUMN|SHARE,SHARE",
    help="FILE's column of a judge's probabilities, or the shares of right and wrong triples that it passes.",
)
@click.option(
    "--labellers",
    callback=_people,
    metavar="SHARE,SHARE,...",
    help="How often each person errs. 0.02/0.3 is on right triples, and on wrong ones.  [default: 0]",
)
@click.option("--jobs", type=Whole(1, 1024), help="Processes.  [default: every core]")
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
    judge: str | None,
    labellers: tuple[Person, ...] | None,
    jobs: int | None,
    plot: Path | None,
    as_json: bool,
    given: dict[str, Any],
    filed: dict[str, Any] | None,
    **recipe: Any,
) -> None:
    """Test the interval and the cost where the truth is known.

    It runs many seeds, on a labelled FILE or a generated graph.
    FILE has s, p, o and label (1/0) for every triple.
    """
    recipe = {name: value for name, value in recipe.items() if value is not None}
    settings = resolve(None, {"assist": judge and "judge", **(filed or {}), **given})
    evolving = scenario != "static"
    if bool(judge) != (settings.assist == "judge"):
        raise click.UsageError("--assist judge needs --judge, and --judge takes no other --assist")
    rates = _rates(judge or "")
    if judge and not (rates or file):
        raise click.UsageError("--judge takes two shares, such as 0.95,0.1, or a column of FILE")
    if file and recipe:
        raise click.UsageError(
            f"--{next(iter(recipe))} describes a generated graph, so it cannot go with FILE"
        )
    for name, value in {**recipe, "answered": answered}.items():
        if value != value:
            raise click.UsageError(f"--{name} takes a number")
    if plot:
        _check_plot(plot)
    graph, recorded = (
        _read(file, Decoding(**reading), None if rates else judge) if file else (_recipe(recipe), None)
    )
    if settings.assist or settings.floor or settings.stratum_floor:
        compare = compare or ("savings",)
    if labellers:
        compare = compare or ("quorum",)
    compare = compare or ("designs",) + ("intervals",) * (not evolving)
    rows = designs(settings, compare, graph, evolving)
    study = Study(graph, rows, scenario, answered, rates or recorded, labellers or FLAWLESS)
    with progress_bar() as progress:
        bar = progress.add_task("Simulating", total=runs)
        summaries = study.run(runs, jobs, lambda: progress.advance(bar))
    title = f"{_describe(graph, file)}; {scenario}; {count(runs, 'run')}"
    if as_json:
        write_json_lines(summaries, sys.stdout)
    else:
        click.echo(f"{title}; margin {settings.epsilon:g} at {settings.confidence * 100:g}%")
        show(summaries, settings, evolving, bool(labellers) or settings.quorum not in (1, "auto"))
    if plot:
        from ...simulation.plot import draw

        draw(summaries, settings.confidence, title, plot)


def _check_plot(path: Path) -> None:
    """Fail before the runs, not after them."""
    try:
        from ...simulation.plot import SUFFIXES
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


def _rates(text: str) -> Rates | None:
    with suppress(click.BadParameter, ValueError):
        right, wrong = map(share, text.split(","))
        return Rates(right, wrong)
    return None


def _read(path: str, decoding: Decoding, judge: str | None) -> tuple[Labelled, Judge | None]:
    layout, judged = layouts.LABELLED_TRIPLES, dict[Terms, float | None]()
    if judge:
        layout = layout._replace(known=layout.known | {"probability"})
        decoding = replace(decoding, columns={**decoding.columns, "probability": judge})
    triples: dict[tuple[object, ...], tuple[Delta, bool]] = {}

    def parse(record: object) -> list[None]:
        delta = parse_delta(record)
        fields = record.items() if isinstance(record, dict) else ()
        verdict = parse_label({key: value for key, value in fields if field_name(key) != "id"}).verdict
        if delta.op != "add" or verdict == "unsure":
            raise RecordError("a simulation needs triples that are each correct or wrong")
        if judge:
            terms = delta.s, delta.p or "", delta.o or ""
            given = dict(zip("spo", terms, strict=True)) | {"probability": dict(fields).get("probability")}
            judged[terms] = parse_judgement(given).probability
        row = delta, verdict == "correct"
        if triples.setdefault((delta.s, delta.p, delta.o), row)[1] != row[1]:
            raise RecordError("this triple has the opposite label on an earlier line")
        return []

    feed: Feed[None] = Feed(layout, parse, lambda _: None, Terminal())
    feed.read([path], decoding)
    if feed.refused or not triples:
        raise RecordError(
            f"{path} has {'bad rows' if feed.refused else 'no triples'}, so nothing was simulated"
        )
    if judge and set(judged.values()) == {None}:
        raise RecordError(f"{path} has no probabilities in a column {judge!r}")
    graph = Labelled([delta for delta, _ in triples.values()], [correct for _, correct in triples.values()])
    return graph, Recorded(judged) if judge else None


def _describe(graph: Labelled | Recipe, file: str | None) -> str:
    if isinstance(graph, Recipe):
        hub = f", a hub with {graph.hub:.0%}" if graph.hub else ""
        return f"{graph.entities:,} generated entities at accuracy {graph.accuracy:g}{hub}"
    accuracy = sum(graph.correct) / len(graph.correct)
    return f"{plain(Path(file or '').name)}: {count(len(graph.deltas), 'triple')} at accuracy {accuracy:.4f}"
