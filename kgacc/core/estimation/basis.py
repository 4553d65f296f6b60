"""What all of one evaluator's assessments share, which includes their results."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar, TypeVarTuple

from ..judging.judgements import Judgements
from ..labels.labels import Labels
from ..settings import Settings
from .interval import Rule

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
_NEW: Any = object()


class Basis:
    def __init__(self, labels: Labels, judgements: Judgements, settings: Settings, rule: Rule) -> None:
        self.labels = labels
        self.judgements = judgements
        self.settings = settings
        self.rule = rule
        self._last: dict[Hashable, Any] = {}
        self._now: dict[Hashable, Any] = {}

    def begin(self) -> None:
        """Forget what the last assessment did not use."""
        self._last, self._now = self._now, {}

    def cached(self, function: Callable[["Basis", *Arguments], T], *arguments: *Arguments) -> T:
        """The result of a function on the basis and on these arguments, which it must depend on alone.

        Objects of the sample count as equal only to themselves, so a change makes new results for its group.
        """
        call = function, arguments
        result: T = self._last.get(call, _NEW)
        if result is _NEW and (result := self._now.get(call, _NEW)) is _NEW:
            result = function(self, *arguments)
        self._now[call] = result
        return result
