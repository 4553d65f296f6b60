"""The people and the judges who label in a simulation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from ..core.identity import triple_bytes
from ..core.records.label import ANONYMOUS
from ..core.results import Task

Terms = tuple[str, str, str]
# Also takes the run's seed.
Judge = Callable[[Terms, bool, int], float | None]


class Person(NamedTuple):
    """The shares of right triples that they call wrong, and of wrong ones that they call correct."""

    name: str
    strict: float = 0.0
    lenient: float = 0.0

    def says_correct(self, id_: str, is_correct: bool, seed: int) -> bool:
        """Asked again, they say the same."""
        chance = xxh3_64_intdigest(f"{self.name} {id_}".encode(), seed) / 2**64
        return is_correct != (chance < (self.strict if is_correct else self.lenient))


FLAWLESS = (Person(ANONYMOUS),)


def team(rates: Sequence[tuple[float, float]]) -> tuple[Person, ...]:
    return tuple([Person(f"labeller {n}", *own) for n, own in enumerate(rates, 1)])


def whose_turn(task: Task, people: Sequence[Person], turn: int) -> Person:
    """The person for a task. People take turns, but skip a task that they have answered if they can."""
    free = [person for person in people if person.name not in task.answered] or people
    return free[turn % len(free)]


@dataclass(frozen=True)
class Rates:
    """Passes these shares of the right and of the wrong triples."""

    right: float
    wrong: float

    def __call__(self, triple: Terms, correct: bool, seed: int) -> float:
        # Under the sample's own seed, the hash would be the triple's priority.
        chance = xxh3_64_intdigest(triple_bytes(*triple), seed + 1) / 2**64
        return float(chance < (self.right if correct else self.wrong))


@dataclass(frozen=True)
class Recorded:
    probabilities: Mapping[Terms, float | None]

    def __call__(self, triple: Terms, _correct: bool, _seed: int) -> float | None:
        return self.probabilities.get(triple)
