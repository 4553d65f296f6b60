"""The command for a Kafka administrator: what to create, and whether it is there."""

import shlex
from collections.abc import Iterator
from typing import Any

import click

from ...formats.output import to_json
from ..help import explained
from ..options import json_option, layout_options, name_option, option

_ROLES = {
    "worker": "A worker",
    "reader": "Someone who runs estimate, tasks, export or serve",
    "producer": "Someone who also runs load or label, or takes labels through serve",
}


@explained(
    {
        "kgacc topics --name graph > setup.sh": "Write the commands for an administrator.",
        "kgacc topics --name graph --check --broker 127.0.0.1:9092": "Check what they made.",
    }
)
@name_option
@layout_options
@click.option(
    "--check",
    is_flag=True,
    help="Hold the cluster against it, as the worker's user. Exits with 1 on a fault.",
)
@option("--broker", metavar="HOST:PORT", help="The cluster to check.")
@click.option("--iam", metavar="ARN", help="Print each role's policy for this cluster of Amazon MSK.")
@json_option
def topics(
    name: str,
    shards: int | None,
    partitions: int,
    deltas_topic: str | None,
    check: bool,
    broker: str | None,
    iam: str | None,
    as_json: bool,
) -> None:
    """Print or check the topics and rights that kgacc needs."""
    from streams.client.inspection import inspect
    from streams.kafka.cluster import Cluster
    from streams.kafka.deployment import DEFAULT_SHARDS
    from streams.kafka.rights import acls, iam_policy
    from streams.kafka.topics import PLANS, Topics

    names = Topics(name, deltas_topic)
    if iam:
        click.echo(to_json({role: iam_policy(names, iam, role) for role in _ROLES}))
        return
    if check:
        if not broker:
            raise click.UsageError("--check needs --broker")
        faults = inspect(Cluster(broker), names, shards, timeout=60)
        for fault in faults:
            level = "fault" if fault.fatal else "warning"
            click.echo(to_json({"level": level, "text": str(fault)}) if as_json else f"{level}: {fault}")
        if any(fault.fatal for fault in faults):
            raise SystemExit(1)
        click.echo(f"The topics {names['*']} and this user's rights are as a worker needs them.", err=as_json)
        return
    wanted = {
        "topics": [
            {"name": names[kind], "partitions": count, "config": PLANS[kind].config | PLANS[kind].tuning}
            for kind, count in names.partitions(shards or DEFAULT_SHARDS, partitions).items()
        ],
        "acls": [acl._asdict() for acl in acls(names)],
    }
    click.echo(to_json(wanted) if as_json else "\n".join(_script(wanted, broker)))


def _script(wanted: dict[str, list[dict[str, Any]]], broker: str | None) -> Iterator[str]:
    server = "--bootstrap-server " + (shlex.quote(broker) if broker else '"$BROKER"')
    yield "# Topics, with the cluster's default replication."
    for topic in wanted["topics"]:
        config = " ".join(f"--config {name}={value}" for name, value in topic["config"].items())
        create = f"--create --topic {topic['name']} --partitions {topic['partitions']}"
        yield f"kafka-topics.sh {server} {create} {config}"
    for role, who in _ROLES.items():
        yield f"\n# {who}, as the principal ${role.upper()}."
        for acl in wanted["acls"]:
            if acl["role"] == role:
                words = [
                    f"--{acl['resource']} {acl['name']}",
                    *(f"--operation {name}" for name in acl["operations"]),
                ]
                pattern = " --resource-pattern-type prefixed" if acl["prefixed"] else ""
                allow = f'--add --allow-principal "${role.upper()}"'
                yield f"kafka-acls.sh {server} {allow} {' '.join(words)}{pattern}"
