"""Loads for Python callers: all of it takes effect or none, and trouble is raised in place of printed."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import msgspec

from ..core.errors import RecordError, SettingsError, explain
from ..core.records.delta import Delta
from ..core.records.tags import read_tags
from ..core.results import LoadReceipt
from ..formats.decoding import Decoding
from ..runners.embedded import Embedded
from ..runners.protocol import Runner
from .feed import Listener
from .loading import Choices, Load, Read

_ROWS_NAMED = 5


def replace_records(
    runner: Runner, adds: Sequence[Delta], source: str | None, keep_other_sources: bool, shrink: bool
) -> LoadReceipt:
    choices = Choices(source=source, replace=True, keep_other_sources=keep_other_sources, shrink=shrink)
    return _load(
        runner,
        lambda: ((f"record {at}", x) for at, x in enumerate(adds, 1)),
        "the records",
        choices,
        Decoding(),
        skip_bad=False,
    )


def load_file(
    runner: Runner, path: str | PathLike[str], options: Mapping[str, Any], skip_bad: bool
) -> LoadReceipt:
    reading = {name: value for name, value in options.items() if name in Decoding.__struct_fields__}
    if unknown := options.keys() - reading.keys() - Choices.__dataclass_fields__.keys():
        raise SettingsError(f"load has no option {min(unknown)}")
    try:
        decoding = msgspec.convert(reading, Decoding)
        choices = msgspec.convert({**options, "tags": read_tags(options.get("tags"))}, Choices)
    except msgspec.ValidationError as error:
        raise SettingsError(f"bad option: {explain(error)}") from None
    if not (isinstance(path, str | PathLike) and Path(path).exists()):
        raise RecordError(f"there is no file {path!s:.200}")
    return _load(runner, lambda: [fspath(path)], fspath(path), choices, decoding, skip_bad)


def _load(
    runner: Runner, read: Callable[[], Read], name: str, choices: Choices, decoding: Decoding, skip_bad: bool
) -> LoadReceipt:
    def run(job: Load) -> None:
        named = job.feed.listener.refusals
        try:
            job.run(read(), name)
        except RecordError as error:
            raise RecordError("; ".join([*named[:_ROWS_NAMED], str(error)])) from None
        if job.feed.refused and not skip_bad:
            raise RecordError(
                f"{'; '.join(named[:_ROWS_NAMED])}. Nothing was loaded: skip_bad=True keeps the good rows"
            )

    if not isinstance(runner, Embedded):
        # Kafka takes nothing back, so all is read once before any is sent.
        run(Load(None, replace(choices, dry_run=True), decoding, Listener()))
    with runner.atomic() if isinstance(runner, Embedded) else nullcontext():
        before = runner.estimate()
        run(job := Load(runner, choices, decoding, heard := Listener()))
    returned = max(0, runner.estimate().returned - before.returned)
    notes = (*heard.refusals, *heard.notes)
    return LoadReceipt(job.counts["add"], job.counts["delete"], job.feed.refused, returned, notes)
