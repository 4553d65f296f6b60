"""Names anonymous nodes after the text that has been read, so that a replay gives the same ones."""

import re
from itertools import count
from typing import Any

from cachetools import LRUCache
from pyoxigraph import BlankNode, Quad, Triple
from xxhash import xxh3_64

_NAMES_KEPT = 100_000
# The shape of the label that pyoxigraph draws at random for each `[]`.
_RANDOM_LABEL = re.compile(r"[0-9a-f]{20,32}")
_SUCH_A_LABEL = re.compile(rb"""(?:_:|nodeID=["'])([0-9a-f]{20,32})""")


class Blanks:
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
