"""The accuracy now, less that at a mark: from the labels in hand, or from those asked for to decide it."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from ..constants import TYPICAL_ACCURACY
from ..estimators.contrast import Side, difference
from ..estimators.domains import StateOf, Weighted, split
from ..estimators.sequential import Range, Sizes, decide, labels_to_decide, look_confidence
from ..labels.votes import PENDING, WRONG
from ..numerals import percent
from ..results import Comparison, SliceChange
from ..sampling.observations import Fact
from ..settings import Settings
from .change_sample import ChangeSample
from .marks import StoredMark
from .snapshot import Weighting


class Versions:
    """Compares two versions by today's verdicts. The counts of changes bound what the samples may say."""

    def __init__(
        self,
        mark: StoredMark,
        old: Weighting,
        new: Weighting,
        state_of: StateOf,
        departures: Mapping[str, int],
        settings: Settings,
    ) -> None:
        self.old, self._new, then, now = old, new, old.snapshot, new.snapshot
        self._mark, self._then, self._now = mark, then, now
        self._state_of, self._settings = state_of, settings
        self._left = now.turnover.left - then.turnover.left
        self._added = now.turnover.added - then.turnover.added
        self._common = min(
            then.triples, now.triples, max(0, then.triples - self._left, now.triples - self._added)
        )
        changed = max(0, 1 - self._common / max(then.triples, now.triples))
        self._changed = 0.0 if then.checksum == now.checksum else round(changed, 12)
        self._fixed = sum(
            [when > then.turnover.left and state_of(id_) == WRONG for id_, when in departures.items()]
        )
        self._sides: Sequence[Sequence[Weighted]] = ()
        self.comparison = (
            self._in_hand() if self._changed else self._bounded(Range(0, 0, 0), Range(0, 0, 0), 0, 0)
        )
        self._contrast: ChangeSample | None = None

    def consult(self, contrast: ChangeSample, state_of: StateOf) -> None:
        """Go by the labels that were asked for, unless those in hand say more or the graph has moved on."""
        held, moment = self.comparison, (int(self._now.checksum, 16), self._now.turnover.changes)
        if not (self._changed and contrast.stands(*moment, self._settings.epsilon)):
            return
        self._contrast, result = contrast, contrast.test(state_of, self._settings)
        asked = self._bounded(result.difference, result.correct, -self._changed, self._changed)
        is_narrower = asked.high - asked.low < held.high - held.low
        if asked.decision != "undecided" or (held.decision == "undecided" and is_narrower):
            self.comparison, self._sides = asked, [[side] for side in contrast.sides(result.used)]
            if drift := contrast.drift(*moment):
                self._warn(
                    f"This leaves out the last {drift:,} changes, which came after its tasks were chosen."
                )
        waiting = (x for own, n in zip(contrast.kinds, result.wanted, strict=True) for x in own[:n])
        if self.comparison.decision == "undecided" and all(state_of(x.id) != PENDING for x in waiting):
            self._warn(
                'More labels cannot decide it: too many are "unsure", or the mark\'s sample is used up. '
                "Have a reviewer settle them, or run `kgacc settings --epsilon NUMBER` with a wider margin."
            )

    def forecast(self, quorum: int) -> Comparison:
        """The comparison with the hours that deciding it should take, for single triples of new entities."""
        found, then, now = self.comparison, self._then.triples, self._now.triples
        if found.decision != "undecided" or not self._changed:
            return found
        sizes = self._contrast.sizes if self._contrast else Sizes(then, now, min(then, now), self._common)
        accuracy = self._new.whole.listed()[0].accuracy
        guess = TYPICAL_ACCURACY if accuracy is None else min(accuracy, TYPICAL_ACCURACY)
        counts = labels_to_decide(sizes, guess, found.difference or 0, self._settings)
        if self._contrast:
            wanted = self._contrast.test(self._state_of, self._settings).wanted
            kinds = zip(self._contrast.kinds, map(max, counts, wanted), strict=True)
            count = sum([self._state_of(x.id) == PENDING for own, n in kinds for x in own[:n]])
        else:
            count = round(sum(map(min, counts, sizes.kinds(sizes.kept))))
        return replace(found, hours_needed=round(quorum * self._settings.hours(count, count), 6))

    def slices(self, name_of: Callable[[Fact], list[str]]) -> list[SliceChange]:
        """The slices whose numbers of correct and wrong triples have moved most come first."""
        parts = defaultdict[str, tuple[list[Weighted], list[Weighted]]](lambda: ([], []))
        for at, side in enumerate(self._sides or (self.old.groups, self._new.groups)):
            for draws, changes in side:
                changed = split(changes, name_of)
                for name, own in split(draws, name_of).items():
                    parts[name][at].append((own, changed[name]))

        def moved(one: SliceChange) -> float:
            growth, correct = one.triples_now - one.triples_then, one.correct_difference
            return abs(growth) if correct is None else abs(correct) + abs(growth - correct)

        return sorted(
            [self._slice(name, *own) for name, own in parts.items()], key=lambda x: (-moved(x), x.name)
        )

    def _slice(self, name: str, old: Sequence[Weighted], new: Sequence[Weighted]) -> SliceChange:
        then, now = (
            max(0.0, sum([x.weight for group in own for part in group for x in part])) for own in (old, new)
        )
        labelled = [{id_ for id_ in _ids(own) if self._state_of(id_) != PENDING} for own in (old, new)]
        blank = SliceChange(
            name, round(then), round(now), None, -1.0, 1.0, None, len(labelled[0] | labelled[1])
        )
        if not blank.labelled:
            return blank
        confidence, larger = self._settings.confidence, max(then, now, 1)
        sides = Side(old, self._state_of), Side(new, self._state_of)
        counted = difference(*sides, (larger, larger), self._state_of, confidence)
        blank = replace(blank, correct_difference=round(larger * counted.middle))
        if min(then, now) < 0.5:
            return blank
        found = difference(*sides, (then, now), self._state_of, confidence)
        middle, low, high = _within(Range(*found[:3]), -1, 1)
        return replace(blank, difference=middle, low=low, high=high)

    def _in_hand(self) -> Comparison:
        sides = (Side(self.old.groups, self._state_of), Side(self._new.groups, self._state_of))
        then = self._then.triples
        now = self._now.triples
        state_of, settings, larger = self._state_of, self._settings, max(then, now)
        # They are read again and again as verdicts come, so they get no more of the risk than one look.
        confidence = look_confidence(settings.confidence)
        found = difference(*sides, (then, now), state_of, confidence)
        counted = difference(*sides, (larger, larger), state_of, confidence)
        middle, least, most = found.middle, -self._changed, self._changed
        accuracy, low, high, _ = before = self.old.whole.listed()[0]
        if 2 * self._fixed > self._left:
            # Deleting a wrong triple takes no correct one away, so only the other changes can have.
            growth = then / now - 1
            least = max(least, min(low * growth, high * growth) - max(0, self._left - self._fixed) / now)
            most = min(most, max(low * growth, high * growth) + self._added / now)
            if accuracy is not None and (self._left, self._added) == (self._fixed, 0):
                middle = accuracy * growth
        correct = Range(*[larger * x for x in counted[:3]])
        self.comparison = self._bounded(
            Range(middle, found.low, found.high), correct, least, most, found.worst
        )
        width = self.comparison.high - self.comparison.low
        if (
            self.comparison.decision == "undecided"
            and min(found.unknown, width) > found.high - found.low - found.unknown
        ):
            self.comparison = replace(self.comparison, difference=None, correct_difference=None)
        if min(found.unknown, width, before.moe) > 2 * settings.epsilon:
            self._warn(
                f"Too few of the triples sampled at the mark {self._mark.name} have a verdict. "
                f"`kgacc tasks --against {shlex.quote(self._mark.name)}` asks for those that decide."
            )
        return self.comparison

    def _bounded(
        self, accuracy: Range, correct: Range, least: float, most: float, worst: float = 1
    ) -> Comparison:
        middle, low, high = _within(accuracy, least, most)
        # Labels in hand were not asked for to find a drop, so it takes more of them to rule one out.
        low_end = low if low > 0 else min(low, max(least, round(worst, 12)))
        lost = min(self._then.triples, max(0, self._left - self._fixed))
        won = min(self._now.triples, self._added)
        gained, fewest, most_gained = map(round, _within(correct, -lost, won) if self._changed else (0, 0, 0))
        fell = (
            f"The graph has about {-gained:,} fewer correct triples than at the mark. Accuracy alone "
            "rewards saying little."
        )
        decision, warnings = decide(low_end, high, self._settings.epsilon), (fell,) * (most_gained < 0)
        figures = self._mark.name, self._mark.time, middle, low, high, self._changed
        return Comparison(*figures, warnings, decision, gained, fewest, most_gained, max(0.0, -low_end))

    def _warn(self, text: str) -> None:
        self.comparison = replace(self.comparison, warnings=(*self.comparison.warnings, text))


def with_renames(found: Comparison, share: float, triples: int, epsilon: float) -> Comparison:
    """The comparison if this share of the triples has come to say something else, by its terms' names.

    Their verdicts have lapsed, so nobody knows how often they were correct at the mark.
    """
    low = max(-1, found.low - share)
    high = min(1, found.high + share)
    drop = min(1, (found.possible_drop or -found.low) + share)
    is_known = 2 * share <= max(epsilon, found.high - found.low)
    text = f"Terms have other names in about {percent(share)} of the triples, which no label can compare."
    return replace(
        found,
        difference=found.difference if is_known else None,
        low=low,
        high=high,
        changed=min(1, found.changed + share),
        warnings=(*found.warnings, text),
        decision=decide(low if low > 0 else min(low, -drop), high, epsilon),
        correct_difference=found.correct_difference if is_known else None,
        correct_difference_low=found.correct_difference_low - round(share * triples),
        correct_difference_high=found.correct_difference_high + round(share * triples),
        possible_drop=0.0 if low > 0 else drop,
    )


def _within(found: Range, least: float, most: float) -> Range:
    middle, low, high = (round(min(most, max(least, x)), 12) + 0.0 for x in found)
    return Range(middle, min(low, middle), max(high, middle))


def _ids(groups: Iterable[Weighted]) -> list[str]:
    return [fact.id for group in groups for part in group for one in part for fact in one.facts]
