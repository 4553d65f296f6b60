"""What owners do about the triples that an audit found wrong. Each act takes the `cause` to give."""

from collections.abc import Callable, Iterable, Sequence

from xxhash import xxh3_64_intdigest

from ..core.identity import triple_bytes
from ..core.records.delta import Delta
from .graphs import Labelled
from .labellers import Terms
from .trial import Trial

Act = Callable[[Trial, str | None], None]


def delete(trial: Trial, cause: str | None) -> None:
    trial.delete(trial.found_wrong, cause)


def delete_some(share: float, trial: Trial, cause: str | None) -> None:
    """Delete about this share of the findings, picked blindly."""
    seed = len(trial.labelled)
    chosen = [x for x in trial.found_wrong if xxh3_64_intdigest(triple_bytes(*x), seed) < share * 2**64]
    trial.delete(chosen, cause)


def delete_doubted(trial: Trial, cause: str | None) -> None:
    """Delete what the judge doubted, without waiting for people."""
    trial.delete([triple for triple in dict.fromkeys(trial.doubted) if triple in trial.live], cause)


def correct(trial: Trial, cause: str | None) -> None:
    wrong = trial.found_wrong
    trial.delete(wrong, cause)
    add(trial, _corrections(wrong), True, cause)


def append(trial: Trial, cause: str | None) -> None:
    """Add the right triple, and leave the wrong one."""
    add(
        trial, [triple for triple in _corrections(trial.found_wrong) if triple not in trial.live], True, cause
    )


def delete_entities(trial: Trial, cause: str | None) -> None:
    trial.delete(_whole_entities(trial), cause)


def flag(trial: Trial, cause: str | None) -> None:
    trial.update([Delta(*triple, source="flagged", score=0, cause=cause) for triple in trial.found_wrong])


def approve(trial: Trial, cause: str | None) -> None:
    """Tag the triples that were found correct."""
    found = [triple for triple, right in trial.labelled.items() if right and triple in trial.live]
    trial.update([Delta(*triple, source="approved", score=1, cause=cause) for triple in found])


def merge(trial: Trial, cause: str | None) -> None:
    """Give each such entity's triples to another subject."""
    moved = {triple: trial.live[triple] for triple in _whole_entities(trial)}
    trial.delete(list(moved), cause)
    subjects = list(dict.fromkeys(s for s, _, _ in trial.live))
    into = dict(zip(dict.fromkeys(s for s, _, _ in moved), subjects, strict=False))
    for right in (True, False):
        add(trial, [(into.get(s, s), p, o) for (s, p, o), was in moved.items() if was == right], right, cause)


def delete_predicate(trial: Trial, cause: str | None) -> None:
    """All over the graph, that of one finding."""
    for _, predicate, _ in trial.found_wrong[:1]:
        trial.delete([triple for triple in trial.live if triple[1] == predicate], cause)


def undo(trial: Trial, cause: str | None) -> None:
    """Take back every correction, or make them if there are none."""
    gone = [triple for triple, right in trial.labelled.items() if not right and triple not in trial.live]
    if not gone:
        return correct(trial, cause)
    trial.delete([triple for triple in _corrections(gone) if triple in trial.live], cause)
    return add(trial, gone, False, cause)


def add(trial: Trial, triples: Sequence[Terms], right: bool, cause: str | None) -> None:
    deltas = [Delta(*triple, source=trial.sources[triple[0]], batch="0", cause=cause) for triple in triples]
    trial.add(Labelled(deltas, [right] * len(deltas)))


def _corrections(wrong: Iterable[Terms]) -> list[Terms]:
    return [(s, p, f"{o} corrected") for s, p, o in wrong]


def _whole_entities(trial: Trial) -> list[Terms]:
    subjects = {s for s, _, _ in trial.found_wrong}
    return [triple for triple in trial.live if triple[0] in subjects]


ACTS: dict[str, Act] = {
    "audit": delete,
    "correct": correct,
    "append": append,
    "entities": delete_entities,
    "flag": flag,
    "approve": approve,
    "merge": merge,
    "predicate": delete_predicate,
    "undo": undo,
    "doubted": delete_doubted,
}
