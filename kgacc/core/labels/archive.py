"""Every standing verdict at once, for exports and pages."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from math import inf
from operator import itemgetter

from msgspec.structs import replace

from ..normal import normal
from ..records.delta import Delta
from ..records.label import Label, id_of_terms
from ..results import Why
from ..storage import keys
from ..storage.store import Store, read_many
from .labels import stored_standing
from .votes import (
    CORRECT,
    ERASED_STATES,
    PENDING,
    WRONG,
    Rules,
    Terms,
    Vote,
    Votes,
    stored_trail,
    stored_votes,
)

_KINDS_OFFERED = 50


class Archive:
    def __init__(self, store: Store, earlier: "Archive | None" = None) -> None:
        """Read the store's verdicts. Given an `earlier` archive of it, read only what has changed."""
        standing, trail = stored_standing(store), stored_trail(store)
        # What is found wrong goes by everyone, even where the figure is for the reviewers alone.
        self._rules = Rules(
            frozenset(standing.reviewers), quorum=standing.quorum, is_lenient=standing.is_lenient
        )
        self._counting = self._rules._replace(reviewers_only=standing.reviewers_only)
        self._serial = trail.serial
        self.votes: dict[str, Votes] = {}
        self.terms: dict[str, Terms] = {}
        # The triples that are tied, or of which nobody was sure.
        self.doubtful: dict[str, Why] = {}
        self._wrong: set[str] = set()
        is_alike = earlier and earlier._counting == self._counting
        if not (earlier and is_alike and (changed := trail.since(earlier._serial)) is not None):
            self._read(store, stored_votes(store))
            return
        self.votes, self.terms, self.doubtful = {**earlier.votes}, {**earlier.terms}, {**earlier.doubtful}
        self._wrong = earlier._wrong.difference(changed)
        for id_ in set(changed):
            for known in (self.votes, self.terms, self.doubtful):
                known.pop(id_, None)
            self._read(store, stored_votes(store, id_))

    def __iter__(self) -> Iterator[Label]:
        for id_, votes in sorted(self.votes.items()):
            for by in sorted(votes):
                yield self._label(id_, by)

    @property
    def reviewers(self) -> frozenset[str]:
        return self._rules.reviewers

    def state(self, id_: str, stale_at: float) -> int:
        if not (votes := self.votes.get(id_)):
            return ERASED_STATES.get(id_[:1], PENDING)
        rules = self._counting if stale_at == -inf else self._counting._replace(stale_at=stale_at)
        return rules.settle(votes)[0]

    def verdict(self, id_: str) -> int:
        """What everyone's verdicts settle, however old."""
        return self._rules.settle(self.votes.get(id_, {}))[0]

    def missing(self, id_: str) -> int:
        """The number of people to whom an open triple must go, if they agree."""
        return self._rules.missing(self.votes.get(id_, {}))

    def is_unsettled(self, id_: str) -> bool:
        return self.state(id_, -inf) not in (CORRECT, WRONG)

    def kind(self, id_: str) -> str | None:
        """The latest kind of error that was given for it, in lower case."""
        given = [
            (v.time, v.kind) for v in self.votes.get(id_, {}).values() if v.kind and v.verdict == "wrong"
        ]
        return max(given)[1].lower() if given else None

    @cached_property
    def kinds(self) -> list[str]:
        """The kinds of error that are in use, the commonest first."""
        counts = Counter(filter(None, map(self.kind, sorted(self._wrong))))
        return [kind for kind, _ in counts.most_common(_KINDS_OFFERED)]

    def respell(self, graph: Iterable[Delta]) -> None:
        """Give the labelled triples the spelling that they now have in this normalised graph."""
        for x in graph if self.terms else ():
            if (id_ := id_of_terms(x.s, x.p, x.o, normal)) in self.terms:
                self.terms[id_] = replace(self.terms[id_], s=x.s, p=x.p, o=x.o)

    @cached_property
    def found_wrong(self) -> list[Label]:
        """For each triple settled as wrong, the latest verdict that says so, with a correction if any."""
        found = []
        for id_ in sorted(self._wrong):
            deciding = self._rules.deciding(votes := self._rules.fresh(self.votes[id_]))
            *_, by = max(
                (vote.correction is not None, by in deciding, vote.time, by)
                for by, vote in votes.items()
                if vote.verdict == "wrong"
            )
            found.append(self._label(id_, by))
        return found

    @property
    def named_wrong(self) -> list[Label]:
        """Those of `found_wrong` whose terms are known."""
        return [label for label in self.found_wrong if label.s is not None]

    def _read(self, store: Store, rows: Iterable[tuple[str, str, Vote]]) -> None:
        new = {id_: {by: vote for _, by, vote in own} for id_, own in groupby(rows, itemgetter(0))}
        stored = read_many(store, keys.ISSUED, new, Terms)
        self.votes |= new
        self.terms |= {id_: terms for id_, terms in zip(new, stored, strict=True) if terms}
        for id_, votes in new.items():
            if len(votes) == 1 and next(iter(votes.values())).verdict == "correct":
                continue
            if self._rules.settle(votes)[0] == WRONG:
                self._wrong.add(id_)
            if (why := self._counting.settle(votes)[1]) in ("tie", "unsure"):
                self.doubtful[id_] = why

    def _label(self, id_: str, by: str) -> Label:
        v, terms = self.votes[id_][by], self.terms.get(id_)
        s, p, o = (terms.s, terms.p, terms.o) if terms else (None, None, None)
        notes = v.kind, v.comment, v.correction, v.seconds
        return Label(v.verdict, id_, s, p, o, by, v.time, *notes, lapsed=v.lapsed)
