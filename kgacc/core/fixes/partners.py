"""Gives each ghost the fate that it would have had: that of a triple like it, picked blindly.

Otherwise ghosts would pile up in the sample while ordinary deletes thin out the rest.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TypeVar

from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from ..labels.labels import Labels
from ..labels.votes import CORRECT
from ..reports import Listed
from .tracked import Ghost, Tracked

T = TypeVar("T")


class Matchmaker:
    """Picks among the triples as they were before the window `since`, so that its other deletes count too."""

    def __init__(self, tracked: Mapping[str, Tracked], labels: Labels, since: int) -> None:
        self._labels = labels
        self._tracked = tracked
        self._since = since

    def match(self, subject: str, ghost: Ghost) -> None:
        """One of the same entity if possible, and above all one of the same source and batch."""
        ghost.host, ghost.partner, ghost.dormant = "", None, False
        mates = [row for row in self._rows(subject) if row.stratum == ghost.row.stratum]
        for kin in (ghost.row.kin, None):
            host, rows = subject, [row for row in mates if kin in (row.kin, None)]
            if not rows and (hosts := self._strangers.get((ghost.row.stratum, kin))):
                # By the subject, so that a deleted entity follows one other as a whole.
                host, rows = _pick(list(hosts.items()), subject)
            if rows:
                ghost.host, ghost.partner = host, _pick(rows, ghost.row.id)
                return

    def _rows(self, subject: str) -> list[Listed]:
        entity = self._tracked[subject]
        rows = {row.id: row for row in entity.listing.rows if row.id not in entity.repairs}
        for change in reversed(entity.changes):
            if change.window >= self._since:
                if change.added:
                    rows.pop(change.row.id, None)
                else:
                    rows[change.row.id] = change.row
        return [rows[id_] for id_ in sorted(rows)]

    @cached_property
    def _strangers(self) -> dict[tuple[str, int | None], dict[str, list[Listed]]]:
        """Those found correct if there are any, so that a clean-up does not take correct ghosts."""
        found: dict[tuple[str, int | None], dict[str, list[Listed]]] = defaultdict(dict)
        correct: dict[tuple[str, int | None], dict[str, list[Listed]]] = defaultdict(dict)
        for subject in sorted(self._tracked):
            for row in self._rows(subject):
                for index in (found, correct) if self._labels.verdict(row.id) == CORRECT else (found,):
                    for kin in (row.kin, None):
                        index[row.stratum, kin].setdefault(subject, []).append(row)
        return found | correct


def follow(ghost: Ghost, now: Listed | None, era: int) -> bool:
    """Do as the partner, which is `now` this row or deleted. Has an old triple left its stratum by that?"""
    before = ghost.partner
    assert before
    left = not ghost.dormant and (now is None or (now.stratum, now.era) != (before.stratum, before.era))
    ghost.dormant = now is None
    if now:
        ghost.partner, ghost.row = now, replace(ghost.row, stratum=now.stratum, kin=now.kin)
    return left and before.era < era


def _pick(choices: Sequence[T], key: str) -> T:
    return choices[xxh3_64_intdigest(key.encode()) % len(choices)]
