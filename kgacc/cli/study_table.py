"""A simulation's results as people read them."""

from collections.abc import Sequence

import click
from rich import box
from rich.console import Console
from rich.table import Table

from ..core.settings import Settings
from ..simulation.summary import Summary


def show(summaries: Sequence[Summary], settings: Settings, evolving: bool, has_team: bool) -> None:
    aided = any(s.aids != "none" for s in summaries)
    grid = Table("design", "strata", "interval", *["aids"] * aided, box=box.SIMPLE_HEAD, pad_edge=False)
    for name in (
        "coverage",
        "within ε",
        "bias",
        "labels",
        "hours",
        *(("while pending", "saving") * evolving),
        *(("verdicts", "warned", "stalled") * has_team),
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
