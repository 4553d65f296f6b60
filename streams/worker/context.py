"""What every part of a worker needs to know."""

from dataclasses import dataclass

from ..kafka.cluster import Cluster
from ..kafka.deployment import Deployment
from ..kafka.topics import Topics


@dataclass(frozen=True)
class Context:
    cluster: Cluster
    topics: Topics
    deployment: Deployment
    skip_lost: bool
    session_seconds: int
