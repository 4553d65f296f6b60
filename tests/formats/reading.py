import io

import openpyxl

from kgacc import Monitor, RecordError
from kgacc.core.inputs import DELTAS
from kgacc.formats import layouts
from kgacc.formats.decoding import Decoding
from kgacc.formats.deltas import DeltaParser
from kgacc.formats.files import read_records
from kgacc.formats.rows import ASIDES

from ..inside import rows_of

GRAPH = {("ada", "bornIn", "london"), ("ada", "knows", "babbage")}


def workbook(hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(list(row))
    book.save(data := io.BytesIO())
    return data.getvalue()


def read(content, name, **choices):
    """A file's good deltas, and its errors by place."""
    decoding = Decoding(**choices)
    data = io.BufferedReader(io.BytesIO(content if isinstance(content, bytes) else content.encode()))
    good, bad, parse = [], {}, DeltaParser(decoding)
    for place, record in read_records(data, name, layouts.DELTAS, decoding):
        if isinstance(record, ASIDES):
            continue
        try:
            if isinstance(record, RecordError):
                raise record
            good += parse(record)
        except RecordError as error:
            bad[place] = str(error)
    return good, bad


def applied(*files, **choices):
    """A monitor after these pairs of content and name, none of which has an error."""
    monitor = Monitor()
    for content, name in files:
        good, bad = read(content, name, **choices)
        assert bad == {}
        monitor.apply(good)
    return monitor


def live(monitor):
    return {(d.s, d.p, d.o) for d in DELTAS.stored(rows_of(monitor))}
