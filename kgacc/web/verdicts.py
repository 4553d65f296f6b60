"""Each person's verdicts as the server knows them: those in the state, and those on their way into it."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from ..core.labels.votes import Vote
from ..core.records.label import Label, Verdict
from ..core.results import Offsets
from ..runners.view import View, messages_behind


class Said(Struct, frozen=True):
    """What a page shows of a verdict."""

    verdict: Verdict
    kind: str | None = None
    comment: str | None = None
    correction: str | None = None


def said(vote: Vote | Label) -> Said | None:
    return Said(vote.verdict, vote.kind, vote.comment, vote.correction) if vote.verdict else None


class _Written(NamedTuple):
    said: Said | None
    # The ends of the input topics after the write, once they are known.
    ends: Offsets | None = None


class Verdicts:
    """On Kafka the state shows a verdict only a little after it is durable."""

    def __init__(self) -> None:
        self._written: dict[tuple[str, str], _Written] = {}
        # Rises whenever `current` may give something else for the same view.
        self.revision = 0

    def wrote(self, labels: Iterable[Label]) -> None:
        self._written |= {(label.id, label.by): _Written(said(label)) for label in labels if label.id}
        self.revision += 1

    def follow(self, view: View, revision: int) -> None:
        """Forget what the view reflects. Its reading must have begun at this revision, or later."""
        kept = {}
        for key, one in self._written.items():
            ends = view.ends if one.ends is None and revision == self.revision else one.ends
            if ends is None or messages_behind(view.state.estimate, ends):
                kept[key] = one._replace(ends=ends)
        self._written = kept

    def time(self, view: View, id_: str, by: str) -> float | None:
        """When the `current` verdict was given."""
        vote = view.state.labels.votes.get(id_, {}).get(by)
        return time.time() if (id_, by) in self._written else vote.time if vote else None

    def current(self, view: View, id_: str, by: str) -> Said | None:
        if written := self._written.get((id_, by)):
            return written.said
        vote = view.state.labels.votes.get(id_, {}).get(by)
        return said(vote) if vote else None
