"""A shard agent's work: fold packs into the graph, and report to the evaluator."""

import asyncio
import time
from collections.abc import Sequence

import msgspec

from kgacc.core.graph import TOO_MANY_STRATA
from kgacc.core.records import Delta
from kgacc.core.shard import Shard

from . import wire
from .cluster import log
from .rejected import Message, rejection
from .stage import Stage

_ROWS_PER_COMMIT = 10_000
_BUSY_SECONDS = 0.05


class ShardStage(Stage):
    role = "shard"
    input = "deltas"
    source = "packs"
    table = "graph"
    publish_seconds = 0.25

    def start(self) -> None:
        deployment = self.site.deployment
        self._shard = Shard(self.changelog.store, deployment.settings, self.partition, deployment.shards)

    async def fold(self, value: bytes) -> bool:
        record = wire.decode(value, wire.shard_decoder, self.site.topics[self.source])
        if isinstance(record, wire.ShardRequest):
            self._shard.obey(record.request)
            return True
        gold = isinstance(record, wire.GoldPack)
        topic = self.site.topics["gold" if gold else self.input]
        first = self.progress.first_new(record, topic, self.site.skip_lost)
        if deltas := record.records[first:]:
            next_positions = [*record.positions[first:], record.end]
            for finished in self._shard.apply(deltas, gold):
                if refused := self._shard.take_refused():
                    await self._reject(record, refused)
                self.progress.advance(record.lane, next_positions[finished])
                if len(self.changelog.store.changes) >= _ROWS_PER_COMMIT:
                    await self.commit()
                await asyncio.sleep(0)
        return self.progress.advance(record.lane, record.end) or bool(deltas)

    async def _reject(self, pack: wire.DeltaPack, refused: Sequence[Delta]) -> None:
        topics, positions = self.site.topics, dict(zip(map(id, pack.records), pack.positions, strict=True))
        log.warning("%s: rejected %d deltas: %s", self.name, len(refused), TOO_MANY_STRATA)
        sent = []
        for delta in refused:
            offset = positions[id(delta)] >> wire.INDEX_BITS
            alone = Message(topics[self.input], pack.partition, offset, None, msgspec.json.encode(delta), ())
            sent.append(await self.producer.send(topics["rejected"], *rejection(alone, TOO_MANY_STRATA)))
        await asyncio.gather(*sent)

    async def publish(self) -> None:
        job = self._shard.report()
        while True:
            started = time.monotonic()
            try:
                while time.monotonic() - started < _BUSY_SECONDS:
                    next(job)
            except StopIteration as stop:
                placed = wire.PlacedReport(stop.value, self.progress.offsets())
                break
            finally:
                self.working_seconds += time.monotonic() - started
            await asyncio.sleep(0)
        await self.commit()
        for part in wire.encode_report(placed, self.progress.next_offset):
            await self.producer.send_and_wait(self.site.topics["inbox"], part, partition=0)
