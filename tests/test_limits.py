"""Input past each limit is refused by name, under a cap on memory and processor time."""

import gzip
import json
import os
import resource
import sys

import pytest

from kgacc import Monitor, RecordError
from kgacc.core.shard import graph

from .helpers import run

CAPS = {resource.RLIMIT_DATA: 2**30, resource.RLIMIT_CPU: 60}


def capped_load(*arguments):
    def cap():
        for kind, limit in CAPS.items():
            resource.setrlimit(kind, (limit, limit))

    # Each thread of numpy's reserves memory of its own.
    env = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    return run("load", *arguments, status=1, preexec_fn=cap, env=env).stderr


@pytest.mark.parametrize("suffix", ["nt", "ttl", "rdfp", "csv", "jsonl"])
def test_a_line_of_two_gigabytes(tmp_path, suffix):
    file = tmp_path / f"endless.{suffix}.gz"
    file.write_bytes(
        gzip.compress(b'{"s": "') + gzip.compress(b"x" * 2**24) * (128 if suffix != "jsonl" else 8)
    )
    assert "longer than 16,777,216 characters" in capped_load("--state", tmp_path, file)


def test_too_many_strata(tmp_path):
    file = tmp_path / "a.csv"
    file.write_text("s,p,o,batch\n" + "".join(f"{n},p,o,{n}\n" for n in range(graph.MAX_STRATA + 1)))
    assert "over 100,000 strata" in capped_load("--state", tmp_path, "--stratify-by", "batch", file)


ADDS = [{"s": "a", "p": "p", "o": str(n), "source": str(n % 5)} for n in range(10)]


def test_a_call_with_one_stratum_too_many_changes_nothing(monkeypatch):
    monkeypatch.setattr(graph, "MAX_STRATA", 4)
    monitor = Monitor(stratify_by="source")
    monitor.apply(ADDS[:4])
    with pytest.raises(RecordError, match="strata"):
        monitor.apply(ADDS[::-1])
    monitor.apply([ADDS[5], {**ADDS[0], "source": None}])
    assert monitor.estimate().triples == 5


def test_a_worker_rejects_the_adds_of_one_stratum_too_many_and_goes_on(deployment):
    lowered = "from kgacc.core.shard import graph; graph.MAX_STRATA = 4; from kgacc.cli import main; main()"
    deployment.start(launcher=[sys.executable, "-c", lowered], stratify_by="source")
    deployment.send("deltas", ADDS)
    assert deployment.estimate().triples == 8
    rejected = [(r["offset"], json.loads(r["value"])) for r in deployment.records("rejected")]
    assert rejected == [(4, ADDS[4]), (9, ADDS[9])]
