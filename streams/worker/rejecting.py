"""Publishes rejections, and tells the evaluator of them."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any

from aiokafka import TopicPartition

from kgacc.core.evaluator.refusals import Refusal

from ..kafka import wire
from ..kafka.cluster import log
from ..kafka.rejected import Rejected, place, rejection
from .context import Context


async def reject(
    context: Context, producer: Any, source: TopicPartition, sender: str, rejected: Sequence[Rejected]
) -> None:
    """One `sender` rejects in the order of the offsets, apart from replays."""
    if not rejected:
        return
    topics, ordered = context.topics, sorted(rejected, key=lambda one: one.offsets.start)
    sent = [
        await producer.send(topics["rejected"], *rejection(source, one, context.rejected_bytes), partition=0)
        for one in ordered
    ]
    last = ordered[-1]
    latest = Refusal(time.time(), place(source.topic, source.partition, last.offsets.start), last.reason)
    spans = [(one.offsets.start, one.offsets.stop) for one in ordered]
    notice = wire.Rejections(f"{sender}/{source.partition}", spans, latest)
    sent.append(await producer.send(topics["inbox"], wire.encode(notice), partition=0))
    await asyncio.gather(*sent)
    count = sum(len(one.offsets) for one in ordered)
    log.warning("rejected %d in %s, first at %d: %s", count, source.topic, spans[0][0], ordered[0].reason)
