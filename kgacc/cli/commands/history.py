"""The history and log commands, which list the past."""

import sys
import time

import click

from ...core.analysis.history import parse_period
from ...core.results import STATUS_WORDS
from ...formats.exports import LOG_COLUMNS, history_table, log_rows, write_rows
from ...phrasing.words import duration, percent
from ..help import explained
from ..options import output_options, period_options
from ..target import Target, target_options
from ..text import columns, plain


@explained(
    {
        "kgacc history --by month": "Print a row for each month.",
        "kgacc history --from 2026-11 --format csv > history.csv": "Save the estimates since November.",
    }
)
@click.option(
    "--by", type=click.Choice(["day", "month"]), help="One row for each, with the time under a floor."
)
@period_options
@output_options("text", "jsonl", "csv")
@target_options()
def history(target: Target, by: str | None, start: str | None, end: str | None, format_: str) -> None:
    """List past estimates, the oldest first."""
    period = parse_period(start, end)
    with target.open_as_stored() as runner:
        state = runner.state()
        names, rows = history_table(state.history, state.days, by, period, time.time())
    if format_ != "text":
        write_rows(names, rows, format_, sys.stdout)
        return
    table = [
        [by or "time", "accuracy", "interval", "triples", "status", "under a floor" if by else "decision"]
    ]
    for x in rows:
        last = duration(3600 * x["hours_below"]) if by else x["decision"] or ""
        figures = percent(x["accuracy"]), f"{percent(x['low'])} to {percent(x['high'])}", f"{x['triples']:,}"
        table.append(
            [x[by] if by else f"{x['time'][:19]}Z", *figures, STATUS_WORDS.get(x["status"], ""), last]
        )
    click.echo(
        "\n".join(columns(table, left=(0, 2, 4, 5))) if rows else "There are no estimates in that time."
    )


@explained({"kgacc log --format csv > log.csv": "Save the log as a table."})
@output_options("text", "jsonl", "csv")
@target_options()
def log(target: Target, format_: str) -> None:
    """List who changed what, the oldest first.

    It has changes of settings, loads, retractions, erasures, marks, revised verdicts and alerts. A command's
    person is KGACC_USER, or else the login name.
    """
    with target.open_as_stored() as runner:
        runner.estimate()
        rows = list(log_rows(runner.journal()))
    if format_ != "text":
        write_rows(LOG_COLUMNS, rows, format_, sys.stdout)
        return
    cells = [
        [f"{row['time'][:19]}Z", row["action"], plain(row["by"] or "unknown"), plain(row["text"])]
        for row in rows
    ]
    click.echo("\n".join(columns(cells, left=range(4))) or "Nothing has been logged.")
