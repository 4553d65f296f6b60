"""The demo command."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import click

from ..core.errors import StateError
from ..demo.story import Scene, Sighting, tell
from ..embedded import Embedded
from ..runner import Runner
from .options import name_option
from .text import interval, percent

_BAR = 30
_LEFTMOST = 0.4
_TIMEOUT_SECONDS = 120


@click.command()
@click.option("--kafka", is_flag=True, help="Start a broker and a worker for it, and stop them afterwards.")
@click.option("--broker", metavar="HOST:PORT", help="Feed workers that are already running, under --name.")
@name_option
@click.option(
    "--seconds",
    type=click.FloatRange(0, 86_400),
    metavar="N",
    default=15,
    show_default=True,
    help="About how long the story takes.",
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**63 - 1),
    metavar="N",
    default=0,
    show_default=True,
    help="Picks the graph and the sample.",
)
def demo(kafka: bool, broker: str | None, name: str, seconds: float, seed: int) -> None:
    """Watch kgacc catch a bad batch, on a generated graph of number facts with a simulated labeller."""
    if kafka and broker:
        raise click.UsageError("give --kafka or --broker, not both")
    with ExitStack() as stack:
        if kafka:
            broker = stack.enter_context(_own_worker(name, seed))
        runner: Runner
        if broker:
            from streams.client import Client
            from streams.cluster import Cluster
            from streams.topics import Topics

            runner = stack.enter_context(closing(Client(Cluster(broker), Topics(name), _TIMEOUT_SECONDS)))
        else:
            runner = stack.enter_context(closing(embedded := Embedded(None)))
            embedded.configure({"seed": seed, "stratify_by": "source"})
        for event in tell(runner, seed, seconds):
            _show(event)


@contextmanager
def _own_worker(name: str, seed: int) -> Iterator[str]:
    from streams.broker import Broker, end_process

    click.echo("Starting Kafka and a worker. The first time, this downloads about 45 MB.")
    with (
        tempfile.TemporaryDirectory(prefix="kgacc-demo-") as scratch,
        Broker(Path(scratch, "broker")) as node,
    ):
        command = [sys.executable, "-m", "kgacc", "worker", "--broker", node.address, "--name", name]
        command += ["--dir", f"{scratch}/worker", "--seed", str(seed), "--stratify-by", "source"]
        log = Path(scratch, "worker.log")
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
            f"  triples labels estimate {'interval':^16}  truth status   {scale}",
            dim=True,
        )
    else:
        estimate, truth = event
        status = click.style(f"{estimate.status:<8}", fg="green" if estimate.status == "ok" else "yellow")
        low, high, mark = (
            round(max(0, x - _LEFTMOST) / (1 - _LEFTMOST) * _BAR)
            for x in (estimate.low, estimate.high, truth)
        )
        bar = "".join("|" if at == mark else "=" if low <= at <= high else "." for at in range(_BAR + 1))
        click.echo(
            f"  {estimate.triples:>7,} {estimate.labelled:>6} {percent(estimate.accuracy):>8} "
            f"{interval(estimate):^16} {percent(truth):>6} {status} {bar}"
        )
