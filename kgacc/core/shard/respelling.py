"""Finds the stored triple that a delta means when it spells the object in another way."""

import re
from decimal import Decimal, InvalidOperation

from msgspec.structs import replace
from xxhash import xxh3_64_digest

from ..identity import triple_bytes
from ..records.delta import Delta
from ..storage.store import Store, get
from .rows import decode_row, entity_prefix

_NUMBER = re.compile(r'"([-+.\deE]{1,100})"\^\^<http://www\.w3\.org/2001/XMLSchema#(decimal|integer|double)>')
Value = tuple[Decimal, str]


def numeric_value(term: str) -> Value | None:
    """A numeric literal's value and datatype, or None for any other term."""
    try:
        return (Decimal(number[1]), number[2]) if (number := _NUMBER.fullmatch(term)) else None
    except InvalidOperation:
        return None


class Respeller:
    """Finds the stored spelling of deltas' objects. Each delta is stored before the next is looked at."""

    def __init__(self, store: Store, seed: int) -> None:
        self._store, self._seed = store, seed
        # One subject's numbers, so that a change to many of them reads it once. Some may since have gone.
        self._subject = ""
        self._numbers: dict[tuple[str, Value], list[str]] = {}

    def resolve(self, delta: Delta) -> Delta:
        s, p, o, like = delta.s, delta.p or "", delta.o or "", delta.like or ""
        spellings = [o, like]
        if value := numeric_value(like):
            spellings += (known := self._numbers_of(s).setdefault((p, value), []))
            known += [o] * (o not in known)
        return replace(delta, o=next((one for one in spellings if self._is_stored(s, p, one)), o))

    def _is_stored(self, s: str, p: str, o: str) -> bool:
        return (
            get(self._store, entity_prefix(s) + xxh3_64_digest(triple_bytes(s, p, o), self._seed)) is not None
        )

    def _numbers_of(self, subject: str) -> dict[tuple[str, Value], list[str]]:
        if subject != self._subject:
            self._subject, self._numbers = subject, {}
            for _, stored in self._store.scan(entity_prefix(subject)):
                if value := numeric_value((row := decode_row(stored)).o):
                    self._numbers.setdefault((row.p, value), []).append(row.o)
        return self._numbers
