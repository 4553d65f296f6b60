"""The tasks command."""

import sys
from typing import get_args

import click

from ...core.evaluator.labellers import lookalikes
from ...core.labels.sheets import parse_sheet_request
from ...core.records.label import Verdict
from ...core.results import Task
from ...core.settings import Settings, resolve
from ...formats.output import task_table, write_csv, write_json_lines
from ...formats.tools import label_studio
from ...jobs.tasks import take_sheet, tasks_against
from ...phrasing.words import change, cost_to_decide, count
from ..help import explained
from ..judgements import require_judge
from ..options import output_options
from ..target import Target, target_options
from ..terminal import note


@explained(
    {
        "kgacc tasks --format csv > sheet.csv": (
            "Write a sheet. Fill in its verdicts, and give it to `kgacc label`."
        ),
        "kgacc tasks --format xlsx --for 'desk 1' > desk1.xlsx": "Write one person's share as a workbook.",
    },
    takes_settings=True,
)
@output_options("jsonl", "csv", "xlsx", "label-studio")
@click.option("--notes", is_flag=True, help="Give a table columns for notes, and for why a task is open.")
@click.option("--judge", is_flag=True, help="The tasks for a judge, with a probability to fill in.")
@click.option(
    "--for", "person", metavar="NAME", help="This person's own share, which others then do not get."
)
@click.option("--against", metavar="NAME", help="What decides whether the graph is better than at this mark.")
@target_options()
def tasks(
    target: Target, format_: str, notes: bool, judge: bool, person: str | None, against: str | None
) -> None:
    """List the triples that people should check.

    The most useful come first. A table has a row for each triple, and a verdict to fill in.
    """
    if format_ == "xlsx" and sys.stdout.isatty():
        raise click.UsageError("a workbook is not text: add `> tasks.xlsx`")
    if judge + (person is not None) + (against is not None) > 1:
        raise click.UsageError("give only one of --for, --judge and --against")
    if against is not None:
        found, answer = _tasks_against(target, against), "verdict"
    elif person is None:
        found, answer = _all_tasks(target, judge)
    else:
        found, answer = _own_tasks(target, person := person.strip()), "verdict"
    if format_ == "xlsx":
        from ...formats.tables.xlsx_output import write_workbook

        with target.open() as runner:
            choices = {"verdict": get_args(Verdict), "kind": runner.state().labels.kinds}
        table = task_table(found, notes, answer, person, has_kind=bool(choices["kind"]) and not judge)
        write_workbook(*table, choices, sys.stdout.buffer)
    elif format_ == "csv":
        write_csv(*task_table(found, notes, answer, person), sys.stdout)
    else:
        (write_json_lines if format_ == "jsonl" else label_studio.write_tasks)(found, sys.stdout)
    if not (found or person or against):
        note("There are no open tasks.")


def _all_tasks(target: Target, judge: bool) -> tuple[list[Task], str]:
    """The tasks, and the name of the column for their answers."""
    with target.open() as runner:
        preview = runner.preview(target.given)
        if not judge:
            return preview.tasks if preview else runner.tasks(), "verdict"
        settings = resolve(runner.settings(), target.given, is_empty=True)
        if settings.assist != "labellers":
            require_judge(settings)
        found = preview.judge_tasks if preview else runner.judge_tasks()
    return found, "verdict" if settings.assist == "labellers" else "probability"


def _tasks_against(target: Target, name: str) -> list[Task]:
    with target.open_as_stored() as runner:
        found, result = tasks_against(runner, name), runner.state().analysis.compare(name)
        if found:
            note(cost_to_decide(result))
        else:
            has_budget = (runner.settings() or Settings()).budget_hours is not None
            why = ["To go on, run `kgacc settings --budget-hours HOURS`."] * (
                has_budget and result.decision == "undecided"
            )
            note(
                " ".join(
                    [f"There are no tasks. {change(result)} since {result.name}.", *result.warnings, *why]
                )
            )
    return found


def _own_tasks(target: Target, person: str) -> list[Task]:
    request = parse_sheet_request({"by": person})
    with target.open_as_stored() as runner:
        found, state = take_sheet(runner, request), runner.state()
    known = [x.name for x in (state.estimate.labellers if state.estimate else ())]
    for text in lookalikes([*known, *state.settings.reviewer_names, *state.sheets]):
        note(f"Note: {text}")
    if again := sum([person in task.answered for task in found]):
        note(
            f"Note: this sheet asks again about {count(again, 'task')}, since verdicts there differ or are "
            '"unsure", and nobody else is left to ask. A reviewer could settle them.'
        )
    if not found:
        others = len(state.tasks_for(person))
        why = f" Others have, or must answer, the {count(others, 'open task')}." if others else ""
        note(f"There are no tasks for {person}.{why}")
    return found
