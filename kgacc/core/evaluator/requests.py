"""What the evaluator asks of the shards when their reports are not enough."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Set
from math import inf

from ..estimation.sample import Group
from ..identity import name_key, shard_of
from ..reports import Depth, Request, Spare

# In characters: even at four bytes each, a request fits one Kafka message.
_WATCH_TEXT = 150_000


def to_watch(wanted: Mapping[str, Spare], watched: Mapping[str, Spare], shards: int) -> dict[int, Request]:
    """What does not fit is asked for after the next reports."""
    changes: dict[str, Spare | None] = {s: wanted[s] for s in sorted(wanted) if wanted[s] != watched.get(s)}
    changes.update(dict.fromkeys(sorted(watched.keys() - wanted.keys())))
    requests, text = defaultdict[int, Request](Request), Counter[int]()
    for subject, spare in changes.items():
        if text[shard := shard_of(subject, shards)] < _WATCH_TEXT:
            text[shard] += 10 + len(subject) + sum(map(len, spare or ()))
            requests[shard].watch[subject] = spare
    return dict(requests)


def to_name(missing: Set[str], spare: Set[str], shards: int) -> dict[int, Request]:
    """What does not fit is asked for after the next reports. Spare terms are no reason to ask."""
    requests, text = defaultdict[int, Request](Request), Counter[int]()
    for term in [*sorted(missing), *sorted(spare)] if missing else ():
        if text[shard := shard_of(term, shards)] < _WATCH_TEXT and (term in missing or shard in requests):
            text[shard] += 10 + len(term)
            requests[shard].names[term] = term in missing
    return dict(requests)


def to_deepen(draws: Mapping[Group, int], shards: int) -> dict[int, Request]:
    """Name a depth for every group, so that meeting one group's cannot undo another's."""
    request = Request()
    for group, needed in draws.items():
        size = max(1, group.size)
        has = min(group.frontier, 1) * size
        growth = 1.5 if len(group.draws.listed) < needed else 1
        wanted = max(1.25 * needed + 30, growth * has)
        depth = Depth(wanted / size if wanted < size else inf, wanted + group.live - min(group.live, size))
        if group.name is None:
            request.pool = depth
        else:
            request.depths[name_key(group.name)] = depth
    return dict.fromkeys(range(shards), request)
