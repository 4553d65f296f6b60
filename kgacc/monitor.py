"""The Python interface. Calls import the code for files only when they need it, to start quickly."""

import time
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

from .core.analysis.periods import parse_period
from .core.constants import DOUBTED
from .core.errors import RecordError, SettingsError
from .core.inputs import DELTAS, GOLD, JUDGEMENTS, LABELS, MARKS, NAMES, SHEETS, Input
from .core.records import field_name, is_blank_verdict, parse_all
from .core.results import (
    Check,
    Comparison,
    Estimate,
    LabelReceipt,
    LoadReceipt,
    Slice,
    SliceChange,
    Suspects,
    Task,
    Threshold,
)
from .core.storage.store import encode
from .jobs.frames import records_in
from .runners.backup import back_up
from .runners.embedded import Embedded
from .runners.marking import put_mark, tasks_against
from .runners.sqlite import scratch_store
from .runners.team import merge_names, take_sheet


class Table(Protocol):
    """A DataFrame of pandas or polars, or an Arrow table."""

    @property
    def columns(self) -> Any: ...


Records = Iterable[Mapping[str, Any]] | Mapping[str, Any] | Table
Rows = list[dict[str, Any]]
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
    LabelReceipt(stored=1, unmatched=(), outdated=0)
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

    def apply(self, deltas: Records) -> None:
        """Add and delete triples, in order."""
        self._runner.apply(DELTAS, _parse(deltas, DELTAS))

    def replace(
        self,
        deltas: Records,
        *,
        source: str | None = None,
        keep_other_sources: bool = False,
        shrink: bool = False,
    ) -> LoadReceipt:
        """Make these triples the whole graph, or with `keep_other_sources` all that `source` asserts.

        It raises `RecordError` if that would leave under half of the graph, unless `shrink` is true.
        """
        from .jobs.atomic import replace_records

        return replace_records(self._runner, _parse(deltas, DELTAS), source, keep_other_sources, shrink)

    def load(self, path: str | PathLike[str], *, skip_bad: bool = False, **options: Any) -> LoadReceipt:
        """Apply a file or folder of deltas, with the options of `kgacc load`, such as `replace=True`."""
        from .jobs.atomic import load_file

        return load_file(self._runner, path, options, skip_bad)

    def apply_gold(self, deltas: Records) -> None:
        """Add and withdraw gold triples, against which recall is measured."""
        self._runner.apply(GOLD, _parse(deltas, GOLD))

    def apply_names(self, records: Records) -> None:
        """Say what terms are called, for the people who label."""
        self._runner.apply(NAMES, _parse(records, NAMES))

    def label(self, labels: Records) -> LabelReceipt:
        """Store verdicts. A row whose verdict is blank is skipped."""
        return self._runner.label(_parse(labels, LABELS))

    def judge(self, records: Records) -> None:
        """Store a judge's probabilities. With `assist="judge"` they save labels, and decide nothing."""
        self._runner.apply(JUDGEMENTS, _parse(records, JUDGEMENTS))

    def estimate(self) -> Estimate:
        return self._runner.estimate()

    def tasks(self, *, by: str | None = None, against: str | None = None) -> list[Task]:
        """The open tasks, most useful first.

        With `by`, that person's share, which others then do not get. With `against`, those that decide the
        comparison with that mark.
        """
        if against is not None:
            if by is not None:
                raise SettingsError("give by or against, not both")
            return tasks_against(self._runner, str(against))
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

    def compare_slices(self, name: str, by: str) -> list[SliceChange]:
        """Where the change since the mark lies, with the slices that have moved most first."""
        return self._runner.state().analysis.compare_slices(str(name), str(by))

    def check(
        self,
        min: float | None = None,
        *,
        stratum: str | None = None,
        against: str | None = None,
        max_drop: float | None = None,
    ) -> Check:
        """Is the whole interval at or above `min`, and has it dropped by at most `max_drop` since a mark?

        `against` names the mark, and `max_drop` is ε by default. With neither test, it goes by the floors.
        """
        from .jobs import gate

        return gate.check(self._runner, min, stratum, None if against is None else str(against), max_drop, {})

    def labels(self) -> Rows:
        """Every labeller's verdicts, which `label` takes back."""
        from .formats.exports import LABEL_COLUMNS, export_rows

        return list(export_rows(LABEL_COLUMNS, self._runner.labels()))

    def wrong(self) -> Rows:
        """The triples whose verdict is wrong, deleted or not."""
        from .formats.exports import WRONG_COLUMNS, export_rows

        return list(export_rows(WRONG_COLUMNS, self._runner.labels().named_wrong))

    def fixes(self) -> Rows:
        """Deltas that delete or correct the wrong triples, for `apply`."""
        from .formats.exports import FIX_COLUMNS, export_rows, fixes_for

        wrong = self._runner.labels().named_wrong
        return list(export_rows(FIX_COLUMNS, fixes_for(wrong, self._runner.stored(DELTAS))))

    def suspects(self, below: float = DOUBTED) -> Suspects:
        """The live triples with a score under this cut-off, lowest first."""
        from .formats.exports import FIX_COLUMNS, export_rows
        from .jobs.suspects import Ranking

        with scratch_store() as scratch:
            found = Ranking(self._runner, below, scratch)
            rows, deletes = list(found.sheet()), list(export_rows(FIX_COLUMNS, found.deletes()))
        return Suspects(found.wrong, found.wrong_low, found.wrong_high, rows, deletes)

    def history(self, by: str | None = None, *, start: object = None, end: object = None) -> Rows:
        """Past estimates, the oldest first, or one row for each "day" or "month". Dates are as 2026-11-30."""
        from .formats.exports import history_table

        state = self._runner.state()
        return history_table(state.history, state.days, by, parse_period(start, end), time.time())[1]

    def log(self) -> Rows:
        """Who changed what, the oldest first."""
        from .formats.exports import log_rows

        return list(log_rows(self._runner.journal()))

    def report(
        self,
        *,
        start: object = None,
        end: object = None,
        public: bool = False,
        by: str | Iterable[str] = (),
        against: str | Iterable[str] = (),
    ) -> str:
        """One page of HTML that needs no network.

        A `public` one has no text from the graph, except for the slices `by` and the marks `against`.
        """
        from .report.page import render

        by, against = ([x] if isinstance(x, str) else list(x) for x in (by, against))
        title = "the graph" if public else self._title
        return render(self._runner.state(), title, None, parse_period(start, end), public, by, against)

    def backup(self, path: str | PathLike[str]) -> None:
        """Copy the whole state to a new directory, which `Monitor(state=path)` opens."""
        back_up(self._runner, Path(path))

    def erase(self, *, term: str | None = None, labeller: str | None = None) -> list[str]:
        """Remove all that holds a term, or replace a labeller's name. It does not ask first.

        Returns a few of the texts in which the term stays, such as a longer term or a source.
        """
        from .jobs.erasing import Plan

        plan = Plan(self._runner, term, labeller, None)
        plan.carry_out()
        return sorted(plan.remains)

    def close(self) -> None:
        self._runner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _parse(records: Records, kind: Input[R]) -> list[R]:
    def parse(record: object) -> R | None:
        try:
            # Unlike JSON and files, a Python string can hold half a surrogate pair.
            encode(parsed := kind.parse(record))
        except UnicodeEncodeError as error:
            raise RecordError(f"{error.object!r:.60} is not valid Unicode") from None
        except RecordError:
            if kind is LABELS and isinstance(record, Mapping) and _is_unanswered(record):
                return None
            raise
        return parsed

    return [parsed for parsed in parse_all(records_in(records), parse) if parsed is not None]


def _is_unanswered(record: Mapping[str, Any]) -> bool:
    verdicts = [cell for cell in record.items() if field_name(cell[0]) in ("verdict", "label")]
    return (
        bool(verdicts) and all(is_blank_verdict(*x) for x in verdicts) and record.get("retract") is not True
    )
