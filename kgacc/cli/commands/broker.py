"""The broker command."""

from contextlib import suppress
from pathlib import Path

import click

from ..help import explained
from ..options import DIRECTORY, Whole
from ..terminal import note


@explained({"kgacc broker --port 9092": "Run Kafka until Ctrl-C."})
@click.option("--port", type=Whole(0, 65535), default=9092, help="0 takes any free port.")
@click.option(
    "--dir", "directory", type=DIRECTORY, default="kgacc-broker", help="Where topics and the log are kept."
)
def broker(port: int, directory: Path) -> None:
    """Run Apache Kafka on loopback, for trials and tests.

    The first start downloads about 45 MB of jars from Maven.
    """
    from streams.broker import KAFKA_VERSION, Broker

    node = Broker(directory, port)
    note(f"Starting Kafka {KAFKA_VERSION} in {directory}")
    with suppress(KeyboardInterrupt), node:
        click.echo(f"Kafka is ready at {node.address}. Stop it with Ctrl-C.")
        node.wait()
