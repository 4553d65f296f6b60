"""What the dashboard and the report show, chosen, ordered and worded once, so that they cannot disagree."""

from collections.abc import Container, Iterator, Sequence
from datetime import datetime
from heapq import nlargest
from typing import Literal

from msgspec import Struct

from ..core.errors import StateError
from ..core.evaluator.labellers import by_errors
from ..core.records.fields import shortened
from ..core.results import Figures, Slice, Stratum, Threshold
from ..phrasing import words
from ..phrasing.terms import ShownTerm, distinct_terms, shown_term, shown_triple
from ..runners.view import State

Tone = Literal["good", "warn", "bad", "plain"]
_TONES: dict[str | None, Tone] = {"above": "good", "below": "bad"}
_NAMED, _MARKS_SHOWN, _KINDS_SHOWN, _TEXT_SHOWN = 3, 10, 12, 400
# A stratum without labels is named from this share of the graph.
_NOTICEABLE = 0.002


class Remark(Struct, array_like=True):
    tone: Tone
    text: str


class Row(Struct):
    """A part of the graph, with its interval. `figure` stands for an accuracy that is not known too."""

    title: ShownTerm
    detail: str
    accuracy: float | None
    low: float
    high: float
    figure: str
    interval: str
    floor: float | None = None
    decision: Remark | None = None
    # Of a stratum.
    name: str | None = None


class Rows(Struct):
    """The first rows, and a sentence on the rest."""

    rows: list[Row]
    rest: str = ""


class MarkRow(Struct):
    name: str
    time: str
    change: Remark
    details: list[str]
    is_undecided: bool


class WrongRow(Struct):
    terms: dict[str, ShownTerm]
    is_fixed: bool
    notes: str


class Event(Struct):
    """Something to mark on the chart."""

    kind: Literal["alert", "passed", "mark", "alarm"]
    seconds: float
    text: str


def stale_remark(reason: str) -> Remark:
    return Remark("bad", f"These figures may be stale. {reason}")


class Description:
    def __init__(self, state: State, public_by: Sequence[str] | None = None) -> None:
        """With `public_by` it is for outsiders, who are shown the values of those attributes alone."""
        if not (state.estimate and state.estimate.triples):
            raise StateError("the graph is empty, so there is nothing to report")
        self._state, self.estimate = state, state.estimate
        self._public_by = public_by

    def remarks(self, told: Container[str | None] = ()) -> list[Remark]:
        """What a reader must not miss, the worst first. The strata in `told` have an alert that says so."""
        e = self.estimate
        below = [x for x in e.strata if x.decision == "below" and x.name not in told]
        found = [Remark("bad", self.below(below, len(below)))] if below else []
        found += [Remark("warn", text) for text in e.left_out]
        if self._public_by is None:
            return found + [Remark("warn", text) for text in e.warnings]
        # The owner's warnings name people and commands, but this one bears on the figure.
        differ = "The labellers disagree more often than the interval allows for."
        return found + [Remark("warn", differ)] * any(text.startswith("Labellers") for text in e.warnings)

    def below(self, strata: Sequence[Stratum], count: int) -> str:
        """A sentence on so many strata that are below their floors, of which these are the first."""
        named = [
            f"{self._quoted(x)} ({words.percent(x.accuracy)}, {words.interval(x)}, "
            f"floor {words.share(x.floor or 0)})"
            for x in strata
        ]
        # Earlier releases kept only their number.
        parts = listed(named, count) if named else f"{words.count(count, 'part')} of the graph"
        return f"Below the floor: {parts}."

    def unchecked(self) -> str:
        """A sentence on the strata that the figure knows nothing of, if there are any."""
        e = self.estimate
        strata = [x for x in e.strata if x.high - x.low == 1 and x.triples >= _NOTICEABLE * e.triples]
        # Small pooled strata can stay without labels for ever, and need none.
        names = [self._quoted(x) for x in strata if not x.pooled or e.status != "ok"]
        return f"Nothing has been checked in {listed(names)}." if names and e.moe < 0.5 else ""

    @property
    def attributes(self) -> list[str]:
        """What the graph can be sliced by."""
        return self._state.analysis.slicing.attributes or ["predicate"]

    def slices(self, by: str, most: int) -> Rows:
        """The slices that are likely to hold the most wrong triples."""
        e, slices = self.estimate, self._state.analysis.slices(by)
        strata = {x.name: x for x in e.strata} if by == self._state.settings.stratify_by else {}
        shown = sorted(slices, key=lambda one: -(-1 if one.wrong is None else one.wrong))[:most]
        rows = []
        for one, title in zip(
            shown, distinct_terms([x.name for x in shown], self._state.term_names), strict=True
        ):
            wrong = "" if one.wrong is None else f", about {one.wrong:,} wrong"
            detail = f"{words.percent(one.share)} of the graph{wrong}, {one.labelled:,} labelled"
            rows.append(figure_row(title, detail, one, strata.get(one.name)))
        return Rows(rows, _rest(len(slices) - len(rows), ", with fewer errors or hardly any labels"))

    def thresholds(self) -> list[Row]:
        return [
            figure_row(
                ShownTerm(f"Score from {one.score:.6g}"),
                f"keeps {words.percent(one.share)} of the graph, "
                f"{words.count(one.labelled, 'triple')} labelled",
                one,
            )
            for one in self._state.analysis.thresholds()
        ]

    def strata(self, most: int) -> Rows:
        """The unlabelled and the worst first."""

        def rank(one: Stratum) -> tuple[bool, float, int]:
            return (
                one.decision != "below",
                (2 if one.pooled else -1) if one.accuracy is None else one.accuracy,
                -one.triples,
            )

        shown, rows = sorted(self.estimate.strata, key=rank)[:most], []
        for one, title in zip(
            shown, distinct_terms([x.name for x in shown], self._state.term_names), strict=True
        ):
            target = f", target ±{100 * one.epsilon:g}" if one.epsilon else ""
            rows.append(
                figure_row(
                    title, words.count(one.triples, "triple") + ", pooled" * one.pooled + target, one, one
                )
            )
        return Rows(rows, _rest(len(self.estimate.strata) - len(rows)))

    def marks(self, names: Sequence[str] = ()) -> tuple[list[MarkRow], str]:
        """These marks, or else the latest and a sentence on the rest."""
        analysis, rows = self._state.analysis, []
        try:
            compared = list(map(analysis.compare, names or list(analysis.marks)[::-1][:_MARKS_SHOWN]))
        except StateError:
            return [], "The marks cannot be read just now."
        for one in compared:
            tone: Tone = "good" if one.low > 0 else "bad" if one.high < 0 else "plain"
            details = [*words.change_details(one), *(one.warnings if self._public_by is None else ())]
            rows.append(
                MarkRow(
                    one.name, one.time, Remark(tone, words.change(one)), details, one.decision == "undecided"
                )
            )
        return rows, "" if names else _rest(len(analysis.marks) - len(rows))

    def kinds(self) -> str:
        """A sentence on the share of the graph that each kind of error has, if labellers have named any."""
        found = self._state.analysis.slicing.kinds(self.estimate) if self._state.labels.kinds else []
        kinds = [
            f"{shortened(x.name, _TEXT_SHOWN)} {words.percent(x.share)} ({words.interval(x)})" for x in found
        ]
        return f"Kinds of error, as shares of the graph: {'; '.join(kinds[:_KINDS_SHOWN])}." if kinds else ""

    def labellers(self) -> list[list[str]]:
        """A table, with its header."""
        rows = [
            [
                x.name + " (reviewer)" * x.reviewer,
                words.errors(x, stands_out),
                f"{x.correct + x.wrong + x.unsure:,}",
                "–" if x.share_correct is None else words.percent(x.share_correct),
                "–" if x.seconds_per_label is None else f"{x.seconds_per_label:.0f}",
            ]
            for x, stands_out in by_errors(self.estimate.labellers)
        ]
        return [["Name", "Verdicts outvoted", "Verdicts given", "Called correct", "Seconds each"], *rows]

    def events(self) -> Iterator[Event]:
        """The alerts, without their advice, and then the marks and the alarms."""
        for x in self._state.alerts:
            text = words.without_advice(x.text).removesuffix(" Hold it back.")
            if x.kind == "stalled" and self._public_by is not None:
                text = "The checking stalled."
            elif x.about is not None and not self._may_name(self._state.settings.stratify_by):
                text = f"A part with {words.count(x.triples, 'triple')} is {words.decision(x)}."
            is_good = x.kind == "recovered" or (
                x.kind == "batch" and (x.decision == "above" or not x.triples)
            )
            yield Event("passed" if is_good else "alert", datetime.fromisoformat(x.time).timestamp(), text)
        for mark in self._state.analysis.marks.values():
            text = f"Mark: {mark.name}" if self._public_by is None else "Mark"
            yield Event("mark", datetime.fromisoformat(mark.time).timestamp(), text)
        for point in [point for point in self._state.history if point.alarm]:
            yield Event("alarm", point.seconds, "Checked triples were changed, so a new sample began")

    def _may_name(self, attribute: str | None) -> bool:
        return self._public_by is None or attribute in self._public_by

    def _quoted(self, stratum: Stratum) -> str:
        if not self._may_name(self._state.settings.stratify_by):
            return f"a part with {words.count(stratum.triples, 'triple')}"
        return f"“{shortened(shown_term(stratum.name, self._state.term_names).text, _TEXT_SHOWN)}”"


def wrong_rows(state: State, most: int, *, at_random: bool) -> tuple[list[WrongRow], int]:
    """Some of the triples found wrong, those not yet fixed first, and the number of all."""
    wrong, rows = state.labels.named_wrong, []
    # An id ends in a hash of its triple.
    for x in nlargest(most, wrong, lambda x: (x.id not in state.fixed, x.id[::-1] if at_random else x.time)):
        terms = shown_triple(x.s or "", x.p or "", x.o or "", state.term_names)
        for term in terms.values():
            term.text, term.description = shortened(term.text, _TEXT_SHOWN) or term.text, None
        notes = filter(None, [x.kind, x.comment, x.correction and f"Should be: {x.correction}"])
        rows.append(
            WrongRow(terms, x.id in state.fixed, " · ".join([shortened(n, _TEXT_SHOWN) or "" for n in notes]))
        )
    return rows, len(wrong)


def figure_row(
    title: ShownTerm, detail: str, one: Slice | Threshold | Figures, stratum: Figures | None = None
) -> Row:
    if one.accuracy is None and one.high - one.low < 1:
        figure, interval = f"more labels are needed ({words.interval(one)})", ""
    elif one.accuracy is None:
        figure, interval = "no usable labels yet" if getattr(one, "labelled", 0) else "no labels yet", ""
    else:
        is_few = not (getattr(one, "enough", True) or (stratum and stratum.decision == "below"))
        figure, interval = words.percent(one.accuracy), words.interval(one) + ", too few labels" * is_few
    row = Row(
        title, detail, one.accuracy, one.low, one.high, figure, interval, name=getattr(stratum, "name", None)
    )
    if stratum and stratum.decision:
        row.floor, row.decision = stratum.floor, decision_remark(stratum)
    return row


def decision_remark(figures: Figures) -> Remark:
    text = words.decision(figures)
    return Remark(_TONES.get(figures.decision, "warn"), text[0].upper() + text[1:])


def listed(names: Sequence[str], count: int = 0) -> str:
    """The first few of so many names."""
    more = max(count, len(names)) - _NAMED
    return ", ".join(names[:_NAMED]) + f" and {more:,} more" * (more > 0)


def _rest(count: int, why: str = "") -> str:
    return f"And {count:,} more{why}." if count else ""
