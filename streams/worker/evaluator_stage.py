"""The evaluator agent's work: take reports and labels, and publish estimates and tasks."""

import time

from kgacc.core.evaluator.evaluator import Evaluator, Outcome
from kgacc.core.inputs import INPUTS, EvaluatorInput
from kgacc.core.reports import Request
from kgacc.core.results import MANY_UNMATCHED, SNAPSHOT_FIRST, Offsets
from kgacc.core.storage.store import Store
from kgacc.formats.output import to_json

from ..kafka import wire
from ..kafka.cluster import log
from ..state.changelog import Output
from .stage import Stage

_ASK_AGAIN_SECONDS = 3
_ESTIMATE_KEY = b"estimate"


class EvaluatorStage(Stage):
    role = "evaluator"
    input = "labels"
    source = "inbox"
    publish_seconds = 0.1

    def start(self, rows: Store) -> None:
        deployment = self.context.deployment
        self._evaluator = Evaluator(rows, deployment.settings, deployment.shards)
        self._parts: dict[int, tuple[int, list[bytes]]] = {}
        self._shard_offsets: dict[int, wire.Marks] = {}
        self._asked: dict[int, tuple[Request, float]] = {}
        self._warn_at = MANY_UNMATCHED

    async def fold(self, record: wire.Record) -> bool:
        if isinstance(record, wire.ReportPart):
            return self._take_part(record)
        if not (isinstance(record, wire.Pack) and isinstance(kind := record.kind, EvaluatorInput)):
            return False
        first = self.progress.first_new(record, self.context.topics[kind.name], self.context.skip_lost)
        if (new := record.records[first:]) and (
            ids := kind.apply(self._evaluator, new, time.time()).unmatched
        ):
            log.warning("stored %d %s for ids never issued, such as %s", len(ids), kind.name, ids[0])
        # Each heartbeat is a chance to repeat an open request, or to find that a verdict has gone stale.
        due = bool(self._asked) or self._evaluator.labels.due <= time.time()
        return self.progress.advance(record, record.end) or due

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
                await self.producer.send_and_wait(self.context.topics["packs"], value, partition=shard)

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
        """What every stage that takes an input has reflected of it."""
        offsets = {}
        for name, kind in INPUTS.items():
            stages = (
                [self.progress.offsets()]
                if isinstance(kind, EvaluatorInput)
                else self._shard_offsets.values()
            )
            each = [stage.get(name, {}) for stage in stages]
            offsets[self.context.topics[name]] = {
                str(partition): min(at.get(partition, 0) for at in each)
                for partition in sorted(set().union(*each))
            }
        return offsets

    def _outputs(self, outcome: Outcome) -> list[Output]:
        topics = self.context.topics
        outputs = [(topics["tasks"], task.id.encode(), to_json(task)) for task in outcome.tasks]
        if estimate := outcome.estimate:
            outputs.append((topics["latest"], _ESTIMATE_KEY, to_json(estimate)))
            if estimate.reason != "changed" or self.context.deployment.settings.publish_changes:
                outputs.append((topics["estimates"], _ESTIMATE_KEY, outputs[-1][2]))
        return outputs
