"""A shard agent's work: fold packs into the graph, and report to the evaluator."""

import asyncio
import time
from collections.abc import Sequence

import msgspec

from kgacc.core.inputs import ShardInput
from kgacc.core.records import Delta
from kgacc.core.shard.graph import TOO_MANY_STRATA
from kgacc.core.shard.shard import Shard
from kgacc.core.storage.store import Store

from ..kafka import wire
from ..kafka.cluster import log
from ..kafka.rejected import Message, rejection
from .stage import Stage

_ROWS_PER_COMMIT = 10_000
_BUSY_SECONDS = 0.05


class ShardStage(Stage):
    role = "shard"
    input = "deltas"
    source = "packs"
    publish_seconds = 0.25

    def start(self, rows: Store) -> None:
        deployment = self.context.deployment
        self._shard = Shard(rows, deployment.settings, self.partition, deployment.shards)

    async def fold(self, record: wire.Record) -> bool:
        if isinstance(record, wire.ShardRequest):
            self._shard.obey(record.request)
            return True
        if not (isinstance(record, wire.Pack) and isinstance(kind := record.kind, ShardInput)):
            return False
        first = self.progress.first_new(record, self.context.topics[kind.name], self.context.skip_lost)
        if new := record.records[first:]:
            next_positions = [*record.positions[first:], record.end]
            for finished in kind.apply(self._shard, new):
                if refused := self._shard.take_refused():
                    await self._reject(record, refused)
                self.progress.advance(record, next_positions[finished])
                if self.table.uncommitted >= _ROWS_PER_COMMIT:
                    await self.commit()
                await asyncio.sleep(0)
        return self.progress.advance(record, record.end) or bool(new)

    async def _reject(self, pack: wire.Pack, refused: Sequence[Delta]) -> None:
        topics, positions = self.context.topics, dict(zip(map(id, pack.records), pack.positions, strict=True))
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
            await self.producer.send_and_wait(self.context.topics["inbox"], part, partition=0)
