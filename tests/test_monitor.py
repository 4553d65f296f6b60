import dataclasses
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import kgacc
from kgacc import Monitor, RecordError, SettingsError, StateError
from kgacc.core.evaluator.evaluator import Evaluator

from .helpers import answer_all, figures, graph, verdicts

T = {"s": "a", "p": "b", "o": "c"}


@pytest.mark.parametrize("bad", [{"s": "x"}, {**T, "o": "\ud800"}, "text", None])
def test_a_bad_record_raises_and_changes_nothing(bad):
    monitor = Monitor()
    monitor.apply(graph(50))
    before = monitor.estimate(), monitor.tasks()
    with pytest.raises(RecordError, match="record 2"):
        monitor.apply([T, bad])
    with pytest.raises(RecordError, match="record 2"):
        monitor.label([verdicts(monitor.tasks())[0], bad])
    assert (monitor.estimate(), monitor.tasks()) == before


def test_an_interrupted_call_changes_nothing(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monitor = Monitor()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Evaluator, "evaluate", interrupt)
        monitor.apply(graph(50))
    monitor.apply([T])
    assert monitor.estimate().triples == 1


def test_records_come_out_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        Monitor().estimate().accuracy = 1


def test_state_and_settings_persist(tmp_path):
    with Monitor(state=tmp_path, seed=7, epsilon=0.08) as monitor:
        monitor.apply(graph(1000))
        answer_all(monitor, at_once=1)
        before = monitor.estimate()
    assert before.reason == "restored"
    assert Monitor(state=tmp_path).estimate() == before
    tighter = Monitor(state=tmp_path, epsilon=0.03)
    assert (tighter.estimate().reason, tighter.estimate().labelled) == ("exceeded", before.labelled)


@pytest.mark.parametrize("change", [{"seed": 8}, {"m": 5}])
def test_the_samples_shape_cannot_change(tmp_path, change):
    Monitor(state=tmp_path, seed=7).apply(graph(1))
    with pytest.raises(SettingsError, match=f"^{next(iter(change))} is .* in the stored state"):
        Monitor(state=tmp_path, **change)


@pytest.mark.parametrize(
    "bad",
    [{"epsilon": 5}, {"epsilon": float("nan")}, {"confidence": 1}, {"m": 0}, {"epsilom": 1}, {"seed": "x"}],
)
def test_bad_settings_are_named(bad):
    with pytest.raises(SettingsError, match=next(iter(bad))):
        Monitor(**bad)


def test_a_newer_format_and_a_foreign_file_are_refused(tmp_path):
    Monitor(state=tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "kgacc.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(StateError, match="format version 99"):
        Monitor(state=tmp_path)
    (tmp_path / "kgacc.sqlite").write_text("not a database, though long enough to be read as one" * 9)
    with pytest.raises(StateError, match="not a database"):
        Monitor(state=tmp_path)


def test_several_processes_share_a_directory(tmp_path):
    script = """if True:
        import sys, kgacc
        monitor = kgacc.Monitor(state=sys.argv[1], seed=0)
        for i in range(40):
            monitor.apply({"s": f"e{i}-{j}", "p": sys.argv[2], "o": "x"} for j in range(25))
            monitor.label({"s": f"e{i}-0", "p": sys.argv[2], "o": "x", "verdict": "correct"})
    """
    writers = [subprocess.Popen([sys.executable, "-c", script, tmp_path, name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    alone = Monitor()
    alone.apply({"s": f"e{i}-{j}", "p": p, "o": "x"} for p in "abc" for i in range(40) for j in range(25))
    alone.label({"s": f"e{i}-0", "p": p, "o": "x", "verdict": "correct"} for p in "abc" for i in range(40))
    shared = Monitor(state=tmp_path)
    assert (figures(shared.estimate()), shared.tasks()) == (figures(alone.estimate()), alone.tasks())


def test_threads_share_a_monitor():
    monitor, adds = Monitor(), graph(40)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(monitor.apply, adds))
    assert monitor.estimate().triples == len(adds)


def test_the_library_loads_no_kafka_web_or_file_code():
    script = "import sys, kgacc; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert kgacc.Monitor.__module__ in loaded
    assert not {"streams", "aiokafka", "faust", "aiohttp", "kgacc.formats", "click"} & set(loaded)


def test_a_directory_that_was_replaced_is_not_written_to(tmp_path):
    triple = {"s": "a", "p": "b", "o": "c"}
    with Monitor(state=tmp_path / "state") as old:
        old.apply(triple)
        shutil.rmtree(tmp_path / "state")
        with Monitor(state=tmp_path / "state") as new:
            new.apply([triple, triple | {"s": "z"}])
            with pytest.raises(StateError, match="removed or replaced"):
                old.label(triple | {"verdict": "wrong"})
            old.close()
            new.label(triple | {"verdict": "correct"})
    with Monitor(state=tmp_path / "state") as again:
        assert (again.estimate().triples, again.estimate().labelled) == (2, 1)
