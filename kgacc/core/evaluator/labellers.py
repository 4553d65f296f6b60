"""What an estimate says about the people behind it."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

from ..analysis.history import date_of
from ..constants import LEAST_DISAGREEMENTS, WORRYING_SHIFT
from ..estimators.variance import quantile, wilson
from ..labels.labels import Labels
from ..labels.noise import disputed, error_rate, quorum_error, shift
from ..results import Agreement, Labeller
from ..settings import Settings

# These keep an estimate inside one Kafka message.
MAX_LISTED = 500
_NAME_TEXT = 20_000
_NAME_SHOWN, _LOOKALIKES_SHOWN = 100, 5
# Few entities are larger, whatever m allows.
_LARGEST_DRAW = 10


def list_labellers(labels: Labels) -> tuple[Labeller, ...]:
    """The labellers with their counts, those with the most verdicts first."""
    counts = labels.totals.labellers
    listed: list[Labeller] = []
    text = 0
    for name in sorted(
        counts, key=lambda by: (-counts[by].correct - counts[by].wrong - counts[by].unsure, by)
    ):
        if len(listed) == MAX_LISTED or (text := text + len(name)) > _NAME_TEXT:
            break
        c = counts[name]
        share = round(c.correct / (c.correct + c.wrong), 12) if c.correct + c.wrong else None
        pace = round(c.milliseconds / c.timed / 1000, 3) if c.timed else None
        errors = round(c.half_errors / 2 / c.checked, 12) if c.checked else None
        is_reviewer = name in labels.reviewers
        listed.append(
            Labeller(name, c.correct, c.wrong, c.unsure, share, pace, is_reviewer, c.checked, errors)
        )
    return tuple(listed)


def by_errors(labellers: Sequence[Labeller]) -> list[tuple[Labeller, bool]]:
    """The labellers by their error rates, each with whether they stand out. Those who do come first.

    One stands out whose Wilson interval lies above that of all others together, at a level that allows for
    the size of the team (Bonferroni).
    """
    checked = sum([x.checked for x in labellers])
    wrong = sum([x.checked * (x.error_rate or 0) for x in labellers])

    def stands_out(x: Labeller) -> bool:
        if not (x.error_rate and (others := checked - x.checked)):
            return False
        usual = wilson(max(0.0, wrong - x.checked * x.error_rate) / others, others, 1)[1]
        return bool(wilson(x.error_rate, x.checked, quantile(1 - 0.05 / len(labellers)))[0] > usual)

    found = [(x, stands_out(x)) for x in labellers]
    return sorted(found, key=lambda one: (not one[1], -(one[0].error_rate or 0), not one[0].checked))


def agreement(splits: Mapping[tuple[int, int], int]) -> Agreement | None:
    """The share of pairs of sure verdicts that agree, and Fleiss's kappa."""
    if not (triples := sum(splits.values())):
        return None
    agreeing = correct = verdicts = 0.0
    for (c, w), count in sorted(splits.items()):
        agreeing += count * (c * (c - 1) + w * (w - 1)) / ((c + w) * (c + w - 1))
        correct += count * c
        verdicts += count * (c + w)
    share, chance = agreeing / triples, (correct / verdicts) ** 2 + (1 - correct / verdicts) ** 2
    return Agreement(
        triples, round(share, 12), round((share - chance) / (1 - chance), 12) if chance < 1 else None
    )


def warnings(
    labels: Labels, labellers: Sequence[Labeller], accuracy: float | None, settings: Settings
) -> Iterator[str]:
    """What may be wrong with the people's verdicts. A figure for the reviewers alone allows for it."""
    yield from lookalikes([*(x.name for x in labellers), *sorted(labels.reviewers | labels.team.expected)])
    if settings.assist != "labellers":
        yield from _errors(labels, labellers, accuracy, settings)
        yield from _leanings(labellers, settings)


def whose_verdicts(labels: Labels, first: float, last: float, settings: Settings) -> str | None:
    """A phrase on whose judgement the figure is, for verdicts that were given between these times."""
    if first > last:
        return None
    if settings.assist == "labellers":
        whose = "the reviewers' verdicts"
    elif labels.quorum > 1:
        whose = f"the verdicts that {labels.quorum} people agree on"
    elif len(labels.totals.labellers) > 1:
        whose = "one labeller's verdict on each triple"
    else:
        whose = "one person's opinion"
    days = dict.fromkeys([str(date_of(first)), str(date_of(last))])
    return f"{whose}, {'from' if len(days) > 1 else 'of'} {' to '.join(days)}"


def lookalikes(names: Iterable[str]) -> Iterator[str]:
    """A note on the first few names that differ from an earlier one only in letter case or spaces."""
    first: dict[str, str] = {}
    pairs = ((first.setdefault("".join(x.casefold().split()), x), x) for x in dict.fromkeys(names))
    for usual, other in islice((pair for pair in pairs if pair[0] != pair[1]), _LOOKALIKES_SHOWN):
        command = shlex.join(["kgacc", "label", "--merge", other[:_NAME_SHOWN], "--by", usual[:_NAME_SHOWN]])
        yield (
            f"The names {usual!r:.{_NAME_SHOWN}} and {other!r:.{_NAME_SHOWN}} count as two people. "
            f"If they are one, run `{command}`."
        )


def _errors(
    labels: Labels, labellers: Sequence[Labeller], accuracy: float | None, settings: Settings
) -> Iterator[str]:
    sums = labels.totals.sums
    if accuracy is None or disputed(sums.splits) < LEAST_DISAGREEMENTS:
        return
    rate, checked = error_rate(sums.splits), sum(sums.splits.values())
    # Without a quorum, the triples that one labeller settled have that person's errors.
    alone = sum([x.correct + x.wrong - x.checked for x in labellers if not x.reviewer]) * (labels.quorum == 1)
    by_reviewers = sum([x.correct + x.wrong for x in labellers if x.reviewer])
    together = max(0, checked - by_reviewers) * quorum_error(rate, max(2, labels.quorum))
    moved = shift((alone * rate + together) / max(1, alone + max(checked, by_reviewers)), accuracy)
    if moved >= WORRYING_SHIFT * settings.epsilon:
        quorum = "auto" if settings.quorum == 1 else labels.quorum + 1
        yield (
            f"Labellers disagree on {disputed(sums.splits):,} of the {checked:,} triples that several have "
            f"judged, so each is wrong about {rate:.0%} of the time. That could move the figure by about "
            f"{100 * moved:.1f} points, which the interval does not cover. To allow for it, run "
            f"`kgacc settings --quorum {quorum}`, or with an expert at hand "
            "`kgacc settings --assist labellers --reviewers NAME`."
        )


def _leanings(labellers: Sequence[Labeller], settings: Settings) -> Iterator[str]:
    """Warn of two people whose shares correct differ, unless second opinions show that their triples do.

    Reviewers are left out of the comparison, since they mostly see the doubtful triples.
    """
    own = [(x.share_correct, x) for x in labellers if x.share_correct is not None and not x.reviewer]
    if len(own) < 2:
        return
    # The extremes of many are compared (Bonferroni), and the triples of a draw tend to be alike.
    z, alike = quantile(1 - (1 - settings.confidence) / len(own)), min(settings.draw_size, _LARGEST_DRAW)
    ranges = [(*wilson(share, (x.correct + x.wrong) / alike, z), share, x) for share, x in own]
    _, strict_high, strict_share, strict = min(ranges, key=lambda r: r[1])
    lenient_low, _, lenient_share, lenient = max(ranges, key=lambda r: r[0])
    gap, pair = lenient_share - strict_share, (strict, lenient)
    # By the rule of three, so many checks without a disagreement rule such a gap out.
    is_cleared = min([x.checked for x in pair]) * gap >= 3 and not any(x.error_rate for x in pair)
    if lenient_low > strict_high and gap > settings.epsilon and not is_cleared:
        yield (
            f"Labellers differ by more than the margin: {strict.name[:_NAME_SHOWN]} calls "
            f"{strict_share:.0%} of triples correct, and {lenient.name[:_NAME_SHOWN]} {lenient_share:.0%}. "
            "The interval does not cover this. Agree on guidelines, and then run "
            "`kgacc settings --reviewers NAME` to let someone overrule the others, or "
            "`kgacc label --retract NAME` to take back one person's verdicts."
        )
