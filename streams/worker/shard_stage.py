"""A shard agent's work: fold packs into the graph, and report to the evaluator."""

import asyncio
import time
from collections.abc import Iterable, Sequence

import msgspec
from aiokafka import TopicPartition

from kgacc.core.inputs import ShardInput
from kgacc.core.records.delta import Delta
from kgacc.core.sampling.reports import Request
from kgacc.core.shard.graph import TOO_MANY_STRATA
from kgacc.core.shard.rebuilding import restratify
from kgacc.core.shard.shard import Shard
from kgacc.core.storage.store import Store

from ..kafka import wire
from ..kafka.rejected import Rejected
from ..kafka.reporting import Placed, Sender
from .forwarder import reject
from .stage import Stage

_ROWS_PER_COMMIT = 10_000
_BUSY_SECONDS = 0.05


class ShardStage(Stage):
    role = "shard"
    input = "deltas"
    source = "packs"
    publish_seconds = 0.25

    def prepare(self, rows: Store) -> Iterable[None]:
        return restratify(rows, self.context.deployment.settings, self.context.deployment.shards)

    def start(self, rows: Store) -> None:
        deployment = self.context.deployment
        self._shard = Shard(rows, deployment.settings, self.partition, deployment.shards)
        self._sender = Sender()

    async def fold(self, record: wire.Record) -> bool:
        if isinstance(record, wire.ShardRequest):
            self._shard.obey(record.request)
            # An evaluator that lacks a report asks for nothing else.
            if record.request == Request():
                self._sender.begin_again()
            return True
        if not (isinstance(record, wire.Pack) and isinstance(kind := record.kind, ShardInput)):
            return False
        first = self.first_new(record)
        new, positions, waits = record.records[first:], record.positions[first:], []
        if own := record.waits:
            waits = [(at, (kind.name, x, own[at])) for at, x in zip(positions, new, strict=True) if at in own]
            new = [x for at, x in zip(positions, new, strict=True) if at not in own]
            positions = [at for at in positions if at not in own]
        positions, has_moved = [*positions, record.end], False
        for finished in kind.apply(self._shard, new, time.time()) if new else [0]:
            if refused := self._shard.take_refused():
                await self._reject(record, refused)
            has_moved |= self.progress.advance(record, positions[finished])
            while waits and waits[0][0] < positions[finished]:
                self.progress.waiting.append(waits.pop(0)[1])
            if self.table.uncommitted >= _ROWS_PER_COMMIT:
                await self.commit()
            await asyncio.sleep(0)
        if self.progress.waiting and (due := self.progress.take_due(kind.name)):
            for _ in kind.apply(self._shard, due, time.time()):
                await asyncio.sleep(0)
        return has_moved or bool(new)

    async def _reject(self, pack: wire.Pack, refused: Sequence[Delta]) -> None:
        offsets = {id(r): at >> wire.INDEX_BITS for r, at in zip(pack.records, pack.positions, strict=True)}
        rejected = [
            Rejected(
                range(at := offsets[id(delta)], at + 1), TOO_MANY_STRATA, value=msgspec.json.encode(delta)
            )
            for delta in refused
        ]
        source = TopicPartition(self.context.topics[pack.kind.name], pack.partition)
        await reject(self.context, self.producer, source, f"{self.name}/{pack.kind.name}", rejected)

    async def publish(self) -> None:
        job = self._shard.report()
        while True:
            started = time.monotonic()
            try:
                while time.monotonic() - started < _BUSY_SECONDS:
                    next(job)
            except StopIteration as stop:
                placed = Placed(stop.value, self.progress.offsets())
                break
            finally:
                self.working_seconds += time.monotonic() - started
            await asyncio.sleep(0)
        await self.commit()
        for part in self._sender.encode(placed, self.progress.next_offset):
            await self.send("inbox", part, 0)
