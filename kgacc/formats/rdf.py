"""Reads N-Triples and N-Quads, and turns pyoxigraph's statements into deltas."""

from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from pyoxigraph import DefaultGraph, NamedNode, Quad, RdfFormat, Triple, parse

from ..core.errors import RecordError
from ..core.records import TERM_LENGTH, Delta
from .rows import NOT_TEXT, Rows, blocks, is_text

# pyoxigraph ends the whole process on triple terms that are nested thousands deep.
MAX_NESTING = 200
TOO_DEEP = f"triple terms are nested over {MAX_NESTING} deep"
_BLOCK = 2**16

# One that may be over a limit is left as a record, for the parser to check.
Statement = Delta | dict[str, Any]


def term(node: object) -> str:
    """An IRI is its bare text, and anything else its canonical N-Triples form."""
    if isinstance(node, NamedNode):
        return node.value
    return f"<<( {node} )>>" if isinstance(node, Triple) else str(node)


def statements(quads: Iterable[Quad], *, graphs: bool) -> Iterator[Statement]:
    for quad in quads:
        subject, object_, graph = quad.subject, quad.object, None
        s, p = subject.value if type(subject) is NamedNode else str(subject), quad.predicate.value
        o = object_.value if type(object_) is NamedNode else term(object_)
        if graphs and type(name := quad.graph_name) is not DefaultGraph:
            graph = term(name)
        if not (s and p) or len(s) + len(p) + len(o) + len(graph or "") > TERM_LENGTH:
            yield {"s": s, "p": p, "o": o, "graph": graph}
        else:
            yield Delta(s, p, o) if graph is None else Delta(s, p, o, graph=graph)


def cause(error: SyntaxError) -> str:
    """pyoxigraph's message, without the position that it starts with."""
    return error.msg.partition(": ")[2][:200]


def parse_lines(text: str, syntax: RdfFormat, strict: bool) -> list[Statement]:
    """All of the text's statements, or an error."""
    if text.count(")>>") > MAX_NESTING:
        raise RecordError(TOO_DEEP)
    if not is_text(text):
        raise RecordError(NOT_TEXT)
    try:
        return list(statements(parse(text, syntax, lenient=not strict), graphs=syntax == RdfFormat.N_QUADS))
    except SyntaxError as error:
        raise RecordError(f"not valid RDF: {cause(error)}") from None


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
            for number, line in enumerate(block.split("\n"), first):
                try:
                    for statement in parse_lines(line.removeprefix("\ufeff"), syntax, strict):
                        yield number, statement
                except RecordError as error:
                    yield number, error
        first += count
