"""Shards and the evaluator in one process, with each request met at once."""

from collections.abc import Generator, Sequence
from typing import TypeVar

from .errors import RecordError
from .evaluator import Evaluator
from .graph import TOO_MANY_STRATA
from .identity import shard_of
from .records import Delta
from .results import Estimate
from .shard import Shard

T = TypeVar("T")


class Local:
    def __init__(self, shards: Sequence[Shard], evaluator: Evaluator) -> None:
        self._shards = shards
        self.evaluator = evaluator
        self._unreported = set(range(len(shards)))

    def apply(self, deltas: Sequence[Delta], gold: bool = False) -> None:
        count = len(self._shards)
        for index, shard in enumerate(self._shards):
            own = deltas if count == 1 else [delta for delta in deltas if shard_of(delta.s, count) == index]
            for _ in shard.apply(own, gold):
                self._unreported.add(index)
                if refused := shard.take_refused():
                    raise RecordError(f"subject {refused[0].s!r:.60}: {TOO_MANY_STRATA}")

    def settle(self, now: float) -> Estimate:
        """Exchange reports and requests until the evaluator wants nothing more."""
        while True:
            for index in self._unreported:
                self.evaluator.receive(_finish(self._shards[index].report()))
            requests = self.evaluator.evaluate(now).requests
            self._unreported = set(requests)
            if not requests and self.evaluator.estimate:
                return self.evaluator.estimate
            for index, request in requests.items():
                self._shards[index].obey(request)


def _finish(job: Generator[None, None, T]) -> T:
    try:
        while True:
            next(job)
    except StopIteration as stop:
        result: T = stop.value
        return result
