"""Who may answer which task, and the sheets that people have taken away to fill in."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import msgspec

from ..errors import RecordError
from ..records.fields import Tag, parse_as
from ..records.times import DAY_SECONDS
from ..results import Task
from ..settings import Settings
from ..storage import keys
from ..storage.store import Store, StoredDict
from .votes import Votes

# For this long a sheet's triples are kept from others, and someone who has labelled is expected back.
SHEET_SECONDS = 3 * DAY_SECONDS
VotesOf = Callable[[str], Votes]


class SheetRequest(msgspec.Struct):
    by: Tag


class Sheet(msgspec.Struct):
    by: str
    time: float
    # Each triple's id, with the time of this person's verdict on it before.
    triples: dict[str, float | None]
    # Whether the person is waiting for it to be dealt anew.
    is_requested: bool = False

    def unanswered(self, votes_of: VotesOf, ids: Iterable[str]) -> set[str]:
        """Those of these triples that are on the sheet, and have not been answered since."""
        own = self.triples
        return {id_ for id_ in ids if id_ in own and own[id_] == time_of(self.by, votes_of(id_))}


def parse_sheet_request(record: object) -> SheetRequest:
    if not (by := parse_as(SheetRequest, record).by.strip()):
        raise RecordError("a sheet is for a person: give their name")
    return SheetRequest(by)


def stored_sheets(store: Store) -> StoredDict[Sheet]:
    """The sheets that are out, by the key of the person's name."""
    return StoredDict(store, keys.SHEET, Sheet)


def time_of(by: str, votes: Votes) -> float | None:
    return votes[by].time if by in votes else None


def is_judge(by: str, settings: Settings) -> bool:
    """Does this person work on the judge's tasks, in place of the ordinary ones?"""
    return settings.assist == "labellers" and by not in settings.reviewer_names


def is_first_look(by: str, task: Task, votes: Votes) -> bool:
    """Has this person no verdict on the triple that still counts?"""
    return by not in task.answered or by not in votes


def is_second_look(by: str, task: Task, votes: Votes, quorum: int) -> bool:
    """Would looking again help to end a triple that nobody else can settle?"""
    if is_first_look(by, task, votes) or (task.why == "second" and len(votes) < max(2, quorum)):
        return False
    return task.why == "unsure" or votes[by].tries == 1


def cut_to(tasks: Sequence[Task], ids: set[str]) -> list[Task]:
    """The tasks with only these triples."""
    kept = ((task, tuple([t for t in task.triples if t.id in ids])) for task in tasks)
    return [replace(task, triples=triples) for task, triples in kept if triples]
