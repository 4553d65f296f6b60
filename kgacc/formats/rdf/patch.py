"""Reads RDF Patch. The rows and transactions are read here, and the terms by pyoxigraph."""

import re
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import IO, TextIO

import msgspec
from pyoxigraph import RdfFormat

from ...core.errors import RecordError
from ...core.records.delta import Delta, parse_delta
from ..rows import Notice, Rows, lines
from .statements import parse_lines

_TOKEN = re.compile(
    r"""<<\( | \)>> | <[^<>]*+>
    | (?:"(?:[^"\\]|\\.)*+" | '(?:[^'\\]|\\.)*+') (?:\s*@[\w-]+ | \s*\^\^\s*<[^<>]*+>)?
    | _:[^\s<>"\#)]*[^\s<>"\#).]
    | [-+]?(?:\d+\.\d*(?=[eE])|\d*\.?\d+)(?:[eE][-+]?\d+)?
    | [\w:][\w:-]* | \. | \S.*""",
    re.VERBOSE,
)
_BRACKETED_BLANK = re.compile(r"<(_:\w[\w-]*)>")
_CODES = {"H", "TX", "TB", "TC", "TA", "PA", "PD", "A", "D", "Z"}
_MOST_TOKENS = 1000
# A longer transaction waits on disk for its commit.
_SPOOL_BYTES, MAX_TRANSACTION_BYTES = 8 * 2**20, 2**28
_MOST_ROW_TEXT = 2**20
_decode = msgspec.json.Decoder(tuple[int, Delta]).decode


class _Transaction:
    """Rows outside `TX` and `TC` form one too, which ends where the patch or the next one starts."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self.begun_at: int | None = None
        self.broken = False

    def add(self, number: int, delta: Delta) -> None:
        if not self.broken:
            self._spool.write(msgspec.json.encode((number, delta)) + b"\n")

    @property
    def is_too_large(self) -> bool:
        return self._spool.tell() > MAX_TRANSACTION_BYTES

    def end(self, *, commit: bool) -> Rows:
        self._spool.seek(0)
        if commit and not self.broken:
            yield from map(_decode, self._spool)
        self._spool.seek(0)
        self._spool.truncate()
        self.begun_at, self.broken = None, False


def read_patch(text: TextIO, strict: bool) -> Rows:
    with SpooledTemporaryFile(_SPOOL_BYTES) as spool:
        transaction = _Transaction(spool)
        for number, tokens in _rows(text):
            try:
                yield from _take(transaction, number, tokens, strict)
            except RecordError as error:
                transaction.broken = True
                lost = "its whole transaction is" if transaction.begun_at else "its run of rows outside TX is"
                yield number, RecordError(f"{error}; {lost} discarded")
            if transaction.is_too_large:
                raise RecordError(
                    f"line {number}: a transaction is over {MAX_TRANSACTION_BYTES:,} bytes, so it is "
                    "discarded and the rest was not read: split it with TC and TX"
                )
        if transaction.begun_at is None:
            yield from transaction.end(commit=True)
        else:
            yield (
                transaction.begun_at,
                RecordError("this transaction is unfinished (no TC), so it is discarded"),
            )


def _take(transaction: _Transaction, number: int, tokens: list[str], strict: bool) -> Rows:
    code, terms = tokens[0].upper(), tokens[1:-1]
    if code not in _CODES:
        raise RecordError(f"a row starts with {tokens[0]!r:.60}, not with H, TX, TC, TA, PA, PD, A, D or Z")
    if code == "H" and len(tokens) == 3 and tokens[-1] != ".":
        yield number, Notice("a header lacks its dot, which does no harm")
        return
    if tokens[-1] != ".":
        raise RecordError(f"the row ends with {tokens[-1]!r:.60}, not with a dot")
    if code in ("A", "D"):
        delta = _quad(terms, strict)
        delta.op = "add" if code == "A" else "delete"
        transaction.add(number, delta)
    elif code in ("H", "PA", "PD"):
        if not 1 <= len(terms) <= 3:
            raise RecordError(f"{code} takes a name and a value")
    elif terms:
        raise RecordError(f"{code} takes nothing before its dot")
    elif code == "Z":
        return
    elif code in ("TC", "TA"):
        if transaction.begun_at is None:
            raise RecordError(f"{code} without TX")
        yield from transaction.end(commit=code == "TC")
    elif transaction.begun_at is None:
        yield from transaction.end(commit=True)
        transaction.begun_at = number
    else:
        raise RecordError(f"a transaction is nested in the unfinished one from line {transaction.begun_at}")


def _quad(terms: list[str], strict: bool) -> Delta:
    [statement] = parse_lines(" ".join([*map(_as_nquads, terms), "."]), RdfFormat.N_QUADS, strict)
    return parse_delta(statement)


def _as_nquads(token: str) -> str:
    if blank := _BRACKETED_BLANK.fullmatch(token):
        return blank[1]
    if token[0] in '<"_)':
        return token
    if token[0] not in "+-.0123456789'" and token not in ("true", "false"):
        raise RecordError(f"{token!r:.60} is not a term: in a patch, prefixes do not expand")
    # Bare numbers and the like are Turtle.
    [statement] = parse_lines(f"<x:s> <x:p> {token} .", RdfFormat.TURTLE, strict=False)
    return parse_delta(statement).o or ""


def _rows(text: TextIO) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line and tokens. A row without its dot ends at the next line that starts one."""
    row: list[str] = []
    first = length = 0
    for number, line in enumerate(lines(text), 1):
        for at, match in enumerate(_TOKEN.finditer(line.removeprefix("\ufeff"))):
            if (token := match[0]).startswith("#"):
                break
            if row and not at and token.upper() in _CODES:
                yield first, row
                row = []
            if not row:
                first, length = number, 0
            if (length := length + len(token)) > _MOST_ROW_TEXT:
                raise RecordError(f"line {first}: a row is longer than {_MOST_ROW_TEXT:,} characters")
            if len(row) < _MOST_TOKENS:
                row.append(token)
            if token == ".":
                yield first, row
                row = []
    if row:
        yield first, row
