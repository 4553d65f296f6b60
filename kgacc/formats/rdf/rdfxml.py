"""Reads RDF/XML, up to its first error."""

import io
from typing import IO

from pyoxigraph import RdfFormat, parse

from ..decoding import Decoding
from ..rows import CutShortError, Metered, Rows
from ..xmlguard import XmlGuard
from .statements import Blanks, as_statement, cause

# The parser keeps a whole collection or XML literal, and gives its triples only at its end.
MOST_WITHOUT_A_TRIPLE = 2**23


def read_rdfxml(data: IO[bytes], decoding: Decoding) -> Rows:
    number, blanks = 0, Blanks()
    document = Metered(io.BufferedReader(XmlGuard(data)), MOST_WITHOUT_A_TRIPLE, "triple", blanks.read)
    try:
        quads = parse(document, RdfFormat.RDF_XML, base_iri=decoding.base, lenient=not decoding.strict)  # type: ignore[arg-type]
        for number, quad in enumerate(quads, 1):
            document.silent = 0
            yield f"triple {number}", as_statement(blanks.named(quad))
    except SyntaxError as error:
        yield (
            f"triple {number + 1}",
            CutShortError(f"not valid RDF/XML: {cause(error)}; the rest was not read"),
        )
