"""`load` and `label` killed, or out of disk, part of the way through."""

import json
import resource
import signal
import subprocess

import pytest

from kgacc import Monitor

from ..helpers import KGACC, figures, graph, run, wait_for

ADDS = graph(15_000)
LABELS = [{**d, "label": d["o"] == "right"} for d in ADDS[:45_000]]


@pytest.fixture(scope="module")
def expected():
    monitor = Monitor()
    monitor.apply(ADDS)
    loaded = figures(monitor.estimate())
    monitor.label(LABELS)
    return {"load": loaded, "label": figures(monitor.estimate())}


def done(command, state):
    with Monitor(state=state) as monitor:
        return monitor.estimate().triples if command == "load" else monitor.estimate().labelled


def kill_midway(command, state, files):
    with subprocess.Popen([*KGACC, command, "--state", state, *files]) as process:
        wait_for(lambda: done(command, state))
        process.kill()
    assert process.returncode == -signal.SIGKILL


def fill_the_disk(command, state, files):
    """A limit on the size of files fails writes as a full disk does, and needs no privileges."""
    most = 2 * 2**20 if command == "load" else 5 * 2**20

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))

    result = run(command, "--state", state, *files, status=1, preexec_fn=limit)
    assert "cannot use the state in" in result.stderr
    assert f" {done(command, state):,} " in result.stdout


@pytest.mark.parametrize("fault", [kill_midway, fill_the_disk])
@pytest.mark.parametrize("command", ["load", pytest.param("label", marks=pytest.mark.long)])
def test_what_was_done_stays_and_running_it_again_finishes(command, fault, expected, tmp_path):
    state, records = tmp_path / "state", ADDS if command == "load" else LABELS
    # A file's end is a commit, so there are many for the fault to fall between.
    files = {tmp_path / f"{at}.jsonl": records[at : at + 5000] for at in range(0, len(records), 5000)}
    for file, part in files.items():
        file.write_text("".join(json.dumps(record) + "\n" for record in part))
    with Monitor(state=state) as monitor:
        monitor.apply(ADDS if command == "label" else [])
    fault(command, state, files)
    assert 0 < done(command, state) < len(records)
    run(command, "--state", state, *files)
    assert figures(Monitor(state=state).estimate()) == expected[command]
