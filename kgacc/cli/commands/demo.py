"""The demo command."""

import shlex
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import click

from ...core.errors import StateError
from ...core.results import STATUS_WORDS
from ...demo.facts import GUIDELINES
from ...demo.story import Scene, Sighting, tell
from ...phrasing.words import interval, percent
from ..help import explained
from ..options import Whole, flag, name_option
from ..target import Target

_BAR = 30
_LEFTMOST = 0.4
_TIMEOUT_SECONDS = 120


@explained(
    {
        "kgacc demo": "Watch the story.",
        "kgacc demo --label-yourself": "Do the labelling yourself, in a browser.",
        "kgacc demo --kafka": "Run it on a local Kafka.",
    }
)
@click.option("--kafka", is_flag=True, help="Start a broker and a worker for it, and stop them afterwards.")
@click.option("--broker", metavar="HOST:PORT", help="Feed workers that are already running, under --name.")
@name_option
@click.option(
    "--seconds",
    type=click.FloatRange(0, 86_400),
    metavar="N",
    help="End after about this long. Without it, in a terminal, the pages stay up until Ctrl-C.",
)
@click.option("--label-yourself", is_flag=True, help="Leave the labelling to you, at a margin of 0.1.")
@click.option("--port", type=Whole(0, 65535), default=0, help="By default, any free one.")
@click.option("--seed", type=Whole(0, 2**63 - 1), default=0, help="Picks the graph and the sample.")
def demo(
    kafka: bool,
    broker: str | None,
    name: str,
    seconds: float | None,
    label_yourself: bool,
    port: int,
    seed: int,
) -> None:
    """Watch kgacc catch a bad batch, and a bad week.

    The graph is made of number facts, and the labeller is simulated. It serves the pages too.
    """
    from ...web.guard import Guard
    from ...web.routes import PageOptions
    from ...web.server import serving

    if kafka and broker:
        raise click.UsageError("give --kafka or --broker, not both")
    settings = {"seed": seed, "stratify_by": "source", "stratum_floor": 0.7, "window_days": 7}
    settings["epsilon"] = 0.1 if label_yourself else 0.05
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kgacc-demo-")))
        if kafka:
            broker = stack.enter_context(_own_worker(scratch, name, settings))
        target = Target(scratch / "state", broker, name, _TIMEOUT_SECONDS, {} if broker else settings)
        runner = stack.enter_context(target.open(create=True))
        pages = PageOptions("demo: facts about numbers", shlex.join(target.flags), GUIDELINES)
        address = stack.enter_context(serving(target.connect, pages, Guard(), port))
        click.echo(f"Dashboard: {address}  Labelling: {address}label")
        for event in tell(runner, seed, seconds, label_yourself):
            _show(event)
        if seconds is None and sys.stdout.isatty():
            click.echo(f"\nThe dashboard stays at {address} until you press Ctrl-C.")
            threading.Event().wait()


@contextmanager
def _own_worker(scratch: Path, name: str, settings: Mapping[str, object]) -> Iterator[str]:
    from streams.broker import Broker, end_process

    click.echo("Starting Kafka and a worker. The first time, this downloads about 45 MB.")
    with Broker(scratch / "broker") as node:
        command = [sys.executable, "-m", "kgacc", "worker", "--broker", node.address, "--name", name]
        command += [f"--dir={scratch}/worker", *(f"{flag(key)}={value}" for key, value in settings.items())]
        log = scratch / "worker.log"
        with log.open("wb") as output:
            process = subprocess.Popen(command, stdout=output, stderr=output)
        try:
            yield node.address
        except StateError as error:
            raise StateError(f"{error} The worker's last words: {log.read_text()[-500:]}") from error
        finally:
            end_process(process)
    click.echo("\nStopped the worker and Kafka.")


def _show(event: Scene | Sighting | str) -> None:
    if isinstance(event, str):
        click.echo(f"  {event}")
    elif isinstance(event, Scene):
        click.secho(f"\n{event.title}", bold=True)
        scale = f"{_LEFTMOST:.0%}{'| truth':^{_BAR - 6}}100%"
        click.secho(
            f"  triples labels estimate {'interval':^16}  truth {'status':<13} {scale}",
            dim=True,
        )
    else:
        estimate, truth = event
        status = click.style(
            f"{STATUS_WORDS[estimate.status]:<13}", fg="green" if estimate.status == "ok" else "yellow"
        )
        low, high, true = (
            round(max(0, x - _LEFTMOST) / (1 - _LEFTMOST) * _BAR)
            for x in (estimate.low, estimate.high, truth)
        )
        bar = "".join("|" if at == true else "=" if low <= at <= high else "." for at in range(_BAR + 1))
        click.echo(
            f"  {estimate.triples:>7,} {estimate.labelled:>6} {percent(estimate.accuracy):>8} "
            f"{interval(estimate):^16} {percent(truth):>6} {status} {bar}"
        )
