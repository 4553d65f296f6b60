"""Reads Parquet a batch at a time, and only the columns that are wanted."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import IO, Any

from ...core.errors import KgaccError, RecordError
from ...core.records.fields import field_name
from ..decoding import Decoding
from ..json.documents import read_documents
from ..layouts import Layout
from ..lookalikes import advice_on_rows
from ..rows import MAX_LINE, Rows, bounded, seekable
from ..tools import argilla

MAX_PIPED_BYTES = 2**32
_BATCH_ROWS = 1024
_PLAIN_TYPES = ("dictionary<values=string", "string", "large_string", "bool", "int", "timestamp", "date")
# A batch of a column, unpacked.
_MOST_BYTES = 2**27


@contextmanager
def opened(source: Any) -> Iterator[Any]:
    """Texts stay in their dictionaries, so that one which is used in many rows is held once."""
    try:
        import pyarrow as pa
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise RecordError('Parquet needs the extra `parquet`: pip install ".[parquet]", or pyarrow') from None
    try:
        schema = ParquetFile(source).schema
        paths = [schema.column(at).path for at in range(len(schema))]
        yield ParquetFile(source, read_dictionary=paths, buffer_size=2**20, pre_buffer=False)
    except (KgaccError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise RecordError(f"not a readable Parquet file: {error!s:.200}") from None


def rows_of(file: Any, wanted: Callable[[str], bool]) -> Iterator[dict[str, Any]]:
    """Other columns are None, which still shows their names."""
    names = file.schema_arrow.names
    columns, blank = [name for name in names if wanted(name)], dict.fromkeys(names)
    for group in range(file.num_row_groups):
        for batch in file.iter_batches(
            _batch_rows(file.metadata.row_group(group), columns), [group], columns, use_threads=False
        ):
            for values in zip(*map(_values, batch.columns), strict=True):
                yield blank | dict(zip(batch.schema.names, values, strict=True))


def read_parquet(data: IO[bytes], layout: Layout, decoding: Decoding) -> Rows:
    paths = [*decoding.named.values(), decoding.records or ""]
    roots = {field_name(x) for path in paths for x in (path, path.replace("[", ".").partition(".")[0])}

    def wanted(column: str) -> bool:
        name = decoding.field_of(column)
        is_reached = field_name(column) in roots or any(column in path for path in paths)
        return layout.knows(name) or is_reached or argilla.is_column(name) or _is_short(file, column)

    with seekable(data, MAX_PIPED_BYTES, "give it as a file, unpacked") as source, opened(source) as file:
        size, names = source.seek(0, io.SEEK_END), file.schema_arrow.names
        fields = {*map(decoding.field_of, names), *decoding.columns}
        if not (layout.is_header(fields) or decoding.records or any(map(argilla.is_column, fields))):
            advice = advice_on_rows([names], layout, decoding) or f"It has {', '.join(names)[:200]}"
            raise RecordError(f"it lacks the columns {layout.expected}. {advice}")
        rows = ((f"row {number}", row) for number, row in enumerate(rows_of(file, wanted), 1))
        yield from bounded(read_documents(rows, layout, decoding), lambda: size)


def _is_short(file: Any, column: str) -> bool:
    """Such a column is cheap to read, and may say that a row is deleted."""
    if not str(file.schema_arrow.field(column).type).startswith(_PLAIN_TYPES):
        return False
    at = [file.schema.column(at).path for at in range(len(file.schema))].index(column)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    return all(x.column(at).total_uncompressed_size <= 1024 + 64 * x.num_rows for x in groups)


def _batch_rows(group: Any, columns: list[str]) -> int:
    """Fewer where rows are large, as far as the file's own sizes tell."""
    size, rows = 0, max(1, group.num_rows)
    for chunk in map(group.column, range(group.num_columns)):
        path, unpacked = chunk.path_in_schema, chunk.total_uncompressed_size
        if path in columns or path.partition(".")[0] in columns:
            size += max(unpacked, 8 * chunk.num_values)
            if size > MAX_LINE * rows or unpacked > _MOST_BYTES + 200 * chunk.total_compressed_size:
                raise RecordError(
                    f"the column {path[:60]} unpacks to over {MAX_LINE:,} bytes a row, or 200 times its size"
                )
    return int(max(1, min(_BATCH_ROWS, MAX_LINE * rows // max(1, size))))


def _values(column: Any) -> list[Any]:
    import pyarrow as pa

    if pa.types.is_dictionary(column.type):
        used = column.indices.unique().drop_null()
        texts = dict(zip(used.to_pylist(), _values(column.dictionary.take(used)), strict=True))
        return [texts.get(index) for index in column.indices.to_pylist()]
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        items = iter(_values(column.flatten()))
        return [
            None if n is None else [next(items) for _ in range(n)] for n in column.value_lengths().to_pylist()
        ]
    if pa.types.is_struct(column.type):
        keys = [field.name for field in column.type]
        return [
            dict(zip(keys, row, strict=True)) for row in zip(*map(_values, column.flatten()), strict=True)
        ]
    if pa.types.is_map(column.type):
        return [pairs and dict(pairs) for pairs in column.to_pylist()]
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    if pa.types.is_float32(column.type):
        # 0.1 stays 0.1.
        column = column.cast(pa.string()).cast(pa.float64())
    return list(map(_as_json, column.to_pylist()))


def _as_json(value: object) -> object:
    if isinstance(value, bytes):
        return value.decode()
    # pandas writes NaN for no value.
    return f"{value:f}" if isinstance(value, Decimal) else None if value != value else value
