"""Groups records of gold or of predictions by query."""

from collections import defaultdict
from collections.abc import Hashable
from math import inf
from typing import Any

from ..errors import RecordError
from ..records import DELTA_FIELDS, Delta, known_fields, parse_delta, parse_score

_FIELDS = DELTA_FIELDS | {"query", "item"}


class Rankings:
    def __init__(self) -> None:
        self._queries: defaultdict[Hashable, dict[Any, float]] = defaultdict(dict)
        self._scored = False
        self._kind: type | None = None

    def take(self, record: object) -> None:
        """A delta with an optional `query`, or a record with an `item` in place of the triple."""
        if isinstance(record, Delta):
            self._take_delta(record, None)
            return
        fields = known_fields(record, _FIELDS)
        query, item = _text(fields.pop("query", None), "query"), _text(fields.pop("item", None), "item")
        if item is None or fields.keys() >= {"s", "p", "o"}:
            self._take_delta(parse_delta(fields), query)
        else:
            score = parse_score(fields["score"]) if "score" in fields else None
            self._add(query or _text(fields.get("s"), "s") or "", item, score)

    def _take_delta(self, delta: Delta, query: str | None) -> None:
        triple, query = (delta.s, delta.p, delta.o), query or delta.s
        if delta.op == "add":
            self._add(query, triple, delta.score)
        elif delta.p is not None:
            self._queries[query].pop(triple, None)
        else:
            self._queries[query] = {t: score for t, score in self._queries[query].items() if t[0] != delta.s}

    def scores(self) -> dict[Hashable, Any]:
        """Each query's items with their scores, or in order of arrival if no record had one."""
        return {query: items if self._scored else list(items) for query, items in self._queries.items()}

    def _add(self, query: str, item: Hashable, score: float | None) -> None:
        self._kind = self._kind or type(item)
        if type(item) is not self._kind:
            raise RecordError("records must all have s, p and o, or all have an item")
        items = self._queries[query]
        self._scored |= score is not None
        items[item] = max(items.get(item, -inf), -inf if score is None else score)


def _text(value: object, name: str) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if type(value) is not int:
        raise RecordError(f"{name}: expected text, got {value!r:.60}")
    return str(value)
