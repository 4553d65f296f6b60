"""Reads JSON-LD whose contexts stand in it. The parser holds a document whole, so a long one is cut up."""

from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import TextIO

import orjson
from pyoxigraph import NamedNode, Quad, RdfFormat, parse

from ...core.errors import RecordError
from ...core.records.fields import TERM_LENGTH
from ..decoding import Decoding
from ..json.file import LongDocument, Spooled
from ..json.values import Window, load
from ..rows import NOT_TEXT, CutShortError, Notice, Rows, is_text
from .statements import Blanks, as_statement, cause

MAX_CHARACTERS = 2**25
MOST_VALUES = 2_000_000
# The longest IRI that its contexts can make, times its values.
_MOST_TEXT = 2**29
_FREE_COPIES, _COPIES_PER_BYTE = 2_000_000, 5
_KEYS_NAMED = 10
_PIECE_BYTES = 2**20
_TOO_LARGE = (
    f"it has over {MAX_CHARACTERS:,} characters or {MOST_VALUES:,} values, and is neither an array nor one "
    "@graph: convert it to N-Quads"
)


def read_jsonld(text: TextIO, decoding: Decoding) -> Rows:
    number, blanks, unmapped = 0, Blanks(), set[str]()
    quads = (quad for data in _documents(text) for quad in _quads(data, blanks, decoding.base))
    try:
        for number, quad in enumerate(quads, 1):
            if ":" in (key := quad.predicate.value):
                for node in quad if decoding.strict else ():
                    if isinstance(node, NamedNode):
                        NamedNode(node.value)
                yield f"triple {number}", as_statement(quad)
            elif len(unmapped) < _KEYS_NAMED and key not in unmapped:
                unmapped.add(key)
                notice = Notice(f"the key {key!r:.60} is in no context, and is left out", doubtful=True)
                yield f"triple {number}", notice
    except RecordError:
        raise
    except (SyntaxError, ValueError) as error:
        why = cause(error) if isinstance(error, SyntaxError) else f"{error!s:.200}"
        if "LoadDocumentCallback" in why:
            why = "its @context is elsewhere, and kgacc fetches none: paste it into the file"
        yield f"triple {number + 1}", CutShortError(f"cannot read the JSON-LD: {why}; the rest was not read")


def _documents(text: TextIO) -> Iterator[bytes]:
    if len(start := text.read(MAX_CHARACTERS + 1)) <= MAX_CHARACTERS and start.count(",") <= MOST_VALUES:
        if not is_text(start):
            raise RecordError(NOT_TEXT)
        yield start.encode()
        return
    with TemporaryFile() as spool:
        if isinstance(document := (reader := LongDocument(Window(text, start), spool)).take(), RecordError):
            raise document
        if not reader.is_last:
            raise RecordError("not valid JSON: there is more after its end")
        yield from _pieces(document if isinstance(document, dict) else {"@graph": document})


def _pieces(document: dict[str, object]) -> Iterator[bytes]:
    """Documents that each have the context, and some of the nodes."""
    nodes = document.pop("@graph", None)
    # Other keys would make it a node, and an anonymous one would be another in each piece.
    if not isinstance(nodes, Spooled) or not ("@id" in document or document.keys() <= {"@context"}):
        raise RecordError(_TOO_LARGE)
    try:
        head = orjson.dumps(document | {"@graph": []}).removesuffix(b"]}")
    except orjson.JSONEncodeError:
        raise RecordError(_TOO_LARGE) from None
    piece = bytearray()
    for node in nodes:
        if len(piece) > max(_PIECE_BYTES, len(head)):
            yield head + piece + b"]}"
            piece.clear()
        piece += b"," * bool(piece) + orjson.dumps(node)
    yield head + piece + b"]}"


def _quads(data: bytes, blanks: Blanks, base: str | None) -> Iterator[Quad]:
    if (values := data.count(b",")) > MOST_VALUES:
        raise RecordError(f"one node has over {MOST_VALUES:,} values: convert it to N-Quads")
    try:
        longest, copies = _measured(load(data))
    except orjson.JSONDecodeError as error:
        raise RecordError(f"line {error.lineno}: not valid JSON: {error.msg}") from None
    if longest > TERM_LENGTH or longest * values > _MOST_TEXT:
        raise RecordError("its context expands it to too much text: convert it to N-Quads")
    if copies > _FREE_COPIES + _COPIES_PER_BYTE * len(data):
        raise RecordError("it has too many contexts inside a large one: merge them, or convert it to N-Quads")
    blanks.read(data)
    # Only a lenient parser hands over what the standard would drop without a word.
    return map(blanks.named, parse(data, RdfFormat.JSON_LD, base_iri=base, lenient=True))


def _measured(document: object) -> tuple[int, int]:
    """The longest IRI that its contexts can make, and the number of definitions that the parser will copy.

    It copies all that are in force at each context, and at each use of a term that has a context of its own.
    """
    longest, copies, scoped, waiting = 0, 0, set[str](), [(document, 0)]
    while waiting:
        value, terms = waiting.pop()
        if isinstance(value, dict) and "@context" in value:
            copies += terms
            for one in given if isinstance(given := value["@context"], list) else [given]:
                if isinstance(one, dict):
                    longest, terms = max(longest, _longest_iri(one)), terms + len(one)
                    scoped.update([k for k, v in one.items() if isinstance(v, dict) and "@context" in v])
        if isinstance(value, dict | list):
            waiting += [(x, terms) for x in ([*value, *value.values()] if isinstance(value, dict) else value)]
        elif value in scoped:
            copies += terms
    return longest, copies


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
