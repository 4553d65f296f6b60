"""Reads and writes Excel workbooks."""

import re
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time
from itertools import islice
from typing import IO, Any

import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from ..core.errors import KgaccError, RecordError
from .decoding import Decoding
from .layouts import TITLE_ROWS, Header, Layout
from .rows import Rows

MAX_UNPACKED_BYTES = 2**30
_EXCEL_ROWS = 2**20
_NOT_XML = re.compile(f"{ILLEGAL_CHARACTERS_RE.pattern}|[\ufffe\uffff]")
# It warns about the parts of a workbook that it skips, none of which holds cells.
warnings.filterwarnings("ignore", module="openpyxl")


def read_workbook(data: IO[bytes], layout: Layout, decoding: Decoding) -> Rows:
    """The rows of every visible sheet that has a header."""
    # A zip file is read from its end, which a pipe does not allow.
    with tempfile.TemporaryFile() as file:
        shutil.copyfileobj(data, file)
        try:
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED_BYTES:
                raise RecordError(
                    f"the workbook unpacks to over {MAX_UNPACKED_BYTES:,} bytes: save it as CSV"
                )
            yield from _sheets(openpyxl.load_workbook(file, read_only=True, data_only=True), layout, decoding)
        except KgaccError:
            raise
        except Exception as error:  # a damaged workbook can raise almost anything
            raise RecordError(f"not a readable xlsx workbook: {error!s:.200}") from None


def _sheets(book: Any, layout: Layout, decoding: Decoding) -> Rows:
    found = False
    for sheet in book.worksheets:
        if sheet.sheet_state != "visible":
            continue
        # Some programs state too small a size, which would hide rows.
        sheet.reset_dimensions()
        rows = enumerate(([_text(cell) for cell in row] for row in islice(sheet.rows, _EXCEL_ROWS)), 1)
        headers = (Header.of(cells, layout, decoding) for _, cells in islice(rows, TITLE_ROWS))
        if header := next(filter(None, headers), None):
            found = True
            for number, cells in rows:
                if not header.skips("".join(cells)):
                    yield f"sheet {sheet.title}, row {number}", header.record(cells)
    if not found:
        raise RecordError(f"no sheet has a header row with the columns {layout.expected}")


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
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    return str(value)


def write_workbook(
    header: Sequence[str], rows: Iterable[Sequence[str | None]], choices: Sequence[str], out: IO[bytes]
) -> None:
    """The column `verdict` offers `choices`. Every cell is text, so none runs as a formula."""
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("tasks")
    sheet.freeze_panes = "A2"
    for at, name in enumerate(header, 1):
        sheet.column_dimensions[get_column_letter(at)].width = 12 if name in ("task", "id", "verdict") else 36
    if "verdict" in header:
        column = get_column_letter(header.index("verdict") + 1)
        offered = DataValidation("list", f'"{",".join(choices)}"', sqref=f"{column}2:{column}{_EXCEL_ROWS}")
        sheet.data_validations.append(offered)

    def cells(row: Sequence[str | None], font: Font | None = None) -> Iterator[Any]:
        for text in row:
            cell = WriteOnlyCell(sheet, _NOT_XML.sub("\ufffd", text) if text else None)
            cell.data_type, cell.number_format = "s", "@"
            if font:
                cell.font = font
            yield cell

    sheet.append(cells(header, Font(bold=True)))
    for row in rows:
        sheet.append(cells(row))
    book.save(out)
