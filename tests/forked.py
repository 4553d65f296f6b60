"""Runs the kgacc command in a fork of a process that has done the imports, which take most of its time."""

import multiprocessing
import os
import sys
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([__name__, "kgacc.cli", "streams.client", "scipy.special"])


def run_forked(arguments, input="", cwd=None):
    with TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("in", "out", "err")]
        streams[0].write_text(input)
        process = _context.Process(
            target=_main, args=(arguments, streams, cwd or Path.cwd(), dict(os.environ))
        )
        process.start()
        try:
            process.join()
        finally:
            process.kill()
        return CompletedProcess(arguments, process.exitcode, streams[1].read_text(), streams[2].read_text())


def _main(arguments, streams, cwd, environment):
    from kgacc.cli import main

    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), number)
    sys.stdin, sys.argv = open(0, closefd=False), ["kgacc", *arguments]  # noqa: SIM115
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    main()
