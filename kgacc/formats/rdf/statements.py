"""Turns pyoxigraph's statements into deltas, and reads N-Triples and N-Quads."""

import re
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any, TextIO

from cachetools import LRUCache
from pyoxigraph import BlankNode, DefaultGraph, Literal, NamedNode, Quad, RdfFormat, Triple, parse
from xxhash import xxh3_64

from ...core.errors import RecordError
from ...core.records.delta import Delta
from ...core.records.fields import TERM_LENGTH
from ..rows import NOT_TEXT, Rows, blocks

# pyoxigraph ends the whole process on triple terms that are nested thousands deep.
MAX_NESTING = 200
TOO_DEEP = f"triple terms are nested over {MAX_NESTING} deep"
_BLOCK = 2**14
_STRETCH = 1024

# One that may be over a limit is left as a record, for the parser to check.
Statement = Delta | dict[str, Any]
_NAMES_KEPT = 100_000
# The shape of the label that pyoxigraph draws at random for each `[]`.
_RANDOM_LABEL = re.compile(r"[0-9a-f]{20,32}")
_SUCH_A_LABEL = re.compile(rb"""(?:_:|nodeID=["'])([0-9a-f]{20,32})""")


def term(node: object) -> str:
    """An IRI is its bare text, and anything else its canonical N-Triples form."""
    if isinstance(node, NamedNode):
        return node.value or "<>"
    return f"<<( {node} )>>" if isinstance(node, Triple) else str(node)


def as_deltas(quads: Iterable[Quad]) -> list[Delta]:
    # The hot loop: the common cases of `term` are spelled out.
    return [
        Delta(
            (type(s := quad.subject) is NamedNode and s.value) or term(s),
            quad.predicate.value or "<>",
            str(o) if type(o := quad.object) is Literal else (type(o) is NamedNode and o.value) or term(o),
        )
        for quad in quads
    ]


def left_to_check(delta: Delta) -> Statement:
    length = sum(len(text or "") for text in (delta.s, delta.p, delta.o, delta.graph))
    return (
        delta if length <= TERM_LENGTH else {"s": delta.s, "p": delta.p, "o": delta.o, "graph": delta.graph}
    )


def as_statement(quad: Quad) -> Statement:
    [delta] = as_deltas([quad])
    delta.graph = None if isinstance(name := quad.graph_name, DefaultGraph) else term(name)
    return left_to_check(delta)


def cause(error: SyntaxError) -> str:
    """pyoxigraph's message, without the position that it starts with."""
    text = (error.msg.partition(": ")[2] if error.msg.startswith("Parser error") else error.msg)[:200]
    return text + " (for a relative IRI, give --base)" * ("No scheme found" in text)


def parse_lines(text: str, syntax: RdfFormat, strict: bool) -> Sequence[Statement]:
    """All of the text's statements, or an error."""
    # With a newline in every stretch, no line is long enough to pass a limit.
    short = all(text.find("\n", at, at + _STRETCH) >= 0 for at in range(0, len(text) - _STRETCH, _STRETCH))
    if not short and text.count(")>>") > MAX_NESTING:
        raise RecordError(TOO_DEEP)
    try:
        parsed = parse(text.encode(), syntax, lenient=not strict)
        if syntax == RdfFormat.N_QUADS:
            deltas = as_deltas(quads := list(parsed))
            for delta, quad in zip(deltas, quads, strict=True):
                delta.graph = None if isinstance(name := quad.graph_name, DefaultGraph) else term(name)
        else:
            deltas = as_deltas(parsed)
    except SyntaxError as error:
        raise RecordError(f"not valid RDF: {cause(error)}") from None
    except UnicodeEncodeError:
        raise RecordError(NOT_TEXT) from None
    return deltas if short else list(map(left_to_check, deltas))


def read_lines(text: TextIO, syntax: RdfFormat, strict: bool, live: bool) -> Rows:
    """A `live` source is read a line at a time, so that a quiet pipe holds nothing back."""
    first = 1
    for block in blocks(text, 1 if live else _BLOCK):
        count = block.count("\n")
        try:
            parsed = parse_lines(block, syntax, strict)
        except RecordError:
            parsed = []
        # A lenient parser lets an unclosed term swallow the next lines, which shows in the count.
        if len(parsed) == count:
            yield from enumerate(parsed, first)
        else:
            numbered = enumerate(block.split("\n"), first)
            for number, line in [x for x in numbered if x[1].lstrip()[:1] not in ("", "#")]:
                try:
                    for statement in parse_lines(line.removeprefix("\ufeff"), syntax, strict):
                        yield number, statement
                except RecordError as error:
                    yield number, error
        first += count


class Blanks:
    """Names anonymous nodes after the text that has been read, so that a replay gives the same ones."""

    def __init__(self) -> None:
        self._digest = xxh3_64()
        self._names: LRUCache[str, str] = LRUCache(_NAMES_KEPT)
        self._numbers = count()

    def read(self, data: bytes) -> None:
        self._names.update((label, label) for label in map(bytes.decode, _SUCH_A_LABEL.findall(data)))
        self._digest.update(data)

    def named(self, quad: Quad) -> Quad:
        subject, object_, graph = quad.subject, quad.object, quad.graph_name
        if (
            isinstance(subject, BlankNode)
            or isinstance(object_, BlankNode | Triple)
            or isinstance(graph, BlankNode)
        ):
            return Quad(self._named(subject), quad.predicate, self._named(object_), self._named(graph))
        return quad

    def _named(self, node: Any) -> Any:
        if isinstance(node, Triple):
            return Triple(self._named(node.subject), node.predicate, self._named(node.object))
        if not (isinstance(node, BlankNode) and _RANDOM_LABEL.fullmatch(node.value)):
            return node
        if node.value not in self._names:
            self._names[node.value] = f"n{self._digest.hexdigest()}n{next(self._numbers)}"
        return BlankNode(self._names[node.value])
