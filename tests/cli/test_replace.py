"""A snapshot replaces the graph whole, or changes nothing."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from kgacc import Monitor, RecordError, StateError
from kgacc.core.inputs import DELTAS
from kgacc.core.records.delta import Delta
from streams.client import Client
from streams.kafka.cluster import Cluster
from streams.kafka.topics import Topics

from ..helpers import run, running, wait_for


def snapshot(first, last, **attributes):
    return [{"s": f"e{n}", "p": "p", "o": "o", **attributes} for n in range(first, last)]


def load(target, adds, *flags, status=0):
    return run("load", "-", *flags, *target, input=json.dumps(adds), status=status)


def held(target):
    return sorted(run("export", "--graph", *target).stdout.splitlines())


@pytest.mark.long_on_kafka
def test_one_that_would_leave_under_half_changes_nothing_without_a_yes(target):
    load(target, snapshot(0, 500, source="wiki", batch="b1"))
    before = held(target)
    cut = load(target, snapshot(490, 540), "--replace", status=1)
    assert "50 of the 500 triples" in cut.stderr and "--yes" in cut.stderr
    assert "1 of the 500" in load(target, snapshot(0, 1), "--replace", "--source", "crm", status=1).stderr
    assert "50 of the 500" in load(target, snapshot(0, 50), "--replace", "--dry-run").stderr
    assert held(target) == before
    # The size counts, and not how many triples are new.
    assert "250 adds and 500 deletes" in load(target, snapshot(500, 750), "--replace").stdout
    assert "has 5 triples" in load(target, snapshot(0, 5), "--replace", "--yes").stdout


def test_sizes_are_in_triples_whatever_their_graphs_and_sources(tmp_path):
    monitor = Monitor()
    monitor.apply(add | {"graph": name} for add in snapshot(0, 100, source="a") for name in "ghi")
    monitor.replace(snapshot(0, 60))
    monitor.apply(snapshot(0, 20, source="b"))
    with pytest.raises(RecordError, match=r"21 of the 60 triples.*shrink=True"):
        monitor.replace(snapshot(59, 60), source="a", keep_other_sources=True)
    (file := tmp_path / "one.json").write_text(json.dumps(snapshot(0, 1)))
    assert monitor.load(file, replace=True, shrink=True).deletes == 59


def test_two_that_overlap_leave_one_snapshot_or_the_other(target, tmp_path):
    load(target, snapshot(0, 1500))
    for name in "ab":
        os.mkfifo(tmp_path / f"{name}.json")
    flags = [*map(str, target), "--replace"]
    with (
        running("load", str(tmp_path / "a.json"), *flags, stderr=subprocess.PIPE) as a,
        running("load", str(tmp_path / "b.json"), *flags, stderr=subprocess.PIPE) as b,
    ):
        # Opening a pipe waits for its reader, so both have begun before either has its snapshot.
        with (tmp_path / "a.json").open("w") as first, (tmp_path / "b.json").open("w") as second:
            json.dump(snapshot(500, 2000), first)
            json.dump(snapshot(0, 1000) + snapshot(2000, 2500), second)
        assert {a.wait(90), b.wait(90)} in ({0}, {0, 1})
    subjects = {json.loads(line)["s"] for line in held(target)}
    assert subjects in [
        {f"e{n}" for n in own} for own in (range(500, 2000), [*range(1000), *range(2000, 2500)])
    ]


@pytest.mark.kafka
def test_on_kafka_the_later_one_stops_the_earlier(deployment):
    deployment.start(shards=1)
    deployment.apply(snapshot(0, 10))
    earlier = Client(Cluster(deployment.address), Topics(deployment.name), 60)
    with (
        closing(earlier),
        pytest.raises(StateError, match="later --replace has taken over"),
        earlier.replacing(),
    ):
        earlier.apply(DELTAS, [Delta("sent", "p", "o")])
        with ThreadPoolExecutor() as pool:
            pool.submit(load, deployment.flags, snapshot(5, 15), "--replace").result()
        earlier.apply(DELTAS, [Delta("e7", op="delete")])
    assert {json.loads(line)["s"] for line in held(deployment.flags)} == {f"e{n}" for n in range(5, 15)}


@pytest.mark.long
def test_one_that_is_killed_changes_nothing_and_leaves_no_file(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    load(target := ["--state", str(tmp_path / "state")], snapshot(0, 5))
    (file := tmp_path / "a.csv").write_text("s,p,o\n" + "".join(f"e{n},q,{n:0200}\n" for n in range(300_000)))
    with running(
        "load", "--replace", str(file), *target, env=os.environ | {"TMPDIR": str(scratch)}
    ) as process:
        # Its files have no names, so only what it has written shows that it is at work.
        wait_for(lambda: psutil.Process(process.pid).io_counters().write_chars > 140 * 10**6)
        process.kill()
    assert (process.returncode, list(scratch.iterdir()), len(held(target))) == (-9, [], 5)
