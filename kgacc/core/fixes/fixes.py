"""Follows the tracked entities from report to report, and gives the overlay that undoes their fixes."""

from collections import Counter, defaultdict

from ..estimation.assessment import Assessment
from ..estimation.basis import Basis
from ..estimation.merged import Merged
from ..estimation.sample import GhostMember, Overlay, Undone
from ..identity import entity_key
from ..labels.labels import Labels
from ..labels.votes import CORRECT, PENDING
from ..reports import Activity, Member, Spare
from ..storage import keys
from ..storage.store import Store, encode, get
from .adoption import Adoption
from .changes import note_replacements, record
from .evidence import Window, combined, extended
from .exposure import Exposure, Weights
from .ghosts import expire_ghosts, forget_dormant, settle_ghosts
from .inherited import take_over
from .ledger import Ledger
from .restratifying import Placing, restratify
from .state import State, stored_state
from .tracked import Ghost, Tracked, TrackedRows

_LEAST_SPARE = 32


class Fixes:
    def __init__(self, store: Store, labels: Labels, m: int) -> None:
        self._store = store
        self._labels = labels
        self._m = m
        self._tracked = TrackedRows(store)
        self._row = get(store, keys.FIXES)
        self._state = stored_state(store)
        self._merged: Merged | None = None
        # Entities on which a new verdict can make or change a fix.
        self._sensitive: set[str] = set()
        # Subjects that may no longer need tracking.
        self._untidy = set(self._tracked)
        self._shown: set[str] = set()
        self._shown_by: object = None
        # Listings that are known to hold every tracked subject.
        self._complete: object = None
        self.overlay: Overlay = {}

    @property
    def era(self) -> int:
        return self._state.era

    def watches(self, merged: Merged) -> dict[str, Spare] | None:
        """Every subject to watch, if the reports lack something of one."""
        inherited = {x.subject for x in merged.inherited if not self.era}
        if merged.listings is not self._complete and self._tracked.keys() <= merged.listings.keys():
            self._complete = merged.listings
        spares = self._spares(merged)
        if (
            merged.listings is self._complete
            and inherited <= merged.listings.keys()
            and all(
                merged.watched.get(subject, {}).get(name, 0) >= n
                for subject, spare in spares.items()
                for name, n in spare.items()
            )
        ):
            return None
        return {subject: spares.get(subject, {}) for subject in (*self._tracked, *inherited)}

    def restratify(self, merged: Merged, placing: Placing) -> None:
        """The reports, which must list every tracked subject, are the first with other strata."""
        restratify(self._tracked, self._state, merged.listings, self._labels, placing)
        self._merged = None
        self._save()

    def forget(self) -> None:
        """For a new seed, under which nothing that was seen is drawn as it was."""
        self._tracked.dirty.update(self._tracked)
        self._tracked.clear()
        self._state, self._untidy = State(self._state.seen, era=self._state.era), set()
        self._save()

    def notice(self, merged: Merged) -> None:
        """Weigh what has changed in the graph or the labels. The reports must list every tracked subject."""
        touched, tracked, state = self._labels.take_touched(), self._tracked, self._state
        if merged is self._merged and touched.isdisjoint(self._sensitive):
            return
        before = {} if merged is self._merged else self._compare(merged)
        self._merged = merged
        if Adoption(tracked, state, self._labels, self._m).run(merged.triples):
            self._begin_era(merged)
        settle_ghosts(tracked, before, state, self._labels, merged.era, self._m)
        expire_ghosts(tracked, state, self._labels, self._m)
        self._sensitive = {entity_key(s) for s, entity in tracked.active() if entity.changes or entity.ghosts}
        if (overlay := self._overlay()) != self.overlay:
            self.overlay = overlay
        self._untidy |= tracked.dirty
        self._save()

    def follow(self, basis: Basis, assessment: Assessment, merged: Merged) -> None:
        """Track what people have been shown or are about to be, and let go of what no longer matters."""
        tracked, state = self._tracked, self._state
        if (by := ([(t.group.draws, t.used) for t in assessment.tallies], assessment.asks)) != self._shown_by:
            shown = {draw.subject for draws, used in by[0] for draw in draws.listed[:used]}
            shown.update([ask.draw.subject for ask in assessment.asks])
            self._untidy |= self._shown - shown
            self._shown, self._shown_by = shown, by
            for subject in shown.difference(tracked):
                tracked[subject] = Tracked(merged.listings[subject])
                tracked.dirty.add(subject)
        state.exposure = Exposure.of(basis, assessment, merged)
        if assessment.status != "sampling" and state.era_verdicts != self._labels.totals.sums.verdicts:
            self._begin_era(merged)
        if assessment.status == "ok":
            forget_dormant(tracked)
        if self._untidy:
            self._let_go()
        self._save()

    def _compare(self, merged: Merged) -> dict[str, Weights]:
        """Returns the weights of the entities that changed, from before they did."""
        tracked, state = self._tracked, self._state
        volume, state.seen = combined(merged.activity, state.seen, -1), merged.activity
        listings, changed = merged.listings, []
        if self._merged is None or listings is not self._merged.listings:
            for subject, entity in tracked.items():
                if (listing := listings[subject]) is not entity.listing:
                    if listing == entity.listing:
                        entity.listing = listing
                    else:
                        changed.append(subject)
        inherits = bool(merged.inherited) and not state.era
        window = Window(state.windows[-1].number + 1 if state.windows else 0, volume, not inherits)
        haunted = any(ghost.is_sampled for _, entity in tracked.active() for ghost in entity.ghosts.values())
        if not haunted and volume != Activity():
            state.ledger = Ledger(window.number)
        for group, deletes in state.exposure.old_deletes(merged, volume.old_left).items():
            if deletes and (reach := state.exposure.groups[group]).used.rate:
                state.ledger.book_deletes(group, deletes, reach.triples)
        before = {}
        for subject in changed:
            entity = tracked[subject]
            before[subject] = state.exposure.weigh(entity, self._m)
            record(entity, merged.listings[subject], before[subject], window, state, merged.era)
            note_replacements(entity, window.number, self._labels)
            window.quiet &= all(change.window != window.number for change in entity.changes)
        tracked.dirty.update(changed)
        if inherits:
            take_over(self._store, tracked, merged, self._labels, window.number)
            state.era = merged.era + 1
        if volume != Activity() or not window.quiet:
            state.windows = extended(state.windows, window, merged.triples)
            first = state.windows[0].number
            for subject, entity in tracked.active():
                if any(change.window < first for change in entity.changes):
                    entity.changes = [change for change in entity.changes if change.window >= first]
                    tracked.dirty.add(subject)
        return before

    def _begin_era(self, merged: Merged) -> None:
        """From here on, the shards count the deletes of the triples that are there now."""
        state, changes = self._state, merged.activity.added + merged.activity.left
        if changes != state.era_changes or not state.era:
            state.era, state.era_changes = max(state.era, merged.era + 1), changes
        state.era_verdicts = self._labels.totals.sums.verdicts

    def _let_go(self) -> None:
        tracked, untidy, self._untidy = self._tracked, self._untidy, set()
        hosts = {ghost.host for _, entity in tracked.active() for ghost in entity.ghosts.values()}
        for subject in tracked.keys() & (untidy - self._shown - hosts):
            entity = tracked[subject]
            labelled = any(self._labels.votes(row.id) for row in entity.listing.rows)
            if not (labelled or entity.is_active):
                del tracked[subject]
                tracked.dirty.add(subject)

    def _overlay(self) -> Overlay:
        overlay = defaultdict[str, Undone](Undone)
        for subject, entity in self._tracked.active():
            absent = set()
            for id_, ghost in sorted(entity.ghosts.items()):
                verdict = self._labels.verdict(id_)
                if ghost.lost and not ghost.dormant:
                    overlay[ghost.row.stratum].lost += ghost.lost
                if not ghost.is_sampled or (ghost.was_wrong and verdict == CORRECT):
                    absent.add(id_)
                else:
                    member = GhostMember(self._member(ghost, verdict), verdict, ghost.siblings)
                    overlay[ghost.row.stratum].ghosts.setdefault(subject, []).append(member)
            for id_, row in sorted(entity.repairs.items()):
                if id_ not in absent:
                    overlay[row.stratum].repairs.setdefault(subject, []).append(row)
        return dict(overlay)

    def _member(self, ghost: Ghost, verdict: int) -> Member:
        """Only a ghost whose verdicts were retracted is asked about, and needs its terms."""
        row, [terms] = ghost.row, self._labels.terms([ghost.row.id]) if verdict == PENDING else [None]
        if terms is None:
            return Member(row.priority, row.id, "", "", None, "gone")
        return Member(row.priority, row.id, terms.p, terms.o, terms.evidence, "gone")

    def _spares(self, merged: Merged) -> dict[str, Spare]:
        """A ghost that is an anchor needs members for its draw, and a repair fills no place."""
        extra = Counter[tuple[str, str]]()
        for name, undone in self.overlay.items():
            frontier = merged.strata[name].frontier if name in merged.strata else 0
            for subject, rows in undone.repairs.items():
                extra[name, subject] += len(rows)
            for subject, ghosts in undone.ghosts.items():
                extra[name, subject] += self._m * sum(ghost.member.priority < frontier for ghost in ghosts)
        spares: dict[str, Spare] = {}
        for (name, subject), n in extra.items():
            if n:
                # In steps, so that it is seldom asked for anew.
                spares.setdefault(subject, {})[name] = _LEAST_SPARE + 2 ** n.bit_length()
        return spares

    def _save(self) -> None:
        self._tracked.save()
        if (row := encode(self._state)) != self._row:
            self._row = row
            self._store.write({keys.FIXES: row})
