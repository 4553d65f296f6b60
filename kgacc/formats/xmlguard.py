"""Passes XML on to a parser only as far as it is well formed and within limits. It fetches nothing."""

import io
from typing import IO, Any
from xml.parsers import expat

from ..core.errors import RecordError
from .rows import MAX_LINE

MAX_DEPTH = 500
# Entities stand for namespaces, and no more.
MAX_ENTITY = 1000
MOST_IN_A_UNIT, MOST_OUTSIDE_UNITS = 70_000, 2_000_000
_PIECE = 2**18


class XmlGuard(io.RawIOBase):
    """`unit` names the elements that their reader holds whole, and then lets go."""

    def __init__(self, source: IO[bytes], *units: str) -> None:
        self._source, self._units = source, units
        self._piece = io.BytesIO()
        self._depth = self._text = self._silent = self._inside = self._outside = self._unit_depth = 0
        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler, parser.EntityDeclHandler = self._characters, self._entity
        self._entities: dict[str, int] = {}
        self._unit, self._is_done = "", False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._piece.readinto(buffer)) and not self._is_done:
            data = self._source.read(_PIECE)
            self._piece, self._is_done = io.BytesIO(data), not data
            if (silent := self._silent + len(data)) > MAX_LINE:
                raise self._refusal(f"a tag or comment is longer than {MAX_LINE:,} bytes")
            self._silent = silent
            try:
                self._parser.Parse(data, not data)
            except (expat.ExpatError, ValueError, LookupError) as error:
                raise (
                    error if isinstance(error, RecordError) else RecordError(f"not valid XML: {error}")
                ) from None
        return count

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._depth, self._silent = self._depth + 1, 0
        if self._depth > MAX_DEPTH:
            raise self._refusal(f"elements are nested over {MAX_DEPTH} deep")
        if self._unit_depth:
            self._inside += 1
            if self._inside > MOST_IN_A_UNIT:
                raise self._refusal(f"one <{self._unit}> has over {MOST_IN_A_UNIT:,} parts")
        elif name.rpartition(":")[2] in self._units:
            self._unit, self._unit_depth, self._inside, self._text = name, self._depth, 0, 0
        elif not self._units:
            self._text = 0
        elif (outside := self._outside + 1) > MOST_OUTSIDE_UNITS:
            raise self._refusal(f"over {MOST_OUTSIDE_UNITS:,} elements hold no data")
        else:
            self._outside = outside
        if self._units and attributes:
            self._count(sum(map(len, attributes.values())))

    def _end(self, _name: str) -> None:
        if self._depth == self._unit_depth:
            self._unit_depth = 0
        self._depth, self._silent = self._depth - 1, 0

    def _characters(self, text: str) -> None:
        self._silent = 0
        self._count(len(text))

    def _count(self, length: int) -> None:
        self._text += length
        if self._text > MAX_LINE:
            raise self._refusal(f"a text is longer than {MAX_LINE:,} characters")

    def _entity(self, name: str, _is_parameter: bool, value: str | None, *_: object) -> None:
        if value is None:
            raise self._refusal(f"the entity {name[:60]} is in another file, and kgacc fetches none")
        used = (part.partition(";")[0] for part in value.split("&")[1:])
        self._entities[name] = len(value) + sum(self._entities.get(other, 0) for other in used)
        if self._entities[name] > MAX_ENTITY or len(self._entities) > MAX_ENTITY:
            raise self._refusal(f"there can be {MAX_ENTITY:,} entities, each of as many characters")

    def _refusal(self, why: str) -> RecordError:
        return RecordError(f"line {self._parser.CurrentLineNumber}: {why}")
