"""Follows each group's panel from report to report: raises its alarms, and moves its checkpoints."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set

import numpy as np
from msgspec.structs import replace

from ..constants import FINDINGS_LEVEL, LEAST_PASSED, MOST_CHANGED, ODD_RATIO, PASSED_PER_LABEL
from ..fieldwork.asks import Question
from ..fieldwork.plan import Plan
from ..identity import name_key
from ..labels.labels import Labels
from ..sampling.alarm import (
    FINDINGS_GONE,
    Signs,
    alarmed,
    hardest_hit,
    is_front_cleaned,
    pooled_counts,
    signs_of,
)
from ..sampling.checkpoints import Exposure, with_checkpoint, with_shown
from ..sampling.groups import POOL, Group, Merged, TooShallowError
from ..sampling.observations import Fact
from ..sampling.order import Order
from ..sampling.panel import Panel
from ..sampling.reports import Orders
from .panel_store import PanelStore
from .sampling import GroupSample, Sampling


class Panels:
    def __init__(self, stored: PanelStore, sampling: Sampling, labels: Labels) -> None:
        self._stored, self._sampling, self._labels = stored, sampling, labels

    def regroup(self, groups: Sequence[Group]) -> None:
        """Give each group a panel. A stratum takes its part along when it leaves the pool."""
        stored, by_name = self._stored, {group.name: group for group in groups}
        if new := [name for name in by_name if name not in stored and name != POOL]:
            pool = stored.get(POOL, Panel())
            had = {name for part in (pool.checkpoint, *pool.waves) if part for name in part.sizes}
            for name in new:
                stored.put(name, pool.only(name.__eq__) if name in had else Panel())
            if leaving := had.intersection(new):
                stored.put(POOL, pool.only(lambda name: name not in leaving))
        if group := by_name.get(POOL):
            for name in sorted(group.triples.keys() & stored.keys()):
                self._join_pool(stored[name], group)
                stored.put(name, None)
            if POOL not in stored:
                stored.put(POOL, Panel())

    def orders(self, groups: Sequence[Group]) -> Orders | None:
        """The orders to ask for, unless the reports have them."""
        wanted = {group.name: self._stored[group.name].orders for group in groups}
        if all(group.orders == wanted[group.name] for group in groups):
            return None
        pool = wanted.get(POOL, (Order(),))
        return Orders({name_key(name): own for name, own in wanted.items() if own != pool}, pool)

    def raise_alarms(self) -> bool:
        """Freeze the panels that may be spoiled, and say whether there were any."""
        labels, alarms = self._labels, self._stored.alarms
        views = [one.view for one in self._sampling.groups.values()]
        names, signs = self._alarmed()
        is_cleaned = is_front_cleaned(signs.values(), bool(labels.totals.sums.triples))
        outgrown = {
            x.group.name for x in views if x.panel.order.passed * x.group.size > 2 * self._most_passed
        }
        # A group that begins with verdicts has had them moved in, or was deleted and has come back.
        reborn = {
            x.group.name
            for x in views
            if alarms.number
            and x.panel == Panel()
            and any(fact.id in labels.states for draw in x.draws for fact in draw.facts)
        }
        if not (names or outgrown or reborn):
            return False
        self._stored.update_alarms(evidence=alarms.evidence.after([signs[name] for name in sorted(names)]))
        line = max([alarms.line, *(self._stored[name].last_priority for name in names)])
        for group, panel, *_ in views:
            if is_cleaned:
                # How far the other copy's audit went is not known, so all that is reported is passed.
                panel = replace(panel, line=max(panel.line, panel.order.priority(group.first_phase)))
            if group.name in reborn or (group.name in names and signs[group.name].has("arrived")):
                self.renew(group, replace(panel, line=max(line, panel.line)), alarms.number + 1)
            elif is_cleaned or group.name in names or group.name in outgrown:
                self.renew(group, panel, panel.order.number + 1)
        return True

    def begin_afresh(self, names: Set[str]) -> None:
        """Give up all that these groups have drawn, and pass all that they have reported."""
        # An earlier state with this seed has had the next few orders.
        number = self._stored.alarms.number + 1 + self._labels.totals.sums.triples
        for name in sorted(names):
            group, panel, *_ = self._sampling.groups[name].view
            self.renew(group, Panel(panel.order, line=panel.order.priority(group.first_phase)), number)

    def renew(self, group: Group, panel: Panel, number: int) -> None:
        """Freeze the group's panel, and begin a new one in the order of this number."""
        passed, alarms = min(panel.last_priority, self._most_passed / group.size), self._stored.alarms
        self._stored.put(group.name, panel.frozen(Order(number, passed)))
        self._stored.update_alarms(number=max(alarms.number, number), line=max(alarms.line, passed))

    def follow_asked(self, plan: Plan) -> bool:
        """Follow the waves' triples that the plan asks about: only a roster tells if one is still there.

        Returns whether any of them is new.
        """
        sample, new = plan.design.sample, defaultdict[str, dict[str, Fact]](dict)
        for ask in plan.asks if sample.waves.any() else ():
            if not sample.is_panel[block := sample.by_block.index[ask.row]]:
                name = sample.groups[sample.group[block]].name
                new[name] |= {x.id: x for x in ask.facts if x.id not in self._stored[name].asked}
        for name, facts in new.items():
            if facts:
                self._stored.put(name, replace(self._stored[name], asked=self._stored[name].asked | facts))
        return any(new.values())

    def remember(
        self, plan: Plan, for_judge: Mapping[str, list[Question]], merged: Merged, as_of: str
    ) -> bool:
        """Note what is being shown, and move the checkpoints that are due. Changes nothing if it raises.

        Returns whether a wave has been dropped, on which the plan rests.
        """
        alarms = self._stored.alarms
        verdicts = self._labels.totals.sums.verdicts
        groups = self._sampling.groups
        exposures, due = dict(zip(groups, self._exposures(plan, for_judge), strict=True)), {}
        for name, one in groups.items():
            if _is_due(one, exposure := exposures[name], verdicts != alarms.verdicts):
                due[name] = self._sampling.first_phase(exposure.needed, one.view.group, merged)
                if len(one.view.draws) < min(exposure.needed, one.view.group.size):
                    raise TooShallowError({name: exposure.needed})
        for name, one in groups.items():
            if name in due:
                present = one.rows.waves, merged.rosters, due[name], as_of
                self._stored.put(
                    name, with_checkpoint(one.view, exposures[name], *present, self._labels.is_finding)
                )
            else:
                self._stored.put(name, with_shown(one.view, exposures[name], one.kept))
        moved = [signs for name in due if (signs := groups[name].signs)]
        # A stratum that has failed its floor keeps it until it is cleared.
        failed = [
            name
            for name, decision in zip(groups, plan.groups.decisions, strict=True)
            if decision == "below" or (decision == "undecided" and name in alarms.failed)
        ]
        self._stored.update_alarms(verdicts=verdicts, evidence=alarms.evidence.after(moved), failed=failed)
        # Half way through a reload, the strata that are gone are only waiting.
        for name in self._stored.keys() - groups.keys() if plan.status == "ok" else ():
            self._stored.put(name, None)
        return any(len(self._stored[name].waves) < len(groups[name].view.panel.waves) for name in due)

    def _alarmed(self) -> tuple[set[str], dict[str, Signs]]:
        """The groups whose signs raise the alarm even beside their cohort's, and every group's signs."""
        groups, has_verdicts = self._sampling.groups, bool(self._labels.totals.sums.triples)
        evidence = self._stored.alarms.evidence
        signs = {name: x.signs for name, x in groups.items() if x.signs}
        changes = {name: own for name, x in groups.items() if (own := x.view.changes)}
        names = alarmed(signs, evidence, has_verdicts)
        if not (names and (cohort := hardest_hit(changes.values()))):
            return names, signs
        # Dropping each small load that has a finding is a fix too, so a few findings still add up.
        findings = pooled_counts(signs.values())[FINDINGS_GONE]
        for name, own in changes.items():
            view, before = groups[name].view, signs[name].counts.get(FINDINGS_GONE)
            signs[name] = groups[name].signs = signs_of(
                view.panel, own, view.rosters, self._sampling.kinds, cohort
            )
            if before and min(before.chance(), findings.chance()) >= FINDINGS_LEVEL:
                signs[name].counts[FINDINGS_GONE] = before
        return alarmed(signs, evidence, has_verdicts), signs

    def _exposures(self, plan: Plan, for_judge: Mapping[str, list[Question]]) -> list[Exposure]:
        """What people and the judge have before them of each group."""
        design, sample = plan.design, plan.design.sample
        people = design.used[sample.panel].tolist()
        facts, adds = defaultdict[int, list[Fact]](list), defaultdict[int, list[Fact]](list)
        rows = np.array([ask.row for ask in plan.asks], np.int64)
        block = sample.by_block.index[rows]
        is_sampled_add = (sample.sign[block] > 0) & (sample.weight[rows] > 1)
        columns = sample.group[block], sample.by_block.place[rows], sample.is_panel[block], is_sampled_add
        for ask, group, place, is_panel, is_add in zip(
            plan.asks, *[x.tolist() for x in columns], strict=True
        ):
            if is_panel:
                people[group] = max(people[group], place + 1)
                facts[group] += ask.facts
            elif is_add:
                adds[group] += ask.facts
        return [
            Exposure(
                people[at],
                one.judged.wanted if one.judged and name in for_judge else 0,
                facts[at] + [fact for ask in for_judge.get(name, ()) for fact in ask.facts],
                adds[at],
                one.judged.opinions if one.judged else None,
                bool(draws),
                one.view.group.gap // 2,
            )
            for at, ((name, one), draws) in enumerate(
                zip(self._sampling.groups.items(), design.draws, strict=True)
            )
        ]

    def forget_opinions(self) -> None:
        """Take a judge who has been retracted out of the waves too."""
        for name, panel in list(self._stored.items()):
            self._stored.put(
                name, replace(panel, waves=[replace(wave, opinions=None) for wave in panel.waves])
            )

    @property
    def _most_passed(self) -> int:
        return max(LEAST_PASSED, PASSED_PER_LABEL * self._labels.totals.sums.triples)

    def _join_pool(self, joining: Panel, group: Group) -> None:
        """To the pool, a stratum that has shrunk into it is so many adds, which may have been shown."""
        if not (pool := self._stored.get(POOL)):
            self._stored.put(POOL, joining)
        elif joining.order.number:
            line = max(pool.line, joining.last_priority)
            self.renew(group, replace(pool, line=line), max(pool.order.number, joining.order.number) + 1)
        else:
            shown = {one.fact.id: one for one in joining.all_shown()}
            self._stored.put(
                POOL, replace(pool, shown=pool.shown | shown, line=max(pool.line, joining.last_priority))
            )


def _is_due(one: GroupSample, exposure: Exposure, has_new_verdicts: bool) -> bool:
    """Whether to take a new checkpoint. Not while shown triples change at twice the expected rate.

    Otherwise it moves when verdicts come, or when more is shown, if nothing shown has gone or the graph
    has mostly grown.
    """
    panel, changes, signs = one.view.panel, one.view.changes, one.signs
    # One that holds little of the graph is no use, and what was shown since would pile up.
    if not (changes and signs and (then := panel.checkpoint)) or changes.added_share > MOST_CHANGED:
        return True
    if signs.is_odd:
        return False
    has_grown = (
        min(exposure.draws, len(one.view.draws)) > one.kept
        or not then.exact.issuperset(panel.asked)
        or bool(exposure.draws and exposure.opinions != then.opinions)
    )
    if has_new_verdicts:
        return has_grown or changes.are_any or bool(panel.shown)
    return has_grown and (not signs.has("gone") or changes.added_share > ODD_RATIO * changes.gone_share)
