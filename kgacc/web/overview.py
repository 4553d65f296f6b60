"""What the pages show of the labels."""

from heapq import nlargest
from typing import Any

from ..runners.view import State

_WRONG_SHOWN = 100
_TEXT_SHOWN = 500


def wrong_triples(state: State) -> dict[str, Any]:
    wrong = [label for label in state.labels.found_wrong if label.s is not None]
    newest = nlargest(_WRONG_SHOWN, wrong, key=lambda label: label.time or 0)

    def shown(term: str | None) -> tuple[str, dict[str, str | None]]:
        gloss = state.glosses.get(term or "")
        return (term or "")[:_TEXT_SHOWN], {"name": gloss.name, "url": gloss.url} if gloss else {}

    return {"count": len(wrong), "latest": [[shown(term) for term in (x.s, x.p, x.o)] for x in newest]}
