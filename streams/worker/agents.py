"""The Faust program: two agents, each with the table that it keeps."""

from typing import Any

import faust
import rocksdict

from .context import Context
from .evaluator_stage import EvaluatorStage
from .shard_stage import ShardStage
from .stage import Stages


def declare(app: faust.App, context: Context, cache: rocksdict.Cache) -> list[Stages]:
    topics, count = context.topics, context.deployment.shards
    # Faust acks an event that it cannot decode, so stages take raw bytes.
    raw: dict[str, Any] = {"key_type": bytes, "value_type": bytes}

    def topic(kind: str, partitions: int, **options: Any) -> Any:
        return app.topic(topics[kind], partitions=partitions, value_serializer="raw", **raw, **options)

    def table(name: str, partitions: int) -> Any:
        changelog = topic(f"{name}-changelog", partitions, acks=False, allow_empty=True)
        return app.Table(
            name, partitions=partitions, changelog_topic=changelog, options={"cache": cache}, **raw
        )

    # Triples by subject, with the weighted reservoir and the counts of each stratum.
    shards = Stages(ShardStage, table("graph", count), context)

    @app.agent(topic("packs", count), name="shard")
    async def shard(packs: faust.StreamT[bytes]) -> None:
        async for event in packs.events():
            await shards.process(event)

    # Labels, open tasks and estimates.
    evaluators = Stages(EvaluatorStage, table("evaluator", 1), context)

    @app.agent(topic("inbox", 1), name="evaluator")
    async def evaluator(inbox: faust.StreamT[bytes]) -> None:
        async for event in inbox.events():
            await evaluators.process(event)

    return [shards, evaluators]
