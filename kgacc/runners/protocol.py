"""What the commands need from the embedded runner or from a Kafka client."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from ..core.records import Delta, Label
from ..core.results import Estimate, LabelReceipt, Task
from ..core.settings import Settings
from .view import View


class Runner(Protocol):
    def settings(self) -> Settings | None: ...

    def apply(self, deltas: Sequence[Delta], gold: bool = False) -> None: ...

    def label(self, labels: Sequence[Label]) -> LabelReceipt: ...

    def estimate(self) -> Estimate: ...

    def tasks(self) -> list[Task]: ...

    def labels(self) -> list[Label]: ...

    def triples(self, gold: bool) -> Iterator[Delta]:
        """The whole graph, or the gold set, as adds."""

    def follow(self) -> Iterator[Estimate]: ...

    def view(self) -> View:
        """The state as it is now, without waiting for anything."""

    def close(self) -> None: ...
