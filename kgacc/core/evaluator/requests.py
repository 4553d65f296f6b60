"""What the evaluator asks of the shards when their reports are not enough."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import inf
from typing import TypeVar

from ..identity import name_key, shard_of
from ..sampling.groups import POOL, Group
from ..sampling.observations import Fact
from ..sampling.reports import Depth, Request, Roster

# In characters: even at four bytes each, a request fits one Kafka message.
REQUEST_TEXT = 150_000
_KEY_TEXT = 3
T = TypeVar("T")


def to_watch(
    wanted: Mapping[str, Sequence[Fact]], rosters: Mapping[str, Roster], shards: int
) -> dict[int, Request]:
    """Start and end watches. What does not fit is asked for after the next reports."""
    changes: dict[str, list[int] | None] = {}
    for subject in sorted(wanted):
        watched = roster.watched if (roster := rosters.get(subject)) else None
        keys = sorted({fact.key for fact in wanted[subject]}.difference(watched or ()))
        if watched is None or (keys and roster and roster.depth < inf):
            changes[subject] = keys[: REQUEST_TEXT // _KEY_TEXT // 10]
    changes |= {s: None for s, one in sorted(rosters.items()) if one.watched is not None and s not in wanted}
    fitting = by_shard(changes, str, shards, lambda subject: _KEY_TEXT * len(changes[subject] or ()))
    return {shard: Request(watch={s: changes[s] for s in own}) for shard, own in fitting.items()}


def by_shard(
    items: Iterable[T], subject: Callable[[T], str], shards: int, more: Callable[[T], int] = lambda _: 0
) -> dict[int, list[T]]:
    """By shard, the first items that fit one request. Each takes its subject's text, and `more`."""
    fitting, text = dict[int, list[T]](), Counter[int]()
    for item in items:
        if text[shard := shard_of(own := subject(item), shards)] < REQUEST_TEXT:
            text[shard] += 10 + len(own) + more(item)
            fitting.setdefault(shard, []).append(item)
    return fitting


def to_deepen(draws: Mapping[str, float], groups: Sequence[Group], shards: int) -> dict[int, Request]:
    """Ask for more draws of some groups. It names a depth for all, so that one's cannot undo another's."""
    request = Request()
    for group in groups:
        wanted = min(group.threshold, 1) * group.size
        if group.name in draws:
            wanted = 1.25 * max(draws[group.name] + group.gap / 4, wanted)
        depth = Depth(wanted / group.size if wanted < group.size else inf, wanted)
        if group.name == POOL:
            request.pool = depth
        else:
            request.depths[name_key(group.name)] = depth
    return dict.fromkeys(range(shards), request)
