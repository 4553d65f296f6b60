"""The names of the terms in open tasks and labelled draws, gathered from the shards that hold them."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import astuple, replace

from ..design.design import Design
from ..fieldwork.asks import Question
from ..identity import name_key, shards_of
from ..names import link
from ..records.fields import TERM_LENGTH
from ..results import Offsets
from ..sampling.observations import Fact
from ..sampling.reports import Report, Request, TermName
from ..settings import Settings
from ..storage import keys
from ..storage.store import Store, encode, read_all
from .requests import by_shard

# In characters: with this much more, a task still fits one Kafka message.
_TASK_TEXT = 25_000
_NONE = TermName()


def stored_term_names(store: Store) -> dict[str, TermName]:
    """The last known name of every term that has been in a task."""
    return read_all(store, keys.TERM_NAME, TermName)


def terms_of(facts: Iterable[Fact]) -> list[str]:
    """The terms that can have a name: the subjects, then the predicates, and the objects but for literals."""
    columns = zip(*[fact.terms for fact in facts], strict=True)
    return [x for own in columns for x in own if 0 < len(x) <= TERM_LENGTH and not x.startswith('"')]


class Glossary:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._links, self._form = settings.links, settings.form
        # Of the terms in the last asks.
        self.term_names: dict[str, TermName] = {}
        # The terms that a shard has yet to report, and those that it need report no longer.
        self._missing: set[str] = set()
        self._spare: set[str] = set()
        # The terms that are being waited for, and the offsets at which that began.
        self._awaited: tuple[set[str], Offsets | None] | None = None

    def follow(
        self, asks: Iterable[Question], designs: Sequence[Design], reports: Sequence[Report]
    ) -> set[str]:
        """Take the names of these asks' terms and of the labelled draws' from the reports.

        Returns the terms whose name has been replaced by a different one.
        """
        term_names, self._missing, terms = {}, set(), []
        if designs and (self._links or any(report.has_names for report in reports)):
            # Verdicts rest on the names of the labelled draws' terms, and readers see those.
            facts = [*(x.sample.facts_of(x.drawn) for x in designs), *(ask.facts for ask in asks)]
            terms = list(set[str]().union(*map(terms_of, facts)))
        for term, shard in zip(terms, shards_of(map(self._form, terms), len(reports)), strict=True):
            if (named := reports[shard].names.get(term) if reports[shard].has_names else _NONE) is None:
                self._missing.add(term)
            elif self._links and not named.url:
                term_names[term] = replace(named, url=link(term, self._links))
            else:
                term_names[term] = named
        self._spare = {term for report in reports for term in report.names}.difference(terms)
        changed = {term: named for term, named in term_names.items() if named != self.term_names.get(term)}
        self.term_names = term_names
        self._save(
            {keys.TERM_NAME + t.encode(): None if x == _NONE else encode(x) for t, x in changed.items()}
        )
        # A hash of each language's last name is kept, since a name may be deleted before the next comes.
        slots = {keys.NAME_SEEN + name_key(t) + x.language.encode(): t for t, x in changed.items() if x.name}
        seen = {
            key: name_key("".join((changed[t].name or "").casefold().split())) for key, t in slots.items()
        }
        return {slots[key] for key in self._save(seen)}

    def requests(self, shards: int) -> dict[int, Request]:
        """Ask for the missing names. Spare terms are no reason to ask."""
        needed = set(shards_of(map(self._form, self._missing), shards))
        terms = [*sorted(self._missing), *sorted(self._spare)] if needed else []
        fitting = by_shard(terms, self._form, shards).items()
        return {
            at: Request(names={x: x in self._missing for x in own}) for at, own in fitting if at in needed
        }

    def waited(self, offsets: Offsets | None) -> tuple[bool, Offsets | None]:
        """Whether tasks have waited enough for their names, and the offsets up to which all have them.

        On a graph that never rests, each round of asking is enough, so that estimates still come.
        """
        awaited, since = self._awaited or (self._missing, offsets)
        if is_enough := awaited.isdisjoint(self._missing):
            self._awaited = (self._missing, offsets) if self._missing else None
        else:
            self._awaited = awaited, since
        return is_enough, since if self._missing else offsets

    def legend(self, facts: Iterable[Fact]) -> tuple[dict[str, str], dict[str, str], dict[str, str]]:
        """A task's names, descriptions and links, as far as there is room for them."""
        legend: tuple[dict[str, str], dict[str, str], dict[str, str]] = {}, {}, {}
        terms, room = terms_of(facts) if self.term_names else (), _TASK_TEXT
        known = {term: astuple(self.term_names[term]) for term in terms if term in self.term_names}
        for at, part in enumerate(legend):
            for term, texts in known.items():
                if texts[at] and (room := room - len(term) - len(texts[at])) >= 0:
                    part[term] = texts[at]
        return legend

    def _save(self, rows: Mapping[bytes, bytes | None]) -> list[bytes]:
        """Write the rows that differ from those stored, and return the keys of those that replace one."""
        stored = dict(zip(rows, self._store.get_many(list(rows)), strict=True))
        if changes := {key: row for key, row in rows.items() if row != stored[key]}:
            self._store.write(changes)
        return [key for key in changes if stored[key]]
