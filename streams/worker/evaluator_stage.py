"""The evaluator agent's work: take reports and labels, and publish estimates and tasks."""

import time
from collections.abc import Iterator

from kgacc.core.evaluator.estimates import is_notable
from kgacc.core.evaluator.evaluator import Evaluator, Outcome
from kgacc.core.evaluator.omissions import Refusals
from kgacc.core.inputs import DELTAS, EvaluatorInput
from kgacc.core.results import MANY_UNMATCHED, SNAPSHOT_FIRST, Estimate, Offsets, Task
from kgacc.core.sampling.reports import Request
from kgacc.core.storage import keys
from kgacc.core.storage.store import Store
from kgacc.core.storage.versions import settings_row
from kgacc.formats.output import to_json

from ..kafka import wire
from ..kafka.cluster import log
from ..kafka.reporting import MissedError, Receiver
from ..kafka.topics import FEED, JUDGE_TASKS, OPTIONAL
from ..state.table import Output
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
        self._evaluator = Evaluator(
            rows, deployment.settings, deployment.shards, name=self.context.topics.name
        )
        # Whoever has changed the settings waits for this row, which says that the estimate goes by them.
        self._untold: bytes | None = settings_row(deployment.settings)
        self._receiver = Receiver()
        self._shard_offsets: dict[int, wire.Positions] = {}
        self._asked: dict[int, tuple[Request, float]] = {}
        self._warn_at = MANY_UNMATCHED

    async def fold(self, record: wire.Record) -> bool:
        if isinstance(record, wire.ReportPart):
            return self._take_part(record)
        if isinstance(record, wire.Rejections) and (count := self.progress.count_new(record)):
            # A sender's name ends in its input and partition.
            name = record.sender.rpartition("/")[0].rpartition("/")[2]
            stream = self.context.topics[name] if name in (DELTAS.name, FEED.name) else None
            self._evaluator.estimates.refuse(Refusals(count, [record.latest]), stream)
            return True
        if not (isinstance(record, wire.Pack) and isinstance(kind := record.kind, EvaluatorInput)):
            return False
        new = record.records[self.first_new(record) :]
        if new and (receipt := kind.apply(self._evaluator, new, time.time())) and (ids := receipt.unmatched):
            log.warning("stored %d %s for ids never issued, such as %s", len(ids), kind.name, ids[0])
        # Each heartbeat is a chance to repeat an open request, or to find that time has changed something.
        due = bool(self._asked) or self._evaluator.labels.due <= time.time()
        return self.progress.advance(record, record.end) or due

    async def publish(self) -> None:
        started, last = time.monotonic(), self._evaluator.estimate
        outcome = self._evaluator.evaluate(time.time(), self._offsets())
        self.working_seconds = time.monotonic() - started
        if self._untold and (outcome.estimate or not outcome.requests):
            self.table[keys.SETTINGS], self._untold = self._untold, None
        await self.commit(self._outputs(outcome, last))
        if outcome.estimate and (unmatched := outcome.estimate.unmatched_deletes) >= self._warn_at:
            self._warn_at = 2 * unmatched
            log.warning("%d deletes have matched nothing. %s", unmatched, SNAPSHOT_FIRST)
        asked, self._asked = self._asked, {}
        for shard, request in outcome.requests.items():
            before, when = asked.get(shard, (None, 0.0))
            if before != request or started - when >= _ASK_AGAIN_SECONDS:
                when = started
                await self.send("packs", wire.encode(wire.ShardRequest(request)), shard)
            self._asked[shard] = request, when

    def _take_part(self, part: wire.ReportPart) -> bool:
        if part.version < self.progress.versions.get(part.shard, 0) or part.shard not in range(
            self.context.deployment.shards
        ):
            return False
        try:
            placed = self._receiver.take(part)
        except MissedError:
            self._evaluator.forget(part.shard)
            return True
        if placed:
            self.progress.versions[part.shard] = part.version
            self._shard_offsets[part.shard] = placed.offsets
            self._evaluator.receive(placed.report)
        return placed is not None

    def _offsets(self) -> Offsets:
        """What every stage that takes an input has reflected of it."""
        topics, offsets = self.context.topics, {}
        for name, kind in topics.inputs.items():
            is_own = isinstance(kind, EvaluatorInput)
            each = [
                x.get(name, {})
                for x in ([self.progress.offsets()] if is_own else self._shard_offsets.values())
            ]
            if (partitions := sorted(set().union(*each))) or name not in OPTIONAL:
                offsets[topics[name]] = {str(n): min(at.get(n, 0) for at in each) for n in partitions}
        return offsets

    def _outputs(self, outcome: Outcome, last: Estimate | None) -> list[Output]:
        topics, deployment, evaluator = self.context.topics, self.context.deployment, self._evaluator
        outputs = list(self._task_outputs("tasks", outcome.tasks, evaluator.tasks))
        if JUDGE_TASKS in deployment.known and (outcome.judge_tasks or deployment.settings.has_judge_tasks):
            outputs += self._task_outputs(JUDGE_TASKS, outcome.judge_tasks, evaluator.judge_tasks)
        for alert in outcome.alerts:
            outputs.append((topics["alerts"], b"%d" % alert.id, to_json(alert)))
        estimate, new = evaluator.estimate, outcome.estimate
        notable = new and (deployment.settings.publish_changes or is_notable(new, last))
        for kind, due in (("latest", new), ("estimates", notable)):
            if (self._is_made_anew(kind) or due) and estimate:
                outputs.append((topics[kind], _ESTIMATE_KEY, to_json(estimate)))
        return outputs

    def _task_outputs(self, kind: str, changed: list[Task], open_: list[Task]) -> Iterator[Output]:
        topic = self.context.topics[kind]
        for task in {
            task.id: task for task in (open_ if self._is_made_anew(kind) else []) + changed
        }.values():
            yield topic, task.id.encode(), to_json(task)
            if task.status != "open" and self.context.deployment.wiring.tombstones:
                yield topic, task.id.encode(), None

    def _is_made_anew(self, kind: str) -> bool:
        """Since the last call."""
        now = self.context.deployment.known[kind].id
        before, self.progress.outputs[kind] = self.progress.outputs.get(kind, now), now
        return before != now
