"""Prints for people: sentences whose commands work on the graph that was named, and progress."""

import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import click
from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    ProgressColumn,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)

from ..jobs.feed import Listener
from ..phrasing import words
from .text import plain

_FLAGS = "kgacc.flags"


def remember(flags: Sequence[str]) -> None:
    """Keep the options with which the user pointed this command at a graph."""
    click.get_current_context().meta[_FLAGS] = shlex.join(flags)


def aimed(text: str) -> str:
    context = click.get_current_context(silent=True)
    return words.aimed(text, context.meta.get(_FLAGS, "") if context else "")


def say(text: str) -> None:
    """Print a line of the result, which may hold users' text."""
    click.echo(aimed(plain(text)))


def note(text: str) -> None:
    """Print a line that is no part of the result, on standard error."""
    click.echo(aimed(plain(text)), err=True)


def progress_bar(*columns: ProgressColumn | str) -> Progress:
    """A bar that shows on a terminal alone, and leaves nothing behind."""
    console = Console(stderr=True)
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


class Terminal(Listener):
    """Shows on standard error how the reading of files goes."""

    def note(self, text: str) -> None:
        self.refuse(f"Note: {text}")

    def refuse(self, text: str) -> None:
        # While the bar shows, rich has replaced sys.stderr in order to print above it.
        print(plain(text), file=sys.stderr)

    @contextmanager
    def reading(self, name: str, size: int | None) -> Iterator[Callable[[int, int], None]]:
        title, records = TextColumn("{task.description}", markup=False), "{task.fields[records]:,} records"
        with progress_bar(
            title, BarColumn(), TaskProgressColumn(), records, TimeRemainingColumn()
        ) as progress:
            bar = progress.add_task(plain(name), total=size, records=0)
            yield lambda done, records: progress.update(bar, completed=done, records=records)
