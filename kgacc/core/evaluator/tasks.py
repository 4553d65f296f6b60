"""The open tasks, and the changes to them that a runner publishes."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from ..estimation.selection import Ask
from ..identity import task_id
from ..labels.labels import Labels
from ..labels.votes import Terms
from ..results import Task, Triple
from ..storage import keys
from ..storage.store import Store, encode

# This keeps a task inside one Kafka message.
_NAMES_LISTED = 30
_decode = msgspec.msgpack.Decoder(Task).decode


def stored_tasks(store: Store) -> list[Task]:
    return sorted((_decode(row) for _, row in store.scan(keys.TASK)), key=lambda task: task.rank)


class OpenTasks:
    def __init__(self, store: Store, labels: Labels) -> None:
        self._store = store
        self._labels = labels
        self.open = {task.id: task for task in stored_tasks(store)}

    def update(self, asks: Sequence[Ask], first_rank: int) -> list[Task]:
        """Open a task for each ask and close the rest. Returns the tasks that changed."""
        before, self.open = self.open, {}
        changed, issued = [], {}
        for rank, (draw, members, _, why) in enumerate(asks, first_rank):
            ids = [member.id for member in members]
            task = before.pop(id_ := task_id(ids), None)
            answered = () if why == "new" else self._labels.answered(ids)[:_NAMES_LISTED]
            if task is None:
                issued.update(
                    {m.id: Terms(draw.subject, m.p, m.o, draw.stratum, 0, m.evidence) for m in members}
                )
            if (
                task is None
                or (task.rank, task.why, task.answered) != (rank, why, answered)
                or [(t.id, t.evidence) for t in task.triples] != [(m.id, m.evidence) for m in members]
            ):
                triples = tuple(Triple(m.id, draw.subject, m.p, m.o, m.evidence) for m in members)
                task = Task(id_, "open", rank, draw.subject, triples, why, answered)
                changed.append(task)
            self.open[id_] = task
        self._labels.remember(issued)
        for task in before.values():
            done = all(self._labels.states.get(triple.id) for triple in task.triples)
            changed.append(replace(task, status="done" if done else "withdrawn"))
        self._store.write(
            {
                keys.TASK + task.id.encode(): encode(task) if task.status == "open" else None
                for task in changed
            }
        )
        return changed
