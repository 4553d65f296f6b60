"""The Python interface. Calls import the code for files only when they need it, to start quickly."""

import time
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

from .core.analysis.history import parse_period
from .core.constants import DOUBTED
from .core.errors import RecordError, SettingsError
from .core.inputs import DELTAS, GOLD, JUDGEMENTS, LABELS, MARKS, NAMES, SHEETS, Input
from .core.records.fields import field_name, parse_all
from .core.records.label import is_blank_verdict
from .core.results import (
    Alert,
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
from .jobs.backup import back_up
from .jobs.frames import records_in
from .jobs.tasks import merge_names, put_mark, take_sheet, tasks_against
from .runners.embedded import Embedded
from .runners.protocol import Runner
from .runners.sqlite import scratch_store


class Table(Protocol):
    """A DataFrame of pandas or polars, or an Arrow table."""

    @property
    def columns(self) -> Any: ...


Records = Iterable[Mapping[str, Any]] | Mapping[str, Any] | Table
Rows = list[dict[str, Any]]
R = TypeVar("R")


class Monitor:
    """Keeps an accuracy estimate for a graph, in memory, in the directory `state`, or on Kafka.

    With `broker` it uses the workers of the deployment `name`, and waits up to `timeout` seconds for them.

    Settings are keyword arguments such as `epsilon`, `confidence`, `seed` and `stratify_by`. One that
    is left out takes its stored value, or else its default. Threads can share a monitor, and processes
    can share a directory. Each call is atomic: if it raises, nothing has changed. On Kafka,
    one that an outage cuts short may have sent a part, and is safe to repeat. A bad setting
    raises `SettingsError`, and any call raises `StateError` if the directory cannot be used.

    >>> monitor = Monitor(epsilon=0.05)
    >>> monitor.apply([{"s": "ada", "p": "bornIn", "o": "london"}])
    >>> [task] = monitor.tasks()
    >>> monitor.label([{"id": task.triples[0].id, "verdict": "correct"}])
    LabelReceipt(stored=1, unmatched=(), outdated=0)
    >>> monitor.estimate().status
    'ok'
    """

    def __init__(
        self,
        *,
        state: str | PathLike[str] | None = None,
        broker: str | None = None,
        name: str = "kgacc",
        timeout: float = 60,
        **settings: Any,
    ) -> None:
        self._runner: Runner
        if broker is None:
            self._runner = Embedded(None if state is None else Path(state))
            self._title = "the graph" if state is None else Path(state).resolve().name
        elif state is None:
            from streams.client import connect

            self._runner, self._title = connect(broker, name, timeout), name
        else:
            raise SettingsError("give state or broker, not both")
        try:
            self._runner.configure(settings)
        except BaseException:
            self._runner.close()
            raise

    def apply(self, deltas: Records) -> None:
        """Add and delete triples, in order.

        `deltas` is one delta as a dict, several, or a table of them. Raises `RecordError` for a bad one.
        """
        self._runner.apply(DELTAS, _parse(deltas, DELTAS))

    def replace(
        self,
        deltas: Records,
        *,
        source: str | None = None,
        keep_other_sources: bool = False,
        shrink: bool = False,
    ) -> LoadReceipt:
        """Make the adds in `deltas` the whole graph, by applying only the difference.

        `source` is for those that name none. With `keep_other_sources`, they stand for that source alone.
        Returns the numbers of adds and deletes. Raises `RecordError` for a bad delta, for none at all, and if
        under half of the graph would be left, unless `shrink` is true.
        """
        from .jobs.atomic import replace_records

        return replace_records(self._runner, _parse(deltas, DELTAS), source, keep_other_sources, shrink)

    def load(self, path: str | PathLike[str], *, skip_bad: bool = False, **options: Any) -> LoadReceipt:
        """Apply the file or folder at `path`, with the `options` of `kgacc load`, such as `replace`.

        Returns the numbers of adds and deletes, with any notes. Raises `SettingsError` for a bad option, and
        `RecordError` if the file cannot be read or has bad rows. With `skip_bad` it keeps the good rows.
        """
        from .jobs.atomic import load_file

        return load_file(self._runner, path, options, skip_bad)

    def apply_gold(self, deltas: Records) -> None:
        """Add and withdraw gold triples, against which recall is measured.

        `deltas` are as for `apply`. Raises `RecordError` for a bad one.
        """
        self._runner.apply(GOLD, _parse(deltas, GOLD))

    def apply_names(self, records: Records) -> None:
        """Say what terms are called, for the people who label.

        Each of the `records` has a `term`, and a `name`, `description` or `url`. Raises `RecordError` if not.
        """
        self._runner.apply(NAMES, _parse(records, NAMES))

    def label(self, labels: Records) -> LabelReceipt:
        """Store verdicts. Each of the `labels` has a `verdict`, and an `id` or else `s`, `p` and `o`.

        A row whose verdict is blank is skipped. Returns the numbers stored and outdated, and the ids that
        were never issued. Raises `RecordError` for a bad label.
        """
        return self._runner.label(_parse(labels, LABELS))

    def judge(self, records: Records) -> None:
        """Store a judge's probabilities. With `assist="judge"` they save labels, and decide nothing.

        Each of the `records` names a triple and has a `probability`. Raises `RecordError` for a bad one.
        """
        self._runner.apply(JUDGEMENTS, _parse(records, JUDGEMENTS))

    def estimate(self) -> Estimate:
        """Return the current estimate: the accuracy with its interval, the status, and what is needed."""
        return self._runner.estimate()

    def alerts(self) -> list[Alert]:
        """Return the alerts so far, the oldest first."""
        return self._runner.alerts()

    def tasks(self, *, by: str | None = None, against: str | None = None) -> list[Task]:
        """Return the open tasks, most useful first.

        With `by`, they are that person's share, which others then do not get. With `against`, they are those
        that decide the comparison with that mark. Raises `SettingsError` for both, and `RecordError` for an
        unknown mark.
        """
        if against is not None:
            if by is not None:
                raise SettingsError("give by or against, not both")
            return tasks_against(self._runner, str(against))
        return self._runner.tasks() if by is None else take_sheet(self._runner, *_parse({"by": by}, SHEETS))

    def merge(self, name: str, into: str) -> None:
        """Give the verdicts of the labeller `name` to the name `into`, for a person who has used two.

        Raises `RecordError` if `name` has no verdicts, or if the two are the same.
        """
        merge_names(self._runner, str(name).strip(), _parse({"by": into}, SHEETS)[0].by)

    def judge_tasks(self) -> list[Task]:
        """Return tasks with the sampled triples that the judge has yet to see."""
        return self._runner.judge_tasks()

    def slices(self, by: str) -> list[Slice]:
        """Estimate the accuracy of each part of the graph, from the labels in hand.

        `by` is predicate, source, batch, score, day, week, month or a tag's key. Returns the slices in order
        of time, or else those with the most wrong triples first. Raises `SettingsError` if no sampled triple
        has such a tag.
        """
        return self._runner.state().analysis.slices(str(by))

    def thresholds(self) -> list[Threshold]:
        """Return rising cut-offs on the score, with the share of the graph that each keeps and its figure."""
        return self._runner.state().analysis.thresholds()

    def mark(self, name: str) -> None:
        """Keep this version of the graph under `name`, to compare with. It replaces a mark of that name.

        Raises `RecordError` for a bad name, and `StateError` if the graph is empty or has 200 marks.
        """
        put_mark(self._runner, *_parse({"name": name}, MARKS))

    def compare(self, name: str) -> Comparison:
        """Estimate the change in accuracy since `mark(name)`.

        Returns the difference, its interval and a decision. Raises `RecordError` for an unknown name, and
        `StateError` if the graph is empty.
        """
        return self._runner.state().analysis.compare(str(name))

    def compare_slices(self, name: str, by: str) -> list[SliceChange]:
        """Estimate where the change since the mark `name` lies, in slices `by` an attribute.

        Returns those that have moved most first. Raises as `compare` and `slices` do.
        """
        return self._runner.state().analysis.compare_slices(str(name), str(by))

    def check(
        self,
        min: float | None = None,
        *,
        stratum: str | None = None,
        against: str | None = None,
        max_drop: float | None = None,
        batch: str | None = None,
    ) -> Check:
        """Pass or fail the graph, for a pipeline.

        `min` is the accuracy that the whole interval must reach, for the graph, one `stratum` or one closed
        `batch`.
        `against` names a mark since which a drop of over `max_drop`, by default ε, must be ruled out. With
        neither, it goes by the floors. Returns an outcome with its reason, true only for a pass. Raises
        `SettingsError` if there is nothing to go by, and `RecordError` for an unknown mark.
        """
        from .jobs import gate

        return gate.check(
            self._runner, min, stratum, batch, None if against is None else str(against), max_drop, {}
        )

    def labels(self) -> Rows:
        """Return every labeller's verdicts, as rows that `label` takes back."""
        from .formats.exports import LABEL_COLUMNS, export_rows

        return list(export_rows(LABEL_COLUMNS, self._runner.labels()))

    def wrong(self) -> Rows:
        """Return the triples whose verdict is wrong, deleted or not, as rows."""
        from .formats.exports import WRONG_COLUMNS, export_rows

        return list(export_rows(WRONG_COLUMNS, self._runner.labels().named_wrong))

    def fixes(self) -> Rows:
        """Return deltas that delete or correct the wrong triples, for `apply`."""
        from .formats.exports import FIX_COLUMNS, export_rows, fixes_for

        wrong = self._runner.labels().named_wrong
        return list(export_rows(FIX_COLUMNS, fixes_for(wrong, self._runner.stored(DELTAS))))

    def suspects(self, below: float = DOUBTED) -> Suspects:
        """Find the live triples with a score `below` this cut-off, lowest first.

        Returns them as rows and as deletes, with how many are likely to be wrong. Raises `SettingsError` if
        the cut-off is no number.
        """
        from .formats.exports import FIX_COLUMNS, export_rows
        from .jobs.suspects import Ranking

        with scratch_store() as scratch:
            found = Ranking(self._runner, below, scratch)
            rows, deletes = list(found.sheet()), list(export_rows(FIX_COLUMNS, found.deletes()))
        return Suspects(found.wrong, found.wrong_low, found.wrong_high, rows, deletes)

    def history(self, by: str | None = None, *, start: object = None, end: object = None) -> Rows:
        """Return past estimates as rows, the oldest first, or `by` "day" or "month".

        `start` and `end` are days or months, such as 2026-11-30. Raises `SettingsError` for bad ones.
        """
        from .formats.exports import history_table

        state = self._runner.state()
        return history_table(state.history, state.days, by, parse_period(start, end), time.time())[1]

    def log(self) -> Rows:
        """Return rows that say who changed what, the oldest first."""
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
        """Return one page of HTML that needs no network, for the period from `start` to `end`.

        `by` names the slices to show, and `against` the marks. A `public` one has no other text of yours.
        Raises `StateError` if the graph or the period is empty, and otherwise as `slices` and `compare` do.
        """
        from .report.page import render

        by, against = ([x] if isinstance(x, str) else list(x) for x in (by, against))
        title = "the graph" if public else self._title
        return render(self._runner.state(), title, None, parse_period(start, end), public, by, against)

    def backup(self, path: str | PathLike[str]) -> None:
        """Copy the whole state to the new directory `path`, which `Monitor(state=path)` opens.

        Raises `StateError` if that holds a state already, or cannot be written.
        """
        back_up(self._runner, Path(path))

    def erase(self, *, term: str | None = None, labeller: str | None = None) -> list[str]:
        """Remove all that holds a `term`, or replace the name of a `labeller`. It does not ask first.

        Returns a few of the texts in which the term stays, such as a longer term or a source. Raises
        `RecordError` unless just one of the two is given.
        """
        from .jobs.erasing import Plan

        plan = Plan(self._runner, term, labeller, None)
        plan.carry_out()
        return sorted(plan.remains)

    def close(self) -> None:
        """Release the state, as leaving a `with` block does."""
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
