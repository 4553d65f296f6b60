"""Zip and Parquet files are read from their end, which a pipe does not allow."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from ..core.errors import RecordError

_PIECE = 2**20


@contextmanager
def seekable(data: IO[bytes], most: int, advice: str) -> Iterator[IO[bytes]]:
    if data.seekable():
        yield data
        return
    with tempfile.TemporaryFile() as file:
        while piece := data.read(_PIECE):
            if file.tell() > most:
                raise RecordError(f"it is over {most:,} bytes: {advice}")
            file.write(piece)
        yield file
