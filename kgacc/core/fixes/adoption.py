"""Decides which pending changes are fixes, and turns them into ghosts and repairs."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from ..labels.labels import Labels
from ..labels.votes import CORRECT, PENDING, WRONG
from .evidence import Hit, believed, suspicious
from .partners import Matchmaker
from .state import State
from .tracked import Change, Ghost, Tracked, TrackedRows


class Adoption:
    def __init__(self, tracked: TrackedRows, state: State, labels: Labels, m: int) -> None:
        self._tracked = tracked
        self._state = state
        self._labels = labels
        self._m = m

    def run(self, triples: int) -> bool:
        """Was anything adopted?"""
        if left := self._beyond_churn(self._fixes(added=False), triples):
            self._make_ghosts(left)
        self._make_repairs(corrections := self._corrections())
        self._make_repairs(added := self._fixes(added=True))
        return bool(left or corrections or added)

    def _is_flagged(self, id_: str) -> bool:
        return self._labels.verdict(id_) not in (PENDING, CORRECT)

    def _has_finding(self, id_: str) -> bool:
        """Has this triple's entity a triple that was not found correct?"""
        return any(map(self._is_flagged, self._labels.of_entity(id_)))

    def _fixes(self, added: bool) -> list[Hit]:
        """Each prefix stands for the whole graph, so weights from both in one test would count it twice."""
        used, asked = [], []
        for subject, entity in self._tracked.active():
            if entity.changes and (labelled := self._labels.of_entity(entity.changes[0].row.id)):
                for change in entity.changes:
                    if change.added == added:
                        weights = change.weights if added or change.row.id in labelled else (0.0, 0.0)
                        used.append(Hit(subject, change, weights[0]))
                        asked.append(Hit(subject, change, weights[1]))
        found = self._singled_out(used, added) + (self._singled_out(asked, added) if asked != used else [])
        return list({id(hit.change): hit for hit in found}.values())

    def _singled_out(self, hits: Sequence[Hit], added: bool) -> list[Hit]:
        windows = self._state.windows
        found = suspicious(windows, hits, added, self._m)
        findings = {
            subject: self._has_finding(id_)
            for subject, id_ in {h.subject: h.change.row.id for h in found}.items()
        }
        # Entities found all correct are mostly hit by chance, so they need evidence of their own.
        clean = suspicious(windows, [hit for hit in found if not findings[hit.subject]], added, self._m)
        return [
            *(hit for hit in found if findings[hit.subject]),
            *clean,
            *believed(windows, hits, added, self._m),
        ]

    def _beyond_churn(self, hits: Sequence[Hit], triples: int) -> list[Hit]:
        """Unflagged triples are fixes only if they left much faster than the graph's in general."""
        if not hits:
            return []
        flagged = [hit for hit in hits if self._is_flagged(hit.change.row.id)]
        others = len(hits) - len(flagged)
        stayed = sum(
            row.id not in entity.repairs and row.id not in gone
            for subject, gone in _ids_by_subject(hits).items()
            for entity in [self._tracked[subject]]
            for row in entity.listing.rows
        )
        since = min(hit.change.window for hit in hits)
        volume = max(0, sum(w.of(False, False) for w in self._state.windows if w.number >= since) - len(hits))
        churn = volume / max(1, triples + volume)
        if others >= (others + stayed) * min(2 * churn, (1 + churn) / 2):
            return list(hits)
        # A mark is on the entity. It has now been explained, and must not be believed of the rest later.
        for hit in hits:
            hit.change.marked &= self._is_flagged(hit.change.row.id)
            self._tracked.dirty.add(hit.subject)
        return flagged

    def _make_ghosts(self, hits: Sequence[Hit]) -> None:
        unmatched: list[tuple[str, Ghost]] = []
        for subject, changes in self._take(hits).items():
            entity, ghosts = self._tracked[subject], []
            live = {row.id: row for row in entity.listing.rows}
            unlabelled = defaultdict[str, float](float)
            for change in changes:
                row, verdict = change.row, self._labels.verdict(change.row.id)
                unlabelled[row.stratum] += change.stands_for - (verdict != PENDING)
                if verdict != PENDING:
                    ghosts.append(Ghost(row, verdict == WRONG, repaired=row.id in live))
                    if row.id in live:
                        entity.repairs[row.id] = live[row.id]
            sharing = Counter(ghost.row.stratum for ghost in ghosts)
            for ghost in ghosts:
                ghost.siblings = unlabelled[ghost.row.stratum] / sharing[ghost.row.stratum]
                # One that moved twice is sampled where it was first.
                if entity.ghosts.setdefault(ghost.row.id, ghost) is ghost:
                    unmatched.append((subject, ghost))
        fixed = {hit.change.row.id: hit.change.row for hit in hits}
        for subject, entity in self._tracked.active():
            for ghost in entity.ghosts.values():
                if ghost.partner and (partner := fixed.get(ghost.partner.id)):
                    ghost.row = replace(ghost.row, stratum=partner.stratum)
                    unmatched.append((subject, ghost))
        matchmaker = Matchmaker(self._tracked, self._labels, min(hit.change.window for hit in hits))
        for subject, ghost in unmatched:
            matchmaker.match(subject, ghost)
            self._tracked.dirty.add(subject)

    def _corrections(self) -> list[Hit]:
        """An add beside a wrong ghost with the same predicate is its repair."""
        hits = []
        for subject, entity in self._tracked.active():
            if entity.ghosts and (adds := [change for change in entity.changes if change.may_replace]):
                hits += [Hit(subject, change, 0.0) for change in _pair(entity, adds)]
        return hits

    def _make_repairs(self, hits: Sequence[Hit]) -> None:
        for subject, changes in self._take(hits).items():
            self._tracked[subject].repairs.update((change.row.id, change.row) for change in changes)

    def _take(self, hits: Sequence[Hit]) -> dict[str, list[Change]]:
        """These changes are no longer pending, nor part of any volume."""
        state, taken = self._state, defaultdict[str, list[Change]](list)
        windows = {window.number: window for window in state.windows}
        for subject, change, _ in hits:
            taken[subject].append(change)
            windows[change.window].deduct(change)
        for subject, changes in taken.items():
            entity, own, booked = (
                self._tracked[subject],
                set(map(id, changes)),
                defaultdict[str, float](float),
            )
            entity.changes = [change for change in entity.changes if id(change) not in own]
            for change in changes:
                if change.booked is not None and change.window >= state.ledger.since:
                    group = state.exposure.group_of(change.row.stratum)
                    booked[group] += change.booked
                    state.ledger.excuse(group, change.stands_for)
            state.ledger.book_sampled(booked, -1)
            self._tracked.dirty.add(subject)
        return taken


def _ids_by_subject(hits: Sequence[Hit]) -> dict[str, set[str]]:
    ids = defaultdict(set)
    for hit in hits:
        ids[hit.subject].add(hit.change.row.id)
    return ids


def _pair(entity: Tracked, adds: list[Change]) -> list[Change]:
    paired = []
    for ghost in entity.ghosts.values():
        if ghost.was_wrong and not ghost.repaired and ghost.is_sampled:
            same = [add for add in adds if add.row.predicate == ghost.row.predicate]
            if same:
                ghost.repaired = True
                adds.remove(same[-1])
                paired.append(same[-1])
    return paired
