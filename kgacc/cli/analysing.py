"""The owner's next questions: where it is wrong, whether it got better, and what to send round."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from ..core.analysis.marks import parse_mark
from ..core.errors import SettingsError
from ..formats.output import write_json_lines
from ..formats.words import change, count, percent
from ..runners.marking import put_mark
from ..runners.protocol import Runner
from .options import flag, json_option
from .slice_tables import slice_table, threshold_table
from .target import Target, target_options
from .text import columns, plain

_UNFINISHED = "Tasks are open, so intervals are wider than they will be."


@contextmanager
def _as_stored(target: Target) -> Iterator[Runner]:
    with target.open() as runner:
        if runner.preview(target.given):
            given = ", ".join(map(flag, target.given))
            raise SettingsError(
                f"this goes by the stored settings: change them with `kgacc settings` ({given})"
            )
        yield runner


def show_slices(target: Target, by: str | None, as_json: bool) -> None:
    """Without `by`, the thresholds."""
    with _as_stored(target) as runner:
        state = runner.state()
    slices = [] if by is None else state.analysis.slices(by)
    thresholds = state.analysis.thresholds() if by is None or by.strip().lower() == "score" else []
    if as_json:
        write_json_lines(thresholds if by is None else slices, sys.stdout)
    else:
        tables = [slice_table(by or "", slices, state.glosses, state.settings.confidence)] if slices else []
        tables += [threshold_table(thresholds)] if thresholds else []
        click.echo("\n\n".join(map("\n".join, tables)), nl=bool(tables))
    if state.estimate and state.estimate.status == "empty":
        click.echo("The graph is empty.", err=True)
    elif by is None and not thresholds:
        click.echo("No sampled triple has a score.", err=True)
    elif state.tasks:
        click.echo(_UNFINISHED, err=True)


@click.command()
@click.argument("name_", metavar="[NAME]", required=False)
@click.option("--remove", is_flag=True, help="Drop the mark.")
@target_options()
def mark(target: Target, name_: str | None, remove: bool) -> None:
    """Keep this version of the graph as NAME, to compare with later. Without NAME, list the marks."""
    with _as_stored(target) as runner:
        if name_ is None:
            if remove:
                raise click.UsageError("--remove needs a NAME")
            rows = [[plain(one.name), f"{one.time[:19]}Z"] for one in runner.state().analysis.marks.values()]
            click.echo("\n".join(columns(rows)) or "There are no marks.")
            return
        earlier = put_mark(runner, given := parse_mark({"name": name_, "remove": remove}))
        estimate = runner.estimate()
    if remove:
        click.echo(f"Removed the mark {given.name}.")
        return
    replaced = f" It replaces that of {earlier.time[:19]}Z." if earlier else ""
    click.echo(f"Marked {count(estimate.triples, 'triple')} as {given.name}.{replaced}")
    if estimate.status == "sampling":
        click.echo(
            "Answer the open tasks before the graph changes, or the comparison will be wide.", err=True
        )


@click.command()
@click.argument("name_", metavar="NAME")
@json_option
@target_options()
def compare(target: Target, name_: str, as_json: bool) -> None:
    """Print the accuracy now, less that at the mark NAME, with its interval."""
    with _as_stored(target) as runner:
        state = runner.state()
    found = state.analysis.compare(name_)
    if as_json:
        write_json_lines([found], sys.stdout)
    else:
        click.echo(f"{change(found)} since {found.name} ({found.time[:19]}Z).")
        if found.changed:
            level = f"{state.settings.confidence * 100:g}%"
            click.echo(f"The interval is at {level}. At most {percent(found.changed)} of the triples differ.")
    if state.tasks and found.changed:
        click.echo(_UNFINISHED, err=True)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@click.option("--title", help="What to call the graph.  [default: its name]")
@target_options()
def report(target: Target, file: Path, title: str | None) -> None:
    """Write FILE.html: one page that needs no network, and prints well. `-` is standard output."""
    from ..report.page import render

    if str(file) != "-" and not (file.suffix.lower() in (".html", ".htm") and file.parent.is_dir()):
        raise click.UsageError("FILE must end in .html, in a folder that exists. For a PDF, print the page.")
    with _as_stored(target) as runner:
        page = render(runner.state(), title or target.title)
    with click.open_file(file, "w", "utf-8", "replace", atomic=True) as out:
        out.write(page)
    if str(file) != "-":
        click.echo(f"Wrote {plain(str(file))}.")
