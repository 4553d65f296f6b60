"""A request to erase, and what it makes of each kind of text."""

import re
import unicodedata
from dataclasses import replace as changed
from functools import lru_cache
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from .errors import RecordError
from .identity import entity_key, entity_of
from .journal import Entry
from .normal import normal
from .records.fields import Tag, Value, parse_as
from .results import Task
from .sampling.observations import Fact

ERASED = "(erased)"
# Digits, and the Latin, Greek and Cyrillic letters. In other scripts, words run on or take particles.
_SPACED = "[0-9a-zA-Z\u00c0-\u052f\u1e00-\u1fff]"


class Erasure(msgspec.Struct, omit_defaults=True):
    """A request from `by` to erase a `term`, or a `labeller`, who is then called `alias`."""

    term: Value | None = None
    labeller: Tag | None = None
    alias: Tag = ""
    by: Tag | None = None
    # What else the term is called.
    names: tuple[Value, ...] = ()
    # Whether the graph knows terms by their normal form.
    normalise: bool = False

    def is_term(self, text: str | None) -> bool:
        form = normal if self.normalise else str
        return self.term is not None and text is not None and form(text) == form(self.term)

    def is_in(self, text: str | None) -> bool:
        """Does this text mention it as a word, in any letter case, and also inside a link?"""
        return bool(text and _pattern(self._sought, is_word=True).search(_plain(text)))

    def is_part_of(self, text: str | None) -> bool:
        """Does this text hold it at all, if only inside a longer word?"""
        return bool(text and _pattern(self._sought, is_word=False).search(_plain(text)))

    @property
    def _sought(self) -> tuple[str, ...]:
        return self.term or self.labeller or "", *self.names

    def takes(self, s: str | None, o: str | None) -> bool:
        """Does a triple with this subject and object go?"""
        return self.is_term(s) or self.is_term(o)

    def takes_entity(self, id_: str) -> bool:
        return self.term is not None and entity_of(id_) == entity_key(
            normal(self.term) if self.normalise else self.term
        )

    def kept(self, text: str | None) -> str | None:
        return None if self.is_in(text) else text

    def tags(self, tags: dict[str, str] | None) -> dict[str, str] | None:
        return tags and {key: ERASED if self.is_in(value) else value for key, value in tags.items()}

    def fact(self, fact: Fact) -> Fact | None:
        if self.takes(fact.s, fact.o) or self.takes_entity(fact.id):
            return None
        evidence = "" if self.is_in(fact.evidence) else fact.evidence
        return replace(fact, evidence=evidence, tags=self.tags(fact.tags))

    def entry(self, entry: Entry) -> Entry:
        alias = self.alias or ERASED
        text = entry.text
        if self.is_in(text):
            text = _pattern(self._sought, is_word=True).sub(lambda _: alias, _plain(text))
        return replace(entry, text=text, by=alias if entry.by and entry.by == self.labeller else entry.by)

    def task(self, task: Task) -> Task:
        """A closed task, without what is erased."""
        answered = tuple([self.alias if name == self.labeller else name for name in task.answered])
        if self.term is None:
            return changed(task, answered=answered)
        triples = [
            changed(t, evidence=self.kept(t.evidence)) for t in task.triples if not self.takes(t.s, t.o)
        ]
        names, descriptions, links = (
            {term: text for term, text in own.items() if not self.is_term(term) and not self.is_in(text)}
            for own in (task.names, task.descriptions, task.links)
        )
        subject = ERASED if self.is_term(task.subject) else task.subject
        return changed(
            task, subject=subject, triples=tuple(triples), names=names, descriptions=descriptions, links=links
        )


def parse_erasure(record: object) -> Erasure:
    erasure = parse_as(Erasure, record)
    if bool(erasure.term) == bool(erasure.labeller) or bool(erasure.labeller) != bool(erasure.alias):
        raise RecordError("an erasure names a term, or else a labeller and their alias")
    erasure.names = tuple(filter(str.strip, erasure.names))
    return erasure


def _plain(text: str) -> str:
    """The text without percent-encoding, and in one Unicode form."""
    return unicodedata.normalize("NFKC", unquote(text))


@lru_cache(maxsize=8)
def _pattern(sought: tuple[str, ...], is_word: bool) -> re.Pattern[str]:
    """Finds any of these texts, also with their words joined as links join them."""
    options = []
    for text in sorted(map(_plain, sought), key=len, reverse=True):
        words = [re.escape(word) for word in re.split(r"[\s_]+", text) if word] or [re.escape(text)]
        before, after = (is_word and bool(re.match(_SPACED, end)) for end in (text[0], text[-1]))
        joined = (r"[\s_+-]+" if is_word else r"[\W_]*").join(words)
        options.append(f"(?<!{_SPACED})" * before + joined + f"(?!{_SPACED})" * after)
    return re.compile("|".join(options), re.IGNORECASE)
