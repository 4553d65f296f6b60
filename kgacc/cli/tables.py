"""Slices, thresholds and a simulation's results as tables in a terminal."""

from collections import Counter
from collections.abc import Mapping, Sequence

import click
from rich import box
from rich.console import Console
from rich.table import Table

from ..core.records.times import PERIODS
from ..core.results import Slice, SliceChange, Threshold
from ..core.sampling.reports import TermName
from ..core.settings import Settings
from ..phrasing.words import interval, percent, share, shift
from ..simulation.summary import Summary
from .text import ROWS_SHOWN, columns, more, plain

_FEW = "too few labels"
_KINDS_SHOWN = 3


def slice_table(
    by: str, slices: Sequence[Slice], term_names: Mapping[str, TermName], confidence: float
) -> list[str]:
    rows = [[plain(by), "share", "accuracy", "interval", "labelled", "likely wrong", ""]]
    for one in slices[-ROWS_SHOWN:] if by.strip().lower() in PERIODS else slices[:ROWS_SHOWN]:
        wrong = "unknown" if one.wrong is None else f"{one.wrong:,}"
        note = "; ".join(filter(None, [_FEW * (not one.enough), _kinds(Counter(one.kinds), _KINDS_SHOWN)]))
        rows.append([_title(one.name, term_names), *_figures(one), wrong, note])
    lines = [*columns(rows, left=(0, 3, 6)), *more(slices)]
    if kinds := sum((Counter(one.kinds) for one in slices), Counter[str]()):
        lines += ["", f"Kinds of error: {_kinds(kinds, ROWS_SHOWN)}."]
    if len(slices) > 1:
        lines += [
            "",
            f"Each {share(confidence)} interval holds by itself. The worst of many looks worse than it is.",
        ]
    return lines


def kind_table(kinds: Sequence[Slice]) -> list[str]:
    rows = [[plain(x.name), percent(x.share), interval(x), f"{x.labelled:,}", f"{x.wrong:,}"] for x in kinds]
    return columns(
        [["kind of error", "share of the graph", "interval", "found", "likely wrong"], *rows], left=(0, 2)
    )


def threshold_table(thresholds: Sequence[Threshold]) -> list[str]:
    rows = [[f"{one.score:.15g}", *_figures(one), _FEW * (not one.enough)] for one in thresholds]
    return columns([["score from", "kept", "accuracy", "interval", "labelled", ""], *rows], left=(3, 5))


def change_table(by: str, slices: Sequence[SliceChange], term_names: Mapping[str, TermName]) -> list[str]:
    rows = [[plain(by), "triples then", "now", "correct triples", "accuracy", "labelled"]]
    for x in slices[:ROWS_SHOWN]:
        correct = "unknown" if x.correct_difference is None else f"{x.correct_difference:+,}"
        accuracy = "new" if not x.triples_then else "gone" if not x.triples_now else shift(x)
        sizes = f"{x.triples_then:,}", f"{x.triples_now:,}"
        rows.append([_title(x.name, term_names), *sizes, correct, accuracy, f"{x.labelled:,}"])
    note = "The numbers of triples are estimates. Each interval holds by itself, so a few of many will miss."
    return [*columns(rows, left=(0, 4)), *more(slices), "", note]


def _title(name: str, term_names: Mapping[str, TermName]) -> str:
    called = term_names.get(name, TermName()).name
    return plain(f"{called} ({name})" if called else name)


def _figures(one: Slice | Threshold) -> list[str]:
    return [percent(one.share), percent(one.accuracy), interval(one), f"{one.labelled:,}"]


def _kinds(kinds: Counter[str], most: int) -> str:
    return ", ".join(f"{plain(kind)} {n:,}" for kind, n in kinds.most_common(most))


def show(summaries: Sequence[Summary], settings: Settings, evolving: bool, has_team: bool) -> None:
    aided = any(s.aids != "none" for s in summaries)
    grid = Table("design", "strata", "interval", *["aids"] * aided, box=box.SIMPLE_HEAD, pad_edge=False)
    figures = ["coverage", "within ε", "bias", "labels", "hours"]
    for name in (
        figures + ["while pending", "saving"] * evolving + ["verdicts", "warned", "stalled"] * has_team
    ):
        grid.add_column(name, justify="right")
    for s in summaries:
        cells = [
            s.design + " afresh" * s.afresh,
            s.strata,
            s.interval,
            *[s.aids] * aided,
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
        if has_team:
            cells += [f"{s.verdicts:.0f}", f"{s.warned:.0%}", f"{s.stalled:.0%}"]
        grid.add_row(*cells, style="bold" if s.recommended else None)
    Console(width=140, highlight=False).print(grid)
    first = summaries[0]
    if first.against_unaided is not None:
        whose = "the reviewers'" if settings.assist == "labellers" else "the"
        click.echo(f"With {first.aids}, it takes {first.against_unaided:.2f} of {whose} hours without.")
    if first.decisions:
        click.echo("Decisions: " + ", ".join(f"{name} {x:.1%}" for name, x in first.decisions.items()) + ".")
    if evolving:
        path = summaries[0].steps
        click.echo("Mean truth    " + " ".join(f"{step.truth:.3f}" for step in path))
        click.echo(
            "Mean estimate " + " ".join("none " if s.accuracy is None else f"{s.accuracy:.3f}" for s in path)
        )
    for s in summaries:
        if s.recommended:
            quorum = f" --quorum {s.quorum}" * has_team
            click.echo(
                f"Recommended: {s.design} (--m {s.m or 'all'} --stratify-by {s.strata}{quorum}), the "
                f"cheapest here whose coverage is {settings.confidence:g} within Monte Carlo error."
            )
