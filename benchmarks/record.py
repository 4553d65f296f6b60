"""Speed and size as the record grows, beside an earlier release in the same run.

usage: python -m benchmarks.record [--against COMMIT] [--rounds N] [labels] [load]
"""

import argparse
import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from io import BytesIO
from pathlib import Path
from statistics import median
from urllib.request import urlopen

STRATA, ENTITIES, LABELS, TRIPLES = 200, 600, 50_000, 3_000_000
ROOT = Path(__file__).parent.parent
LAST_RELEASE = "8cfd14b"


def seconds(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def build(state: Path) -> None:
    """Each stratum has a margin of its own, so that all the labels are in use."""
    from kgacc import Monitor

    rng = random.Random(0)
    with Monitor(
        state=state, seed=0, stratify_by="source", stratum_epsilon=0.04, large_share=0.001
    ) as monitor:
        monitor.apply(
            {"s": f"e{n}", "p": f"p{p}", "o": str(int(rng.random() < 0.85)), "source": f"s{n % STRATA}"}
            for n in range(STRATA * ENTITIES)
            for p in range(rng.randint(1, 5))
        )
        while monitor.estimate().labelled < LABELS:
            monitor.label({"id": t.id, "label": t.o} for task in monitor.tasks() for t in task.triples)


def measure(state: Path) -> dict[str, float]:
    from kgacc import Monitor

    def stored_bytes() -> int:
        with closing(sqlite3.connect(state / "kgacc.sqlite")) as db:
            return int(db.execute("SELECT sum(length(k) + length(v)) FROM kv").fetchone()[0])

    with Monitor(state=state) as monitor:
        labels = iter([{"id": t.id, "label": t.o} for task in monitor.tasks() for t in task.triples])
        found = {"the first label after opening, s": seconds(lambda: monitor.label(next(labels)))}
        found["one label, s"] = median([seconds(lambda: monitor.label(next(labels))) for _ in range(9)])
        before = stored_bytes()
        monitor.mark("now")
        found["a mark, MB"] = (stored_bytes() - before) / 1e6
        monitor.mark("also")
        monitor.apply({"s": "one more", "p": "p", "o": "1", "source": "s0"})
        found["the report, with two marks, s"] = seconds(monitor.report)
    command = [sys.executable, "-m", "kgacc", "serve", "--port", "0", "--state", str(state)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        url = server.stdout.readline().split()[1]

        def label() -> None:
            urlopen(f"{url}api/labels", json.dumps(next(labels)).encode()).read()
            urlopen(f"{url}api/estimate").read()

        found["one label and the estimate from `serve`, s"] = median([seconds(label) for _ in range(9)])
        server.terminate()
    return found


def release(commit: str, scratch: Path) -> Path:
    """A folder with that commit's packages, and today's benchmarks."""
    archive = subprocess.check_output(["git", "archive", commit, "kgacc", "streams"], cwd=ROOT)
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(folder := scratch / "earlier", filter="data")
    (folder / "benchmarks").symlink_to(ROOT / "benchmarks")
    return folder


def in_release(folder: Path, *arguments: object) -> str:
    env = {**os.environ, "PYTHONPATH": str(folder)}
    return subprocess.check_output([sys.executable, *map(str, arguments)], cwd=folder, env=env, text=True)


def labels(folder: Path, scratch: Path) -> dict[str, float]:
    if not (built := scratch / f"built-{folder.name}").exists():
        in_release(folder, __file__, "--build", built)
    shutil.copytree(built, state := scratch / "state")
    found: dict[str, float] = json.loads(in_release(folder, __file__, "--measure", state))
    shutil.rmtree(state)
    return found


def load(folder: Path, scratch: Path) -> dict[str, float]:
    if not (file := scratch / "graph.nt").exists():
        with file.open("w") as out:
            for n in range(TRIPLES):
                terms = f"e/{n // 9 * 2654435761 % 10**9}", f"property/{n % 50}", f"v/{n * 40503 % 10**9}"
                out.write("".join([f"<http://ex.org/{term}> " for term in terms]) + ".\n")
    took = seconds(partial(in_release, folder, "-m", "kgacc", "load", file, "--state", scratch / "state"))
    shutil.rmtree(scratch / "state")
    return {"`load` of 3 million N-Triples, s": took}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["labels", "load"])
    parser.add_argument("--against", default=LAST_RELEASE)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.build or given.measure:
        print(json.dumps(build(given.build) if given.build else measure(given.measure)))
        return
    with tempfile.TemporaryDirectory() as scratch:
        old = release(given.against, Path(scratch))
        print(f"| case | {given.against} | now | ratio |\n" + "|---" * 4 + "|")
        for part in given.parts:
            job = {"labels": labels, "load": load}[part]
            pairs = [(job(old, Path(scratch)), job(ROOT, Path(scratch))) for _ in range(given.rounds)]
            for name in pairs[0][0]:
                then, now = (median([pair[at][name] for pair in pairs]) for at in (0, 1))
                ratio = median([new[name] / earlier[name] for earlier, new in pairs])
                print(f"| {name} | {then:.3g} | {now:.3g} | {ratio:.2f} |", flush=True)


if __name__ == "__main__":
    main()
