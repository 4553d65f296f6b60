"""Groups records of gold or of predictions by query."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from functools import lru_cache
from math import inf
from typing import Any

from ..errors import RecordError
from ..records.delta import DELTA_FIELDS, Delta, parse_delta
from ..records.fields import field_name, known_fields, optional_score, parse_score
from ..records.spellings import squeezed

_FIELDS = DELTA_FIELDS | {"query", "item"}
# The field's other names, of which the first that is given counts.
OTHER_NAMES = {
    "query": ("queryid", "qid", "topic", "topicid"),
    "item": ("docid", "docno", "documentid", "corpusid", "passageid", "itemid"),
    "score": ("confidence", "probability", "prob", "similarity"),
    "grade": ("relevance", "grade", "rel", "relevant", "label"),
    "rank": ("rank", "position"),
}


class Rankings:
    """Gold has a `least_grade`."""

    def __init__(self, least_grade: float | None = None) -> None:
        self._least_grade = least_grade
        self._queries: defaultdict[Hashable, dict[Any, float]] = defaultdict(dict)
        # The column that gives the order or the grades, once one has.
        self.ranked_by: str | None = None
        self._has_grades = False
        self._kind: type | None = None

    def take(self, record: object) -> None:
        """A delta with an optional `query`, or a record with an `item` in place of the triple."""
        if isinstance(record, Delta):
            self._take_delta(record, None, "score")
            return
        fields, by = known_fields(record, _FIELDS), "score"
        assert isinstance(record, Mapping)
        others = _other_columns(tuple(record))
        for name in ("query", "item"):
            if name in others:
                fields.setdefault(name, record[others[name]])
        is_gold = self._least_grade is not None
        if is_gold and "grade" in others and (grade := _grade(record[others["grade"]])) is not None:
            fields["score"], by, self._has_grades = grade, others["grade"], True
        elif not is_gold and "score" not in fields:
            if "score" in others:
                fields["score"], by = record[others["score"]], others["score"]
            elif "rank" in others and (rank := _number(record[others["rank"]])) is not None:
                fields["score"], by = -rank, others["rank"]
        query, item = _text(fields.pop("query", None), "query"), _text(fields.pop("item", None), "item")
        if item is None or fields.keys() >= {"s", "p", "o"}:
            self._take_delta(parse_delta(fields), query, by)
        else:
            self._add(query or _text(fields.get("s"), "s") or "", item, _number(fields.get("score")), by)

    def scores(self) -> dict[Hashable, Any]:
        """Each query's items with their scores, or in order of arrival if no record had one."""
        return {query: items if self.ranked_by else list(items) for query, items in self._queries.items()}

    def drop_irrelevant(self) -> int:
        """Take out the gold whose grade is too low, and count it. Only whole scores pass for grades."""
        least, dropped = self._least_grade or 0, 0
        given = {x for items in self._queries.values() for x in items.values()} - {-inf}
        if self._has_grades or all(float(x).is_integer() for x in given):
            for query, items in self._queries.items():
                self._queries[query] = {item: x for item, x in items.items() if x >= least or x == -inf}
                dropped += len(items) - len(self._queries[query])
        return dropped

    def _take_delta(self, delta: Delta, query: str | None, by: str) -> None:
        triple, query = (delta.s, delta.p, delta.o), query or delta.s
        if delta.op == "add":
            self._add(query, triple, delta.score, by)
        elif delta.p is not None:
            self._queries[query].pop(triple, None)
        else:
            self._queries[query] = {t: score for t, score in self._queries[query].items() if t[0] != delta.s}

    def _add(self, query: str, item: Hashable, score: float | None, by: str) -> None:
        self._kind = self._kind or type(item)
        if type(item) is not self._kind:
            raise RecordError("records must all have s, p and o, or all have an item")
        items = self._queries[query]
        if score is not None:
            self.ranked_by = self.ranked_by or by
        items[item] = max(items.get(item, -inf), -inf if score is None else score)


@lru_cache(maxsize=256)
def _other_columns(keys: tuple[Any, ...]) -> dict[str, Any]:
    given = {squeezed(field_name(key)): key for key in keys}
    found = {name: [given[x] for x in others if x in given] for name, others in OTHER_NAMES.items()}
    return {name: columns[0] for name, columns in found.items() if columns}


def _number(value: Any) -> float | None:
    """NaN is more likely a fault of the ranker than a score left out."""
    return None if value is None else (parse_score if str(value).lower() == "nan" else optional_score)(value)


def _grade(value: object) -> float | None:
    """A record's grade, if any. A column such as `label` or `rel` may hold words that are no grade."""
    try:
        return {"true": 1, "yes": 1, "false": 0, "no": 0}[str(value).strip().lower()]
    except KeyError:
        try:
            return _number(value)
        except RecordError:
            return None


def _text(value: object, name: str) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if type(value) is not int:
        raise RecordError(f"{name}: expected text, got {value!r:.60}")
    return str(value)
