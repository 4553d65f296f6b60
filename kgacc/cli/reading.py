"""Commands that show the state: estimate, tasks and settings."""

import sys
from contextlib import suppress
from typing import get_args

import click
import msgspec

from ..core.errors import SettingsError, StateError
from ..core.records import Verdict
from ..core.settings import resolve, setting_text
from ..formats.output import task_table, write_csv, write_json_lines
from ..formats.tools import label_studio
from .analysing import show_slices
from .judgements import require_judge
from .options import SEE_SETTINGS, json_option, output_options
from .target import Target, target_options
from .text import describe, one_line, plain


@click.command(epilog=SEE_SETTINGS)
@json_option
@click.option("--follow", is_flag=True, help="Keep printing estimates as they change.")
@click.option("--by", metavar="NAME", help="Slice it by predicate, source, batch, score or a tag's key.")
@click.option("--thresholds", is_flag=True, help="Show what each cut-off on the score would keep.")
@target_options()
def estimate(target: Target, as_json: bool, follow: bool, by: str | None, thresholds: bool) -> None:
    """Print the current estimate, or where the graph is wrong."""
    if follow + (by is not None) + thresholds > 1:
        raise click.UsageError("give only one of --follow, --by and --thresholds")
    if by is not None or thresholds:
        show_slices(target, by, as_json)
        return
    # An interrupt that lands in one of the Kafka client's tasks is raised again when the client closes.
    with suppress(*[KeyboardInterrupt] if follow else []), target.open() as runner:
        preview = runner.preview(target.given)
        if preview and follow:
            raise SettingsError("--follow shows the stored settings: change them with `kgacc settings`")
        for current in runner.follow() if follow else [preview.estimate if preview else runner.estimate()]:
            if as_json:
                write_json_lines([current], sys.stdout)
            else:
                click.echo(one_line(current) if follow else describe(current))


@click.command(epilog=SEE_SETTINGS)
@output_options("jsonl", "csv", "xlsx", "label-studio")
@click.option("--notes", is_flag=True, help="Give a table columns for notes, and for why a task is open.")
@click.option("--judge", is_flag=True, help="The tasks for a judge, with a probability to fill in.")
@target_options()
def tasks(target: Target, format_: str, notes: bool, judge: bool) -> None:
    """Print the open tasks, most useful first. Tables have a row per triple, and a verdict to fill in."""
    if format_ == "xlsx" and sys.stdout.isatty():
        raise click.UsageError("a workbook is not text: add `> tasks.xlsx`")
    with target.open() as runner:
        preview = runner.preview(target.given)
        if not judge:
            found = preview.tasks if preview else runner.tasks()
        else:
            require_judge(target, resolve(runner.settings(), target.given, is_empty=True))
            found = preview.judge_tasks if preview else runner.judge_tasks()
    answer = "probability" if judge else "verdict"
    if format_ == "xlsx":
        from ..formats.tables.xlsx_output import write_workbook

        write_workbook(*task_table(found, notes, answer), get_args(Verdict), sys.stdout.buffer)
    elif format_ == "csv":
        write_csv(*task_table(found, notes, answer), sys.stdout)
    else:
        (write_json_lines if format_ == "jsonl" else label_studio.write_tasks)(found, sys.stdout)
    if not found:
        click.echo("There are no open tasks.", err=True)


@click.command()
@json_option
@target_options(show_settings=True)
def settings(target: Target, as_json: bool) -> None:
    """Print the stored settings, after changing those given.

    The seed and m can change only while the graph is empty. Other strata keep every label.
    """
    with target.open(create=bool(target.given)) as runner:
        stored = runner.settings()
    if stored is None:
        raise StateError("no settings are stored yet: start `kgacc worker`, or run `kgacc load`")
    values = msgspec.structs.asdict(stored)
    if as_json:
        write_json_lines([values], sys.stdout)
    else:
        for name, value in values.items():
            click.echo(f"{name:<20}{plain(setting_text(name, value))}")
