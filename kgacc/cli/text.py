"""Estimates as people read them in a terminal."""

from collections.abc import Sequence

from ..core.evaluator.labellers import by_errors
from ..core.records.delta import Delta
from ..core.results import (
    MANY_UNMATCHED,
    SNAPSHOT_FIRST,
    STATUS_WORDS,
    Estimate,
    Labeller,
    Stratum,
    headline,
    weighted_line,
    window_line,
)
from ..phrasing.words import (
    count,
    decision,
    errors,
    interval,
    judge_agreement,
    judge_help,
    margin,
    percent,
    recall_table,
    sheet_advice,
)

EMPTY = "The graph is empty. Add triples with `kgacc load FILE`."
UNFINISHED = f"Tasks are open, so intervals are wider than they will be. To go on, {sheet_advice()}."
ROWS_SHOWN = 20
_TRIPLE_SHOWN = 200


def plain(text: str) -> str:
    """Users' text with control characters spelled out, so that it cannot drive the terminal."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def columns(rows: Sequence[Sequence[str]], left: Sequence[int] = (0,)) -> list[str]:
    """A table whose columns are flush right, except those in `left`."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(f"{cell:{'<' if at in left else '>'}{widths[at]}}" for at, cell in enumerate(row)).rstrip()
        for row in rows
    ]


def triple_line(delta: Delta) -> str:
    return plain(" | ".join(x for x in (delta.s, delta.p, delta.o) if x is not None)[:_TRIPLE_SHOWN])


def one_line(estimate: Estimate) -> str:
    return (
        f"{estimate.time[:19]}Z  {STATUS_WORDS[estimate.status]:<13}  {percent(estimate.accuracy):>7} "
        f"({interval(estimate)}, {margin(estimate.moe)})  {count(estimate.triples, 'triple')}, "
        f"{estimate.labelled:,} labelled, {estimate.pending:,} to check"
        f"{f', {decision(estimate)}' if estimate.decision else ''}"
    )


def describe(estimate: Estimate) -> str:
    if estimate.status == "empty":
        return "\n".join([EMPTY, *_rejected(estimate)])
    target = "" if estimate.floor else f"; the target is {margin(estimate.epsilon)}"
    rows = {
        "accuracy": headline(estimate),
        **({"decision": decision(estimate)} if estimate.decision else {}),
        **({"by weight": text} if (text := weighted_line(estimate)) else {}),
        **({"window": window_line(estimate.window)} if estimate.window else {}),
        "margin": margin(estimate.moe) + target,
        "status": _status(estimate),
        "graph": count(estimate.triples, "triple") + _correct(estimate),
        "labelled": f"{count(estimate.labelled, 'triple')} in {estimate.hours:.2f} hours",
    }
    if estimate.goes_by:
        rows["goes by"] = estimate.goes_by
    if estimate.labels_needed:
        rows["forecast"] = (
            f"about {count(estimate.labels_needed, 'more label')} in {estimate.hours_needed:.2f} hours"
        )
    if estimate.judged or estimate.unjudged:
        rows["judge"] = judge_help(estimate)
    if estimate.judge_agreement:
        rows[""] = f"It {judge_agreement(estimate.judge_agreement)}."
    if estimate.ghosts or estimate.repairs:
        rows["fixes"] = (
            f"{count(estimate.ghosts, 'triple')} taken away and {estimate.repairs:,} brought in, "
            "which the interval allows for"
        )
    if agreed := estimate.agreement:
        kappa = "" if agreed.kappa is None else f", kappa {agreed.kappa:.2f}"
        rows["agreement"] = f"{percent(agreed.share)} on {count(agreed.triples, 'triple')}{kappa}"
    if estimate.unmatched_deletes:
        rows["unmatched"] = f"{count(estimate.unmatched_deletes, 'delete')} found nothing to delete"
        if estimate.unmatched_deletes >= MANY_UNMATCHED:
            rows["warning"] = SNAPSHOT_FIRST
    if unknown := estimate.unknown_fields:
        rows["ignored"] = plain(", ".join([f"{name} in {count(n, 'delta')}" for name, n in unknown.items()]))
    lines = [f"{name:<10}{text}" for name, text in rows.items()]
    lines += _rejected(estimate)
    lines += [f"{'warning':<10}{plain(text)}" for text in estimate.warnings]
    if len(people := estimate.labellers) > 1 or (people and people[0].seconds_per_label is not None):
        lines += ["", *_labellers(people)]
    if len(estimate.strata) > 1 or any(stratum.decision for stratum in estimate.strata):
        lines += ["", *_strata(estimate.strata)]
    if estimate.gold:
        lines += ["", *_recall(estimate)]
    if estimate.status == "sampling":
        lines += ["", f"Next, {sheet_advice()}."]
    return "\n".join(lines)


def _correct(e: Estimate) -> str:
    if e.correct_triples is None:
        return ""
    if e.correct_triples_low == e.correct_triples_high:
        return f", of which {e.correct_triples:,} correct"
    ends = f"{e.correct_triples_low:,} to {e.correct_triples_high:,}"
    return f", of which about {e.correct_triples:,} correct ({ends})"


def _rejected(estimate: Estimate) -> list[str]:
    if not estimate.rejected:
        return []
    what = count(estimate.rejected, "record" if estimate.offsets is None else "message")
    return [f"rejected  {what}; the latest: {plain(estimate.rejected_because or 'no reason kept')}"]


def _status(estimate: Estimate) -> str:
    detail = {
        "sampling": f"{count(estimate.pending, 'triple')} to check",
        "stalled": plain(estimate.stalled_because or ""),
    }.get(estimate.status)
    return ": ".join(filter(None, [STATUS_WORDS[estimate.status], detail]))


def _strata(strata: tuple[Stratum, ...]) -> list[str]:
    rows = [["stratum", "triples", "accuracy", "interval", ""]]
    # A small bad batch must not fall off the end.
    for stratum in sorted(strata, key=lambda stratum: stratum.decision != "below")[:ROWS_SHOWN]:
        note = "pooled" if stratum.pooled else f"target {margin(stratum.epsilon)}" if stratum.epsilon else ""
        note = ", ".join(
            filter(None, [stratum.decision and decision(stratum), "closed" * stratum.closed, note])
        )
        rows.append(
            [plain(stratum.name), f"{stratum.triples:,}", percent(stratum.accuracy), interval(stratum), note]
        )
    return [*columns(rows, left=(0, 3, 4)), *more(strata)]


def _labellers(labellers: tuple[Labeller, ...]) -> list[str]:
    rows = [["labeller", "correct", "wrong", "unsure", "share correct", "errors", "seconds each", ""]]
    for x, stands_out in by_errors(labellers)[:ROWS_SHOWN]:
        counts = (f"{n:,}" for n in (x.correct, x.wrong, x.unsure))
        pace = "unknown" if x.seconds_per_label is None else f"{x.seconds_per_label:.0f}"
        rows.append(
            [
                plain(x.name),
                *counts,
                percent(x.share_correct),
                errors(x, stands_out),
                pace,
                "reviewer" * x.reviewer,
            ]
        )
    return [*columns(rows, left=(0, 7)), *more(labellers)]


def more(listed: Sequence[object]) -> list[str]:
    return [f"and {len(listed) - ROWS_SHOWN:,} more, which --json lists"] * (len(listed) > ROWS_SHOWN)


def _recall(estimate: Estimate) -> list[str]:
    return [
        f"recall    {percent(estimate.recall)} of {count(estimate.gold, 'gold triple')}, "
        f"interval {percent(estimate.recall_low)} to {percent(estimate.recall_high)}",
        "          It holds for the whole domain only if the gold set is a fair sample of it.",
        f"F1        {percent(estimate.f1)}, with accuracy as precision",
        "",
        *columns(recall_table(estimate)),
    ]
