"""Passes or fails a pipeline on the accuracy, on the floors, or on a comparison with a mark."""

import shlex
from collections.abc import Mapping
from typing import Any

import numpy as np
from msgspec.structs import replace

from ..core.design.design import Design
from ..core.errors import SettingsError
from ..core.evaluator.omissions import UNFINISHED
from ..core.fieldwork.targets import Targets
from ..core.numerals import points
from ..core.results import (
    PROVISIONAL,
    WORST_FIRST,
    Check,
    Comparison,
    Decision,
    Estimate,
    Figures,
    Outcome,
    Stratum,
    Window,
)
from ..core.settings import Settings, resolve
from ..phrasing.words import change, decision, interval, share, sheet_advice
from ..runners.protocol import Runner

_NAMES_SHOWN = 10
_BY_DECISION: dict[str | None, Outcome] = {"below": "fail", "above": "pass"}
_CALLED = {Estimate: "the graph", Window: "the window"}
_WORST_FIRST = ("fail", "undecided", "pass")


def check(
    runner: Runner,
    least: float | None,
    stratum: str | None,
    batch: str | None,
    against: str | None,
    max_drop: float | None,
    given: Mapping[str, Any],
) -> Check:
    """Judge the graph by `least` and `against`, of which the worse outcome counts, or else by its floors.

    With a `stratum` or a `batch`, it judges that part alone.
    """
    for name, value, example in (("min", least, 0.9), ("max_drop", max_drop, 0.02)):
        if value is not None and not (isinstance(value, int | float) and 0 <= value <= 1):
            raise SettingsError(f"{name}: expected a share from 0 to 1, such as {example}, not {value!r:.60}")
    if against is None and max_drop is not None:
        raise SettingsError("--max-drop goes with --against")
    if against is not None and stratum is not None and least is None:
        raise SettingsError("a comparison is for the whole graph: --stratum goes with --min")
    if batch is not None and (stratum is not None or against is not None):
        raise SettingsError("--batch goes with neither --stratum nor --against")
    preview = runner.preview(given)
    estimate, checks = preview.estimate if preview else runner.estimate(), []
    if against is not None:
        comparison = runner.state().analysis.compare(against)
        checks.append(_by_comparison(comparison, estimate.epsilon if max_drop is None else max_drop))
    if against is None or least is not None:
        settings = resolve(runner.settings(), given, is_empty=True)
        known = None if batch is None else _of_batch(estimate, least, batch, settings, runner)
        checks.append(
            _of_estimate(estimate, least, batch or stratum, settings, runner) if known is None else known
        )
    found = min(checks, key=lambda one: _WORST_FIRST.index(one.outcome))
    if UNFINISHED in estimate.left_out:
        found = Check("undecided", estimate.stalled_because or "")
    elif PROVISIONAL in estimate.warnings:
        found = Check("undecided", f"{PROVISIONAL[0].lower()}{PROVISIONAL[1:]} To go on, {sheet_advice()}.")
    if estimate.left_out:
        found = Check(found.outcome, " ".join([found.reason.rstrip(".") + ".", *estimate.left_out]))
    return found


def _by_comparison(found: Comparison, max_drop: float) -> Check:
    """A test of non-inferiority: it passes once a drop of over `max_drop` is ruled out."""
    text, drop = change(found), f"A drop of over {points(max_drop)}"
    sentences = [f"{text[0].lower()}{text[1:]} since {found.name}.", *found.warnings]
    if found.possible_drop <= max_drop:
        return Check("pass", " ".join(sentences + [f"{drop} is ruled out."] * (found.low < 0)))
    if found.decision == "worse":
        return Check("fail", " ".join(sentences))
    finer = f"run `kgacc settings --epsilon {max(0.001, max_drop):g}`, and then " * (
        found.decision == "close"
    )
    can_decide = bool(finer or found.hours_needed)
    advice = f"{drop} is not ruled out." + f" To decide it, {finer}{sheet_advice(found.name)}." * can_decide
    return Check("undecided", " ".join([*sentences, advice]))


def _of_batch(
    estimate: Estimate, least: float | None, name: str, settings: Settings, runner: Runner
) -> Check | None:
    """The outcome for a batch that is not closed, or was decided long ago. Others go as any stratum does."""
    if settings.stratify_by != "batch" or not (settings.stratum_floor or least is not None):
        raise SettingsError(
            "batches have no floor: run `kgacc settings --stratify-by batch --stratum-floor 0.9`"
        )
    if not (found := next((x for x in estimate.strata if x.name == name), None)):
        return Check("undecided", f"the graph has no triple of the batch {name}")
    if not found.closed:
        command = f"kgacc load --batch {shlex.quote(name)} --close"
        return Check("undecided", f"the batch {name} is not closed. Once it is whole, run `{command}`.")
    said = [] if found.decision or least is not None else [x for x in runner.alerts() if x.about == name]
    return Check(_BY_DECISION.get(said[-1].decision, "undecided"), said[-1].text) if said else None


def _of_estimate(
    estimate: Estimate, least: float | None, stratum: str | None, settings: Settings, runner: Runner
) -> Check:
    figures = estimate if stratum is None else _stratum(estimate, stratum)
    if estimate.status == "empty" and (least is not None or settings.floor or settings.stratum_floor):
        return Check("undecided", "the graph is empty")
    if least is None:
        return _by_floors(estimate, figures)
    found, bar = f"the {share(estimate.confidence)} interval, {interval(figures)},", share(least)
    remedy = ["--floor" if stratum is None else "--stratum-floor", f"{least:g}"]
    if figures.floor == least:
        remedy = ["--floor-epsilon", _finer((figures.high - figures.low) / 2)]
    advice = _advice(estimate, remedy)
    if figures.low < least <= figures.high:
        return Check(
            "undecided", f"{found} is partly below {bar}, so the accuracy may be on either side. {advice}"
        )
    side = "above" if figures.low >= least else "below"
    found = f"{found} is {'at or above' if side == 'above' else side} {bar}"
    # The interval of a finished audit is one look. Any other may be one of many, and needs a won bet.
    is_final = estimate.status != "sampling" and not figures.floor
    is_certain = not 0 < least < 1 or figures.low == figures.high
    # Without a floor, a final look will follow, so the bet has only half the risk.
    confidence = settings.confidence if figures.floor else (1 + settings.confidence) / 2
    if is_final or is_certain or _bet(runner, least, stratum, confidence) == side:
        return Check(_BY_DECISION[side], found)
    return Check("undecided", f"{found}, but with so few labels that may still be luck. {advice}")


def _bet(runner: Runner, least: float, stratum: str | None, confidence: float) -> Decision | None:
    """The decision of a floor's test at this bar."""
    if not (weighting := runner.state().analysis.weighting):
        return None
    sample, settings = weighting.design.sample, weighting.design.settings
    names = [None] if stratum is None else [group.name for group in sample.groups]
    domain = np.arange(len(sample.groups)) * (stratum is not None)
    design = Design(sample, replace(settings, confidence=confidence))
    decisions = Targets(design, domain, np.full(len(names), np.nan), np.full(len(names), least)).decisions
    return dict(zip(names, decisions, strict=True)).get(stratum)


def _by_floors(estimate: Estimate, figures: Estimate | Stratum) -> Check:
    parts = (estimate.window, *estimate.strata) if figures is estimate else ()
    tested: list[Figures] = [x for x in (figures, *parts) if x and x.decision]
    if not tested:
        raise SettingsError(
            "there is no floor to go by: give --min, or run `kgacc settings --floor 0.9`. "
            "stratum_floor is only for large strata."
        )
    worst = min((x.decision for x in tested), key=WORST_FIRST.index)
    named = [x for x in tested if x.decision == worst]
    found = "; ".join(
        f"{f'stratum {x.name}' if isinstance(x, Stratum) else _CALLED[type(x)]} is {decision(x)}"
        for x in named[:_NAMES_SHOWN]
    ) + f"; and {len(named) - _NAMES_SHOWN:,} more" * (len(named) > _NAMES_SHOWN)
    outcome = _BY_DECISION.get(worst, "undecided")
    remedy = ["--floor-epsilon", _finer(min((x.high - x.low) / 2 for x in named))]
    advice = f". {_advice(estimate, remedy)}" if outcome == "undecided" else ""
    return Check(outcome, found + advice)


def _stratum(estimate: Estimate, name: str) -> Stratum:
    for stratum in estimate.strata:
        if stratum.name == name:
            return stratum
    names = ", ".join(stratum.name for stratum in estimate.strata[:_NAMES_SHOWN]) or "none"
    raise SettingsError(f"the estimate lists no stratum {name!r}. Its largest are: {names}")


def _finer(moe: float) -> str:
    return f"{max(0.001, moe / 2):.1g}"


def _advice(estimate: Estimate, remedy: list[str]) -> str:
    if estimate.status == "sampling":
        return f"To go on, {sheet_advice()}."
    if estimate.stalled_because:
        return f"The audit has stalled: {estimate.stalled_because}"
    return f"To ask for more labels, run `kgacc settings {shlex.join(remedy)}`."
