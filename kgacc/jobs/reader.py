"""Reads large files in a second process, so that parsing runs beside the work of applying them."""

import gc
import os
import pickle
import signal
import stat
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

from ..core.errors import StateError
from ..core.inputs import DELTAS
from ..core.records.delta import Delta, packed, unpacked
from ..core.settings import Settings
from ..formats import layouts
from ..formats.decoding import Decoding
from ..formats.deltas import DeltaParser
from .feed import Feed, Listener

# Under this, starting a process costs more than it saves.
LEAST_BYTES = 2**25


def is_worth_it(paths: Sequence[str]) -> bool:
    with suppress(OSError):
        files = [os.stat(path) for path in paths]  # noqa: PTH116
        is_large = (
            all(stat.S_ISREG(x.st_mode) for x in files) and sum([x.st_size for x in files]) >= LEAST_BYTES
        )
        # Such a path means another file in another process.
        return (
            is_large
            and (os.cpu_count() or 1) > 1
            and not any(x == "-" or x.startswith(("/dev/", "/proc/")) for x in paths)
        )
    return False


def read_beside(
    feed: Feed[Delta], parser: DeltaParser, paths: Sequence[str], decoding: Decoding, settings: Settings
) -> None:
    """It has the effect of `feed.read`, on both the feed and the parser."""
    command = [
        sys.executable,
        "-P",
        "-c",
        f"import sys; sys.path = {sys.path!r}; import {__name__} as m; m.main()",
    ]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child,
        ExitStack() as file,
    ):
        assert child.stdin and child.stdout
        try:
            with child.stdin:
                pickle.dump((parser, list(paths), decoding, settings, feed.most_shown), child.stdin)
            while (message := pickle.load(child.stdout))[0] != "end":
                kind, *values = message
                if kind == "batch":
                    feed.deliver(unpacked(*values))
                elif kind == "file":
                    file.close()
                    advance = file.enter_context(feed.listener.reading(*values))
                elif kind == "advance":
                    advance(*values)
                elif kind == "failure":
                    raise values[0]
                else:
                    getattr(feed.listener, kind)(*values)
            _, feed.refusals, feed.doubt, feed.is_cut_short, parser.filtered, parser.filtered_examples = (
                message
            )
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise StateError("the process that read the files has died, perhaps for lack of memory") from None
        finally:
            child.kill()


class _Pipe(Listener):
    def __init__(self, out: IO[bytes], settings: Settings) -> None:
        self._out, self._kind = out, DELTAS.under(settings)

    def send(self, *message: Any) -> None:
        pickle.dump(message, self._out)
        self._out.flush()

    def note(self, text: str) -> None:
        self.send("note", text)

    def refuse(self, text: str) -> None:
        self.send("refuse", text)

    @contextmanager
    def reading(self, name: str, size: int | None) -> Iterator[Callable[[int, int], None]]:
        self.send("file", name, size)
        yield lambda done, records: self.send("advance", done, records)

    def deliver(self, deltas: list[Delta]) -> None:
        # As the embedded runner would.
        self.send("batch", *packed(self._kind.by_subject(deltas)))


def main() -> None:
    # An interrupt is the other process's to handle, and this one ends with it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    gc.set_threshold(200_000, 50, 50)
    parser, paths, decoding, settings, most_shown = pickle.load(sys.stdin.buffer)
    pipe = _Pipe(sys.stdout.buffer, settings)
    feed = Feed(layouts.DELTAS, parser, pipe.deliver, pipe, most_shown)
    try:
        feed.read(paths, decoding)
    except OSError as error:
        pipe.send("failure", error)
    pipe.send("end", feed.refusals, feed.doubt, feed.is_cut_short, parser.filtered, parser.filtered_examples)
