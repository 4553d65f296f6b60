"""Each N.sql.gz is a dump of the state that `history` left under a released format. Never make one again."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from kgacc import Monitor

from ..helpers import answer_all, deletes, figures

SETTINGS = {"seed": 3, "stratify_by": "source", "epsilon": 0.1}
ADDS = [
    {"s": f"é{n // 4}", "p": f"p{n % 4}", "o": "right" if n % 7 else "wrong"}
    | {"source": "ab"[n // 600], "batch": "1", "score": n / 1200, "evidence": f"page {n}"}
    for n in range(1200)
]

# What each release itself made of its dump.
RELEASED = {
    1: {"accuracy": 0.929475587703, "low": 0.44579358196, "high": 0.966175195143, "triples": 1153}
    | {"labelled": 600, "hours": 6.111111, "ghosts": 47, "checksum": "e2bd094800b8aa1e", "gold": 13}
}


def history(monitor):
    monitor.apply(ADDS)
    monitor.apply({**add, "graph": "copy"} for add in ADDS[:20])
    monitor.apply_gold([*ADDS[::100], {"s": "é0", "p": "p", "o": "absent"}])
    monitor.label({**add, "label": add["o"] == "right", "by": "desk 1", "time": 1} for add in ADDS[:600])
    monitor.label({**add, "verdict": "unsure", "by": "desk 2", "time": 2} for add in ADDS[:10])
    monitor.apply(deletes(ADDS[:350:7], cause="audit"))


@pytest.mark.parametrize("version", RELEASED)
def test_stored_state_opens_whole_and_goes_on(version, tmp_path):
    with closing(sqlite3.connect(tmp_path / "kgacc.sqlite")) as db:
        db.executescript(gzip.decompress(Path(__file__).with_name(f"{version}.sql.gz").read_bytes()).decode())
    with Monitor(state=tmp_path) as stored, Monitor(**SETTINGS) as fresh:
        history(fresh)
        stored.apply([])
        assert {name: getattr(stored.estimate(), name) for name in RELEASED[version]} == RELEASED[version]
        assert stored.tasks() == fresh.tasks() != []
        assert list(stored._runner.labels()) == list(fresh._runner.labels())
        for monitor in (stored, fresh):
            monitor.apply(deletes(ADDS[::3]))
            answer_all(monitor)
        assert figures(stored.estimate()) == figures(fresh.estimate())
        assert stored.estimate().ghosts and stored.estimate().gold == 13
