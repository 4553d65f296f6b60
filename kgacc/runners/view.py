"""Everything that the pages show, read at one moment from either runner."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from ..core.analysis.analysis import Analysis
from ..core.analysis.history import Day, Point, stored_days, stored_history
from ..core.errors import StateError
from ..core.evaluator.alerts import open_alerts, stored_alerts
from ..core.evaluator.comparing import stored_agenda
from ..core.evaluator.estimates import stored_estimate
from ..core.evaluator.glossary import stored_term_names
from ..core.evaluator.omissions import Refusals
from ..core.evaluator.tasks import Purpose, stored_tasks
from ..core.labels.archive import Archive
from ..core.labels.sheets import Sheet, is_judge, stored_sheets
from ..core.results import Alert, Estimate, Offsets, Task
from ..core.sampling.reports import TermName
from ..core.settings import Settings
from ..core.storage.store import Scannable, Store


@dataclass(frozen=True)
class State:
    """The evaluator's rows. There is no estimate before a worker has published one."""

    estimate: Estimate | None
    tasks: list[Task]
    labels: Archive
    history: list[Point]
    term_names: dict[str, TermName]
    settings: Settings
    _analysis: Analysis | None
    judge_tasks: list[Task]
    sheets: dict[str, Sheet]
    # The mark that `comparison_tasks` are for.
    against: str | None
    comparison_tasks: list[Task]
    days: list[Day]
    alerts: list[Alert]
    open_alerts: list[Alert]

    @classmethod
    def read(
        cls, store: Store, settings: Settings, later: Scannable | None = None, earlier: "State | None" = None
    ) -> Self:
        """`later` stands in for a store that cannot be read once this has returned.

        What has not changed is taken from an `earlier` state of the same store.
        """
        estimate, labels = stored_estimate(store), Archive(store, earlier.labels if earlier else None)
        analysis = (
            Analysis(store, estimate, labels, settings, later, earlier._analysis if earlier else None)
            if estimate
            else None
        )
        return cls(
            estimate,
            stored_tasks(store),
            labels,
            stored_history(store),
            stored_term_names(store),
            settings,
            analysis,
            stored_tasks(store, Purpose.JUDGE) if settings.assist == "labellers" else [],
            {sheet.by: sheet for sheet in stored_sheets(store).items.values()},
            stored_agenda(store).against,
            stored_tasks(store, Purpose.COMPARISON),
            stored_days(store),
            alerts := stored_alerts(store),
            open_alerts(store, alerts),
        )

    @cached_property
    def fixed(self) -> set[str]:
        """The ids of the triples found wrong that have left the graph."""
        return {x.id for x in self.labels.found_wrong if self._analysis and x.id in self._analysis.departures}

    def is_foreign(self, id_: str) -> bool:
        """Is it a labelled triple that this graph has never asked about, and does not have in its sample?"""
        terms = self.labels.terms.get(id_)
        is_unasked = id_ in self.labels.votes and not (terms and terms.stratum is not None)
        return bool(
            is_unasked and self.estimate and self.estimate.triples and id_ not in self.analysis.sampled
        )

    def comparing(self, name: str) -> Self:
        """The state as labellers see it who work on the comparison with this mark."""
        return replace(self, tasks=self.comparison_tasks if name == self.against else [], judge_tasks=[])

    def tasks_for(self, by: str) -> list[Task]:
        """The open tasks of the kind that this person does."""
        return self.judge_tasks if is_judge(by, self.settings) else self.tasks

    def on_sheet(self, by: str) -> set[str]:
        """The ids of the triples that this person has taken on a sheet, and has yet to answer."""
        sheet = self.sheets.get(by)
        return sheet.unanswered(lambda id_: self.labels.votes.get(id_, {}), sheet.triples) if sheet else set()

    @property
    def analysis(self) -> Analysis:
        if self._analysis is None:
            raise StateError("there is no estimate yet: is `kgacc worker` running?")
        return self._analysis


@dataclass(frozen=True)
class View:
    state: State
    refusals: Refusals
    # On Kafka, the end of each input partition.
    ends: Offsets = field(default_factory=dict)


def messages_behind(estimate: Estimate | None, ends: Offsets) -> int:
    reflected = (estimate and estimate.offsets) or {}
    return sum(
        max(0, end - reflected.get(topic, {}).get(partition, 0))
        for topic, partitions in ends.items()
        for partition, end in partitions.items()
    )


@contextmanager
def uncollected() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
