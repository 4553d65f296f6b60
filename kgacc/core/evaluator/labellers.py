"""What an estimate says about the people behind it."""

from collections.abc import Mapping, Sequence

from ..estimators.wilson import quantile, wilson
from ..labels.labels import Labels
from ..results import Agreement, Labeller
from ..settings import Settings

# These keep an estimate inside one Kafka message.
MAX_LISTED = 500
_NAME_TEXT = 20_000


def list_labellers(labels: Labels) -> tuple[Labeller, ...]:
    """Those with the most verdicts first."""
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
        listed.append(Labeller(name, c.correct, c.wrong, c.unsure, share, pace, name in labels.reviewers))
    return tuple(listed)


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


def warnings(labellers: Sequence[Labeller], settings: Settings) -> tuple[str, ...]:
    """Reviewers are left out of the comparison, since they mostly see the doubtful triples."""
    z = quantile(settings.confidence) if len(labellers) > 1 else 0
    ranges = [
        (*wilson(x.share_correct, x.correct + x.wrong, z), x.share_correct, x.name)
        for x in labellers
        if x.share_correct is not None and not x.reviewer
    ]
    if len(ranges) < 2:
        return ()
    _, strict_high, strict_share, strict = min(ranges, key=lambda r: r[1])
    lenient_low, _, lenient_share, lenient = max(ranges)
    if lenient_low <= strict_high or lenient_share - strict_share <= settings.epsilon:
        return ()
    return (
        f"Labellers differ by more than the margin: {strict[:60]} calls {strict_share:.0%} of triples "
        f"correct, and {lenient[:60]} {lenient_share:.0%}. The interval does not cover this. Agree on "
        "guidelines, name reviewers, or retract a labeller's verdicts.",
    )
