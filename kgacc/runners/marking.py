"""Sets or removes a mark, on either runner."""

from ..core.analysis.marks import Mark, StoredMark
from ..core.inputs import MARKS
from .protocol import Runner


def put_mark(runner: Runner, mark: Mark) -> StoredMark | None:
    """Returns the mark that had this name."""
    analysis = runner.state().analysis
    analysis.check(mark)
    runner.apply(MARKS, [mark])
    # On Kafka, the caller's next deltas could otherwise overtake it.
    runner.estimate()
    return analysis.marks.get(mark.name)
