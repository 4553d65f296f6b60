"""What a term is called: one name and description from those that it has, and its link."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote

from .records.fields import shortened
from .records.name import DESCRIPTION_LENGTH, NAME_LENGTH
from .sampling.reports import TermName
from .settings import Settings

# Readers give a node's name and description under these, whatever the settings.
OWN_NAME, OWN_DESCRIPTION = "kgacc:name", "kgacc:description"
DESCRIPTION_PREDICATES = (
    OWN_DESCRIPTION,
    "http://schema.org/description",
    "https://schema.org/description",
    "http://www.w3.org/2000/01/rdf-schema#comment",
    "http://www.w3.org/2004/02/skos/core#definition",
    "schema:description",
    "rdfs:comment",
)
_PLACEHOLDER = re.compile(r"\{(?:id|term)?\}")
_ID = re.compile(r'[^\s"]{1,200}')
_LITERAL = re.compile(r'(".*")(?:@([\w-]+)|\^\^\S+)?', re.DOTALL)
# Untagged text, and Wikidata's tag for a name that is the same in all languages.
_ANY_LANGUAGE = ("", "mul")


class Candidate(NamedTuple):
    """`predicate` is empty for a name that was given as one."""

    predicate: str
    language: str
    named: TermName


def naming_predicates(settings: Settings) -> frozenset[str]:
    in_graph = (*settings.name_predicates, *DESCRIPTION_PREDICATES) if settings.name_predicates else ()
    return frozenset((OWN_NAME, OWN_DESCRIPTION, *in_graph))


def text_of(term: str) -> tuple[str, str]:
    """A literal's text and language. Any other term is its own text."""
    if literal := _LITERAL.fullmatch(term):
        with suppress(ValueError):
            text = json.loads(literal[1], strict=False).encode(errors="replace").decode()
            return text, (literal[2] or "").lower()
    return term, ""


def candidate(predicate: str, object_: str) -> Candidate:
    text, language = text_of(object_)
    if predicate in DESCRIPTION_PREDICATES:
        return Candidate(predicate, language, TermName(description=shortened(text, DESCRIPTION_LENGTH)))
    return Candidate(predicate, language, TermName(shortened(text, NAME_LENGTH)))


def choose(candidates: Iterable[Candidate], settings: Settings) -> TermName:
    """A term's best name: a readable language first, then a name that was given, then the settings' order."""
    languages = [*(language.lower() for language in settings.languages), *_ANY_LANGUAGE]
    predicates = ["", OWN_NAME, *settings.name_predicates, *DESCRIPTION_PREDICATES]

    def rank(one: Candidate) -> tuple[object, ...]:
        place = min(_place(languages, one.language), _place(languages, one.language.partition("-")[0]))
        texts = one.named.name or "", one.named.description or ""
        return (
            place == len(languages),
            bool(one.predicate),
            place,
            one.language,
            predicates.index(one.predicate),
            texts,
        )

    best = sorted((c for c in candidates if c.predicate in predicates), key=rank)
    name, description, url = (
        next(filter(None, (getattr(c.named, field) for c in best)), None)
        for field in ("name", "description", "url")
    )
    return TermName(name, description, url, next((c.language for c in best if c.named.name), ""))


def _place(order: Sequence[str], item: str) -> int:
    return order.index(item) if item in order else len(order)


def link(term: str, templates: Mapping[str, str]) -> str | None:
    """The term's link, by the setting `links`.

    The longest prefix decides. One that ends in a colon or a slash is no part of the id.
    """
    prefix = max((prefix for prefix in templates if term.startswith(prefix)), key=len, default=None)
    if prefix is None or not _ID.fullmatch(term) or (not prefix and "://" in term):
        return None
    id_ = quote(term.removeprefix(prefix) if prefix.endswith((":", "/")) else term, safe="/:")
    url, count = _PLACEHOLDER.subn(lambda _: id_, templates[prefix])
    return url if count else url + id_
