"""The one place that remembers results, so that an evaluation redoes only the groups that have changed."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class Cache:
    """Keeps the last result of each function for each group."""

    def __init__(self) -> None:
        self._calls: dict[Hashable, tuple[object, Any]] = {}
        self._used: set[Hashable] = set()

    def __call__(
        self, group: Hashable, function: Callable[[*Arguments], T], *arguments: *Arguments, at: object = None
    ) -> T:
        """Call the function, unless its arguments and the revision `at` equal those of the last call.

        Most objects are equal only to themselves, so a new one makes new results of all that takes it.
        """
        slot, call = (function, group), (arguments, at)
        self._used.add(slot)
        last = self._calls.get(slot)
        result: T = last[1] if last and last[0] == call else function(*arguments)
        # With the new arguments, the next comparison ends at their identity.
        self._calls[slot] = call, result
        return result

    def sweep(self) -> None:
        """Forget what has not been used since the last sweep."""
        for slot in self._calls.keys() - self._used:
            del self._calls[slot]
        self._used = set()
