"""The tasks command."""

import sys
from typing import get_args

import click

from ...core.records import Verdict
from ...core.settings import resolve
from ...formats.output import task_table, write_csv, write_json_lines
from ...formats.tools import label_studio
from ..judgements import require_judge
from ..options import SEE_SETTINGS, output_options
from ..target import Target, target_options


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
        from ...formats.tables.xlsx_output import write_workbook

        write_workbook(*task_table(found, notes, answer), get_args(Verdict), sys.stdout.buffer)
    elif format_ == "csv":
        write_csv(*task_table(found, notes, answer), sys.stdout)
    else:
        (write_json_lines if format_ == "jsonl" else label_studio.write_tasks)(found, sys.stdout)
    if not found:
        click.echo("There are no open tasks.", err=True)
