"""What the pages show of the labels."""

from heapq import nlargest
from typing import Any

from ..core.labels.archive import Archive

_WRONG_SHOWN = 100
_TEXT_SHOWN = 500


def labelled_by(labels: Archive, by: str) -> int:
    return sum(by in votes for votes in labels.votes.values())


def wrong_triples(labels: Archive) -> dict[str, Any]:
    wrong = [label for label in labels.found_wrong if label.s is not None]
    newest = nlargest(_WRONG_SHOWN, wrong, key=lambda label: label.time or 0)
    return {
        "count": len(wrong),
        "latest": [[(t or "")[:_TEXT_SHOWN] for t in (x.s, x.p, x.o)] for x in newest],
    }
