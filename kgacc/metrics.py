"""Precision, recall, Recall@K and mean recall against a gold set. Only the names in `__all__` are public."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Set
from dataclasses import dataclass
from itertools import chain
from math import isnan
from numbers import Integral
from operator import itemgetter
from typing import Any

from .core.errors import RecordError, SettingsError
from .core.recall.hits import Hits, best_first, cells, f1, places
from .core.recall.rankings import Rankings
from .core.records.fields import parse_all
from .core.sampling.reports import Cell
from .core.settings import DEFAULT_KS

__all__ = ["Metrics", "PredicateRecall", "evaluate"]

_MAX_K = 10**9
_PREDICATE = itemgetter(1)
Queries = Mapping[Any, Collection[Any]] | Iterable[Mapping[str, Any]]


@dataclass(frozen=True, slots=True)
class PredicateRecall:
    predicate: str
    gold: int
    recall_at_k: float


@dataclass(frozen=True, slots=True)
class Metrics:
    k: int
    precision: float | None
    recall: float | None
    f1: float | None
    precision_at_k: float | None
    mean_recall_over_queries: float | None
    mean_recall_over_predicates: float | None
    gold: int
    predicted: int
    queries: int
    skipped_queries: int
    skipped_predicates: int
    predicates: tuple[PredicateRecall, ...]


def evaluate(
    gold: Queries, predicted: Queries, k: int | Iterable[int] = DEFAULT_KS, *, graph_constraint: bool = False
) -> list[Metrics]:
    """Score the `predicted` items against the `gold` ones. Returns the metrics at each `k`, in order.

    Each side is a list of records, or a mapping from each query to its items: text, or (s, p, o) tuples.
    A query's predictions are best first, or a mapping from item to score. With `graph_constraint`, only the
    best predicate counts for each subject and object. Raises `SettingsError` for a bad `k`, and `RecordError`
    for a bad item or score.

    >>> [result] = evaluate({"q": {"a", "b"}}, {"q": {"a": 0.9, "c": 0.8, "b": 0.1}}, k=2)
    >>> result.recall, result.mean_recall_over_queries
    (1.0, 0.5)
    """
    given: list[Any] = list(k) if isinstance(k, Iterable) else [k]
    if not given or not all(isinstance(x, Integral) and 1 <= int(x) <= _MAX_K for x in given):
        raise SettingsError(f"K must be a whole number from 1 to {_MAX_K:,}, got {given!r:.60}")
    ks = list(dict.fromkeys(map(int, given)))
    rising = sorted(ks)
    wanted = {
        query: own
        for query, items in _by_query(gold, 1).items()
        if len(items) and (own := _gold(query, items))
    }
    rankings = {query: _scores(query, items) for query, items in _by_query(predicted).items() if len(items)}
    triples = _are_triples([*wanted.values(), *rankings.values()])
    if graph_constraint and triples:
        rankings = {query: _one_predicate_to_a_pair(scores) for query, scores in rankings.items()}

    # Short queries often come out alike, and are then turned into cells only once.
    outcomes = Counter(
        (
            tuple(places(items, rankings.get(query, {}), rising)),
            tuple(map(_PREDICATE, items if triples else ())),
        )
        for query, items in wanted.items()
    )
    counts: Counter[Cell] = Counter(
        chain.from_iterable(cells(*outcome) * n for outcome, n in outcomes.items())
    )
    hits, total = Hits(counts), sum(map(len, rankings.values()))
    precision = hits.found / total if total else None
    predicates = set(map(_PREDICATE, chain.from_iterable(rankings.values()))) if triples else set()
    return [
        Metrics(
            k=cut,
            precision=precision,
            recall=hits.recall,
            # No predictions for some gold is a score of 0, although precision is undefined.
            f1=f1(precision or 0.0, hits.recall),
            precision_at_k=hits.precision_at(cut),
            mean_recall_over_queries=hits.mean_recall_over_queries(cut),
            mean_recall_over_predicates=hits.mean_recall_over_predicates(cut),
            gold=hits.gold,
            predicted=total,
            queries=hits.queries,
            skipped_queries=len(rankings.keys() - wanted.keys()),
            skipped_predicates=len(predicates.difference(hits.predicates)),
            predicates=_worst_first(hits, cut),
        )
        for cut in ks
    ]


def _by_query(given: Queries, least_grade: int | None = None) -> Mapping[Hashable, Collection[Any]]:
    if isinstance(given, Mapping):
        return given
    rankings = Rankings(least_grade)
    parse_all(given, rankings.take)
    if least_grade:
        rankings.drop_irrelevant()
    return rankings.scores()


def _items(query: object, items: Collection[Any]) -> list[Any]:
    if isinstance(items, str):
        raise RecordError(f"query {query!r:.60}: expected a collection of items, got text")
    return [tuple(item) if isinstance(item, list) else item for item in items]


def _gold(query: object, items: Collection[Any]) -> Collection[Any]:
    # As in TREC's judgements, a whole number under 1 says that the item is not relevant.
    if isinstance(items, dict) and not {0, -1, -2}.isdisjoint(x for x in items.values() if type(x) is int):
        return {item for item, grade in items.items() if not (isinstance(grade, Integral) and int(grade) < 1)}
    return items if isinstance(items, (set, dict)) else set(_items(query, items))


def _scores(query: object, items: Collection[Any]) -> Mapping[Any, float]:
    if isinstance(items, (dict, Mapping)):
        try:
            if not (isnan(sum(items.values())) and any(map(isnan, items.values()))):
                return items
        except TypeError:
            pass
        raise RecordError(f"query {query!r:.60}: every score must be a number, and none NaN")
    if isinstance(items, Set):
        return dict.fromkeys(items, 0)
    return {item: -rank for rank, item in enumerate(dict.fromkeys(_items(query, items)))}


def _are_triples(queries: Collection[Collection[Any]]) -> bool:
    """Judged by one item of each query."""
    shapes = {len(item) if isinstance(item, tuple) else None for item in map(next, map(iter, queries))}
    if not (shapes <= {None} or shapes == {3}):
        raise RecordError("gold and predictions must all be triples (s, p, o), or all be plain items")
    return shapes == {3}


def _one_predicate_to_a_pair(scores: Mapping[Any, float]) -> dict[Any, float]:
    best = {(triple[0], triple[2]): triple for triple in reversed(best_first(scores))}
    return {triple: scores[triple] for triple in best.values()}


def _worst_first(hits: Hits, k: int) -> tuple[PredicateRecall, ...]:
    recalls = map(PredicateRecall, hits.predicates, hits.predicate_gold, hits.recall_by_predicate(k))
    return tuple(sorted(recalls, key=lambda x: (x.recall_at_k, -x.gold, x.predicate)))
