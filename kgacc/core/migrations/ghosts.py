"""Turns the ghosts and repairs of earlier versions into frozen panels.

Those versions sampled the graph as it would be without its fixes. That sample is drawn one last time from
the first reports, so the figure stays, and changes that were queued during the upgrade are in it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, groupby
from math import inf
from operator import attrgetter
from typing import Any

from msgspec.msgpack import decode
from msgspec.structs import replace

from ..constants import FINDINGS_LEVEL
from ..design.design import Design
from ..design.sample import Rows, Sample
from ..identity import SEPARATOR, triple_key
from ..labels.labels import Labels
from ..labels.votes import CORRECT, WRONG
from ..sampling.alarm import Count
from ..sampling.groups import Group, Merged, TooShallowError, knowing, merged_draws
from ..sampling.observations import Fact, Observation, Wave, by_subject, draws_of, in_order
from ..sampling.order import CHANGES, UNIT, shuffled
from ..sampling.panel import Panel
from ..settings import Settings
from ..storage import keys
from ..storage.store import Changes, Store, encode, get, read_all, removal
from .steps import FIXES, INHERITED, STATUSES, TRACKED, TRAITS, key_near


def inherited(store: Store, settings: Settings) -> list[tuple[Fact, str]]:
    """A shard's findings from version 1, each "live", "marked" or "gone", to report until `release`."""
    found = read_all(store, INHERITED, tuple[Fact, str]).values()
    return [(replace(fact, stratum=fact.stratum or settings.stratifier()(fact)), how) for fact, how in found]


def release(store: Store) -> list[tuple[Fact, str]]:
    store.write(removal(store, INHERITED))
    return []


class OldFixes:
    """What the evaluator's old rows and the shards' first reports say of fixes. Most often it is nothing."""

    def __init__(self, store: Store, merged: Merged, labels: Labels, settings: Settings) -> None:
        self._store, self._merged, self._labels, self._settings = store, merged, labels, settings
        # By id. A ghost comes with the number of unlabelled triples that went with it.
        self._ghosts: dict[str, tuple[Fact, float]] = {}
        self._repairs: dict[str, Fact] = {}
        # The findings that were in the graph at the last look, and those that had left it.
        self._findings: dict[str, Fact] = {}
        self._departed: list[str] = []
        self._first_attributes = self._read_attributes()
        self._read_version_2()
        # The shards go on reporting their part until they hear that it has been taken.
        if get(store, keys.TURNOVER) is None:
            self._read_version_1()
        lists = (x for x, _ in self._ghosts.values()), self._repairs.values(), self._findings.values()
        followed = by_subject(chain(*lists))
        is_listed = knowing(merged.rosters, followed) is not None
        self.unlisted: Mapping[str, list[Fact]] = {} if is_listed else followed

    def take(self, groups: Sequence[Group]) -> list[tuple[Group, Panel]]:
        """Each group's panel, with a wave if it is to be frozen. The old rows go, unless it raises."""
        self._take_queued_fixes()
        has_fixes = self._ghosts or self._repairs or self._first_attributes
        panels = [(group, self._panel(group)) for group in groups] if has_fixes else []
        changes: Changes = {keys.GONE + id_.encode(): encode(0) for id_ in self._departed}
        for prefix in (FIXES, STATUSES, TRACKED, TRAITS):
            changes |= removal(self._store, prefix)
        if any(report.inherited for report in self._merged.reports):
            changes[keys.TURNOVER] = encode(self._merged.turnover)
        self._store.write(changes)
        return panels

    def _read_attributes(self) -> dict[str, list[Any]]:
        """The labelled triples' attributes as they were then, if those with one verdict were given others."""
        by_verdict = defaultdict[int, dict[str, list[Any] | None]](dict)
        for key, row in self._store.scan(TRAITS):
            (now, first), id_ = decode(row), key[1:].decode()
            by_verdict[self._labels.verdict(id_)][id_] = first if first != now else None
        labelled = [by_verdict[CORRECT], by_verdict[WRONG]]
        altered = [{id_: first for id_, first in own.items() if first} for own in labelled]
        rate = sum(map(len, altered)) / max(1, sum(map(len, labelled)))
        for own, some in zip(labelled, altered, strict=True):
            if Count(len(some), rate * len(own), len(own)).chance() < FINDINGS_LEVEL:
                return some
        return {}

    def _read_version_2(self) -> None:
        verdict = self._labels.verdict
        for key, pieces in groupby(self._store.scan(TRACKED), lambda row: row[0][1:].partition(SEPARATOR)[0]):
            subject = key.decode()
            (rows, depth, *_), changes, ghosts, repairs = decode(b"".join(piece for _, piece in pieces))
            for id_, (row, was_wrong, siblings, _, _, _, dormant, lost) in ghosts.items():
                if dormant or lost is not None or (was_wrong and verdict(id_) == CORRECT):
                    repairs.pop(id_, None)
                else:
                    self._ghosts[id_] = self._fact(subject, row), siblings
            self._repairs |= {id_: self._fact(subject, row) for id_, row in repairs.items()}
            live = {row[1]: row for row in rows}
            self._findings |= {
                id_: self._fact(subject, row)
                for id_, row in live.items()
                if verdict(id_) == WRONG and id_ not in repairs
            }
            seen_to_go = {*ghosts, *(change[0][1] for change in changes)}
            if labelled := next(iter(live or seen_to_go), None):
                own = self._labels.of_entity(labelled)
                self._departed += [x for x in own if x not in live and (x in seen_to_go or depth == inf)]

    def _read_version_1(self) -> None:
        statuses = read_all(self._store, STATUSES, object)
        for fact, presence in (one for report in self._merged.reports for one in report.inherited):
            if self._labels.verdict(fact.id) != WRONG:
                continue
            if presence == "live":
                self._findings[fact.id] = self._with_terms(fact)
                continue
            self._departed.append(fact.id)
            if presence == "marked" or statuses.get(fact.id) == "ghost":
                self._ghosts[fact.id] = self._with_terms(fact), 0.0

    def _fact(self, subject: str, row: list[Any]) -> Fact:
        priority, id_, stratum, *_ = row
        fact = self._with_terms(Fact(key_near(priority), id_, subject, "", "", stratum))
        stored = get(self._store, TRAITS + id_.encode())
        return _with_attributes(fact, decode(stored)[1]) if stored else fact

    def _with_terms(self, fact: Fact) -> Fact:
        if not (terms := self._labels.terms([fact.id])[0]):
            return fact
        key = triple_key(terms.s, terms.p, terms.o, self._settings.seed)
        return replace(fact, key=key, p=terms.p, o=terms.o, evidence=terms.evidence)

    def _live(self, fact: Fact) -> Fact | None:
        return self._merged.rosters[fact.s].facts.get(fact.id)

    def _take_queued_fixes(self) -> None:
        """Findings that have gone since the last look are ghosts, if the alarm's test says so."""
        row = get(self._store, FIXES)
        left = self._merged.turnover.left - (decode(row)["seen"][0] if row else 0)
        gone = {id_: fact for id_, fact in self._findings.items() if not self._live(fact)}
        self._departed += gone
        rate = max(1, left) / (self._merged.triples + max(1, left))
        if Count(len(gone), rate * len(self._findings), len(self._findings)).chance() < FINDINGS_LEVEL:
            self._ghosts |= {id_: (fact, 0.0) for id_, fact in gone.items()}

    def _panel(self, group: Group) -> Panel:
        # Triples that went with a ghost were taken to be half way between typical and like it.
        deletes = [
            _change(fact, 1 + siblings / 2, seen=True)
            for fact, siblings in self._ghosts.values()
            if fact.stratum in group.triples
            and not ((live := self._live(fact)) and live.stratum == fact.stratum)
        ]
        repairs = filter(None, map(self._live, self._repairs.values()))
        adds = [
            _change(fact, 1, seen=fact.id in self._ghosts)
            for fact in repairs
            if fact.stratum in group.triples
        ]
        sample = in_order(self._draws(group, adds, deletes))
        design = Design(Sample([group], [Rows(sample, [], {}, self._labels.verdict, False)]), self._settings)
        usable = int(design.usable.lengths[0])
        if group.threshold < inf and len(sample) < design.horizon[0]:
            raise TooShallowError({group.name: int(design.horizon[0])})
        # Sheets may be out with the open tasks, whose verdicts should still count.
        tasks = (decode(row) for _, row in self._store.scan(keys.TASK))
        asked = {triple["id"] for task in tasks for triple in task["triples"]}
        near = sample[: usable + len(asked)]
        count = max(
            [int(design.used[0]), *(at for at, draw in enumerate(near, 1) if draw.facts[0].id in asked)]
        )
        sizes = {name: float(size) for name, size in group.triples.items()}
        for sign, changes in ((-1, adds), (1, deletes)):
            for one in changes:
                sizes[one.facts[0].stratum] += sign * one.weight
        draws = sample[:count]
        is_frozen = adds or deletes or self._first_attributes
        waves = [Wave(sizes, draws, in_order(adds), in_order(deletes))] if is_frozen else []
        return Panel(extent=draws[-1].position if draws else 0.0, waves=waves)

    def _draws(
        self, group: Group, adds: list[Observation], deletes: list[Observation]
    ) -> Iterator[Observation]:
        """The group's draws as they would be with its ghosts, and without its repairs."""
        ghosts, repairs = defaultdict[tuple[str, str], list[Fact]](list), {one.facts[0].id for one in adds}
        for one in (*adds, *deletes):
            ghosts[one.facts[0].s, one.facts[0].stratum] = []
        for one in deletes:
            ghosts[one.facts[0].s, one.facts[0].stratum] += one.facts
        parts = [report.draws.get(name) for name in group.triples for report in self._merged.reports]
        draws = merged_draws(parts, group.threshold)
        draws = [draw for draw in draws if (draw.facts[0].s, draw.facts[0].stratum) not in ghosts]
        for (subject, stratum), own in ghosts.items():
            live = self._merged.rosters[subject].facts.values()
            members = sorted(
                [*own, *(x for x in live if x.stratum == stratum and x.id not in repairs)],
                key=attrgetter("key"),
            )
            positions = [fact.key * UNIT for fact in members if fact.key * UNIT < group.threshold]
            draws += draws_of(positions, members, self._settings.draw_size)
        for draw in draws:
            facts = [
                _with_attributes(x, first) if (first := self._first_attributes.get(x.id)) else x
                for x in draw.facts
            ]
            yield replace(draw, facts=facts)


def _with_attributes(fact: Fact, traits: list[Any]) -> Fact:
    p, source, batch, score, tags = traits
    return replace(fact, p=p, source=source, batch=batch, score=score, tags=tags)


def _change(fact: Fact, weight: float, seen: bool) -> Observation:
    return Observation(shuffled(fact.key, CHANGES), [fact], weight, seen)
