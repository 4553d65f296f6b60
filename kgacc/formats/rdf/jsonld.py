"""Reads JSON-LD whose contexts stand in it. The parser holds it whole, since a context may come last."""

from collections.abc import Iterator
from typing import TextIO

import orjson
from pyoxigraph import NamedNode, RdfFormat, parse

from ...core.errors import RecordError
from ...core.records import TERM_LENGTH
from ..decoding import Decoding
from ..json.value import load
from ..rows import NOT_TEXT, Notice, Rows, is_text
from .blanks import Blanks
from .statements import as_statement, cause

MAX_CHARACTERS = 2**25
MOST_VALUES = 2_000_000
# The longest IRI that its contexts can make, times its values.
_MOST_TEXT = 2**29
_KEYS_NAMED = 10


def read_jsonld(text: TextIO, decoding: Decoding) -> Rows:
    if len(whole := text.read(MAX_CHARACTERS + 1)) > MAX_CHARACTERS or whole.count(",") > MOST_VALUES:
        raise RecordError(
            f"it has over {MAX_CHARACTERS:,} characters or {MOST_VALUES:,} values: convert it to N-Quads"
        )
    if not is_text(whole):
        raise RecordError(NOT_TEXT)
    try:
        longest = max(map(_longest_iri, _contexts(load(whole))), default=0)
    except orjson.JSONDecodeError as error:
        raise RecordError(f"line {error.lineno}: not valid JSON: {error.msg}") from None
    if longest > TERM_LENGTH or longest * whole.count(",") > _MOST_TEXT:
        raise RecordError("its context expands it to too much text: convert it to N-Quads")
    number, blanks, unmapped = 0, Blanks(), set[str]()
    blanks.read(data := whole.encode())
    try:
        # Only a lenient parser hands over what the standard would drop without a word.
        for number, quad in enumerate(
            parse(data, RdfFormat.JSON_LD, base_iri=decoding.base, lenient=True), 1
        ):
            if ":" in (key := quad.predicate.value):
                for node in quad if decoding.strict else ():
                    if isinstance(node, NamedNode):
                        NamedNode(node.value)
                yield f"triple {number}", as_statement(blanks.named(quad))
            elif len(unmapped) < _KEYS_NAMED and key not in unmapped:
                unmapped.add(key)
                yield (
                    f"triple {number}",
                    Notice(f"the key {key!r:.60} is in no context, and is left out", True),
                )
    except (SyntaxError, ValueError) as error:
        why = cause(error) if isinstance(error, SyntaxError) else f"{error!s:.200}"
        if "LoadDocumentCallback" in why:
            why = "its @context is elsewhere, and kgacc fetches none: paste it into the file"
        yield f"triple {number + 1}", RecordError(f"cannot read the JSON-LD: {why}; the rest was not read")


def _contexts(document: object) -> Iterator[dict[str, object]]:
    waiting = [document]
    while waiting:
        if isinstance(value := waiting.pop(), dict):
            given = value.get("@context")
            yield from (
                one for one in (given if isinstance(given, list) else [given]) if isinstance(one, dict)
            )
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value


def _longest_iri(context: dict[str, object]) -> int:
    """A term can be defined by way of others."""
    iris = {k: v.get("@id") if isinstance(v, dict) else v for k, v in context.items()}
    longest = 0
    for iri in iris.values():
        length, used = 0, set[str]()
        while isinstance(iri, str) and length <= TERM_LENGTH:
            length += len(iri) + 1
            iri = None if (prefix := iri.partition(":")[0]) in used else iris.get(prefix)
            used.add(prefix)
        longest = max(longest, length)
    return longest
