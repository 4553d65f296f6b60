"""The unlabelled triples of a sample, as questions for people."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..design.design import Design
from ..estimators.segments import Ints
from ..labels.labels import Labels
from ..labels.votes import PENDING
from ..results import Why
from ..sampling.observations import Fact
from ..settings import Settings

MAX_OPEN_TASKS = 1000
# In characters: even fully escaped, such a task fits one Kafka message.
_TASK_TEXT = 120_000


@dataclass(slots=True)
class Question:
    """Some triples of one observation, which is in this `row` of the sample."""

    facts: list[Fact]
    position: float
    why: Why = "new"
    # Whether someone has already worked out which entity this is.
    identified: bool = False
    # Set for triples that have left the graph.
    as_of: str | None = None
    row: int = 0
    # How many more must answer it.
    people: int = 1

    @property
    def subject(self) -> str:
        return self.facts[0].terms[0]

    @property
    def verdicts(self) -> int:
        return self.people * len(self.facts)


class Work(NamedTuple):
    """`labels` and `hours` are for the whole plan, of which `asks` may be the start."""

    asks: list[Question]
    labels: int | None = None
    hours: float | None = None


def asks_in(design: Design, rows: Ints, labels: Labels) -> Iterator[Question]:
    """The asks for the open triples of these rows, in their order. No triple is asked about twice."""
    asked: set[str] = set()
    for row, block, one in design.sample.observations(rows):
        # The usual case, in short: a live entity that nobody has looked at.
        if not (block.gone or labels.of_entity(one.facts[0].id)) and one.facts[0].id:
            for facts in pieces([fact for fact in one.facts if fact.id not in asked]):
                asked.update([fact.id for fact in facts])
                yield Question(facts, one.position, "new", False, None, row, labels.quorum)
            continue
        wanted: dict[tuple[Why, str | None, int, object], list[Fact]] = {}
        for fact in one.facts:
            id_, is_gone = fact.id, fact.id in block.gone
            if (
                labels.state(id_) == PENDING
                and id_ not in asked
                and (design.settings.ask_deleted or not is_gone)
            ):
                # With a quorum, a task must be wholly new to whoever has not answered it.
                voters = labels.quorum > 1 and labels.answered([id_])
                kind = labels.why(id_), one.as_of if is_gone else None, labels.missing(id_), voters
                wanted.setdefault(kind, []).append(fact)
                asked.add(id_)
        for (why, as_of, people, _), alike in wanted.items():
            for facts in pieces(alike):
                yield Question(
                    facts, one.position, why, labels.is_identified(facts[0].id), as_of, row, people
                )


def work_of(asks: list[Question], scale: float, labels: Labels, settings: Settings) -> Work:
    """These asks as the start of a plan that is so many times as long."""
    verdicts, hours = sum([ask.verdicts for ask in asks]), sum(hours_each(asks, labels, settings))
    return Work(asks, round(scale * verdicts), round(scale * hours, 6))


def hours_each(asks: Iterable[Question], labels: Labels, settings: Settings) -> Iterator[float]:
    """What each ask will take, if each person identifies an entity once."""
    slowness, subjects = labels.totals.slowness(settings), set()
    for ask in asks:
        is_new = not (ask.identified or ask.subject in subjects)
        yield slowness * settings.hours(ask.people * is_new, ask.verdicts)
        subjects.add(ask.subject)


def within_budget(asks: list[Question], labels: Labels, settings: Settings) -> list[Question]:
    """The first of these asks that the rest of `budget_hours` pays for."""
    if settings.budget_hours is not None:
        left = settings.budget_hours - labels.totals.hours(settings)
        for at, hours in enumerate(hours_each(asks, labels, settings)):
            if (left := left - hours) < -1e-9:
                return asks[:at]
    return asks


def pieces(facts: list[Fact]) -> Iterator[list[Fact]]:
    """Cut one entity's triples into lists that each fit a task."""
    start = text = 0
    for at, fact in enumerate(facts):
        size = 100 + len(fact.s) + len(fact.p) + len(fact.o) + len(fact.evidence or "")
        if text + size > _TASK_TEXT:
            yield facts[start:at]
            start, text = at, 0
        text += size
    if facts:
        yield facts[start:]
