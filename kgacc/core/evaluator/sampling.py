"""Keeps the sample's table in step with the shards' reports and the verdicts."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from math import inf

from msgspec.structs import replace

from ..constants import DOUBTED, FIRST_PHASE_FACTOR, OTHERS_LEVEL
from ..design.sample import Rows, Sample
from ..identity import entity_key, entity_of
from ..judge import Judged, Judgements, judge_draws
from ..labels.labels import Labels
from ..labels.votes import CORRECT, PENDING, WRONG
from ..sampling.alarm import Count, Kind, Signs, altered_counts, signs_of
from ..sampling.changes import Changes, first_phase_end
from ..sampling.checkpoints import GroupView, draws_kept
from ..sampling.groups import Group, Merged, TooShallowError, knowing, merged_draws
from ..sampling.observations import Fact, Wave
from ..sampling.panel import Panel
from ..sampling.reports import Roster
from ..settings import Settings

Followed = Mapping[str, list[Fact]]


@dataclass
class GroupSample:
    """One group as the reports and the verdicts show it. It stands until one of them touches the group."""

    view: GroupView
    # What it was made from, beside its panel, its rosters and the verdicts on its `entities`.
    source: object
    followed: Followed
    entities: Set[str]
    rows: Rows
    # What has befallen its shown triples since the checkpoint, if it has one.
    signs: Signs | None
    judged: Judged | None
    # The number of first draws that the checkpoint has as shown.
    kept: int
    # The shown triples that fixes took away, and the adds beside a finding.
    fixes: tuple[int, int]
    # The times of its first and last verdicts that count.
    span: tuple[float, float]
    # Whether what it shows of findings has yet to be stored.
    is_new: bool = True


class Sampling:
    """Holds a `GroupSample` for each group, and makes those anew that a change has touched."""

    def __init__(
        self, panels: Mapping[str, Panel], settings: Settings, labels: Labels, judgements: Judgements
    ) -> None:
        self._panels, self._settings, self._labels, self._judgements = panels, settings, labels, judgements
        self.groups: dict[str, GroupSample] = {}
        # The number of entities in the last table.
        self.entities = 0

    @property
    def span(self) -> tuple[float, float]:
        """The times of the first and the last verdict that count, on the sample's entities."""
        firsts, lasts = zip((inf, -inf), *[one.span for one in self.groups.values()], strict=True)
        return min(firsts), max(lasts)

    def touch(self, subjects: Set[str] = frozenset(), entities: Set[str] = frozenset()) -> None:
        """Drop the groups whose panels have changed, or that follow these subjects or have these entities."""
        self.groups = {
            name: one
            for name, one in self.groups.items()
            if one.view.panel is self._panels.get(name)
            and one.followed.keys().isdisjoint(subjects)
            and one.entities.isdisjoint(entities)
        }

    def unlisted(
        self, groups: Sequence[Group], rosters: Mapping[str, Roster], more: Followed
    ) -> Followed | None:
        """All that the panels follow, with some `more`, if the reports lack any of it."""
        self.touch()
        new = {x.name: self._panels[x.name].followed() for x in groups if x.name not in self.groups}
        if all(knowing(rosters, own) is not None for own in (*new.values(), more)):
            return None
        wanted = {subject: list(facts) for subject, facts in more.items()}
        for group in groups:
            own = new[group.name] if group.name in new else self.groups[group.name].followed
            for subject, facts in own.items():
                wanted.setdefault(subject, []).extend(facts)
        return wanted

    def update(self, groups: Sequence[Group], merged: Merged) -> Sample:
        """The table. The reports must have the panels' orders, and list all that they follow."""
        for_judge, stale = judge_draws(groups, self._settings), []
        revision = self._judgements.revision
        for group, wanted in zip(groups, for_judge, strict=True):
            draws = [report.draws.get(stratum) for stratum in group.triples for report in merged.reports]
            anchors = [report.anchors.get(stratum) for stratum in group.triples for report in merged.reports]
            panel = self._panels[group.name]
            then = panel.checkpoint
            first_phase = min(then.first_phase, self.first_phase(then.needed, group, merged)) if then else 0
            source = draws, anchors, group.triples.keys(), group.threshold, first_phase, wanted, revision
            if (known := self.groups.get(group.name)) and known.source == source:
                # With the new objects, the next comparison ends at their identity.
                known.view, known.source = known.view._replace(group=group), source
                continue
            followed = known.followed if known else panel.followed()
            rosters = knowing(merged.rosters, followed) or {}
            changes = Changes(then, group.triples.keys(), anchors, rosters, first_phase) if then else None
            view = GroupView(group, panel, merged_draws(draws, group.threshold), anchors, rosters, changes)
            stale.append((view, source, followed, _entities(view, followed), wanted))
        if short := {view.group.name: wanted for view, *_, wanted in stale if len(view.draws) < wanted}:
            raise TooShallowError(short)
        self._labels.hold(set[str]().union(*[entities for *_, entities, _ in stale]))
        made = {own[0].group.name: self._sampled(*own) for own in stale}
        self.groups = {x.name: made.get(x.name) or self.groups[x.name] for x in groups}
        self.entities = sum([len(one.entities) for one in self.groups.values()])
        return Sample(groups, [one.rows for one in self.groups.values()])

    def first_phase(self, draws: int, group: Group, merged: Merged) -> float:
        """The position down to which a group with so many draws is followed. Raises if that is too deep."""
        first_phase = first_phase_end(draws, group.size, merged.triples, self._settings.epsilon)
        if min(1, first_phase) > group.first_phase:
            raise TooShallowError({group.name: min(1, first_phase) * group.size / FIRST_PHASE_FACTOR})
        return first_phase

    def _sampled(
        self, view: GroupView, source: object, followed: Followed, entities: Set[str], wanted: int
    ) -> GroupSample:
        labels, settings, waves = self._labels, self._settings, self._waves_now(view)
        judged = None
        if settings.assist:
            judged = Judged(self._judgements, settings.assist == "score", view.draws, wanted)
        fates, opinions = _fates(waves, view.rosters), judged.opinions if judged else None
        rows = Rows(view.draws, waves, fates, labels.state, settings.ask_deleted, opinions)
        signs = signs_of(view.panel, view.changes, view.rosters, self.kinds) if view.changes else None
        kept, span = draws_kept(view.panel, view.draws), labels.span(entities)
        return GroupSample(
            view, source, followed, entities, rows, signs, judged, kept, self._fixes(waves), span
        )

    def _waves_now(self, view: GroupView) -> list[Wave]:
        """The group's waves, with the changes up to now."""
        panel, changes, waves = view.panel, view.changes, view.panel.waves
        if not (changes and waves):
            return waves
        # A verdict that nobody asked for may be the very reason for the delete.
        deletes = [
            replace(one, seen=True)
            if (id_ := one.facts[0].id) not in panel.asked and self._labels.verdict(id_) != PENDING
            else one
            for one in changes.deletes
        ]
        drawn = (fact for wave in waves for draw in wave.draws for fact in draw.facts)
        if changes.altered and not any(x.is_odd for x in altered_counts(drawn, changes, self.kinds).values()):
            waves = [wave.with_attributes(changes.altered) for wave in waves]
        return [*waves[:-1], waves[-1].with_changes(changes.adds, deletes)]

    def kinds(self, id_: str) -> list[Kind]:
        """What people and the judge have said of a triple."""
        verdict = self._labels.verdict(id_)
        kinds: list[Kind] = [] if verdict == PENDING else ["correct" if verdict == CORRECT else "finding"]
        if self._settings.assist == "judge":
            [probability] = self._judgements.probabilities.values([id_])
            if probability is not None and probability < DOUBTED:
                kinds.append("doubted")
        return kinds

    def _fixes(self, waves: Sequence[Wave]) -> tuple[int, int]:
        """The numbers of shown triples that have left since an alarm, and of adds beside a finding.

        Where findings have left, the other entities' triples are taken to have gone by chance. A number that
        the graph's other changes could explain is 0.
        """

        def has_finding(id_: str) -> bool:
            return any(self._labels.verdict(other) == WRONG for other in self._labels.of_entity(id_))

        left = {one.facts[0].id for wave in waves for one in wave.deletes if one.seen} - {""}
        came = {one.facts[0].id for wave in waves for one in wave.adds if one.weight <= 1} - {""}
        drawn = {x.id for wave in waves for draw in wave.draws for x in draw.facts}
        churn = sum([x.weight / max(1, wave.size) for wave in waves for x in wave.deletes if not x.seen])
        findings, beside = set(filter(self._labels.is_finding, drawn)), sum(map(has_finding, drawn))

        def is_odd(observed: int, trials: int) -> bool:
            return Count(observed, min(1, churn) * trials, max(observed, trials)).chance() < OTHERS_LEVEL

        ghosts, repairs = sum(map(has_finding, left)) or len(left), sum(map(has_finding, came))
        are_fixes = is_odd(len(left & findings), len(findings)) or is_odd(len(left), len(drawn))
        return ghosts * are_fixes, repairs * (are_fixes or is_odd(repairs, beside))


def _entities(view: GroupView, followed: Followed) -> set[str]:
    """All those whose verdicts bear on a group."""
    lists = [view.draws, *(own for x in view.panel.waves for own in (x.draws, x.adds, x.deletes))]
    lists += [view.changes.adds, view.changes.deletes] if view.changes else []
    return {*map(entity_key, followed), *(entity_of(x.facts[0].id) for own in lists for x in own)} - {""}


def _fates(waves: Sequence[Wave], rosters: Mapping[str, Roster]) -> dict[str, Fact | None]:
    """The drawn and added triples that are known to have left the graph, or to have other attributes."""
    fates = {}
    for fact in (fact for wave in waves for one in (*wave.draws, *wave.adds) for fact in one.facts):
        if (roster := rosters.get(fact.s)) and roster.knows(fact):
            now = roster.facts.get(fact.id)
            if now is None or now.attributes != fact.attributes:
                fates[fact.id] = now
    return fates
