"""Takes the labels in people's sheets and in labelling tools' exports to a runner."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ..core.errors import FieldError, RecordError
from ..core.numerals import count
from ..core.records.fields import field_name
from ..core.records.label import Label, is_blank_verdict, labeller_in, parse_label
from ..core.records.spellings import squeezed
from ..core.results import LabelReceipt
from ..formats.decoding import Decoding, cell
from ..formats.layouts import CROWD_STATUS, LABELS
from ..formats.rows import SHEET
from ..formats.tools import argilla, label_studio
from ..runners.protocol import Runner
from .feed import Feed, Listener
from .tasks import merge_names

_A_YEAR = 365 * 86_400


class LabelFeed(Feed[Label]):
    """`by` is the labeller of rows that name none. `receipts` has one for each batch that was stored."""

    def __init__(self, runner: Runner, by: str | None, listener: Listener) -> None:
        super().__init__(LABELS, self._labels, lambda x: self.receipts.append(runner.label(x)), listener)
        self._runner, self._by = runner, by
        self.receipts: list[LabelReceipt] = []
        # The rows whose time cannot be read, each with its place and the cause.
        self._undated: list[tuple[str, FieldError, Label]] = []
        # Label Studio's numbers for its users, by their addresses.
        self._numbers: dict[str, str] = {}
        self._unsigned: dict[str, object] = {}
        self._overruled: set[str] = set()
        self._sheets: dict[str, None] = {}
        self._unfinished = self._early = self._rejected = 0

    def store(self, paths: Sequence[str], decoding: Decoding) -> None:
        """Read these files, store their labels, and tell the listener what is worth knowing."""
        self.read(paths, decoding)
        if self._undated:
            self._store_undated()
        stored = {label.by for label in self._runner.labels()} if self._numbers else set()
        for address in sorted(stored & self._numbers.keys()):
            merge_names(self._runner, address, number := self._numbers[address])
            self.listener.note(f"{address} is Label Studio's user {number}, who now has their verdicts.")
        for note in self._notes():
            self.listener.note(note)

    def _parse_without(self, record: object, error: FieldError, where: str) -> Sequence[Label]:
        """A row without its time would count as the newest, so it waits until all the others are stored."""
        if not (error.field == "time" and isinstance(record, dict) and "time" in record):
            raise error
        self._undated += [(where, error, label) for label in self._labels(record, is_timed=False)]
        self.skipped -= 1
        return []

    def _store_undated(self) -> None:
        """Refuse those whose time would decide between two verdicts of one person, and store the rest."""
        said, kept = defaultdict[tuple[str, str], set[str | None]](set), list[Label]()
        for label in (*self._runner.labels(), *(label for *_, label in self._undated)):
            said[label.id, label.by].add(label.verdict)
        for where, error, label in self._undated:
            if len(said[label.id, label.by]) > 1:
                self._refuse(
                    where, RecordError(f"{error}. It would decide between two verdicts on this triple")
                )
                continue
            if not kept:
                self.listener.note(
                    f"{where}: {error}. Such a row counts as given now, unless its time matters"
                )
            kept.append(label)
        if kept:
            self.deliver(kept)

    def _labels(self, record: object, *, is_timed: bool = True) -> list[Label]:
        if not isinstance(record, dict):
            return [parse_label(record)]
        if any(squeezed(key) == CROWD_STATUS and cell(value) == "rejected" for key, value in record.items()):
            self._rejected, self.skipped = self._rejected + 1, self.skipped - 1
            return []
        self._unfinished += argilla.may_hold_drafts(record)
        tool = argilla if argilla.recognises(record) else label_studio
        rows = (said if is_timed else said | {"time": None} for said in tool.labels_in(record))
        return [one for said in rows if (one := self._label(said, record.get(SHEET)))]

    def _notes(self) -> Iterator[str]:
        if self._overruled:
            yield (
                f"on {count(len(self._overruled), 'triple')}, rows without a labeller disagree, and only "
                "the last counts. If a column tells labellers apart, give --columns by=COLUMN."
            )
        if self._sheets:
            yield (
                f"each sheet is taken for a labeller: {', '.join(self._sheets)[:200]}. "
                "If they are all one person's, give --by NAME."
            )
        if self._early:
            yield f"{count(self._early, 'time')} fell in 1970. For durations, give --columns seconds=time."
        if self._rejected:
            yield f"left out {count(self._rejected, 'row')} whose AssignmentStatus is Rejected."
        if self._unfinished:
            yield (
                f"Argilla has {count(self._unfinished, 'answered record')} as pending, and this export does "
                "not say which responses are drafts, so all count. to_list(flatten=True) does."
            )

    def _label(self, said: dict[str, Any], sheet: str | None) -> Label | None:
        """The label in a row, or None for a verdict that nobody has filled in."""
        fields: dict[str, Any] = {}
        for key, value in said.items():
            if (
                (name := field_name(key)) in ("verdict", "label")
                and isinstance(value, list)
                and len(value) < 2
            ):
                value = next(iter(value), None)
            if name == "o" or (value not in (None, "") and not is_blank_verdict(key, value)):
                fields[key] = value
        given = {*map(field_name, fields)}
        if given.isdisjoint(("verdict", "label")) and {"verdict", "label"} & {*map(field_name, said)}:
            return None
        is_signed = "by" in given or labeller_in(fields)
        if not is_signed and sheet and not self._by:
            self._sheets[sheet], fields["by"], is_signed = None, sheet, True
        one = parse_label(fields if is_signed else fields | {"by": self._by})
        if not is_signed and self._unsigned.setdefault(one.id, one.verdict) != one.verdict:
            self._overruled.add(one.id)
        if address := fields.get(label_studio.ADDRESS):
            self._numbers[str(address)] = one.by
        self._early += 0 < (one.time or 0) < _A_YEAR
        return one
