"""What the commands and the pages need from the embedded runner or from a Kafka client."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from ..core.erasure import Erasure
from ..core.evaluator.omissions import LoadState, Refusals
from ..core.inputs import Input, R, ShardInput
from ..core.journal import Entry
from ..core.labels.archive import Archive
from ..core.records.label import Label
from ..core.results import Alert, Estimate, LabelReceipt, Task
from ..core.settings import Settings
from .view import State, View


class Preview(NamedTuple):
    estimate: Estimate
    tasks: list[Task]
    judge_tasks: list[Task]


class Runner(Protocol):
    def settings(self) -> Settings | None: ...

    def absence(self) -> str | None:
        """Words for a name that no worker has used, on a cluster that has others."""

    def configure(self, given: Mapping[str, Any], by: str | None = None) -> None:
        """Put the given settings in force. `by` is who does so, for the log."""

    def preview(self, given: Mapping[str, Any]) -> Preview | None:
        """What the given settings would lead to, without storing them. None if they are those in force."""

    def apply(self, kind: Input[R], records: Sequence[R]) -> None:
        """Returns once the records are durable."""

    def label(self, labels: Sequence[Label]) -> LabelReceipt: ...

    def keep_refusals(self, refusals: Refusals) -> None:
        """Take note of input that was refused before it reached the runner."""

    def estimate(self) -> Estimate: ...

    def tasks(self) -> list[Task]: ...

    def judge_tasks(self) -> list[Task]: ...

    def alerts(self) -> list[Alert]:
        """The alerts so far, the oldest first."""

    def labels(self) -> Archive: ...

    def stored(self, kind: ShardInput[R]) -> Iterator[R]:
        """Records that would rebuild all that is held of this kind, such as the graph as adds."""

    def follow(self) -> Iterator[Estimate]: ...

    def state(self) -> State:
        """The state once it reflects everything that has been sent."""

    def view(self) -> View:
        """The state as it is now, without waiting for anything."""

    def note(self, entry: Entry) -> None:
        """Add to the log."""

    def note_load(self, state: LoadState) -> None:
        """Say that a load has begun, stopped or finished."""

    def journal(self) -> list[Entry]:
        """The log, the oldest first."""

    def erase(self, erasure: Erasure) -> None:
        """Clear all else of it, once the graph has lost it."""

    def leftovers(self, erasure: Erasure) -> list[str]:
        """Lines for people, on where it can still be found and what to do about that."""

    def copy_to(self, directory: Path) -> None:
        """Write the rows of an embedded state."""

    def replacing(self) -> AbstractContextManager[bool]:
        """A block in which the graph is read and replaced. No other such block writes meanwhile.

        It gives whether an error in the block takes back all that was applied in it.
        """

    def close(self) -> None: ...
