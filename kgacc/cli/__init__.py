"""The `kgacc` command. Commands import Kafka code only when they need it, to start quickly."""

import gc
import io
import logging
import signal
import sys
from typing import Any

import click

from ..core.errors import KgaccError, SettingsError
from .commands.alerts import alerts
from .commands.backup import backup, restore
from .commands.broker import broker
from .commands.check import check
from .commands.compare import compare, mark
from .commands.demo import demo
from .commands.erase import erase
from .commands.estimate import estimate
from .commands.export import export
from .commands.history import history, log
from .commands.judge import judge
from .commands.label import label
from .commands.load import load
from .commands.metrics import metrics
from .commands.report import report
from .commands.serve import serve
from .commands.settings import settings
from .commands.simulate import simulate
from .commands.tasks import tasks
from .commands.topics import topics
from .commands.worker import worker
from .help import Jobs, completion
from .terminal import aimed
from .text import plain


class _Commands(Jobs):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (KgaccError, OSError) as error:
            failure = click.ClickException(aimed(plain(str(error))))
            failure.exit_code = 2 if isinstance(error, SettingsError) else 1
            raise failure from error


@click.group(
    "kgacc",
    cls=_Commands,
    jobs={
        "Audit a graph, in this order": [load, tasks, label, estimate],
        "Get labels more easily": [serve, judge, settings],
        "Use the result": [check, alerts, export, report, history],
        "Compare": [mark, compare, metrics],
        "Look after the record": [backup, restore, log, erase],
        "Run on Kafka": [worker, topics, broker],
        "Get to know kgacc": [demo, simulate, completion],
    },
    epilog="`kgacc COMMAND --help` gives examples.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110, "show_default": True},
)
@click.version_option(package_name="kgacc")
def cli() -> None:
    """Estimate what share of a changing knowledge graph is correct.

    To see it at work, run `kgacc demo`.
    """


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
