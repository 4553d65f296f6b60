"""The value of an attribute for each kept triple, as it would be had nobody acted on the verdicts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import sqrt

from ..labels.votes import CORRECT, PENDING
from ..settings import UNTAGGED, Settings
from .kept import Traits, Versions
from .version import StateOf

BUILT_IN = ("predicate", "source", "batch", "score")
Value = str | float | None
_DEVIATIONS = 2.5
# A change that reaches this share of the correct triples is no flag on the wrong ones.
_GENERAL = 0.05


def value_of(traits: Traits, by: str) -> Value:
    if by in BUILT_IN:
        value: Value = getattr(traits, "p" if by == "predicate" else by)
        return value
    return (traits.tags or {}).get(by)


def name_of(value: Value, settings: Settings) -> str:
    return settings.band(value) if isinstance(value, float) else value or UNTAGGED


def singled_out(
    traits: Mapping[str, Versions],
    by: str,
    used: Sequence[Sequence[str]],
    spare: Sequence[Sequence[str]],
    state_of: StateOf,
) -> set[str]:
    """The labelled triples that were given a value which the unlabelled draws show to be rarer."""
    changed = defaultdict[Value, set[str]](set)
    for id_, (now, first) in ((id_, (own.now, own.first)) for id_, own in traits.items()):
        if (value := value_of(now, by)) != value_of(first, by) and state_of(id_) != PENDING:
            changed[value].add(id_)
    if not (changed and spare and used):
        return set()

    def draws_with(draws: Iterable[Sequence[str]]) -> Counter[Value]:
        return Counter(
            x for ids in draws for x in {value_of(traits[id_].now, by) for id_ in ids if id_ in traits}
        )

    inside, outside, found = draws_with(used), draws_with(spare), set[str]()
    correct = {id_ for id_ in traits if state_of(id_) == CORRECT}
    spares_correct = sum(len(ids & correct) for ids in changed.values()) <= _GENERAL * len(correct)
    for value, ids in changed.items():
        share = (inside[value] + outside[value]) / (len(used) + len(spare))
        chance = _DEVIATIONS * sqrt(share * (1 - share) * (1 / len(used) + 1 / len(spare)))
        is_flag = spares_correct and ids.isdisjoint(correct)
        if is_flag or inside[value] / len(used) - outside[value] / len(spare) > chance:
            found |= ids
    return found
