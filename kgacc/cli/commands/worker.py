"""The worker command."""

import logging
from pathlib import Path
from typing import Any

import click
from msgspec.structs import asdict

from ...core.settings import FIXED, Settings, resolve
from ...formats import layouts
from ...formats.decoding import Decoding
from ..file_options import decoding_options
from ..help import explained
from ..options import DIRECTORY, Whole, layout_options, name_option, option, setting_options

_WIRING = ("deltas_topic", "schema_registry", "tombstones")


@explained(
    {
        "kgacc worker --broker 127.0.0.1:9092 --port 8081": "Start a worker with a health check.",
        "kgacc worker --broker 127.0.0.1:9092 --name graph --deltas-topic facts": (
            "Also read a topic that you already have."
        ),
    }
)
@option(
    "--broker", required=True, metavar="HOST:PORT", help="One or more Kafka brokers, with commas between."
)
@name_option
@option(
    "--dir",
    "directory",
    type=DIRECTORY,
    help="This worker's own cache of the tables.  [default: NAME-worker]",
)
@option("--port", type=Whole(1, 65535), help="Serve /healthz and /metrics on this port.")
@option("--host", default="127.0.0.1", help="The address that --port listens on.")
@layout_options
@option("--cache-mib", type=Whole(8), default=128, help="RocksDB's cache, for all partitions together.")
@option(
    "--session-seconds",
    type=Whole(3, 30),
    default=10,
    help="How long a silent worker keeps its partitions. Brokers usually require 6 or more.",
)
@option("--skip-lost", is_flag=True, help="Go on although retention removed input that was never processed.")
@option(
    "--accept",
    "accepted",
    type=click.Choice(["compaction", "reordering", "unchecked-settings"], case_sensitive=False),
    multiple=True,
    help="Go on in spite of this risk to the figures. May be repeated.",
)
@option("--schema-registry", metavar="URL|none", help="Read deltas in Avro, Protobuf or JSON Schema.")
@option(
    "--tombstones/--no-tombstones",
    default=None,
    help="Follow each closed task by a null, so that compaction drops it.",
)
@decoding_options(layouts.DELTAS, worker=True)
@setting_options()
def worker(
    broker: str, name: str, given: dict[str, Any], filed: dict[str, Any] | None, **options: Any
) -> None:
    """Follow a graph that arrives on Kafka.

    It reads the topics NAME.deltas and NAME.labels, and publishes NAME.estimates and NAME.tasks.
    Start more workers, each with its own --dir, to share the work.
    """
    from streams.kafka.cluster import Cluster
    from streams.kafka.topics import Topics
    from streams.registry import check_url
    from streams.worker.joining import Wishes
    from streams.worker.process import Options, run_worker

    wiring = {key: value for key in _WIRING if (value := options.pop(key)) is not None}
    reading, options["directory"] = options.pop("reading"), options["directory"] or Path(f"{name}-worker")
    if filed is not None:
        # The file is the truth, so what it leaves out goes back to its default.
        given = {key: x for key, x in asdict(Settings()).items() if key not in FIXED} | filed | given
        reading = asdict(Decoding()) | reading
        wiring = {"schema_registry": "none", "tombstones": False} | wiring
    # Refuse a bad value before any topic is made. The stored settings may supply the stratification.
    resolve(None, {"stratify_by": "source", **given})
    if (url := wiring.get("schema_registry")) is not None:
        wiring["schema_registry"] = None if url.lower() == "none" else check_url(url)
    Topics(name, wiring.get("deltas_topic"))
    wishes = Wishes(given, reading, wiring, options.pop("shards"), options.pop("partitions"))
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.getLogger("kgacc").addHandler(handler)
    logging.getLogger("kgacc").setLevel(logging.INFO)
    logging.getLogger("faust").addHandler(handler)
    logging.getLogger("faust").setLevel(logging.ERROR)
    run_worker(Cluster(broker), Topics(name), Options(wishes=wishes, **options))
