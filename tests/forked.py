"""Runs the kgacc command in a fork of a process that has done the imports, which take most of its time."""

import multiprocessing
import os
import signal
import sys
from pathlib import Path
from subprocess import CompletedProcess, TimeoutExpired
from tempfile import TemporaryDirectory

from .seeded import fix_the_seed

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        __name__,
        "kgacc.cli",
        "kgacc.web.server",
        "streams.client",
        "streams.worker.process",
        "scipy.special",
        "faust.transport.drivers.aiokafka",
    ]
)


class Forked:
    """With the methods of `subprocess.Popen`. `streams` are the paths of its input, output and errors."""

    def __init__(self, arguments, streams, cwd=None, env=None):
        for path in streams:
            path.touch()
        arguments = list(map(str, arguments)), streams, cwd or Path.cwd(), dict(env or os.environ)
        self._process = _context.Process(target=_main, args=arguments)
        self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise TimeoutExpired("kgacc", timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self._process.kill()


def run_forked(arguments, input="", cwd=None, env=None):
    with TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("in", "out", "err")]
        streams[0].write_text(input)
        process = Forked(arguments, streams, cwd, env)
        try:
            process.wait()
        finally:
            process.kill()
        return CompletedProcess(arguments, process.returncode, streams[1].read_text(), streams[2].read_text())


def _main(arguments, streams, cwd, environment):
    from kgacc.cli import main

    if not environment.get("RANDOM_SEED"):
        fix_the_seed()
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | (os.O_APPEND if number else 0)), number)
    sys.stdin, sys.argv = open(0, closefd=False), ["kgacc", *arguments]  # noqa: SIM115
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    if traps := environment.get("TRAPS"):
        from .faults.launcher import set_traps

        assert Path(traps).is_dir()
        set_traps()
    main()
