"""TREC's judgements (query, 0, item, grade) and runs (query, Q0, item, rank, score, name)."""

import re
from typing import TextIO

from ...core.errors import RecordError
from ..rows import NOT_TEXT, Rows, is_text, lines

_FIRST_LINE = re.compile(
    r"\s*[^\s,;]+[ \t]+(?:Q0|\d+(?:\.\d+)?)[ \t]+\S+[ \t]+-?\d+"
    r"(?:[ \t]+[-+.\deE]+[ \t]+\S+)?[ \t]*(?:\r?\n|$)"
)


def recognises(start: str) -> bool:
    return bool(_FIRST_LINE.match(start))


def read_trec(text: TextIO) -> Rows:
    for number, line in enumerate(lines(text), 1):
        if not (cells := line.split(maxsplit=6)) or cells[0].startswith("#"):
            continue
        if not is_text(line):
            yield number, RecordError(NOT_TEXT)
        elif len(cells) == 4:
            yield number, {"query": cells[0], "item": cells[2], "grade": cells[3]}
        elif len(cells) >= 6:
            # As trec_eval does, it goes by the score and not by the rank.
            yield number, {"query": cells[0], "item": cells[2], "score": cells[4], "trec": True}
        else:
            yield number, RecordError(f"TREC's judgements have 4 columns, and its runs 6, not {len(cells)}")
