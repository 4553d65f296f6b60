"""Terms as the pages and the report show them. Shortening must never change what a triple claims."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from urllib.parse import unquote

import msgspec

from ..core.sampling.reports import TermName

# Only these are known to be mere namespaces. In any other address, every part may matter.
_NAMESPACE = re.compile(
    r"https?://[^#?]+#(?=[^#]+$)"
    r"|https?://[^/?#]+/(?:resource|ontology|property|entity|prop/direct)/(?=[^?#]+$)"
    r"|https?://(?:schema\.org|xmlns\.com/foaf/0\.1|purl\.org/dc/(?:terms|elements/1\.1))/(?=\w+$)"
)
_LITERAL = re.compile(r'("(?:[^"\\]|\\.)*+")(?:@([\w-]+)|\^\^<(.*)>)?', re.DOTALL)
_LINK = re.compile(r"https?://[^\s/]\S*", re.IGNORECASE)
_HUMP = re.compile(r"([a-z])([A-Z])(?=[a-z])")
_EMPTY = "(empty)"


class ShownTerm(msgspec.Struct, omit_defaults=True):
    text: str
    # A literal's language or type.
    note: str | None = None
    href: str | None = None
    description: str | None = None
    # The term itself, if `text` is a name or a short form of it.
    term: str | None = None


def shown_term(term: str, term_names: Mapping[str, TermName], is_predicate: bool = False) -> ShownTerm:
    if literal := _LITERAL.fullmatch(term):
        text, language, kind = literal.groups()
        with suppress(ValueError):
            text = json.loads(text).encode(errors="replace").decode()
        return ShownTerm(text or _EMPTY, language or (kind and (_local_name(kind) or kind)))
    named, short = term_names.get(term, TermName()), _local_name(term)
    if short and is_predicate:
        short = _HUMP.sub(lambda hump: f"{hump[1]} {hump[2].lower()}", short)
    text, href = named.name or short or term or _EMPTY, named.url or term
    is_other = bool(term) and text != term
    return ShownTerm(
        text, None, href if _LINK.fullmatch(href) else None, named.description, term if is_other else None
    )


def shown_triple(s: str, p: str, o: str, term_names: Mapping[str, TermName]) -> dict[str, ShownTerm]:
    return {
        "s": shown_term(s, term_names),
        "p": shown_term(p, term_names, True),
        "o": shown_term(o, term_names),
    }


def distinct_terms(terms: Sequence[str], term_names: Mapping[str, TermName]) -> list[ShownTerm]:
    """Short forms of these terms, except where two would look the same."""
    shown = [shown_term(term, term_names) for term in terms]
    uses = Counter([one.text for one in shown])
    return [
        x if uses[x.text] == 1 else ShownTerm(term, href=x.href) for term, x in zip(terms, shown, strict=True)
    ]


def _local_name(iri: str) -> str | None:
    if not (namespace := _NAMESPACE.match(iri)):
        return None
    name = iri[namespace.end() :]
    with suppress(UnicodeDecodeError):
        name = unquote(name, errors="strict")
    return name.replace("_", " ")
