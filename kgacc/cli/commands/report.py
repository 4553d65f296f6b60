"""The report command."""

from pathlib import Path

import click

from ...core.analysis.history import parse_period
from ..help import explained
from ..options import period_options
from ..target import Target, target_options
from ..text import plain


@explained(
    {
        "kgacc report report.html": "Write the report as of now.",
        "kgacc report november.html --from 2026-11 --to 2026-11 --public": (
            "Write one month's report for a customer."
        ),
    }
)
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@click.option("--title", help="What to call the graph.  [default: its name, unless --public]")
@period_options
@click.option(
    "--public", is_flag=True, help="Give figures, dates and the method, and no text from the graph."
)
@click.option("--by", multiple=True, metavar="NAME", help="Show these slices alone, even if --public.")
@click.option(
    "--against", multiple=True, metavar="NAME", help="Compare with these marks alone, even if --public."
)
@target_options()
def report(
    target: Target,
    file: Path,
    title: str | None,
    start: str | None,
    end: str | None,
    public: bool,
    by: tuple[str, ...],
    against: tuple[str, ...],
) -> None:
    """Write a report as one web page.

    The page needs no network, and prints well. FILE ends in .html, or is `-` for standard output.
    """
    from ...report.page import render

    if str(file) != "-" and not (file.suffix.lower() in (".html", ".htm") and file.parent.is_dir()):
        raise click.UsageError("FILE must end in .html, in a folder that exists. For a PDF, print the page.")
    with target.open_as_stored() as runner:
        title = title or ("the graph" if public else target.title)
        page = render(runner.state(), title, None, parse_period(start, end), public, by, against)
    with click.open_file(file, "w", "utf-8", "replace", atomic=True) as out:
        out.write(page)
    if str(file) != "-":
        click.echo(f"Wrote {plain(str(file))}.")
