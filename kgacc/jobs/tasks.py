"""Asks either runner for tasks: a person's own sheet, or those for a mark. Also merges two labellers."""

from collections import Counter
from difflib import get_close_matches

from msgspec.structs import replace

from ..core.analysis.marks import Mark, StoredMark
from ..core.errors import RecordError
from ..core.inputs import MARKS, SHEETS
from ..core.labels.sheets import SheetRequest, cut_to
from ..core.records.label import Label
from ..core.results import Task
from ..runners.protocol import Runner

_NAMES_SHOWN = 5


def take_sheet(runner: Runner, request: SheetRequest) -> list[Task]:
    """This person's share of the open tasks, which others are then not given."""
    # On Kafka, the request could otherwise overtake the deltas and labels before it.
    runner.estimate()
    runner.apply(SHEETS, [request])
    state = runner.state()
    tasks = state.tasks_for(request.by)
    return cut_to(tasks, state.on_sheet(request.by))


def verdicts_of(runner: Runner, name: str, purpose: str) -> list[Label]:
    """Raises if this labeller has none."""
    labels = list(runner.labels())
    if not (own := [label for label in labels if label.by == name]):
        names = Counter(label.by for label in labels)
        nearest = ", ".join(get_close_matches(name, names, _NAMES_SHOWN, cutoff=0)) or "none yet"
        raise RecordError(f"{name!r} has no verdicts to {purpose}. The nearest names: {nearest}")
    return own


def merge_names(runner: Runner, name: str, into: str, by: str | None = None) -> int:
    """Give one labeller's verdicts to another, and count them. Where both have one, the later stands."""
    if not into or into == name:
        raise RecordError("merging needs two different names")
    own = verdicts_of(runner, name, "merge")
    # The retraction comes last, so that an interruption loses nothing.
    runner.label([*(replace(label, by=into) for label in own), Label(by=name, retract=True, retracted_by=by)])
    return len(own)


def put_mark(runner: Runner, mark: Mark) -> StoredMark | None:
    """Returns the mark that had this name."""
    analysis = runner.state().analysis
    analysis.check(mark)
    runner.apply(MARKS, [mark])
    # On Kafka, the caller's next deltas could otherwise overtake it.
    runner.estimate()
    return analysis.marks.get(mark.name)


def tasks_against(runner: Runner, name: str) -> list[Task]:
    """There are none once the comparison is decided."""
    if runner.state().analysis.compare(name).decision != "undecided":
        return []
    put_mark(runner, Mark(name.strip(), against=True))
    return runner.state().comparing(name.strip()).tasks
