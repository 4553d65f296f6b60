"""Reads Turtle, up to its first error: past one, a quote may have turned the text inside out."""

import io
import re
from collections.abc import Iterator
from itertools import count
from typing import Any, TextIO

from cachetools import LRUCache
from pyoxigraph import BlankNode, Quad, RdfFormat, Triple, parse
from xxhash import xxh3_64

from ..core.errors import RecordError
from .rdf import MAX_NESTING, TOO_DEEP, as_deltas, cause, left_to_check
from .rows import NOT_TEXT, Rows, blocks

MAX_BRACKETS = 100_000
_BLOCK = 2**16
# The nesting checks are out by at most one piece.
_PIECE = 2048
_NAMES_KEPT = 100_000
# The shape of the label that pyoxigraph draws at random for each `[]`.
_RANDOM_LABEL = re.compile(r"[0-9a-f]{20,32}")
_SUCH_A_LABEL = re.compile(rf"_:({_RANDOM_LABEL.pattern})")


class _Document(io.RawIOBase):
    """Feeds the parser, and names anonymous nodes after the text, so that a replay gives the same ones."""

    def __init__(self, text: TextIO) -> None:
        self._blocks = blocks(text, _BLOCK)
        self._block = io.BytesIO()
        self._digest = xxh3_64()
        self._names: LRUCache[str, str] = LRUCache(_NAMES_KEPT)
        self._numbers = count()
        self._brackets = self._closers = 0

    def readinto(self, buffer: Any) -> int:
        if not (piece := self._block.read(min(_PIECE, len(buffer)))):
            if not (block := next(self._blocks, "")):
                return 0
            self._names.update((label, label) for label in _SUCH_A_LABEL.findall(block))
            self._block = io.BytesIO(data := block.encode(errors="surrogatepass"))
            self._digest.update(data)
            return self.readinto(buffer)
        self._closers += piece.count(b")>>")
        self._brackets += sum(map(piece.count, (b"(", b"[", b"<<")))
        if self._closers > MAX_NESTING:
            raise RecordError(TOO_DEEP)
        if self._brackets > MAX_BRACKETS:
            raise RecordError(f"over {MAX_BRACKETS:,} brackets open without a triple")
        buffer[: len(piece)] = piece
        return len(piece)

    def quads(self, strict: bool) -> Iterator[Quad]:
        # An unclosed quote gives a literal of several lines, and only then an error.
        doubtful = None
        for quad in parse(self, RdfFormat.TURTLE, lenient=not strict):  # type: ignore[arg-type]
            self._brackets = self._closers = 0
            if doubtful:
                yield doubtful
            subject, object_, doubtful = quad.subject, quad.object, None
            if isinstance(subject, BlankNode) or isinstance(object_, BlankNode | Triple):
                quad = Quad(self._named(subject), quad.predicate, self._named(object_))
            if "\n" in getattr(object_, "value", ""):
                doubtful = quad
            else:
                yield quad
        if doubtful:
            yield doubtful

    def _named(self, node: Any) -> Any:
        if isinstance(node, Triple):
            return Triple(self._named(node.subject), node.predicate, self._named(node.object))
        if not (isinstance(node, BlankNode) and _RANDOM_LABEL.fullmatch(node.value)):
            return node
        if node.value not in self._names:
            self._names[node.value] = f"n{self._digest.hexdigest()}n{next(self._numbers)}"
        return BlankNode(self._names[node.value])


def read_turtle(text: TextIO, strict: bool) -> Rows:
    """The parser gives no line for a good triple, so triples are numbered instead."""
    number = 0
    rest = "; the rest was not read"
    try:
        for number, quad in enumerate(_Document(text).quads(strict), 1):
            yield f"triple {number}", left_to_check(*as_deltas([quad]))
    except SyntaxError as error:
        why = NOT_TEXT if "UTF-8" in error.msg else f"not valid Turtle: {cause(error)}"
        yield error.lineno or 1, RecordError(why + rest)
    except MemoryError:
        yield f"triple {number + 1}", RecordError(f"a term does not end{rest}")
