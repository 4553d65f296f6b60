"""Takes reports and labels, and gives estimates, task changes and requests to the shards."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import msgspec
import numpy as np

from ..analysis.departures import findings_in, note_departures
from ..analysis.history import EstimateHistory
from ..analysis.marks import Mark
from ..analysis.version import Version, VersionWriter, without_text
from ..erasure.record import Erasure
from ..estimators.reading import Method, Reading
from ..estimators.tally import Tally
from ..estimators.wilson import Rule, smoothed_wilson
from ..journal import Entry, add_entries
from ..judge.judgements import Judgements
from ..judge.record import Judgement
from ..labels.labels import Labels
from ..labels.sheets import SheetRequest
from ..labels.votes import WRONG, Terms
from ..migrations import ghosts
from ..planning.asks import Ask, within_budget
from ..records import Label
from ..results import Estimate, LabelReceipt, Offsets, Task
from ..sampling.checkpoints import Look, Showing
from ..sampling.groups import Group, Merged, TooShallowError, lay_out
from ..sampling.observations import Fact
from ..sampling.reports import Report, Request
from ..settings import Settings
from ..storage import keys
from ..storage.store import Store, encode
from .assessment import Assessment, Assessor, Observed
from .cache import Cache
from .comparing import Comparing
from .dealing import Dealer
from .erasing import erase
from .estimates import describe, iso_time, stored_estimate
from .glossary import Glossary, reported_terms
from .judging import Judging, in_rank_order
from .loads import Loads, LoadState
from .panel_store import PanelStore
from .panels import Panels
from .refusals import Refusals, stored_refusals
from .requests import to_deepen, to_name, to_watch
from .reshaping import keep_shape, reshape, unlisted
from .returns import Returns, count_returned, entities_in
from .tasks import ComparisonTasks, JudgeTasks, OpenTasks


@dataclass
class Outcome:
    """`estimate` is None if nothing moved, or if the reports are not yet enough for one."""

    estimate: Estimate | None = None
    tasks: list[Task] = field(default_factory=list)
    judge_tasks: list[Task] = field(default_factory=list)
    requests: dict[int, Request] = field(default_factory=dict)


class Evaluator:
    """Reports are not stored: after a restart, `evaluate` asks every shard for a new one."""

    def __init__(
        self, store: Store, settings: Settings, shards: int = 1, rule: Rule = smoothed_wilson
    ) -> None:
        self._store = store
        self._settings = settings
        self._shards = shards
        self._shape = settings.shape
        self._rule = rule
        self._open()

    def _open(self) -> None:
        store, settings, rule = self._store, self._settings, self._rule
        self.labels = Labels(store, settings)
        self._judgements = Judgements(store, self.labels, settings.assist == "labellers")
        self._dealer = Dealer(store, settings, self.labels)
        self._cache = Cache()
        self._stored_panels = PanelStore(store)
        self._panels = Panels(self._stored_panels, settings, self.labels, self._judgements, self._cache)
        self._judging = Judging(self._judgements, settings, self._cache)
        self._assessor = Assessor(Method(settings, rule), self.labels, self._cache)
        self._glossary = Glossary(store, settings)
        # Terms whose names are awaited, and the offsets at which that began.
        self._awaited: tuple[set[str], Offsets | None] | None = None
        self._open_tasks = OpenTasks(store, self.labels, self._glossary)
        self._judge_tasks = JudgeTasks(store, self.labels, self._glossary, self._judgements)
        self._comparing = Comparing(store, settings, self.labels)
        self._comparison_tasks = ComparisonTasks(store, self.labels, self._glossary)
        self._returns = Returns(store, self.labels, settings.seed)
        self._version = VersionWriter(store)
        self._history = EstimateHistory(store)
        self._refusals = stored_refusals(store)
        self._loads = Loads(store)
        self._reports: dict[int, Report] = {}
        self._merged: Merged | None = None
        # The reports for which the panels were fitted to new strata, or True once that is over.
        self._reshaped_for: Merged | bool = False
        self._is_merged = self._has_begun = self._is_alarmed = False
        self.estimate = stored_estimate(store)
        # The groups and draws behind the last evaluation.
        self.looks: list[Look] = []

    @property
    def tasks(self) -> list[Task]:
        return list(self._open_tasks.open.values())

    @property
    def judge_tasks(self) -> list[Task]:
        return list(self._judge_tasks.open.values())

    @property
    def comparison_tasks(self) -> list[Task]:
        return list(self._comparison_tasks.open.values())

    def receive(self, report: Report) -> None:
        self._comparing.receive(report)
        self._returns.confirm(report.confirmed)
        self._reports[report.shard], self._is_merged = report, False
        # Workers learn of new strata one by one.
        if report.shape != self._shape:
            self.forget(report.shard)

    def forget(self, shard: int) -> None:
        """A report of this shard went missing."""
        self._reports.pop(shard, None)

    def label(self, labels: Sequence[Label], arrival: float) -> LabelReceipt:
        tasks = (*self.tasks, *self.comparison_tasks)
        seconded = {triple.id for task in tasks if task.why == "second" for triple in task.triples}
        outdated = self.labels.add(labels, arrival, seconded)
        self._returns.queue([label.id for label in labels if label.verdict == "wrong"])
        if gone := [label.by for label in labels if label.retract and not label.id]:
            self._dealer.forget(gone)
        # Now, since the next reports may already hold fixes.
        self._judging.freeze_scores()
        ids = list(dict.fromkeys(label.id for label in labels if not label.retract))
        unmatched = (id_ for id_, terms in zip(ids, self.labels.terms(ids), strict=True) if terms is None)
        return LabelReceipt(len(labels) - outdated, tuple(unmatched), outdated)

    def judge(self, judgements: Sequence[Judgement], _arrival: float) -> LabelReceipt:
        self._judgements.add(judgements)
        if any(one.retract for one in judgements):
            self._panels.forget_opinions()
        return LabelReceipt(len(judgements), ())

    def request_sheets(self, requests: Sequence[SheetRequest], arrival: float) -> LabelReceipt:
        for request in requests:
            self._dealer.request(request.by, arrival)
        return LabelReceipt(len(requests), ())

    def mark(self, marks: Sequence[Mark], arrival: float) -> LabelReceipt:
        if self.estimate:
            time, checksum = self.estimate.time, self.estimate.checksum
            version = cache(lambda: without_text(Version.read(self._store, time, checksum)))
            for mark in marks:
                self._comparing.take(mark, version, iso_time(arrival))
                if not mark.against:
                    text = f"{'removed' if mark.remove else 'set'} {mark.name}"
                    add_entries(self._store, [Entry(arrival, "mark", text, mark.by)])
        return LabelReceipt(len(marks), ())

    def note_loads(self, states: Sequence[LoadState], _arrival: float) -> LabelReceipt:
        for state in states:
            self._loads.take(state, self.estimate.unmatched_deletes if self.estimate else 0)
        return LabelReceipt(len(states), ())

    def erase(self, erasures: Sequence[Erasure], arrival: float) -> LabelReceipt:
        for one in erasures:
            erase(self._store, self.labels, one)
            self._loads.erase(one)
            text = "a term" if one.term else f"a labeller, who is now {one.alias}"
            add_entries(self._store, [one.entry(Entry(arrival, "erase", text, one.by))])
        self._open()
        return LabelReceipt(len(erasures), ())

    def refuse(self, refusals: Refusals, stream: str | None = None) -> None:
        """Take note of refused input. `stream` names the source of deltas that are part of no load."""
        if stream:
            self._loads.refuse(stream, refusals.count)
        self._refusals.extend(refusals.latest, refusals.count)
        self._store.write({keys.REFUSALS: msgspec.json.encode(self._refusals)})

    def evaluate(self, now: float, offsets: Offsets | None = None) -> Outcome:
        if silent := set(range(self._shards)) - self._reports.keys():
            return Outcome(requests={shard: Request() for shard in silent})
        if self._merged is None or not self._is_merged:
            self._merged = Merged([self._reports[shard] for shard in range(self._shards)], self._merged)
        merged, self._is_merged = self._merged, True
        if requests := self._comparing.requests(merged, iso_time(now)[:10]):
            return Outcome(requests=requests)
        self._dealer.expire(now)
        while True:
            groups = self._cache(
                None, lay_out, merged, self._settings, set(self._stored_panels.alarms.failed)
            )
            try:
                # An alarm, or a new triple to follow, changes what the reports must hold.
                if requests := self._missing(merged, groups):
                    return Outcome(requests=requests)
                assessment = self._assess(merged, groups, now)
                if outcome := assessment and self._publish(assessment, merged, now, offsets):
                    return outcome
            except TooShallowError as shallow:
                return Outcome(requests=to_deepen(shallow.draws, groups, self._shards))

    def _missing(self, merged: Merged, groups: Sequence[Group]) -> dict[int, Request]:
        """The requests for what the panels need and the reports lack."""
        panels, listings = self._panels, merged.listings
        if not self._has_begun:
            bequest = ghosts.Bequest(self._store, merged, self.labels, self._settings)
            if requests := bequest.unlisted and to_watch(bequest.unlisted, listings.of, self._shards):
                return requests
            for group, panel in bequest.take(groups):
                self._stored_panels.put(group.name, panel)
                if panel.waves:
                    panels.renew(group, panel, 1)
            self._has_begun = True
        if self._reshaped_for not in (merged, True):
            if needed := unlisted(self._store, merged, self._settings):
                return to_watch(needed, listings.of, self._shards)
            self._reshaped_for = (
                reshape(self._store, self._stored_panels, merged, self.labels, self._settings) or merged
            )
        panels.regroup(groups)
        wanted = panels.watches(groups, listings)
        requests = {} if wanted is None else to_watch(wanted, listings.of, self._shards)
        if orders := panels.orders(groups):
            for shard in range(self._shards):
                requests.setdefault(shard, Request()).orders = orders
        return requests

    def _assess(self, merged: Merged, groups: Sequence[Group], now: float) -> Assessment | None:
        """The assessment, or None if a panel has changed and must be looked at again."""
        panels = self._panels
        looks = self.looks = [panels.look(group, merged) for group in groups]
        histories = list(map(panels.history, looks))
        entities = [*(look.draws.entities for look in looks), *map(panels.entities, looks)]
        entities += [self._comparing.entities, self._cache(None, entities_in, merged.returned)]
        self.labels.hold([*entities, *(one.entities for one in histories if one)], now)
        if panels.raise_alarms(looks):
            self._is_alarmed = True
            return None
        self._judging.read(looks, self.labels)
        opinions = {name: judged.opinions for name, judged in self._judging.judged.items()}
        assessment = self._assessor.assess(
            [
                Observed(x.group, x.draws, own, opinions.get(x.group.name))
                for x, own in zip(looks, histories, strict=True)
            ]
        )
        self._judging.freeze_scores()
        # A triple of the history may have been deleted since, which only its listing can tell.
        is_new = [
            panels.ask_about(
                look, [fact for ask in assessment.asks if ask.tally in own for fact in ask.facts]
            )
            for look, reading in zip(looks, assessment.readings, strict=True)
            if (past := reading.past) and (own := {*past.tallies, *(link.tally for link in past.links)})
        ]
        return None if any(is_new) else assessment

    def _publish(
        self, assessment: Assessment, merged: Merged, now: float, offsets: Offsets | None
    ) -> Outcome | None:
        """The outcome, or None if the assessment rests on a wave that has now been dropped."""
        by_group = self._judging.asks(assessment)
        for_judge, judge_ranks = self._cache(None, in_rank_order, list(by_group.values()))
        # One budget pays for all that people are asked, in this order.
        own, is_paid = assessment.asks, self._settings.assist == "labellers"
        if is_paid:
            for_judge = within_budget(own + for_judge, self.labels, self._settings)[len(own) :]
            own, judge_ranks = own + for_judge, judge_ranks[: len(for_judge)]
        against = within_budget(own + self._asks_against(), self.labels, self._settings)[len(own) :]
        glossary = self._glossary
        is_named = any(report.has_names for report in merged.reports) or self._settings.links
        tallies = [tally for one in assessment.readings for tally in one.tallies] if is_named else []
        reported = [self._cache(tally, reported_terms, tally) for tally in tallies]
        glossary.follow(assessment.asks + for_judge + against, reported, merged.reports)
        requests = to_name(glossary.missing, glossary.spare, self._shards)
        # Tasks wait for their names. On a graph that never rests, each round of asking gives an estimate
        # all the same, with the offsets up to which every task has them.
        if not requests:
            self._awaited = None
        elif self._awaited and self._awaited[0].isdisjoint(glossary.missing):
            offsets, self._awaited = self._awaited[1], (glossary.missing, offsets)
        else:
            self._awaited = self._awaited or (glossary.missing, offsets)
            return Outcome(requests=requests)
        self._remember(assessment, by_group, merged, now)
        if any(len(self._stored_panels[x.group.name].waves) < len(x.panel.waves) for x in self.looks):
            return None
        for report in merged.reports:
            if report.inherited:
                requests.setdefault(report.shard, Request()).release = True
        for shard, findings in self._returns.to_tell(self._shards).items():
            requests.setdefault(shard, Request()).findings = findings
        outcome = Outcome(requests=requests)
        # Counting answered draws keeps a task's rank, and so its record, still while others get done.
        answered = sum([tally.complete for reading in assessment.readings for tally in reading.tallies])
        outcome.tasks = self._open_tasks.update(
            assessment.asks, range(answered + 1, answered + 1 + len(assessment.asks))
        )
        outcome.judge_tasks = self._judge_tasks.update(for_judge, judge_ranks)
        self._comparison_tasks.update(against, range(1, len(against) + 1))
        self._dealer.deal(self._open_tasks.open.values(), self._judge_tasks.open.values())
        last, returned = self.estimate, self._returned(merged)
        estimate = describe(
            assessment,
            merged,
            self.labels,
            self._settings,
            self._cache,
            self._refusals,
            self._loads,
            returned,
            last,
            now,
        )
        if self._settings.assist:
            estimate = self._judging.describe(estimate, assessment, for_judge)
        if offsets is not None:
            estimate = replace(estimate, offsets=offsets)
        if (
            last is None
            or replace(estimate, version=last.version, time=last.time, reason=last.reason) != last
        ):
            outcome.estimate = self.estimate = estimate
            self._store.write({keys.ESTIMATE: encode(estimate)})
            self._history.add(estimate, now, self._is_alarmed, self._new_batches(estimate, last))
            self._is_alarmed = False
        self._cache.sweep()
        return outcome

    def _asks_against(self) -> list[Ask]:
        comparing, labels = self._comparing, self.labels
        at = comparing.revision, labels.revisions[comparing.entities]
        asks = self._cache(None, comparing.asks, at=at)
        self._cache(None, self._note_departures, self._cache(None, comparing.fates, asks))
        return asks

    def _returned(self, merged: Merged) -> int:
        self._cache(None, self._note_returns, merged.returned)
        at = self.labels.revisions[self._cache(None, entities_in, merged.returned)]
        return self._cache(None, count_returned, merged.returned, self.labels, at=at)

    def _note_returns(self, returned: Sequence[Mapping[str, bool]]) -> None:
        self._note_departures(self._returns.follow(returned))

    def _new_batches(self, estimate: Estimate, last: Estimate | None) -> set[str]:
        """Those that have come since the checkpoints: as new strata, or else among the sampled adds."""
        if self._settings.stratify_by != "batch":
            return set[str]().union(*[look.changes.new_batches for look in self.looks if look.changes])
        return (
            {x.name for x in estimate.strata} - {x.name for x in last.strata}
            if last and last.triples
            else set()
        )

    def _remember(
        self, assessment: Assessment, for_judge: Mapping[str, list[Ask]], merged: Merged, now: float
    ) -> None:
        """Store what the panels and the readers must know of this evaluation."""
        cache, panels, looks, readings = self._cache, self._panels, self.looks, assessment.readings
        by_tally = defaultdict[Tally | None, list[Ask]](list)
        for ask in assessment.asks:
            by_tally[ask.tally].append(ask)
        showings = [
            self._showing(reading, by_tally, for_judge.get(reading.group.name)) for reading in readings
        ]
        findings = [(look, panels.followed(look.group.name), panels.entities(look)) for look in looks]
        panels.remember(looks, showings, merged, iso_time(now)[:10])
        is_stratified = bool(self._settings.stratify_by)
        for (look, followed, entities), reading in zip(findings, readings, strict=True):
            name, at = look.group.name, self.labels.revisions[entities]
            fates = cache(
                name,
                findings_in,
                look.changes,
                look.listings,
                followed,
                is_stratified,
                panels.is_finding,
                at=at,
            )
            cache(name, self._note_departures, fates)
            cache(name, self._name_findings, reading.tally)
        if assessment.status == "ok":
            panels.forget_absent([look.group for look in looks])
        failed = set(self._stored_panels.alarms.failed)
        self._stored_panels.update_alarms(
            failed=[
                name
                for name, test in assessment.floors.items()
                if name and (test.decision == "below" or (test.decision == "undecided" and name in failed))
            ]
        )
        self._version.write(readings, merged.turnover)
        if self._reshaped_for is not True:
            self._reshaped_for = True
            keep_shape(self._store, self._settings)

    def _showing(
        self, reading: Reading, asks: Mapping[Tally | None, list[Ask]], for_judge: list[Ask] | None
    ) -> Showing:
        own, judged = asks.get(reading.tally, []), self._judging.judged.get(reading.group.name)
        links = [link.tally for link in reading.past.links if link.sign > 0] if reading.past else []
        adds = [
            ask.facts[0]
            for tally in links
            for ask in asks.get(tally, ())
            if tally.sample.weights[ask.place] > 1
        ]
        return Showing(
            max([reading.used, *(ask.place + 1 for ask in own)]),
            judged.wanted if judged and for_judge is not None else 0,
            self._cache(reading.group.name, _facts_of, own, for_judge or []),
            adds,
            reading.opinions,
            bool(reading.draws),
        )

    def _note_departures(self, fates: Mapping[str, bool]) -> None:
        note_departures(self._store, fates.items(), self._merged.turnover.left if self._merged else 0)

    def _name_findings(self, tally: Tally) -> None:
        """A verdict can come with just an id that was issued elsewhere, and exports need the terms."""
        wrong = (tally.sample.facts[at] for at in np.flatnonzero(tally.state == WRONG).tolist())
        found = {
            x.id: Terms(x.s, x.p, x.o, x.stratum, 0, x.evidence)
            for x in wrong
            if x.id not in self.labels.named
        }
        self.labels.named.update(found)
        unknown = [id_ for id_, x in zip(found, self.labels.terms(list(found)), strict=True) if x is None]
        self.labels.remember(found)
        self._returns.queue(unknown)


def _facts_of(*asks: Sequence[Ask]) -> list[Fact]:
    return [fact for own in asks for ask in own for fact in ask.facts]
