"""Stored settings in the parts that each release's clients can read. They refuse names that they lack."""

from collections.abc import Mapping
from typing import Any

_VERSION_1 = frozenset({
    "epsilon", "confidence", "seed", "stratify_by", "score_bands", "m", "pool_share", "stratum_epsilon",
    "large_share", "margins", "unsure", "budget_hours", "entity_seconds", "triple_seconds",
    "publish_changes", "recall_k",
})  # fmt: skip
_VERSION_2 = frozenset({
    "reviewers", "label_max_age_days", "name_predicates", "languages", "links", "assist", "judge_draws",
    "floor", "stratum_floor", "floor_epsilon",
})  # fmt: skip

Values = dict[str, Any]


def by_release(record: Mapping[str, Any]) -> tuple[Values, Values, Values]:
    """Those of version 1, those that version 2 added, and the rest. Joined in this order they are whole."""
    first, second = ({name: record[name] for name in sorted(names)} for names in (_VERSION_1, _VERSION_2))
    rest = {name: value for name, value in record.items() if name not in _VERSION_1 | _VERSION_2}
    if second["assist"] not in (None, "judge", "score"):
        second["assist"], rest["assist"] = None, second["assist"]
    return first, {"version": 2, **second}, rest
