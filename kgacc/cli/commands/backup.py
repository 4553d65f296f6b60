"""The backup and restore commands."""

import shlex
import time
from contextlib import closing
from pathlib import Path

import click

from ...core.errors import SettingsError
from ...core.journal import Entry
from ...core.settings import Settings
from ...jobs.backup import back_up, opened_backup
from ...phrasing.words import count
from ...runners.embedded import Embedded
from ...runners.sqlite import SqliteStore
from ..help import explained
from ..options import DIRECTORY, person, shards_option
from ..target import Target, target_options
from ..text import plain


@explained({"kgacc backup monday": "Write a copy, which `--state monday` opens."})
@click.argument("directory", metavar="DIR", type=DIRECTORY)
@target_options()
def backup(target: Target, directory: Path) -> None:
    """Copy the whole state to DIR, even while it is in use."""
    with target.open_as_stored() as runner:
        e = back_up(runner, directory)
    click.echo(
        plain(f"Wrote {count(e.triples, 'triple')}, and the verdicts on {e.labelled:,}. ")
        + plain(f"To open it, give --state {shlex.quote(str(directory))}.")
    )


@explained(
    {
        "kgacc restore monday --state graph": "Put the backup into a new folder.",
        "kgacc restore monday --broker 127.0.0.1:9092 --name graph": "Put it on Kafka, before workers start.",
    }
)
@click.argument("directory", metavar="DIR", type=DIRECTORY)
@shards_option
@target_options()
def restore(target: Target, directory: Path, shards: int | None) -> None:
    """Put a backup into a new folder or deployment, whole.

    It keeps the seed, the settings, the sample, the marks and the history, so no label is asked for again.
    """
    with opened_backup(directory) as folder, closing(Embedded(folder)) as copy:
        if copy.preview(target.given):
            raise SettingsError("a backup comes with its own settings: change them after the restore")
        copy.note(Entry(time.time(), "load", f"restored from {directory}", person()))
        if target.broker:
            e, advice = copy.settled(), " Now start `kgacc worker` with this --name."
            _to_kafka(folder, copy.settings() or Settings(), target, shards)
        else:
            e, advice = back_up(copy, target.state), ""
    click.echo(f"Restored {count(e.triples, 'triple')}, and the verdicts on {e.labelled:,}.{advice}")


def _to_kafka(folder: Path, settings: Settings, target: Target, shards: int | None) -> None:
    from streams.client.restoring import restore
    from streams.kafka.cluster import Cluster
    from streams.kafka.deployment import DEFAULT_SHARDS
    from streams.kafka.topics import Topics

    cluster, topics = Cluster(target.broker or ""), Topics(target.name)
    with closing(SqliteStore(folder)) as rows, rows.transaction(write=False):
        restore(rows, settings, cluster, topics, shards or DEFAULT_SHARDS, target.timeout)
