"""From what a reader yields to deltas: events are unpacked, predicates filtered, and defaults filled in."""

import fnmatch
import re
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import suppress
from functools import partial

from ..core.errors import RecordError
from ..core.records import Delta, Naming, field_name, parse_delta
from ..core.records.delta import as_naming
from ..core.tags import merged_tags
from .decoding import Decoding
from .feeds import debezium, neo4j, wikidata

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
        self._unpack: Callable[[object], Sequence[object]] | None = None
        include = decoding.include
        if decoding.format == "debezium":
            self._unpack = partial(debezium.changes, decoding=decoding)
        elif decoding.format == "neo4j":
            self._unpack = neo4j.changes
        elif decoding.format == "wikidata":
            self._unpack = partial(wikidata.changes, strict=decoding.strict)
            include = include or (wikidata.DIRECT_CLAIMS,)
        self._include, self._exclude = _pattern(include), _pattern(decoding.exclude)
        self._filters = bool(self._include or self._exclude)
        self._as_read = not (delete or defaults or tags or self._filters)
        self.filtered = 0
        self.filtered_examples: list[str] = []

    def changes(self, record: object) -> Sequence[object]:
        """The record's changes that pass the filter. One that does not need not be valid."""
        changes = (record,) if self._unpack is None else self._unpack(record)
        return [x for x in changes if type(x) is not Naming and not (self._filters and self._leaves_out(x))]

    def __call__(self, record: object) -> list[Delta]:
        """All of the record's deltas, or an error."""
        if type(record) is Delta and self._as_read and not (self._no_deletes and record.op == "delete"):
            return [record]
        deltas: list[Delta] = []
        for change in (record,) if self._unpack is None else self._unpack(record):
            if type(change) is Naming:
                deltas += [change] if change.p in self._naming and not self._delete else []
            elif not (self._filters and self._leaves_out(change)):
                deltas.append(self._delta(change))
                if self._no_deletes and deltas[-1].op == "delete":
                    raise RecordError(self._no_deletes)
            elif _predicate(change) in self._naming:
                with suppress(RecordError):
                    deltas.append(as_naming(self._delta(change)))
        return deltas

    def _delta(self, change: object) -> Delta:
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
