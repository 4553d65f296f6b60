"""What the dashboard shows of the labels."""

from collections import Counter
from heapq import nlargest
from typing import Any

from ..core.labels.labels import WRONG, Labels

_WRONG_SHOWN = 100
_TEXT_SHOWN = 500


def agreement(labels: Labels) -> dict[str, Any]:
    """Over triples with several verdicts: the share of pairs that agree, and Fleiss's kappa."""
    counts = [Counter(v.verdict for v in votes.values()) for votes in labels.votes.values() if len(votes) > 1]
    if not counts:
        return {"triples": 0, "share": None, "kappa": None}
    share = sum(n * (n - 1) / (c.total() * (c.total() - 1)) for c in counts for n in c.values()) / len(counts)
    overall: Counter[str] = Counter(verdict for c in counts for verdict in c.elements())
    chance = sum((n / overall.total()) ** 2 for n in overall.values())
    kappa = (share - chance) / (1 - chance) if chance < 1 else None
    return {"triples": len(counts), "share": share, "kappa": kappa}


def labellers(labels: Labels) -> Counter[str]:
    return Counter(by for votes in labels.votes.values() for by in votes)


def wrong_triples(labels: Labels) -> dict[str, Any]:
    wrong = [id_ for id_, state in labels.states.items() if state == WRONG and id_ in labels.terms]
    newest = nlargest(_WRONG_SHOWN, wrong, key=lambda id_: max(v.time for v in labels.votes[id_].values()))
    terms = (labels.terms[id_] for id_ in newest)
    return {"count": len(wrong), "latest": [[x[:_TEXT_SHOWN] for x in (t.s, t.p, t.o)] for t in terms]}
