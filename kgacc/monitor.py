"""The Python interface."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar

from .core.errors import RecordError
from .core.inputs import DELTAS, GOLD, JUDGEMENTS, LABELS, MARKS, NAMES, SHEETS, Input
from .core.records import parse_all
from .core.results import Comparison, Estimate, LabelReceipt, Slice, Task, Threshold
from .core.storage.store import encode
from .runners.embedded import Embedded
from .runners.marking import put_mark
from .runners.team import merge_names, take_sheet

Record = Mapping[str, Any]
R = TypeVar("R")


class Monitor:
    """Keeps an accuracy estimate for a graph, in memory or in the directory `state`.

    Settings are keyword arguments such as `epsilon`, `confidence`, `seed` and `stratify_by`. One that
    is left out takes its stored value, or else its default. Threads can share a monitor, and processes
    can share a directory. Each call is atomic: if it raises, nothing has changed.

    >>> monitor = Monitor(epsilon=0.05)
    >>> monitor.apply([{"s": "ada", "p": "bornIn", "o": "london"}])
    >>> [task] = monitor.tasks()
    >>> monitor.label([{"id": task.triples[0].id, "verdict": "correct"}])
    LabelReceipt(stored=1, unmatched=())
    >>> monitor.estimate().status
    'ok'
    """

    def __init__(self, *, state: str | PathLike[str] | None = None, **settings: Any) -> None:
        self._runner = Embedded(None if state is None else Path(state))
        self._title = "the graph" if state is None else Path(state).resolve().name
        try:
            self._runner.configure(settings)
        except BaseException:
            self._runner.close()
            raise

    def apply(self, deltas: Iterable[Record] | Record) -> None:
        """Add and delete triples, in order."""
        self._runner.apply(DELTAS, _parse(deltas, DELTAS))

    def apply_gold(self, deltas: Iterable[Record] | Record) -> None:
        """Add and withdraw gold triples, against which recall is measured."""
        self._runner.apply(GOLD, _parse(deltas, GOLD))

    def apply_names(self, records: Iterable[Record] | Record) -> None:
        """Say what terms are called, for the people who label."""
        self._runner.apply(NAMES, _parse(records, NAMES))

    def label(self, labels: Iterable[Record] | Record) -> LabelReceipt:
        """Store verdicts."""
        return self._runner.label(_parse(labels, LABELS))

    def judge(self, records: Iterable[Record] | Record) -> None:
        """Store a judge's probabilities. With `assist="judge"` they save labels, and decide nothing."""
        self._runner.apply(JUDGEMENTS, _parse(records, JUDGEMENTS))

    def estimate(self) -> Estimate:
        return self._runner.estimate()

    def tasks(self, *, by: str | None = None) -> list[Task]:
        """The open tasks, most useful first. With `by`, that person's share, which others then do not get."""
        return self._runner.tasks() if by is None else take_sheet(self._runner, *_parse({"by": by}, SHEETS))

    def merge(self, name: str, into: str) -> None:
        """Give one labeller's verdicts to another name, for a person who has used two."""
        merge_names(self._runner, str(name).strip(), _parse({"by": into}, SHEETS)[0].by)

    def judge_tasks(self) -> list[Task]:
        """The sampled triples that the judge has yet to see."""
        return self._runner.judge_tasks()

    def slices(self, by: str) -> list[Slice]:
        """By predicate, source, batch, score or a tag's key. Those with the most wrong triples come first."""
        return self._runner.state().analysis.slices(str(by))

    def thresholds(self) -> list[Threshold]:
        """For rising cut-offs on the score, the share of the graph that each keeps, and its accuracy."""
        return self._runner.state().analysis.thresholds()

    def mark(self, name: str) -> None:
        """Keep this version of the graph to compare with. An earlier mark of that name is replaced."""
        put_mark(self._runner, *_parse({"name": name}, MARKS))

    def compare(self, name: str) -> Comparison:
        """The accuracy now, less that at the mark."""
        return self._runner.state().analysis.compare(str(name))

    def report(self) -> str:
        """One page of HTML that needs no network."""
        from .report.page import render

        return render(self._runner.state(), self._title)

    def close(self) -> None:
        self._runner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _parse(records: Iterable[Record] | Record, kind: Input[R]) -> list[R]:
    def parse_text(record: object) -> R:
        # Unlike JSON and files, a Python string can hold half a surrogate pair.
        try:
            encode(parsed := kind.parse(record))
        except UnicodeEncodeError as error:
            raise RecordError(f"{error.object!r:.60} is not valid Unicode") from None
        return parsed

    if isinstance(records, str | bytes) or not isinstance(records, Iterable):
        raise RecordError(f"expected a dict or a list of them, got {records!r:.60}")
    return parse_all([records] if isinstance(records, Mapping) else records, parse_text)
