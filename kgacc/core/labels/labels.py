"""The evaluator's labels. All are stored, and only those of the entities in use are in memory."""

from collections.abc import Iterable, Sequence, Set
from itertools import groupby
from math import inf, nan
from operator import itemgetter

import msgspec
from msgspec.structs import replace

from ..identity import entity_of
from ..journal import Entry, add_entries
from ..numerals import count
from ..records.label import Label, dated
from ..records.times import DAY_SECONDS
from ..results import Why
from ..sampling.observations import Fact
from ..settings import Settings
from ..storage import keys
from ..storage.store import Store, put, put_many, read, read_all, read_many
from .sheets import is_judge
from .team import Team
from .totals import Totals
from .votes import (
    CORRECT,
    ERASED_STATES,
    MOST_REPEATS,
    PENDING,
    UNSURE,
    WRONG,
    Rules,
    Terms,
    Vote,
    Votes,
    extend_trail,
    stored_votes,
)

_SPARE_ENTITIES = 1000
# A page amends a verdict for each note, so that is only this part of a repeated answer.
_AMEND_ECHO = 0.25
_VALUES = {"correct": 1.0, "wrong": 0.0, "unsure": nan}


class Standing(msgspec.Struct, array_like=True):
    """For readers without the settings: what settles a triple, and when time alone will next change that."""

    reviewers: tuple[str, ...] = ()
    due: float = inf
    quorum: int = 1
    reviewers_only: bool = False
    is_lenient: bool = False


def stored_standing(store: Store) -> Standing:
    return read(store, keys.LABEL_RULES, Standing) or Standing()


class Labels:
    """Takes verdicts, and says what they settle."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._max_age = (settings.label_max_age_days or inf) * DAY_SECONDS
        self.totals = Totals(store)
        self._standing = stored_standing(store)
        self.team = Team(self.totals, settings)
        self._ageless = Rules(settings.reviewer_names)
        self._rules = self._ageless._replace(
            quorum=self.team.quorum(),
            reviewers_only=settings.assist == "labellers",
            is_lenient=settings.quorum == "auto",
        )
        self._entities: dict[str, dict[str, Votes]] = {}
        # Of the entities in memory.
        self.states: dict[str, int] = {}
        self._touched: list[str] = []
        # The entities whose votes or states have changed since `advance`.
        self._revised: set[str] = set()
        # Of the votes in memory, the time of the oldest that is not stale.
        self._oldest_fresh = inf

    @property
    def quorum(self) -> int:
        """The number of people who must agree, as things stand."""
        return self._rules.quorum

    @property
    def is_shared(self) -> bool:
        """Does every triple go to several people, who each must identify its entity?"""
        return self._rules.quorum > 1 or self._rules.reviewers_only

    @property
    def reviewers(self) -> Set[str]:
        return self._ageless.reviewers

    @property
    def due(self) -> float:
        return self._standing.due

    def advance(self, now: float, in_use: int) -> set[str]:
        """Move on to this time. Returns the entities whose votes or states have changed since the last call.

        If far more are in memory than so many, they are let go, and count as changed.
        """
        if len(self._entities) > 2 * in_use + _SPARE_ENTITIES:
            self._revised.update(self._entities)
            self._entities, self.states = {}, {}
        self.team.now = now
        self._follow_rules(now)
        if self.totals.sums.reviewers != self.reviewers:
            self.totals.recount_errors(self._rules.reviewers)
        revised, self._revised = self._revised, set()
        return revised

    def hold(self, entities: Set[str]) -> None:
        """Have these entities in memory, so that `state` is right for their triples."""
        new = {entity for entity in entities if entity not in self._entities}
        if 3 * len(new) < self.totals.sums.triples:
            for entity in new:
                self._entity(entity)
        elif new:
            # One pass over all votes is quicker than looking up a good part of them.
            self._entities.update({entity: {} for entity in new})
            self._take(x for x in stored_votes(self._store) if entity_of(x[0]) in new)

    def span(self, entities: Iterable[str]) -> tuple[float, float]:
        """The times of the first and the last verdict that count, on these held entities."""
        votes = (vote for e in entities for own in self._entities[e].values() for vote in own.values())
        times = [vote.time for vote in votes if self._rules.is_fresh(vote)]
        return min(times, default=inf), max(times, default=-inf)

    def keep_standing(self, oldest: float, due: float) -> None:
        """Store the rules for readers, and when time alone will next change something.

        That is when the `oldest` verdict in use goes stale, someone in a team ceases to be at work, or
        something else is `due`.
        """
        rules, due = self._rules, min(oldest + self._max_age, self.team.next_leaving, due)
        standing = Standing(
            tuple(sorted(self.reviewers)), due, rules.quorum, rules.reviewers_only, rules.is_lenient
        )
        if standing != self._standing:
            self._standing = standing
            put(self._store, keys.LABEL_RULES, standing)

    def add(self, labels: Sequence[Label], arrival: float, asked: Set[str] = frozenset()) -> int:
        """Store verdicts and retractions, and count the verdicts that lost to a later one.

        `asked` has the triples that are in open tasks.
        """
        self._follow_rules(arrival)
        outdated = 0
        for label in dated(labels, arrival):
            if label.retract:
                self._retract(label, arrival)
            else:
                outdated += not self._vote(label, arrival, label.id in asked)
        self._save()
        return outdated

    def lapse(self, terms: Set[str], now: float) -> bool:
        """Set aside the verdicts on the triples that hold these terms. Returns whether there were any."""
        terms = set(map(form := self._settings.form, terms))
        for id_, known in read_all(self._store, keys.ISSUED, Terms).items():
            is_renamed = not terms.isdisjoint(map(form, (known.s, known.p, known.o)))
            if votes := self._ageless.fresh(self.votes(id_) if is_renamed else {}):
                put_many(self._store, keys.ISSUED, {id_: replace(known, renamed=now)})
                for by, vote in votes.items():
                    self._replace(id_, by, replace(vote, lapsed=True))
        if lapsed := len(self._touched):
            text = f"{count(lapsed, 'verdict')} lapsed, since terms have got other names"
            add_entries(self._store, [Entry(now, "revise", text)])
        self._save()
        return bool(lapsed)

    def rewrite(self, id_: str, by: str, name: str, vote: Vote | None) -> None:
        """Put another vote, or none, under this name in the place of one that stands."""
        latest = self.totals.labellers[by].latest
        self.totals.sums.verdicts -= 0 if vote else self.votes(id_)[by].tries - 1
        self._replace(id_, by, None)
        if vote:
            self._replace(id_, name, vote)
            self.totals.labellers[name].latest = latest

    def state(self, id_: str) -> int:
        """How a triple of an entity that is held counts in the figures."""
        state = self.states.get(id_) or ERASED_STATES.get(id_[:1], PENDING)
        return WRONG if state == UNSURE and self._settings.unsure == "wrong" else state

    def verdict(self, id_: str) -> int:
        """What has been said of a triple, however long ago and by however few. A tie is unsure."""
        if state := self.states.get(id_) or ERASED_STATES.get(id_[:1]):
            return state
        votes = self._ageless.fresh(self.votes(id_))
        return (self._ageless.settle(votes)[0] or UNSURE) if votes else PENDING

    def is_finding(self, id_: str) -> bool:
        return self.verdict(id_) == WRONG

    def votes(self, id_: str) -> Votes:
        return self.of_entity(id_).get(id_, {})

    def of_entity(self, id_: str) -> dict[str, Votes]:
        """The votes on each labelled triple with the same subject as this one."""
        return self._entity(entity_of(id_))

    def is_identified(self, id_: str, by: str | None = None) -> bool:
        """Has anyone, or in shared work this person, a fresh verdict on a triple of the same entity?"""
        fresh = map(self._rules.fresh, self.of_entity(id_).values())
        return any(by in votes for votes in fresh) if self.is_shared else any(fresh)

    def missing(self, id_: str) -> int:
        """The number of people to whom an open triple must go, if they agree."""
        return self._rules.missing(self.votes(id_)) if self.quorum > 1 else 1

    def is_echoed(self, id_: str, *, patient: bool = False) -> bool:
        """Has someone kept answering its task again, to no effect?

        A `patient` reading allows more while someone else is known, and more again if they have a sheet.
        """
        if id_ not in self.states or not (echoes := max([x.echoes for x in self.votes(id_).values()])):
            return False
        others = sum([bool(own - self.votes(id_).keys()) for own in (self.team.known, self.team.expected)])
        return echoes >= MOST_REPEATS * (1 + patient * others)

    def could_be_doubled(self, id_: str) -> bool:
        """Is it settled on the word of one person, who is no reviewer?"""
        if self.states.get(id_) not in (CORRECT, WRONG):
            return False
        fresh = self._rules.fresh(self.votes(id_))
        return len(fresh) == 1 and self.reviewers.isdisjoint(fresh)

    def first_opinions(self, ids: Sequence[str]) -> list[float | None]:
        """Each triple's earliest verdict by someone who is no reviewer: 1, 0, NaN if unsure, or None.

        Later ones are left out, so that the triples which reviewers see are judged like the rest.
        """
        found = []
        for id_ in ids:
            votes = self._rules.fresh(self.votes(id_)) if id_ in self.states else {}
            own = [(vote.time, by, vote.verdict) for by, vote in votes.items() if by not in self.reviewers]
            found.append(_VALUES[min(own)[2]] if own else None)
        return found

    def why(self, id_: str) -> Why:
        return self._rules.settle(self.votes(id_))[1] if id_ in self.states else "new"

    def answered(self, ids: Iterable[str]) -> tuple[str, ...]:
        """Who has a verdict on any of these that is not stale."""
        voted = filter(self.states.__contains__, ids)
        return tuple(sorted({by for id_ in voted for by in self._rules.fresh(self.votes(id_))}))

    def terms(self, ids: Iterable[str]) -> list[Terms | None]:
        """The terms of each of these triples, if it was ever in a task or came with them."""
        return read_many(self._store, keys.ISSUED, ids, Terms)

    def remember(self, facts: Iterable[Fact]) -> list[str]:
        """Keep the terms of triples that are new to the sample. Returns the ids that had none."""
        sampled, new = {fact.id: fact for fact in facts}, {}
        known = dict(zip(sampled, self.terms(sampled), strict=True))
        for id_, x in sampled.items():
            if not (earlier := known[id_]) or earlier.stratum is None:
                new[id_] = Terms(*x.terms, x.stratum, 0, x.evidence, earlier.renamed if earlier else 0.0)
        put_many(self._store, keys.ISSUED, new)
        extend_trail(self._store, [id_ for id_ in new if id_ in self.states])
        return [id_ for id_ in new if known[id_] is None]

    def _save(self) -> None:
        self.totals.save()
        extend_trail(self._store, self._touched)
        self._touched = []

    def _take(self, votes: Iterable[tuple[str, str, Vote]]) -> None:
        for id_, rows in groupby(votes, itemgetter(0)):
            self._entities[entity_of(id_)][id_] = own = {by: vote for _, by, vote in rows}
            self.states[id_] = self._rules.settle(own)[0]
            for vote in own.values():
                self._note_age(vote)

    def _entity(self, entity: str) -> dict[str, Votes]:
        if (triples := self._entities.get(entity)) is None:
            triples = self._entities[entity] = {}
            if self.totals.sums.triples:
                self._take(stored_votes(self._store, "t" + entity))
        return triples

    def _follow_rules(self, now: float) -> None:
        rules = self._rules._replace(
            ask_again=self.team.can_ask_beyond(1),
            stale_at=now - self._max_age,
            quorum=self.team.quorum(),
            expected=self.team.expected,
        )
        before, self._rules = self._rules, rules
        is_same_rule = (
            rules._replace(stale_at=before.stale_at) == before and before.stale_at <= rules.stale_at
        )
        if is_same_rule and rules.stale_at < self._oldest_fresh:
            return
        for entity, triples in self._entities.items():
            times = (vote.time for votes in triples.values() for vote in votes.values())
            if not is_same_rule or any(before.stale_at < time <= rules.stale_at for time in times):
                self._revised.add(entity)
                self.states.update((id_, rules.settle(votes)[0]) for id_, votes in triples.items())
        self._oldest_fresh = self.span(self._entities)[0]

    def _note_age(self, vote: Vote) -> None:
        if vote.time > self._rules.stale_at:
            self._oldest_fresh = min(self._oldest_fresh, vote.time)

    def _vote(self, label: Label, arrival: float, is_asked: bool) -> bool:
        """Store a verdict, unless its labeller has a later one on that triple. Returns whether it did."""
        time = label.time
        assert label.verdict and time is not None
        notes = label.kind, label.comment, label.correction, label.seconds
        vote = Vote(label.verdict, time, False, 1, *notes, lapsed=label.lapsed)
        votes = self.votes(label.id)
        if (
            self.of_entity(label.id)
            and time > self._rules.stale_at
            and not self.is_identified(label.id, label.by)
        ):
            vote.returns = 1
        if label.s is not None and self.terms([label.id]) == [None]:
            put_many(self._store, keys.ISSUED, {label.id: Terms(label.s, label.p or "", label.o or "")})
            self._touched.append(label.id)
        if any(one.lapsed for one in votes.values()) and (known := self.terms([label.id])[0]):
            # An old sheet that is sent again is still about the old names.
            vote.lapsed |= time + DAY_SECONDS * (time % DAY_SECONDS == 0) <= known.renamed
        if earlier := votes.get(label.by):
            # A date without a time of day stands for the whole day.
            if time % DAY_SECONDS == 0 and time < earlier.time < time + DAY_SECONDS:
                vote.time = time = min(arrival, earlier.time)
            echoes = earlier.echoes + is_asked * (_AMEND_ECHO if label.amend else 1)
            # Earlier releases stored times that lay ahead.
            if time < earlier.time <= arrival:
                if is_asked:
                    self._replace(label.id, label.by, replace(earlier, echoes=echoes))
                return False
            if earlier.verdict != vote.verdict:
                text = f"{label.id} from {earlier.verdict} to {vote.verdict}"
                add_entries(self._store, [Entry(arrival, "revise", text, label.by)])
            stale = not self._rules.is_fresh(earlier)
            state, why = self._rules.settle(votes)
            fresh, is_later = self._rules.fresh(votes), time > earlier.time and not label.amend
            # The same name twice adds nothing to a triple that waits for another person.
            is_waiting = len(fresh) < max(2, self.quorum) and (state != PENDING or why == "second")
            as_judge = is_judge(label.by, self._settings)
            asked_again = is_later and (stale or (state == PENDING and not (is_waiting or as_judge)))
            if asked_again and self._rules.is_fresh(vote):
                echoes = 0 if stale else earlier.echoes
            vote.echoes = echoes
            self.totals.sums.verdicts += asked_again
            vote.returns += earlier.returns
            vote.tries = 1 if stale else earlier.tries + asked_again
            if vote.seconds is None:
                vote.seconds = earlier.seconds
            if vote.verdict == earlier.verdict and notes[:3] == (None, None, None) and not label.amend:
                # The same verdict from a sheet without these columns must not erase them.
                vote.kind, vote.comment, vote.correction = earlier.kind, earlier.comment, earlier.correction
        self._replace(label.id, label.by, vote)
        own = self.totals.labellers[label.by]
        own.latest = max(own.latest, time)
        return True

    def _retract(self, label: Label, arrival: float) -> None:
        """The votes are set aside, where nothing reads them."""
        taken = [(id_, vote) for id_, by, vote in stored_votes(self._store, label.id) if by == label.by]
        put_many(self._store, keys.RETRACTED, {id_ + label.by: vote for id_, vote in taken})
        for id_, vote in taken:
            self.totals.sums.verdicts -= vote.tries - 1
            self._replace(id_, label.by, None)
        if taken:
            text = f"{label.id or count(len(taken), 'verdict')} by {label.by}"
            add_entries(self._store, [Entry(arrival, "retract", text, label.retracted_by)])

    def _replace(self, id_: str, by: str, vote: Vote | None) -> None:
        triples = self.of_entity(id_)
        known, before = bool(triples), triples.pop(id_, {})
        after = {**before, by: vote} if vote else {name: v for name, v in before.items() if name != by}
        self.states.pop(id_, None)
        self._touched.append(id_)
        self._revised.add(entity_of(id_))
        if vote:
            self._note_age(vote)
        if after:
            triples[id_] = after
            self.states[id_] = self._rules.settle(after)[0]
        self.totals.sums.entities += bool(triples) - known
        self.totals.replace(by, before, after)
        put_many(self._store, keys.VOTE, {id_ + by: vote})
