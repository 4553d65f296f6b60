"""From what a reader yields to deltas: predicates are filtered, and defaults filled in."""

import fnmatch
import re
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress

from ..core.errors import RecordError
from ..core.records.delta import BATCH_OPS, Delta, Naming, as_naming, parse_delta
from ..core.records.fields import field_name
from ..core.records.tags import merged_tags
from .decoding import Decoding
from .feeds.wikidata import DIRECT_CLAIMS

EXAMPLES = 5


class DeltaParser:
    """Turns records into deltas, or all into deletes. `defaults` and `tags` fill what a record leaves out.

    A triple that the filter leaves out becomes a `Naming` if its predicate is among `naming`. With
    `no_deletes`, a delete is an error that says this.
    """

    def __init__(
        self,
        decoding: Decoding,
        delete: bool = False,
        defaults: Mapping[str, str] | None = None,
        naming: Container[str] = (),
        tags: Mapping[str, str] | None = None,
        no_deletes: str = "",
    ) -> None:
        self._no_deletes = no_deletes
        self._naming = naming
        self._delete, self._defaults, self._tags = delete, defaults or {}, tags
        include = decoding.include or (DIRECT_CLAIMS,) * (decoding.format == "wikidata")
        self._include, self._exclude = _pattern(include), _pattern(decoding.exclude)
        self._filters = bool(self._include or self._exclude)
        self._as_read = not (delete or defaults or tags or self._filters)
        self.filtered = 0
        self.filtered_examples: list[str] = []

    def passes(self, record: object) -> bool:
        """Does the filter let it through? One that it does not need not be valid."""
        return type(record) is not Naming and not (self._filters and self._leaves_out(record))

    def __call__(self, record: object) -> list[Delta]:
        """The record's delta, if it has one."""
        if type(record) is Delta and self._as_read and not (self._no_deletes and record.op != "add"):
            return [record]
        if type(record) is Naming:
            return [record] if record.p in self._naming and not self._delete else []
        if self.passes(record):
            if (delta := self._delta(record)).op != "add" and self._no_deletes:
                raise RecordError(self._no_deletes)
            return [delta]
        with suppress(RecordError):
            return [as_naming(self._delta(record))] if _predicate(record) in self._naming else []
        return []

    def _delta(self, change: object) -> Delta:
        if isinstance(change, dict) and self._defaults and str(change.get("op")).lower() in BATCH_OPS:
            return parse_delta({**self._defaults, **change})
        if self._delete and isinstance(change, dict):
            change = {k: v for k, v in change.items() if field_name(k) != "op"} | {"op": "delete"}
        delta = change if type(change) is Delta else parse_delta(change)
        if self._delete:
            delta.op = "delete"
        for name in self._defaults:
            if getattr(delta, name) is None:
                setattr(delta, name, self._defaults[name])
        if self._tags:
            delta.tags = merged_tags(self._tags, delta.tags or {})
        return delta

    def _leaves_out(self, change: object) -> bool:
        if (p := _predicate(change)) is None:
            return False
        if (not self._include or self._include.match(p)) and not (self._exclude and self._exclude.match(p)):
            return False
        self.filtered += 1
        if len(self.filtered_examples) < EXAMPLES and p not in self.filtered_examples:
            self.filtered_examples.append(p)
        return True


def _predicate(change: object) -> str | None:
    p = change.p if isinstance(change, Delta) else None
    if isinstance(change, dict):
        p = next((value for name, value in change.items() if field_name(name) == "p"), None)
    return p if isinstance(p, str) else None


def _pattern(globs: Sequence[str]) -> re.Pattern[str] | None:
    globs = [glob.removeprefix("<").removesuffix(">") for glob in globs if glob]
    return re.compile("|".join(map(fnmatch.translate, globs))) if globs else None
