"""What a panel remembers of each evaluation: a new checkpoint, or only what has been shown since the last."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from .changes import Changes
from .groups import Group
from .observations import Auxiliary, Fact, Observation, Wave, still_useful
from .order import UNIT
from .panel import Checkpoint, Exposed, Panel, frozen_facts
from .reports import Roster


class GroupView(NamedTuple):
    """One group as the reports show it now. `rosters` has the subjects that its panel follows."""

    group: Group
    panel: Panel
    draws: list[Observation]
    anchors: list[dict[str, Fact] | None]
    rosters: dict[str, Roster]
    changes: Changes | None


class Exposure(NamedTuple):
    """What people and the judge have before them: so many first draws each, and of those the open `facts`."""

    people: int
    judge: int
    facts: list[Fact]
    # The added anchors that they are asked about.
    adds: list[Fact]
    opinions: Auxiliary | None
    has_verdicts: bool
    # The unseen draws to keep, to compare the shown ones with and to take over from them.
    spare: int

    @property
    def draws(self) -> int:
        return max(self.people, self.judge)

    @property
    def needed(self) -> int:
        """The number of draws that a checkpoint keeps or follows."""
        return self.draws + self.spare


def draws_kept(panel: Panel, draws: Sequence[Observation]) -> int:
    """How many of these first draws the checkpoint has as shown."""
    shown = set(panel.checkpoint.shown if panel.checkpoint else ())
    return next(
        (at for at, x in enumerate(draws) if any(fact.id not in shown for fact in x.facts)), len(draws)
    )


def with_shown(view: GroupView, exposure: Exposure, kept: int) -> Panel:
    """The panel, still at its checkpoint, with what is being shown. It has the first `kept` draws."""
    panel, adds = view.panel, _ahead(view.panel, exposure.adds)
    facts = [*(exposure.facts if exposure.draws > kept else ()), *adds]
    before = set(panel.checkpoint.shown if panel.checkpoint and facts else ())
    gone = view.changes.gone_share if view.changes else 0.0
    new = {x.id: Exposed(x, gone) for x in facts if x.id not in before and x.id not in panel.shown}
    extent = max(panel.extent, _extent(view, exposure, adds))
    return replace(panel, shown=panel.shown | new, extent=extent) if new or extent > panel.extent else panel


def with_checkpoint(
    view: GroupView,
    exposure: Exposure,
    waves: Sequence[Wave],
    rosters: Mapping[str, Roster],
    first_phase: float,
    as_of: str,
    is_finding: Callable[[str], bool],
) -> Panel:
    """The panel with a checkpoint at this view. `waves` must hold the changes up to now."""
    panel, group, draws = view.panel, view.group, view.draws
    waves = [_dated(wave, as_of) for wave in still_useful(waves)]
    in_waves = {x.id for wave in waves for one in (*wave.draws, *wave.adds, *wave.deletes) for x in one.facts}
    asked = {id_: fact for id_, fact in panel.asked.items() if id_ in in_waves}
    now = view.changes.now if view.changes else {}
    earlier = [fact for facts in panel.followed().values() for fact in facts]
    # A finding stays in view for as long as someone may fix it.
    kept = [*frozen_facts(waves), *asked.values(), *(x for x in earlier if x.id in now and is_finding(x.id))]
    adds = _ahead(
        panel, [*exposure.adds, *(x for x, _ in panel.all_shown() if x.id in asked and x.id in now)]
    )
    shown = {x.id: x for draw in draws[: exposure.draws] for x in draw.facts} | {x.id: x for x in adds}

    spare = draws[: exposure.people + exposure.spare]
    listed = {draw.facts[0].s for draw in spare} | {fact.s for fact in kept if fact.s in view.rosters}
    anchors = {id_: fact for part in view.anchors for id_, fact in (part or {}).items()}
    facts = {id_: fact for id_, fact in anchors.items() if panel.order.position(fact.key) < first_phase}
    for subject in listed:
        roster = rosters[subject]
        own = (
            x for x in roster.facts.values() if x.stratum in group.triples and x.key * UNIT <= roster.depth
        )
        facts.update((fact.id, fact) for fact in own)
    facts |= {x.id: x for draw in spare for x in draw.facts} | shown
    facts |= {x.id: live for x in kept if (live := now.get(x.id) or anchors.get(x.id) or _listed(x, view))}
    checkpoint = Checkpoint(
        panel.order,
        as_of,
        dict(group.triples),
        facts,
        first_phase,
        exposure.needed,
        {subject: (rosters[subject].depth, rosters[subject].audit) for subject in sorted(listed)},
        frozenset([*shown, *(fact.id for fact in kept)]),
        list({fact.id: fact for fact in kept if fact.id not in facts}.values()),
        [(draw.position, [fact.id for fact in draw.facts]) for draw in spare],
        list(shown),
        [fact.id for fact in (*exposure.facts, *exposure.adds)],
        exposure.opinions,
    )
    # Tasks that came and went before anyone answered have revealed nothing that could be acted on.
    line = panel.last_priority if exposure.has_verdicts else 0.0
    return Panel(
        panel.order, checkpoint, {}, asked, _extent(view, exposure, adds), max(line, panel.line), waves
    )


def _listed(fact: Fact, view: GroupView) -> Fact | None:
    roster = view.rosters.get(fact.s)
    live = roster.facts.get(fact.id) if roster else None
    return live if live and live.stratum in view.group.triples else None


def _ahead(panel: Panel, adds: Sequence[Fact]) -> list[Fact]:
    """The added anchors that the panel is about to come to, and so must count as shown."""
    order, first_phase = panel.order, panel.checkpoint.first_phase if panel.checkpoint else 0
    return [x for x in adds if x.key * UNIT > order.passed and order.position(x.key) < first_phase / 2]


def _extent(view: GroupView, exposure: Exposure, adds: Sequence[Fact]) -> float:
    last = view.draws[: exposure.draws][-1:]
    return max([0.0, *(draw.position for draw in last), *(view.panel.order.position(x.key) for x in adds)])


def _dated(wave: Wave, as_of: str) -> Wave:
    """The wave with a date on its new adds, in case they are deleted before they are asked about."""
    if all(one.as_of for one in wave.adds):
        return wave
    return replace(wave, adds=[one if one.as_of else replace(one, as_of=as_of) for one in wave.adds])
