"""Reads Excel workbooks."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import IO, Any

import openpyxl
from openpyxl.utils import column_index_from_string

from ...core.errors import KgaccError, RecordError
from ...core.records.fields import spelled
from ..decoding import Decoding
from ..layouts import DELTAS, LABELS, Layout
from ..lookalikes import advice_on_rows
from ..rows import MAX_LINE, SHEET, Notice, Rows, bounded, seekable
from ..xmlguard import XmlGuard
from .header import TITLE_ROWS, Header

MAX_UNPACKED_BYTES = 2**30
# Only sheets are streamed. Texts are held whole, and the other parts as trees.
MAX_TEXTS_BYTES, MAX_PART_BYTES = 2**28, MAX_LINE
EXCEL_ROWS = 2**20
_FAULTS = {
    "e": "the cell holds the error {}",
    "f": "its formula has never been calculated: open the workbook in a spreadsheet, and save it",
}
_AS_CSV = "save it as CSV"
_CONTROL = re.compile("_x(00[01][0-9A-Fa-f])_")
# Libraries ask for this, since they write a formula with no value or with 0.
_UNCALCULATED = re.compile(rb'fullCalcOnLoad="(1|true)"')
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
# The last row of each merged cell, by its first row and its column. And those for each part of a workbook.
Merged = dict[tuple[int, int], int]
Merges = defaultdict[str, Merged]
# It warns about the parts of a workbook that it skips, none of which holds cells.
warnings.filterwarnings("ignore", module="openpyxl")


def read_workbook(data: IO[bytes], layout: Layout, decoding: Decoding) -> Rows:
    """The rows of every visible sheet that has a header."""
    with seekable(data, MAX_UNPACKED_BYTES, _AS_CSV) as file:
        size = file.seek(0, io.SEEK_END)
        try:
            merges = _check_parts(archive := zipfile.ZipFile(file))
            has_values = not any(
                _UNCALCULATED.search(archive.read(x)) for x in archive.namelist() if x == "xl/workbook.xml"
            )
            book = openpyxl.load_workbook(file, read_only=True, data_only=has_values, keep_links=False)
            yield from bounded(_sheets(book, merges, layout, decoding), lambda: size)
        except (KgaccError, MemoryError):
            raise
        except Exception as error:  # a damaged workbook can raise almost anything
            raise RecordError(f"not a readable xlsx workbook: {error!s:.200}") from None


def _check_parts(archive: zipfile.ZipFile) -> Merges:
    """Refuse parts that are too large. Returns the merged cells, which openpyxl omits while it streams."""
    merges: Merges = defaultdict(dict)
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise RecordError(f"the workbook unpacks to over {MAX_UNPACKED_BYTES:,} bytes: {_AS_CSV}")
    for part in archive.infolist():
        name = part.filename.lower()
        if name.endswith((".xml", ".rels")) and not re.search(
            "calcchain|pivot|drawing|comments|external", name
        ):
            if part.file_size > (most := _most_bytes(name)):
                raise RecordError(f"its {part.filename[:80]} unpacks to over {most:,} bytes: {_AS_CSV}")
            with archive.open(part) as xml:
                guard = XmlGuard(xml, "row", "si")
                try:
                    piece = b""
                    while part.file_size and (more := guard.read(MAX_LINE)):
                        for column, top, bottom in _MERGED.findall(piece := piece[-100:] + more):
                            at = column_index_from_string(column.decode()) - 1
                            merges[part.filename][int(top), at] = int(bottom)
                except RecordError as error:
                    raise RecordError(
                        f"not a readable xlsx workbook: in {part.filename[:80]}, {error}"
                    ) from None
    return merges


def _most_bytes(part: str) -> int:
    if "sheets/" in part:
        return MAX_UNPACKED_BYTES
    return MAX_TEXTS_BYTES if "strings" in part else MAX_PART_BYTES


def _sheets(book: Any, merges: Merges, layout: Layout, decoding: Decoding) -> Rows:
    tables, tops = [], []
    for sheet in book.worksheets:
        # Some programs state too small a size, which would hide rows.
        sheet.reset_dimensions()
        top = [[_text(cell) for cell in row] for row in islice(sheet.rows, TITLE_ROWS)]
        first, header = _find_header(top, layout, decoding)
        where, is_visible = f"sheet {sheet.title}", sheet.sheet_state == "visible"
        if header and is_visible:
            tables.append((sheet, first, header))
        elif header:
            yield where, Notice(f"{where} is hidden, and was not read", doubtful=True)
        elif is_visible and (widest := max((sum(map(bool, row)) for row in top), default=0)):
            tops += [row[:200] for row in top[:10]]
            # A sheet of notes has one column, or two.
            yield where, Notice(f"{where} was not read, having no header that kgacc knows", widest > 2)
    if not tables:
        text = f"no sheet has a header row with the columns {layout.expected}"
        raise RecordError(". ".join(filter(None, [text, advice_on_rows(tops, layout, decoding)])))
    for sheet, first, header in tables:
        yield from ((f"sheet {sheet.title}", aside) for aside in header.asides())
        own = {SHEET: sheet.title} if layout is LABELS and len(tables) > 1 else {}
        for row, record in _rows(sheet, first, header, merges[sheet._worksheet_path], layout):
            yield row, record | own if own and isinstance(record, dict) else record


def _find_header(top: Sequence[list[str]], layout: Layout, decoding: Decoding) -> tuple[int, Header | None]:
    """The number of the first row under the header, and the header if there is one."""
    if decoding.no_header:
        width = max((at for row in top for at, cell in enumerate(row, 1) if cell), default=0)
        return 1, Header.by_position(width, layout, decoding) if width > 1 else None
    headers = ((number + 1, Header.of(cells, layout, decoding)) for number, cells in enumerate(top, 1))
    return next((pair for pair in headers if pair[1]), (0, None))


def _rows(sheet: Any, first: int, header: Header, merged: Merged, layout: Layout) -> Rows:
    width = max(at for at, _ in header.columns) + 1
    rows = sheet.iter_rows(min_row=first, max_col=max(width, min(header.width, 100)))
    empty = 0
    # By column, the last row of the cell that is merged down it, and that cell's text.
    running: dict[int, tuple[int, str]] = {}
    for number, row in enumerate(rows, first):
        if header.skips("".join(cells := [_text(cell) for cell in row])):
            # A row's number can be anything, and openpyxl makes up the empty ones before it.
            if (empty := empty + 1) > EXCEL_ROWS:
                raise RecordError(f"sheet {sheet.title} has over {EXCEL_ROWS:,} empty rows: {_AS_CSV}")
            continue
        for at in range(len(cells)) if merged else ():
            if (number, at) in merged:
                running[at] = merged[number, at], cells[at]
            elif at in running and number <= running[at][0]:
                cells[at] = running[at][1]
        where = f"sheet {sheet.title}, row {number}"
        faults = (
            (name, at) for at, name in header.columns if row[at].data_type in _FAULTS and name != "score"
        )
        if fault := next(faults, None):
            yield (
                where,
                RecordError(f"{fault[0]}: " + _FAULTS[row[fault[1]].data_type].format(cells[fault[1]])),
            )
        else:
            record = header.record(cells)
            yield where, _unescaped(record, layout) if isinstance(record, dict) else record


def _unescaped(record: dict[str, Any], layout: Layout) -> object:
    """The first release stored these escapes as they stand. So a subject or predicate keeps them."""
    escaped = {
        k: v for k, v in record.items() if "_x00" in v and k not in ("s", "p", "graph", "source", "batch")
    }
    if not escaped:
        return record
    plain = record | {k: _CONTROL.sub(lambda code: chr(int(code[1], 16)), v) for k, v in escaped.items()}
    return plain | {"like": record["o"]} if layout is DELTAS and "o" in escaped else plain


def _text(cell: Any) -> str:
    """A cell as it was typed, as far as the workbook still knows."""
    value = cell.value
    if value is None or isinstance(value, str):
        return (value or "").replace("_x000D_", "\r")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        zeros = 0 if cell.number_format.strip("0") else len(cell.number_format)
        return f"{value:.15g}".zfill(zeros) if isinstance(value, float) else str(value).zfill(zeros)
    return str(spelled(value))
