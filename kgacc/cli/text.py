"""Estimates as people read them in a terminal."""

from ..core.results import Estimate, Stratum

_STRATA_SHOWN = 20


def plain(text: str) -> str:
    """Users' text with control characters spelled out, so that it cannot drive the terminal."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float | None) -> str:
    if share is None:
        return "unknown"
    # Rounding must not turn "nearly all" into "all".
    return f"{share if share in (0, 1) else min(0.999, max(0.001, share)):.1%}"


def interval(figures: Estimate | Stratum) -> str:
    return f"{percent(figures.low)} to {percent(figures.high)}"


def one_line(estimate: Estimate) -> str:
    return (
        f"{estimate.time[:19]}Z  {estimate.status:<8} {estimate.reason:<8}  {percent(estimate.accuracy):>7} "
        f"({interval(estimate)})  MoE {estimate.moe:.3f}  {count(estimate.triples, 'triple')}, "
        f"{estimate.labelled:,} labelled, {estimate.pending:,} pending"
    )


def describe(estimate: Estimate) -> str:
    if estimate.status == "empty":
        return "The graph is empty. Add triples with `kgacc load FILE`."
    accuracy = f"{percent(estimate.accuracy)}, {estimate.confidence * 100:g}% interval {interval(estimate)}"
    if estimate.moe == 0:
        accuracy = f"{percent(estimate.accuracy)} exactly: every triple has a verdict"
    rows = {
        "accuracy": accuracy,
        "margin": f"{estimate.moe:.3f}, target {estimate.epsilon:g}",
        "status": _status(estimate),
        "graph": count(estimate.triples, "triple"),
        "labelled": f"{count(estimate.labelled, 'triple')} in {estimate.hours:.2f} hours",
    }
    if estimate.labels_needed:
        rows["forecast"] = (
            f"{count(estimate.labels_needed, 'more label')} in {estimate.hours_needed:.2f} hours"
        )
    if estimate.ghosts:
        rows["ghosts"] = f"{count(estimate.ghosts, 'triple')} deleted because of the audit, allowed for"
    if estimate.unmatched_deletes:
        rows["unmatched"] = f"{count(estimate.unmatched_deletes, 'delete')} found nothing to delete"
    lines = [f"{name:<10}{text}" for name, text in rows.items()]
    if len(estimate.strata) > 1:
        lines += ["", *_strata(estimate.strata)]
    return "\n".join(lines)


def _status(estimate: Estimate) -> str:
    if estimate.status == "sampling":
        waiting = count(estimate.pending, "triple")
        return (
            f"sampling: {waiting} to check. Fill in `kgacc tasks --format csv` and pass it to `kgacc label`."
        )
    return f"stalled: {plain(estimate.stalled_because)}" if estimate.stalled_because else estimate.status


def _strata(strata: tuple[Stratum, ...]) -> list[str]:
    shown = strata[:_STRATA_SHOWN]
    names = [plain(stratum.name) for stratum in shown]
    width = max(len(name) for name in ["stratum", *names])
    lines = [f"{'stratum':<{width}}  {'triples':>12}  accuracy  interval"]
    for name, stratum in zip(names, shown, strict=True):
        note = "  pooled" if stratum.pooled else f"  target {stratum.epsilon:g}" if stratum.epsilon else ""
        lines.append(
            f"{name:<{width}}  {stratum.triples:>12,}  {percent(stratum.accuracy):>8}  "
            f"{interval(stratum)}{note}"
        )
    if len(strata) > len(shown):
        lines.append(f"and {len(strata) - len(shown):,} more, which --json lists")
    return lines
