"""The `kgacc` command. Commands import Kafka code only when they need it, to start quickly."""

import gc
import io
import logging
import signal
import sys
from typing import Any

import click

from ..core.errors import KgaccError, SettingsError
from .analysing import compare, mark, report
from .demo import demo
from .exporting import export
from .gate import check
from .judging import judge
from .labelling import label
from .loading import load
from .reading import estimate, settings, tasks
from .scoring import metrics
from .services import broker, worker
from .serving import serve
from .simulate import simulate
from .text import plain
from .topics import topics


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (KgaccError, OSError) as error:
            failure = click.ClickException(plain(str(error)))
            failure.exit_code = 2 if isinstance(error, SettingsError) else 1
            raise failure from error


@click.group(
    "kgacc",
    cls=_Commands,
    commands=[
        load,
        estimate,
        tasks,
        label,
        judge,
        serve,
        check,
        mark,
        compare,
        report,
        export,
        settings,
        worker,
        topics,
        broker,
        demo,
        simulate,
        metrics,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="kgacc")
def cli() -> None:
    """Estimate what share of a changing knowledge graph is correct. Start with `kgacc demo`."""


def main() -> None:
    # Libraries log what they then raise, and the error is shown once.
    logging.getLogger().addHandler(logging.NullHandler())
    # Unwinding stops child processes and rolls transactions back.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # The collector would rescan every batch of deltas, none of which holds a cycle.
    gc.set_threshold(200_000, 50, 50)
    cli()
