"""The open tasks, and the changes to them that a runner publishes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

import msgspec

from ..estimation.selection import Ask
from ..identity import task_id
from ..judging.judgements import Judgements
from ..labels.labels import Labels
from ..labels.votes import Terms
from ..results import Task, Triple
from ..storage import keys
from ..storage.store import Store, encode
from .glossary import Glossary, terms_of

# This keeps a task inside one Kafka message.
_NAMES_LISTED = 30
RANK_ORDER = attrgetter("rank", "id")
_legend = attrgetter("names", "descriptions", "links")
_decode = msgspec.msgpack.Decoder(Task).decode


def stored_tasks(store: Store, prefix: bytes = keys.TASK) -> list[Task]:
    return sorted((_decode(row) for _, row in store.scan(prefix)), key=RANK_ORDER)


class OpenTasks:
    """Those for people."""

    _prefix = keys.TASK

    def __init__(self, store: Store, labels: Labels, glossary: Glossary) -> None:
        self._glossary = glossary
        self._glosses = glossary.glosses
        self._store = store
        self._labels = labels
        self.open = {task.id: task for task in stored_tasks(store, self._prefix)}
        # What the last update was given, and the task that it made of each ask.
        self._given: tuple[Sequence[int], Sequence[Ask]] | None = None
        self._made: dict[Ask, Task] = {}

    def update(self, asks: Sequence[Ask], ranks: Sequence[int]) -> list[Task]:
        """Open a task for each ask and close the rest. Returns the tasks that changed."""
        if self._glosses is not self._glossary.glosses:
            self._glosses, self._given, self._made = self._glossary.glosses, None, {}
        if self._given == (ranks, asks):
            return []
        before, made = self.open, self._made
        self.open, self._made, self._given = {}, {}, (ranks, asks)
        changed, issued = [], []
        for rank, ask in zip(ranks, asks, strict=True):
            task = made.get(ask) or self._task(ask, rank, before)
            if task.rank != rank:
                task = Task(
                    task.id, "open", rank, task.subject, task.triples, task.why, task.answered, *_legend(task)
                )
            if (last := before.pop(task.id, None)) is None:
                issued.append(ask)
            if last is not task and last != task:
                changed.append(task)
            self.open[task.id] = self._made[ask] = task
        self._issue(issued)
        for task in before.values():
            changed.append(replace(task, status="done" if self._is_done(task) else "withdrawn"))
        self._store.write(
            {
                self._prefix + task.id.encode(): encode(task) if task.status == "open" else None
                for task in changed
            }
        )
        return changed

    def _issue(self, asks: Sequence[Ask]) -> None:
        self._labels.remember(
            {
                m.id: Terms(ask.draw.subject, m.p, m.o, ask.draw.stratum, 0, m.evidence)
                for ask in asks
                for m in ask.members
            }
        )

    def _is_done(self, task: Task) -> bool:
        return all(self._labels.states.get(triple.id) for triple in task.triples)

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


class JudgeTasks(OpenTasks):
    _prefix = keys.JUDGE_TASK

    def __init__(self, store: Store, labels: Labels, glossary: Glossary, judgements: Judgements) -> None:
        super().__init__(store, labels, glossary)
        self._judgements = judgements

    def _issue(self, asks: Sequence[Ask]) -> None:
        """Nothing is exported of judgements, so their terms are not kept."""

    def _is_done(self, task: Task) -> bool:
        return None not in self._judgements.probabilities.values([triple.id for triple in task.triples])
