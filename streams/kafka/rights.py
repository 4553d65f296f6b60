"""The ACLs that each kind of user needs, and whether the present user has a worker's."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from aiokafka.errors import GroupAuthorizationFailedError, TransactionalIdAuthorizationFailed
from aiokafka.protocol.coordination import FindCoordinatorRequest

from kgacc.core.errors import SettingsError
from kgacc.core.inputs import ERASURES, INPUTS

from .metadata import Found
from .requirements import Fault
from .topics import LOG, REPLACING, Topics

# Kafka's codes, which are also the bits of a topic's `rights`.
_CODES = {"Read": 3, "Write": 4, "Describe": 8, "DescribeConfigs": 10}
_TO_READ = ("Read", "Describe")
_GROUP, _TRANSACTION = 0, 1
_IAM_ACTIONS = {
    "topic": {
        "Read": "ReadData",
        "Write": "WriteData",
        "Describe": "DescribeTopic",
        "DescribeConfigs": "DescribeTopicDynamicConfiguration",
    },
    "group": {"Read": "AlterGroup", "Describe": "DescribeGroup"},
    "transactional-id": {"Write": "AlterTransactionalId", "Describe": "DescribeTransactionalId"},
}


class Acl(NamedTuple):
    role: Literal["worker", "reader", "producer"]
    resource: Literal["topic", "group", "transactional-id"]
    name: str
    prefixed: bool
    operations: tuple[str, ...]


def acls(topics: Topics) -> Iterator[Acl]:
    prefix = topics[""]
    yield Acl("worker", "topic", prefix, True, tuple(_CODES))
    yield Acl("worker", "group", prefix, True, _TO_READ)
    yield Acl("worker", "transactional-id", prefix, True, ("Write", "Describe"))
    yield Acl("reader", "topic", prefix, True, _TO_READ)
    if topics.feed:
        yield Acl("worker", "topic", topics.feed, False, (*_TO_READ, "DescribeConfigs"))
        yield Acl("reader", "topic", topics.feed, False, ("Describe",))
    for kind in (*[name for name in INPUTS if name != ERASURES.name], LOG):
        yield Acl("producer", "topic", topics[kind], False, ("Write", "Describe"))
    yield Acl("producer", "transactional-id", topics[REPLACING], False, ("Write", "Describe"))


def iam_policy(topics: Topics, cluster_arn: str, role: str) -> dict[str, Any]:
    """A role's ACLs as a policy for Amazon MSK, whose IAM ignores Kafka's own."""
    if not re.fullmatch(r"arn:[\w-]+:kafka:[\w-]+:\d+:cluster/[\w-]+/[\w-]+", cluster_arn):
        raise SettingsError(
            "--iam takes the cluster's ARN, as in arn:aws:kafka:REGION:ACCOUNT:cluster/NAME/ID"
        )
    grants = [(cluster_arn, ["Connect", "WriteDataIdempotently"])] + [
        (
            cluster_arn.replace(":cluster/", f":{acl.resource}/") + f"/{acl.name}{'*' * acl.prefixed}",
            [_IAM_ACTIONS[acl.resource][name] for name in acl.operations],
        )
        for acl in acls(topics)
        if acl.role == role or (acl.role, role) == ("reader", "producer")
    ]
    statements = [
        {"Effect": "Allow", "Action": [f"kafka-cluster:{x}" for x in actions], "Resource": resource}
        for resource, actions in grants
    ]
    return {"Version": "2012-10-17", "Statement": statements}


def may(topic: Found, operation: str) -> bool:
    """True too where the cluster does not tell."""
    return topic.rights < 0 or bool(topic.rights >> _CODES[operation] & 1)


def topic_faults(topics: Topics, found: Mapping[str, Found]) -> Iterator[Fault]:
    for kind, topic in found.items():
        # Workers only read the inputs.
        needed = ("Read",) if kind in topics.inputs else ("Read", "Write")
        if lacks := [name for name in needed if not may(topic, name)]:
            yield Fault(f"this user lacks {' and '.join(lacks)} on the topic {topics[kind]}")


async def coordinator_faults(topics: Topics, connection: Any) -> list[Fault]:
    """Asking for a coordinator needs only Describe, but any further question would disturb the workers."""
    faults = []
    for type_, name, what in (
        (_GROUP, topics["worker"], "group"),
        (_TRANSACTION, f"{topics['evaluator-changelog']}-0", "transactional id"),
    ):
        reply = await connection.send(connection.get_random_node(), FindCoordinatorRequest(name, type_))
        if reply.error_code in (
            GroupAuthorizationFailedError.errno,
            TransactionalIdAuthorizationFailed.errno,
        ):
            faults.append(Fault(f"this user has no rights on the {what} {name}"))
    return faults
