"""The one queue of open tasks, and the changes to it that a runner publishes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from enum import Enum
from operator import attrgetter

from ..fieldwork.asks import Question, within_budget
from ..fieldwork.quorum import unechoed
from ..identity import task_id
from ..judge import Judgements
from ..labels.labels import Labels
from ..results import Task, Triple
from ..settings import Settings
from ..storage import keys
from ..storage.store import Store, put_many, read_all
from .glossary import Glossary

# This keeps a task inside one Kafka message.
_NAMES_LISTED = 30
_RANKS = 2**48
RANK_ORDER = attrgetter("rank", "id")
_details = attrgetter("why", "answered", "names", "descriptions", "links", "as_of", "name")


class Purpose(Enum):
    """What a task is for, in the order in which the budget pays. The value begins the keys of its rows."""

    ESTIMATE = keys.TASK
    JUDGE = keys.JUDGE_TASK
    COMPARISON = keys.COMPARISON_TASK


Asks = Mapping[Purpose, list[Question]]


def stored_tasks(store: Store, purpose: Purpose = Purpose.ESTIMATE) -> list[Task]:
    return sorted(read_all(store, purpose.value, Task).values(), key=RANK_ORDER)


class TaskQueue:
    """The open tasks of every purpose, for the graph that has this `name`."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        labels: Labels,
        glossary: Glossary,
        judge: Judgements,
        name: str | None,
    ) -> None:
        self._store, self._settings, self._labels = store, settings, labels
        self._glossary, self._judgements, self._name = glossary, judge, name
        self._open = {
            purpose: {task.id: task for task in stored_tasks(store, purpose)} for purpose in Purpose
        }

    def open(self, purpose: Purpose) -> list[Task]:
        return list(self._open[purpose].values())

    @property
    def for_people(self) -> list[Task]:
        """The open tasks of every purpose that people answer."""
        return [task for purpose in filter(self._is_for_people, Purpose) for task in self.open(purpose)]

    def affordable(self, asks: Asks) -> Asks:
        """The first of these asks that one budget pays for, and that are not answered in vain.

        A model's cost nothing.
        """
        paid, found = list[Question](), dict(asks)
        for purpose in filter(self._is_for_people, Purpose):
            found[purpose] = within_budget(
                paid + unechoed(asks[purpose], self._labels), self._labels, self._settings
            )[len(paid) :]
            paid += found[purpose]
        return found

    def update(self, asks: Asks, answered: int, time: str) -> dict[Purpose, list[Task]]:
        """Open a task for each ask, and close the rest. Returns the tasks that have changed.

        So that a task's record stays still while others come and go, the estimate's ranks count on from the
        draws that are `answered`, and the judge's follow their positions.
        """
        ranks: dict[Purpose, Iterable[int]] = {
            Purpose.ESTIMATE: range(answered + 1, _RANKS),
            Purpose.JUDGE: [1 + int(ask.position * _RANKS) for ask in asks[Purpose.JUDGE]],
            Purpose.COMPARISON: range(1, _RANKS),
        }
        return {purpose: self._replace(purpose, own, ranks[purpose], time) for purpose, own in asks.items()}

    def _replace(
        self, purpose: Purpose, asks: Sequence[Question], ranks: Iterable[int], time: str
    ) -> list[Task]:
        before = self._open[purpose]
        tasks = [self._task(ask, rank, before, time) for ask, rank in zip(asks, ranks, strict=False)]
        self._open[purpose] = now = {task.id: task for task in tasks}
        # Nothing is exported of a model's judgements, so only the terms that people are shown are kept.
        if self._is_for_people(purpose):
            new = [ask for ask, task in zip(asks, tasks, strict=True) if task.id not in before]
            self._labels.remember(fact for ask in new for fact in ask.facts)
        changed = [task for task in tasks if before.get(task.id) is not task]
        for task in [task for task in before.values() if task.id not in now]:
            changed.append(replace(task, status="done" if self._is_done(purpose, task) else "withdrawn"))
        put_many(self._store, purpose.value, {x.id: x if x.status == "open" else None for x in changed})
        return changed

    def _is_for_people(self, purpose: Purpose) -> bool:
        return purpose is not Purpose.JUDGE or self._judgements.by_labellers

    def _is_done(self, purpose: Purpose, task: Task) -> bool:
        if purpose is Purpose.JUDGE:
            return None not in self._judgements.given([triple.id for triple in task.triples])
        least, labels = 2 if task.why == "second" else 1, self._labels
        return all(len(labels.votes(t.id)) >= least and labels.states.get(t.id) for t in task.triples)

    def _task(self, ask: Question, rank: int, before: Mapping[str, Task], time: str) -> Task:
        """The ask's task: the one that was open `before`, unless it would differ."""
        ids, subject = [fact.id for fact in ask.facts], ask.subject
        answered = () if ask.why == "new" else self._labels.answered(ids)[:_NAMES_LISTED]
        legend = self._glossary.legend(ask.facts)
        id_, details = task_id(ids), (ask.why, answered, *legend, ask.as_of, self._name)
        triples, old = tuple([Triple(x.id, *x.terms, x.evidence) for x in ask.facts]), before.get(id_)
        if old and (old.rank, old.triples, _details(old)) == (rank, triples, details):
            return old
        return Task(id_, "open", rank, subject, triples, *details, old.opened if old else time)
