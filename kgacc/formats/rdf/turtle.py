"""Reads Turtle and TriG, up to the first error: past one, a quote may have turned the text inside out."""

import io
import re
from collections.abc import Iterator
from typing import Any, TextIO

from pyoxigraph import Quad, RdfFormat, parse

from ...core.errors import RecordError
from ...core.records.fields import TERM_LENGTH
from ..decoding import Decoding
from ..rows import NOT_TEXT, CutShortError, Rows, blocks
from .statements import MAX_NESTING, TOO_DEEP, Blanks, as_statement, cause

MAX_BRACKETS = 100_000
MAX_PREFIXES = 10_000
_BLOCK = 2**16
# The nesting checks are out by at most one piece.
_PIECE = 2048
_GAP = r"(?:\s|#.*+)*+"
_DIRECTIVE = re.compile(rf"(?:base|prefix{_GAP}([^\s:]{{0,200}}+):){_GAP}<([^<>\s]*+)>", re.IGNORECASE)


class _Document(io.RawIOBase):
    """Feeds the parser, which would end the whole process if it ran out of memory."""

    def __init__(self, text: TextIO) -> None:
        self._blocks = blocks(text, _BLOCK)
        self._block = io.BytesIO()
        self._blanks = Blanks()
        self._brackets = self._closers = self._base = 0
        self._tail = ""
        self.prefixes: set[str] = set()

    def readinto(self, buffer: Any) -> int:
        if not (piece := self._block.read(min(_PIECE, len(buffer)))):
            if not (block := next(self._blocks, "")):
                return 0
            self._check_directives(block)
            self._block = io.BytesIO(data := block.encode(errors="surrogatepass"))
            self._blanks.read(data)
            return self.readinto(buffer)
        self._closers += piece.count(b")>>")
        self._brackets += sum(map(piece.count, (b"(", b"[", b"<<")))
        if self._closers > MAX_NESTING:
            raise RecordError(TOO_DEEP)
        if self._brackets > MAX_BRACKETS:
            raise RecordError(f"over {MAX_BRACKETS:,} brackets open without a triple")
        buffer[: len(piece)] = piece
        return len(piece)

    def quads(self, syntax: RdfFormat, decoding: Decoding) -> Iterator[Quad]:
        # An unclosed quote gives a literal of several lines, and only then an error.
        doubtful = None
        for quad in parse(self, syntax, base_iri=decoding.base, lenient=not decoding.strict):  # type: ignore[arg-type]
            self._brackets = self._closers = 0
            if doubtful:
                yield doubtful
            quad, doubtful = self._blanks.named(quad), None
            if "\n" in getattr(quad.object, "value", ""):
                doubtful = quad
            else:
                yield quad
        if doubtful:
            yield doubtful

    def _check_directives(self, block: str) -> None:
        text, seen, self._tail = self._tail + block, len(self._tail), block[-_PIECE:]
        lowered = text.lower()
        for directive in _DIRECTIVE.finditer(text) if "base" in lowered or "prefix" in lowered else ():
            if directive.end() > seen:
                prefix, iri = directive.groups()
                length = len(iri) + (0 if re.match(r"[\w+.-]+:", iri) else self._base)
                if prefix is None:
                    self._base = length
                else:
                    self.prefixes.add(prefix)
                if length > TERM_LENGTH or len(self.prefixes) > MAX_PREFIXES:
                    raise RecordError(
                        f"there can be {MAX_PREFIXES:,} prefixes, and each or the base can have "
                        f"{TERM_LENGTH:,} characters"
                    )


def read_turtle(text: TextIO, decoding: Decoding, syntax: RdfFormat = RdfFormat.TURTLE) -> Rows:
    """The parser gives no line for a good triple, so triples are numbered instead."""
    number, document = 0, _Document(text)
    rest = "; the rest was not read"
    try:
        for number, quad in enumerate(document.quads(syntax, decoding), 1):
            yield f"triple {number}", as_statement(quad)
    except SyntaxError as error:
        why = NOT_TEXT if "UTF-8" in error.msg else f"not valid {syntax.name}: {cause(error)}"
        if not document.prefixes and "--base" not in why:
            rest += ". If each line is one triple, give --format nt, which goes on past a bad one"
        yield error.lineno or 1, CutShortError(why + rest)
    except MemoryError:
        yield f"triple {number + 1}", CutShortError(f"a term does not end{rest}")
