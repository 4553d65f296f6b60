"""Reads GraphML an edge at a time, as LightRAG, Gephi, TinkerPop and other programs write it."""

import io
from collections.abc import Collection, Iterable
from typing import IO
from xml.etree.ElementTree import Element, ParseError, iterparse

from ...core.errors import RecordError
from ...core.records.fields import EVIDENCE_LENGTH, TERM_LENGTH, shortened
from ...core.records.spellings import squeezed
from ..decoding import Decoding
from ..feeds.neo4j import names
from ..rows import UNREAD, Notice, Rows
from ..xmlguard import XmlGuard

RELATED = "is related to"
# Without case, spaces and punctuation. Gephi, TinkerPop, Cytoscape and yEd each have their own.
_PREDICATES = (
    "p", "predicate", "relation", "relationship", "label", "edgelabel", "labele", "relationtype", "reltype",
    "interaction", "type", "keywords", "edgegraphics",
)  # fmt: skip
_READ = {
    "score": ("score", "weight"),
    "source": ("source", "filepath"),
    "evidence": ("evidence", "description"),
}
_MERGED = "<SEP>"
_KEYWORDS = (
    "each edge's keywords are its predicate, so a triple loses its label when LightRAG adds to them. "
    "To keep labels, give --columns p==related"
)


def read_graphml(data: IO[bytes], decoding: Decoding) -> Rows:
    keys: dict[str | None, str] = {}
    # The attributes that edges can have, each with its default.
    defaults: dict[str, str] = {}
    parents: list[Element] = []
    edges, is_directed = 0, True
    try:
        for event, element in iterparse(io.BufferedReader(XmlGuard(data, "node", "edge")), ("start", "end")):
            tag = element.tag.rpartition("}")[2]
            if event == "start":
                if not parents and tag != "graphml":
                    raise RecordError(f"not GraphML: it begins with <{tag[:60]}>")
                if tag == "graph":
                    is_directed = element.get("edgedefault") != "undirected"
                    if "p" not in decoding.columns:
                        yield from _on_the_predicate(defaults)
                parents.append(element)
                continue
            parents.pop()
            if tag == "key":
                keys[element.get("id")] = name = next(
                    filter(None, map(element.get, ("attr.name", "yfiles.type", "id"))), ""
                )
                if element.get("for", "all") in ("edge", "all"):
                    defaults[name] = element.findtext("{*}default") or ""
            elif tag == "hyperedge":
                yield f"edge {edges + 1}", Notice("hyperedges are left out", doubtful=True)
            elif tag in ("node", "edge"):
                values = {
                    keys.get(x.get("key"), x.get("key") or ""): text
                    for x in element.findall("{*}data")
                    if (text := "".join(x.itertext()).strip() if len(x) else x.text)
                }
                if tag == "node":
                    about = {key: text.replace(_MERGED, " ") for key, text in values.items()}
                    yield from (
                        (f"node {element.get('id')!r:.60}", name) for name in names(element.get("id"), about)
                    )
                else:
                    edges += 1
                    directed = element.get("directed", str(is_directed).lower()) == "true"
                    yield f"edge {edges}", _edge(element, defaults | values, directed, decoding)
                parents[-1].remove(element)
    except ParseError as error:
        raise RecordError(f"not valid XML: {error}") from None


def _on_the_predicate(attributes: Collection[str]) -> Rows:
    """Raises where the edges have attributes, and none is known to be their predicate."""
    known = {*map(squeezed, attributes)}.intersection(_PREDICATES)
    if known == {"keywords"}:
        yield 1, Notice(_KEYWORDS)
    if not known and {*map(squeezed, attributes)}.difference(*_READ.values()):
        raise RecordError(
            f"none of its edges' attributes is known to be the predicate: {', '.join(attributes)[:200]}. "
            "Name it with --columns p=ATTRIBUTE, or give all one predicate with --columns p==related"
        )


def _edge(
    element: Element, values: dict[str, str], is_directed: bool, decoding: Decoding
) -> dict[str, object]:
    left = {squeezed(name): name for name in values}

    def parts(names: Iterable[str]) -> list[str]:
        """Of the first of these attributes that has a value."""
        texts = [values[left.pop(name)] for name in names if name in left]
        return list(
            dict.fromkeys(filter(None, map(str.strip, next(filter(str.strip, texts), "").split(_MERGED))))
        )

    ends = [element.get("source") or "", element.get("target") or ""]
    # A later run may write an undirected edge the other way round.
    s, o = ends if is_directed else sorted(ends)
    score, source, evidence = map(parts, _READ.values())
    fields = {
        "s": s,
        "p": shortened(", ".join(parts(_PREDICATES)), TERM_LENGTH) or RELATED,
        "o": o,
        "score": next(iter(score), None),
        "source": next(iter(source), None),
        "evidence": shortened("\n".join(evidence), EVIDENCE_LENGTH),
    }
    record = decoding.edge(fields, {k: v or None for k, v in values.items()} | {"source": s, "target": o})
    return record | {UNREAD: {name: values[name] for name in left.values()}}
