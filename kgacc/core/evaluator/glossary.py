"""The names of the terms in open tasks, slices and findings, gathered from the shards that hold them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import astuple, replace

from ..estimators.tally import Tally
from ..identity import shards_of
from ..labels.votes import WRONG
from ..names.links import link
from ..planning.asks import Ask
from ..records import TERM_LENGTH
from ..sampling.observations import Fact
from ..sampling.reports import Gloss, Report
from ..settings import Settings
from ..storage import keys
from ..storage.store import Store, encode

# In characters: with this much more, a task still fits one Kafka message.
_TASK_TEXT = 25_000
_NONE = Gloss()


class Legend(NamedTuple):
    """A task's part of the glossary."""

    names: dict[str, str]
    descriptions: dict[str, str]
    links: dict[str, str]


def stored_glosses(store: Store) -> dict[str, Gloss]:
    """Of every term that has been in a task, as it was last."""
    return {key[1:].decode(): msgspec.msgpack.decode(row, type=Gloss) for key, row in store.scan(keys.GLOSS)}


def terms_of(ask: Ask) -> list[str]:
    return [ask.subject, *(fact.p for fact in ask.facts), *_objects(ask.facts)]


def reported_terms(tally: Tally) -> frozenset[str]:
    """The terms that readers are shown of a sample: its answered predicates, and those of its findings."""
    facts = tally.sample.facts
    wrong = [facts[at] for at in np.flatnonzero(tally.state == WRONG).tolist()]
    answered = [fact.p for draw in tally.sample.observations[: tally.reach] for fact in draw.facts]
    return frozenset(
        [*answered, *(term for fact in wrong for term in (fact.s, fact.p)), *_objects(wrong)]
    ) - {""}


def _objects(facts: Iterable[Fact]) -> list[str]:
    return [fact.o for fact in facts if 0 < len(fact.o) <= TERM_LENGTH and not fact.o.startswith('"')]


class Glossary:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._links = settings.links
        self._seen: object = None
        # Of the terms in the last asks. It is replaced, never altered.
        self.glosses: dict[str, Gloss] = {}
        # The terms that a shard has yet to report, and those that it need report no longer.
        self.missing: set[str] = set()
        self.spare: set[str] = set()

    def follow(
        self, asks: Sequence[Ask], others: Sequence[frozenset[str]], reports: Sequence[Report]
    ) -> None:
        if (seen := (asks, others, [(report.has_names, report.names) for report in reports])) == self._seen:
            return
        self._seen, glosses, self.missing = seen, {}, set()
        named = any(report.has_names for report in reports)
        terms = (
            list({term for ask in asks for term in terms_of(ask)}.union(*others))
            if named or self._links
            else []
        )
        for term, shard in zip(terms, shards_of(terms, len(reports)), strict=True):
            if (gloss := reports[shard].names.get(term) if reports[shard].has_names else _NONE) is None:
                self.missing.add(term)
            elif self._links and not gloss.url:
                glosses[term] = replace(gloss, url=link(term, self._links))
            else:
                glosses[term] = gloss
        self.spare = {term for report in reports for term in report.names}.difference(terms)
        if glosses != self.glosses:
            self._save({term: gloss for term, gloss in glosses.items() if gloss != self.glosses.get(term)})
            self.glosses = glosses

    def legend(self, terms: Iterable[str]) -> Legend:
        """Names first, in case there is no room for all."""
        legend, room = Legend({}, {}, {}), _TASK_TEXT
        known = {term: astuple(self.glosses[term]) for term in terms if term in self.glosses}
        for at, part in enumerate(legend):
            for term, texts in known.items():
                if texts[at] and (room := room - len(term) - len(texts[at])) >= 0:
                    part[term] = texts[at]
        return legend

    def _save(self, glosses: Mapping[str, Gloss]) -> None:
        rows = {
            keys.GLOSS + t.encode(): None if gloss == _NONE else encode(gloss) for t, gloss in glosses.items()
        }
        stored = self._store.get_many(list(rows))
        self._store.write(
            {key: row for (key, row), old in zip(rows.items(), stored, strict=True) if row != old}
        )
