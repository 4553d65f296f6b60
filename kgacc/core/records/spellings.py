"""Other people's words for kgacc's fields and values."""

import re
from difflib import get_close_matches
from functools import lru_cache


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


YES_WORDS, NO_WORDS = _words("1 1.0 true t yes y"), _words("0 0.0 false f no n")
CORRECT_WORDS = YES_WORDS | _words("correct right ok valid accept accepted pass ✓ ✔ ✅")
WRONG_WORDS = NO_WORDS | _words("wrong incorrect invalid reject rejected fail ✗ ✘ ❌") | {"not correct"}
UNSURE_WORDS = _words("unsure ? skip skipped ignore ignored unknown unclear uncertain maybe idk") | {
    "not sure", "don't know", "don’t know", "i don't know", "can't tell", "cannot tell",
}  # fmt: skip
ADD_WORDS = _words("add added a insert inserted i create created c upsert + +i +u update_postimage")
DELETE_WORDS = _words("delete deleted del d remove removed retract retracted - -d -u update_preimage")
# These give the new row alone, so they do not say which triple goes.
UPDATE_WORDS = _words("update updated u modify modified m")
# What R, pandas, spreadsheets and databases write for no value. Terms stay as typed.
MISSING_WORDS = _words(r"na n/a #n/a <na> nan null none nil \n - –") | {""}

# Without case, spaces and punctuation. These are taken for the field if nothing else is.
LABELLER_NAMES = (
    "labeller", "labeler", "annotator", "annotatorid", "worker", "workerid", "rater", "raterid", "coder",
    "labelledby", "labeledby", "reviewer", "user", "userid", "username", "assignmentworkerid",
)  # fmt: skip
# A verdict's time. The last change comes before the first.
TIME_NAMES = (
    "time", "updatedat", "updated", "modifiedat", "modified", "lastmodified", "labelledat", "labeledat",
    "annotatedat", "reviewedat", "submittedat", "submittime", "assignmentsubmitted", "completedat",
    "completiontime", "timestamp", "createdat", "created", "datetime", "date",
)  # fmt: skip
# These are only pointed out.
_LOOKALIKES = {
    "s": _words("head sub subj from src node1 entity start headentity sourceentity"),
    "p": _words(
        "relation rel relationship relationtype reltype pred property prop edge edgetype verb attribute"
    ),
    "o": _words("target tail obj value to end dst dest destination node2 tailentity targetentity"),
    "op": _words("action operation change changetype eventtype deleted isdeleted removed delete deletedat"),
    "score": _words("confidence conf probability prob certainty likelihood"),
    "evidence": _words("sentence context provenance snippet passage quote text url sourcetext sourceurl"),
    "source": _words("origin provider dataset extractor"),
    "graph": _words("g namedgraph"),
    "by": _words("author person name email judge assignee checker checkedby expert student"),
    "time": frozenset(TIME_NAMES),
    "comment": _words("note notes remark remarks reason"),
    "query": _words("question querytext queryno image imageid"),
}
# Beside a subject alone, these say nothing about which of its triples are meant.
_BOOKKEEPING = re.compile(
    r"(id|key|time|date|ts|tsms|stamp|at|by|user|reason|comment|notes?|version|offset|seq)$"
)


@lru_cache(maxsize=4096)
def squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


@lru_cache(maxsize=4096)
def words_in(name: str) -> frozenset[str]:
    """The words of a name such as `needs_review` or `AssignmentStatus`, in lower case."""
    return frozenset(map(str.lower, re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)))


@lru_cache(maxsize=4096)
def looks_like(name: str, fields: frozenset[str]) -> str | None:
    """Which of these fields an unknown name may be meant for."""
    short = squeezed(name)
    long = {"subject": "s", "predicate": "p", "object": "o"} | {
        field: field for field in fields if len(field) > 3
    }
    near = [long[word] for word in get_close_matches(short[:50], long, 1, 0.82)]
    meant = [field for field, names in _LOOKALIKES.items() if short in names]
    return next((field for field in (*meant, *near) if field in fields), None)


def may_name_a_triple(unknown: dict[str, object]) -> bool:
    """Could these keys, beside a subject, be a predicate and an object under other names?"""
    if any(
        looks_like(name, frozenset("po")) or name.startswith(("predicate", "object", "triple"))
        for name in unknown
    ):
        return True
    odd = [value for name, value in unknown.items() if not _BOOKKEEPING.search(squeezed(name))]
    return sum(isinstance(value, str | int | float) for value in odd) > 1
