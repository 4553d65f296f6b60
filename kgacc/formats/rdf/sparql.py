"""Reads the results of a SPARQL query, whose terms become those that N-Triples gives."""

from collections.abc import Iterator, Mapping
from typing import IO, Any

import ijson
from pyoxigraph import Literal, QueryResultsFormat, QuerySolutions, parse_query_results

from ...core.errors import RecordError
from ...core.names import text_of
from ...core.records.fields import field_name
from ..decoding import Decoding
from ..json.documents import read_documents
from ..layouts import Layout
from ..rows import MAX_LINE, Metered, Rows
from ..xmlguard import XmlGuard
from .statements import MAX_NESTING, TOO_DEEP, cause, term

_TERM_FIELDS = ("s", "p", "o", "graph", "query", "item")
_STRING = "http://www.w3.org/2001/XMLSchema#string"


def variable(name: str) -> str:
    return "graph" if name == "g" else name


def as_record(terms: Mapping[str, Any]) -> dict[str, Any]:
    """A score or a piece of evidence is its literal's text."""
    return {
        k: v if field_name(k) in _TERM_FIELDS or not isinstance(v, str) else text_of(v)[0]
        for k, v in terms.items()
    }


def read_solutions(solutions: Iterator[dict[str, str]], layout: Layout, decoding: Decoding) -> Rows:
    numbered = ((f"result {number}", solution) for number, solution in enumerate(solutions, 1))
    for where, record in read_documents(numbered, layout, decoding):
        yield where, as_record(record) if isinstance(record, dict) else record


def json_solutions(data: IO[bytes]) -> Iterator[dict[str, str]]:
    """pyoxigraph's own reader ends at the first dirty IRI, and real endpoints have them."""
    source = Metered(data, MAX_LINE // 4, "result")
    try:
        # Without use_float, a whole number of thousands of digits ends the process.
        for binding in ijson.items(source, "results.bindings.item", use_float=True):
            source.silent = 0
            yield {variable(name): _term(value) for name, value in binding.items()}
    except RecordError:
        raise
    except (ijson.JSONError, LookupError, TypeError, AttributeError, ValueError) as error:
        raise RecordError(f"not SPARQL results in JSON: {' '.join(str(error).split()):.100}") from None


def xml_solutions(data: IO[bytes]) -> Iterator[dict[str, str]]:
    try:
        solutions = parse_query_results(XmlGuard(data, "result"), QueryResultsFormat.XML)  # type: ignore[arg-type]
        if not isinstance(solutions, QuerySolutions):
            raise RecordError("these are the results of an ASK query")
        names = [variable(one.value) for one in solutions.variables]
        for solution in solutions:
            yield {name: term(node) for name, node in zip(names, solution, strict=True) if node is not None}
    except SyntaxError as error:
        raise RecordError(f"not SPARQL results in XML: {cause(error)}") from None


def _term(node: dict[str, Any], depth: int = 0) -> str:
    kind, value = node["type"], node["value"]
    if kind == "uri":
        return f"<{value}>" if depth or not value else str(value)
    if kind == "bnode":
        return f"_:{value}"
    if kind == "triple":
        if depth > MAX_NESTING:
            raise RecordError(TOO_DEEP)
        return f"<<( {' '.join(_term(value[at], depth + 1) for at in ('subject', 'predicate', 'object'))} )>>"
    if language := node.get("xml:lang"):
        return f"{Literal(value)}@{language.lower()}" + (f"--{node['its:dir']}" if "its:dir" in node else "")
    return str(Literal(value)) + (
        "" if (datatype := node.get("datatype", _STRING)) == _STRING else f"^^<{datatype}>"
    )
