"""The evaluator agent's work: take reports and labels, and publish estimates and tasks."""

import time

from kgacc.core.evaluator import Evaluator, Outcome
from kgacc.core.reports import Request
from kgacc.core.results import MANY_UNMATCHED, SNAPSHOT_FIRST, Offsets
from kgacc.formats.output import to_json

from . import wire
from .changelog import Output
from .cluster import log
from .stage import Stage

_ASK_AGAIN_SECONDS = 3
_ESTIMATE_KEY = b"estimate"


class EvaluatorStage(Stage):
    role = "evaluator"
    input = "labels"
    source = "inbox"
    table = "evaluator"
    publish_seconds = 0.1

    def start(self) -> None:
        deployment = self.site.deployment
        self._evaluator = Evaluator(self.changelog.store, deployment.settings, deployment.shards)
        self._parts: dict[int, tuple[int, list[bytes]]] = {}
        self._shard_offsets: dict[int, dict[int, int]] = {}
        self._asked: dict[int, tuple[Request, float]] = {}
        self._warn_at = MANY_UNMATCHED

    async def fold(self, value: bytes) -> bool:
        record = wire.decode(value, wire.evaluator_decoder, self.site.topics[self.source])
        if isinstance(record, wire.ReportPart):
            return self._take_part(record)
        first = self.progress.first_new(record, self.site.topics[self.input], self.site.skip_lost)
        if labels := record.records[first:]:
            receipt = self._evaluator.label(labels, time.time())
            if unmatched := receipt.unmatched:
                log.warning("stored %d labels for ids never issued, such as %s", len(unmatched), unmatched[0])
        # While a request is open, each heartbeat is a chance to repeat it.
        return self.progress.advance(record.lane, record.end) or bool(self._asked)

    async def publish(self) -> None:
        started = time.monotonic()
        outcome = self._evaluator.evaluate(time.time(), self._offsets())
        self.working_seconds = time.monotonic() - started
        await self.commit(self._outputs(outcome))
        if outcome.estimate and (unmatched := outcome.estimate.unmatched_deletes) >= self._warn_at:
            self._warn_at = 2 * unmatched
            log.warning("%d deletes have matched nothing. %s", unmatched, SNAPSHOT_FIRST)
        asked, self._asked = self._asked, {}
        for shard, request in outcome.requests.items():
            if (
                shard in asked
                and asked[shard][0] == request
                and started - asked[shard][1] < _ASK_AGAIN_SECONDS
            ):
                self._asked[shard] = asked[shard]
            else:
                self._asked[shard] = request, started
                value = wire.encode(wire.ShardRequest(request))
                await self.producer.send_and_wait(self.site.topics["packs"], value, partition=shard)

    def _take_part(self, part: wire.ReportPart) -> bool:
        if part.version < self.progress.versions.get(part.shard, 0):
            return False
        if part.index == 0:
            self._parts[part.shard] = part.digest, []
        digest, parts = self._parts.get(part.shard, (None, []))
        if digest == part.digest and part.index == len(parts):
            parts.append(part.data)
            if len(parts) == part.count:
                placed = wire.decode_report(self._parts.pop(part.shard)[1])
                self.progress.versions[part.shard] = part.version
                self._shard_offsets[part.shard] = placed.offsets
                self._evaluator.receive(placed.report)
                return True
        return False

    def _offsets(self) -> Offsets:
        shards = self._shard_offsets.values()
        reflected = {lane: min(offsets.get(lane, 0) for offsets in shards) for lane in set().union(*shards)}
        return {
            self.site.topics[kind]: {
                str(partition): at for partition, at in wire.by_topic(lanes, kind).items()
            }
            for kind, lanes in (
                ("deltas", reflected),
                ("labels", self.progress.offsets()),
                ("gold", reflected),
            )
        }

    def _outputs(self, outcome: Outcome) -> list[Output]:
        topics = self.site.topics
        outputs = [(topics["tasks"], task.id.encode(), to_json(task)) for task in outcome.tasks]
        if estimate := outcome.estimate:
            outputs.append((topics["latest"], _ESTIMATE_KEY, to_json(estimate)))
            if estimate.reason != "changed" or self.site.deployment.settings.publish_changes:
                outputs.append((topics["estimates"], _ESTIMATE_KEY, outputs[-1][2]))
        return outputs
