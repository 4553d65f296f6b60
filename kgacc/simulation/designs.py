"""The ways of evaluating that a study compares, among them the textbook intervals."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from ..core.estimators.segments import Floats, quotient
from ..core.estimators.variance import Rule, Strata, quantile, student, wilson
from ..core.settings import Settings
from .graphs import REFERENCES, Labelled, Recipe

# They may not stop sooner, by the usual rule of thumb for the normal approximation.
FEWEST_LABELS = 30
COMPARISONS = ("designs", "intervals", "strata", "savings", "quorum")
DEFAULT_INTERVAL = "default"
_DRAW_SIZES = (1, 2, 3, 5, 10, None)


def _mean_and_variance(strata: Strata) -> tuple[Floats, Floats]:
    own = quotient(strata.scatter(strata.mean) * strata.n, strata.n - 1 - 1e-9, 0.25 / strata.n)
    return strata.combined(strata.mean), strata.combined(own, 2)


def _wald(strata: Strata, errors: Floats | float) -> tuple[Floats, Floats]:
    """The mean, less and plus so many standard errors."""
    mean, variance = _mean_and_variance(strata)
    half = errors * np.sqrt(variance)
    return mean - half, mean + half


def normal(strata: Strata, confidence: float) -> tuple[Floats, Floats]:
    return _wald(strata, quantile(confidence))


def with_t(strata: Strata, confidence: float) -> tuple[Floats, Floats]:
    return _wald(strata, student(confidence, strata.degrees))


def plain_wilson(strata: Strata, confidence: float) -> tuple[Floats, Floats]:
    """On the effective sample size, or on the number of draws while they show no variance."""
    mean, variance = _mean_and_variance(strata)
    spread, draws = mean * (1 - mean), np.maximum(1, strata.domains.total(strata.n))
    return wilson(
        mean, np.where(spread > 1e-12, quotient(spread, variance, draws), draws), quantile(confidence)
    )


TEXTBOOK: dict[str, Rule] = {"normal": normal, "t": with_t, "wilson": plain_wilson}


@dataclass(frozen=True)
class Design:
    settings: Settings
    interval: str = DEFAULT_INTERVAL
    reference: str | None = None
    # Throws its labels away at every step: the baseline for a changing graph.
    afresh: bool = False
    # The given settings without their judge and floors: the baseline for those.
    unaided: bool = False

    @property
    def name(self) -> str:
        m = self.settings.m
        return "WCS" if m is None else "SRS" if m == 1 else f"TWCS m={m}"

    @property
    def strata(self) -> str:
        return self.reference or self.settings.stratify_by or "none"

    @property
    def aids(self) -> str:
        s = self.settings
        floors = (
            f"{name} {x:g}" for name, x in (("floor", s.floor), ("stratum floor", s.stratum_floor)) if x
        )
        return (
            ", ".join([*filter(None, [s.assist]), *floors, *[f"quorum {s.quorum}"] * (s.quorum != "auto")])
            or "none"
        )

    @property
    def usable(self) -> bool:
        """Can the product be set to it?"""
        return self.interval == DEFAULT_INTERVAL and not (self.reference or self.afresh or self.unaided)


def designs(
    settings: Settings, compare: Collection[str], graph: Labelled | Recipe, evolving: bool
) -> list[Design]:
    """The given settings first, then those that differ from them in one way."""
    unstratified = replace(settings, stratify_by=None, margins={}, stratum_epsilon=None, stratum_floor=None)
    found = [Design(settings)]
    if "quorum" in compare:
        found += [Design(replace(settings, quorum=quorum)) for quorum in (1, 2)]
    if "savings" in compare and (settings.assist or settings.floor or settings.stratum_floor):
        found.append(Design(replace(settings, assist=None, floor=None, stratum_floor=None), unaided=True))
    if "designs" in compare and evolving:
        found += [Design(unstratified), Design(replace(settings, stratify_by="batch"))]
    elif "designs" in compare:
        found += [Design(replace(settings, m=m)) for m in _DRAW_SIZES]
    if "intervals" in compare:
        found += [Design(settings, name) for name in TEXTBOOK]
    if "strata" in compare:
        found.append(Design(unstratified))
        for by in ("source", "predicate", "score", "batch"):
            if (
                isinstance(graph, Recipe)
                or by == "predicate"
                or any(getattr(d, by) is not None for d in graph.deltas)
            ):
                found.append(Design(replace(unstratified, stratify_by=by)))
        found += [Design(replace(unstratified, stratify_by="source"), reference=name) for name in REFERENCES]
    if evolving and "designs" in compare:
        found.append(Design(unstratified, afresh=True))
    return [design for at, design in enumerate(found) if design not in found[:at]]
