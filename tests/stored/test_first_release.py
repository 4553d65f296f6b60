"""The first release's own code, taken from git, beside this one."""

import json
import subprocess
import sys
import tarfile
from io import BytesIO

import pytest

import kgacc
from kgacc import Monitor

from ..helpers import ROOT, answer_all, deletes, figures, graph, verdicts

FIRST_RELEASE = "b5703cd"
ADDS = graph(400, 0.8, source="a")


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """The command that runs it."""
    archive = subprocess.run(
        ["git", "archive", FIRST_RELEASE, "kgacc", "streams"], cwd=ROOT, capture_output=True
    )
    if archive.returncode:
        pytest.skip(f"this checkout's history lacks {FIRST_RELEASE}")
    folder = tmp_path_factory.mktemp("first")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    start = (
        f"import sys; sys.path.insert(0, {str(folder)!r}); import kgacc.core.board, kgacc.cli as c; c.main()"
    )
    return [sys.executable, "-c", start]


def test_its_commands_work_against_a_new_worker(old, deployment):
    def run(*arguments, records=None):
        command = [*old, *arguments, *deployment.flags, "--stratify-by", "source"]
        return subprocess.check_output(command, input=json.dumps(records), text=True)

    deployment.start(stratify_by="source", shards=1).wait_ready()
    run("load", "-", records=ADDS)
    tasks = deployment.tasks()
    assert [json.loads(line)["id"] for line in run("tasks").splitlines()] == [task.id for task in tasks]
    run("label", "-", records=verdicts(tasks))
    theirs, ours = json.loads(run("estimate", "--json")), deployment.estimate()
    assert (theirs["triples"], theirs["low"], theirs["labelled"]) == (len(ADDS), ours.low, ours.labelled)
    assert len(run("export").splitlines()) == ours.labelled > 0


def test_its_worker_stops_beside_a_new_one_and_cannot_come_back(old, deployment):
    monitor = Monitor()

    def both(deltas):
        for runner in (deployment, monitor):
            runner.apply(deltas)

    first = deployment.start("a", launcher=old, shards=2).wait_ready()
    both(ADDS[::2])
    labels = verdicts(deployment.tasks())
    deployment.label(labels)
    monitor.label(labels)
    new = deployment.start("b")
    both(ADDS[1::4])
    assert first.process.wait(90) == 1
    assert "has format version 2" in first.log and "upgrade kgacc" in first.log
    # The old evaluator may have answered for all that came before it stopped. These only the new one sees.
    both(ADDS[3::4])
    assert figures(deployment.estimate()) == figures(monitor.estimate())
    new.stop()

    both(deletes([add for add in ADDS[:300] if add["o"] == "right"]))
    again = deployment.start("a", launcher=old)
    assert again.process.wait(90) == 1 and "upgrade kgacc" in again.log
    deployment.start("a")
    assert answer_all(deployment) == answer_all(monitor)
    assert figures(deployment.estimate()) == figures(monitor.estimate())


LIST_NAMES = """
import inspect, json, kgacc, kgacc.metrics
from kgacc.cli import cli

names = [*kgacc.__all__, *(f"metrics.{name}" for name in kgacc.metrics.__all__)]
for command in cli.commands.values():
    for option in command.params:
        flags = [*option.opts, *option.secondary_opts, *filter(None, [option.envvar])]
        names += [f"{command.name} {x}" for x in (*flags, *getattr(option.type, "choices", ()))]
for function in (*filter(inspect.isfunction, vars(kgacc.Monitor).values()), kgacc.metrics.evaluate):
    if function.__name__ == "__init__" or not function.__name__.startswith("_"):
        names += [f"{function.__name__} {x}" for x in enumerate(inspect.signature(function).parameters)]
print(json.dumps(names))
"""


def test_every_name_argument_and_option_is_still_there(old):
    first = old[-1].replace("c.main()", "c") + LIST_NAMES
    before, now = (
        set(json.loads(subprocess.check_output([sys.executable, "-c", code]))) for code in (first, LIST_NAMES)
    )
    assert (len(before) > 300, before - now, "judge --url" in now - before) == (True, set(), True)


def test_results_are_built_and_hashed_as_they_were():
    triple = kgacc.Triple("t", "s", "p", "o", None)
    stratum = kgacc.Stratum("all", 1, None, 0.0, 1.0, None, False)
    cut = kgacc.RecallAtK(20, None, None)
    head = 1, "", "ok", "changed", 0.5, 0.0, 1.0, 0.5, 0.05, 0.95, 1, 1, 1, 0, 0.0, 0, 0.0, None, 0, 0, ""
    estimate = kgacc.Estimate(*head, (stratum,), None, 1, 0.1, 0.2, 0.3, 0.4, (cut,))
    assert (estimate.strata, estimate.f1, estimate.recall_at_k) == ((stratum,), 0.4, (cut,))
    built = [
        estimate,
        kgacc.Estimate(*head, (), None),
        kgacc.Task("k", "open", 1, "s", (triple,)),
        kgacc.LabelReceipt(1, ()),
    ]
    monitor = Monitor()
    monitor.apply(ADDS)
    for by in "ab":
        receipt = monitor.label({**add, "verdict": "unsure", "by": by} for add in ADDS[::9])
    given = [receipt, monitor.estimate(), *monitor.tasks()]
    assert len({*built, *given}) == len(built) + len(given)
