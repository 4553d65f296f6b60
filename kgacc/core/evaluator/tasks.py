"""The open tasks, and the changes to them that a runner publishes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

import msgspec

from ..estimation.selection import Ask
from ..identity import task_id
from ..labels.labels import Labels
from ..labels.votes import Terms
from ..results import Task, Triple
from ..storage import keys
from ..storage.store import Store, encode
from .glossary import Glossary, terms_of

# This keeps a task inside one Kafka message.
_NAMES_LISTED = 30
_legend = attrgetter("names", "descriptions", "links")
_decode = msgspec.msgpack.Decoder(Task).decode


def stored_tasks(store: Store) -> list[Task]:
    return sorted((_decode(row) for _, row in store.scan(keys.TASK)), key=lambda task: task.rank)


class OpenTasks:
    def __init__(self, store: Store, labels: Labels, glossary: Glossary) -> None:
        self._glossary = glossary
        self._glosses = glossary.glosses
        self._store = store
        self._labels = labels
        self.open = {task.id: task for task in stored_tasks(store)}
        # What the last update was given, and the task that it made of each ask.
        self._given: tuple[int, Sequence[Ask]] | None = None
        self._made: dict[Ask, Task] = {}

    def update(self, asks: Sequence[Ask], first_rank: int) -> list[Task]:
        """Open a task for each ask and close the rest. Returns the tasks that changed."""
        if self._glosses is not self._glossary.glosses:
            self._glosses, self._given, self._made = self._glossary.glosses, None, {}
        if self._given == (first_rank, asks):
            return []
        before, made = self.open, self._made
        self.open, self._made, self._given = {}, {}, (first_rank, asks)
        changed, issued = [], {}
        for rank, ask in enumerate(asks, first_rank):
            task = made.get(ask) or self._task(ask, rank, before)
            if task.rank != rank:
                task = Task(
                    task.id, "open", rank, task.subject, task.triples, task.why, task.answered, *_legend(task)
                )
            if (last := before.pop(task.id, None)) is None:
                draw = ask.draw
                issued.update(
                    {m.id: Terms(draw.subject, m.p, m.o, draw.stratum, 0, m.evidence) for m in ask.members}
                )
            if last is not task and last != task:
                changed.append(task)
            self.open[task.id] = self._made[ask] = task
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

    def _task(self, ask: Ask, rank: int, before: Mapping[str, Task]) -> Task:
        """The open one where that fits, since making a task takes longer than comparing it."""
        ids, subject = [member.id for member in ask.members], ask.draw.subject
        answered = () if ask.why == "new" else self._labels.answered(ids)[:_NAMES_LISTED]
        legend = self._glossary.legend(terms_of(ask) if self._glosses else ())
        if (last := before.get(id_ := task_id(ids))) and [(t.id, t.evidence) for t in last.triples] == [
            (m.id, m.evidence) for m in ask.members
        ]:
            if (last.rank, last.why, last.answered, _legend(last)) == (rank, ask.why, answered, legend):
                return last
            triples = last.triples
        else:
            triples = tuple([Triple(m.id, subject, m.p, m.o, m.evidence) for m in ask.members])
        return Task(id_, "open", rank, subject, triples, ask.why, answered, *legend)
