import csv
import io
import json
import os
import pty
import socket
import subprocess

import pytest

from streams.broker import free_port

from ..helpers import KGACC, data_path, graph, labelled_truth, run, schema, wait_for


@pytest.fixture
def state(tmp_path):
    flags = ["--state", tmp_path / "state"]
    run("load", *flags, "-", input=json.dumps(graph(500)))
    return flags


def estimate(*flags, **options):
    return json.loads(run("estimate", "--json", *flags, **options).stdout)


@pytest.mark.long_on_kafka
def test_a_real_graph_from_load_to_ok(target, tmp_path):
    truth, sheet = labelled_truth("nell"), tmp_path / "sheet.csv"
    assert "1,860 adds and 0 deletes" in run("load", *target, data_path("labelled/nell.csv")).stdout
    for line in run("tasks", *target).stdout.splitlines():
        schema("task").validate(json.loads(line))
    while rows := list(csv.DictReader(io.StringIO(run("tasks", *target, "--format", "csv").stdout))):
        assert {row["verdict"] for row in rows} == {""}
        with sheet.open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(
                {**r, "verdict": "correct" if truth[r["s"], r["p"], r["o"]] else "wrong"} for r in rows
            )
        assert run("label", *target, sheet).stderr == ""
    result = estimate(*target)
    assert (result["status"], result["triples"]) == ("ok", 1860)
    assert result["low"] < sum(truth.values()) / len(truth) < result["high"]
    assert f"{result['accuracy']:.1%}, 95% interval" in run("estimate", *target).stdout

    assert "Stored 1,860 labels" in run("label", *target, data_path("labelled/nell.csv")).stdout
    assert "91.3%, by the labellers' verdicts on every triple" in run("estimate", *target).stdout


def test_bad_rows_are_named_and_good_ones_kept(target, tmp_path):
    (tmp_path / "a.csv").write_text("s,p,o\na,b,c\nd,e\nf,g,h\n")
    result = run("load", *target, "a.csv", cwd=tmp_path, status=1)
    assert result.stderr.startswith("a.csv, line 3: ")
    assert "2 adds and 0 deletes" in result.stdout
    assert "1 refused" in result.stdout
    run("load", *target, "--delete", "-", input="subject\nf\n")
    assert estimate(*target)["triples"] == 1
    unknown = run("label", *target, "-", input=json.dumps({"id": "t" + "0" * 30, "verdict": "wrong"}))
    assert "Unmatched: 1 id" in unknown.stderr


def test_follow_shows_a_pipe_that_stays_open(target):
    run("load", *target, "-", input="")
    follow = subprocess.Popen([*KGACC, "estimate", "--follow", "--json", *target], stdout=subprocess.PIPE)
    try:
        assert json.loads(follow.stdout.readline())["triples"] == 0
        with subprocess.Popen([*KGACC, "load", *target, "-"], stdin=subprocess.PIPE) as load:
            load.stdin.write(b'{"s": "a", "p": "b", "o": "c"}\n')
            load.stdin.flush()
            wait_for(lambda: json.loads(follow.stdout.readline())["triples"] == 1)
    finally:
        follow.terminate()
    assert (load.returncode, follow.wait()) == (0, 0)


def test_labels_saved_by_excel(state, tmp_path):
    a, b, c = [
        t["id"] for line in run("tasks", *state).stdout.splitlines() for t in json.loads(line)["triples"]
    ][:3]
    sheet = tmp_path / "labels.csv"
    sheet.write_bytes(f"\ufeffid;label\r\n{a};TRUE\r\n{b}; Wrong \r\n{c};\r\n4.2E+15;1\r\n".encode())
    result = run("label", *state, sheet, status=1)
    assert result.stdout == "Stored 2 labels; 1 left blank; 1 refused.\n"
    assert "line 5: id: '4.2E+15'" in result.stderr
    assert c in run("tasks", *state).stdout


def test_users_text_stays_text(tmp_path):
    flags = ["--state", tmp_path, "--stratify-by", "source"]
    adds = [{"s": "=1+1", "p": "@x", "o": "-5", "source": "\x1b[2J"}, {"s": "b", "p": "+c", "o": "\t=d"}]
    run("load", *flags, "-", input=json.dumps(adds))
    sheet = run("tasks", *flags, "--format", "csv").stdout
    cells = {(row["s"], row["p"], row["o"]) for row in csv.DictReader(io.StringIO(sheet))}
    assert cells == {("'=1+1", "'@x", "-5"), ("b", "'+c", "'\t=d")}
    assert "\\x1b[2J" in run("estimate", *flags).stdout
    run("label", *flags, "-", input=sheet.replace(",\n", ",1\n"))
    assert estimate(*flags)["accuracy"] == 1


def test_reading_with_other_settings_stores_none(state):
    before = estimate(*state)
    assert estimate(*state, "--epsilon", "0.02")["epsilon"] == 0.02
    assert estimate(*state, env={**os.environ, "KGACC_CONFIDENCE": "0.9"})["confidence"] == 0.9
    assert estimate(*state) == before
    assert "seed is 0 in the stored state, not 3" in run("tasks", *state, "--seed", 3, status=2).stderr
    run("settings", *state, "--epsilon", "0.02")
    assert estimate(*state)["epsilon"] == 0.02


def test_progress_shows_on_a_terminal(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(graph(100)))
    terminal, child = pty.openpty()
    env = {**os.environ, "TERM": "xterm"}
    subprocess.run([*KGACC, "load", "a.json"], cwd=tmp_path, stderr=child, check=True, env=env)
    assert b"a.json" in os.read(terminal, 65536)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("estimate", 1, "there is no state in kgacc-state"),
        ("load nowhere.csv", 2, "does not exist"),
        ("load - --epsilon 5", 2, "epsilon: expected a number < 0.5"),
        ("load - --m some", 2, "--m takes INTEGER|all"),
        ("load - --encoding none", 2, "not a known encoding"),
        ("tasks --broker nowhere", 2, "expected HOST:PORT"),
        ("tasks --broker 127.0.0.1:1 --state x", 2, "not both"),
    ],
)
def test_mistakes_get_a_clear_error_and_leave_nothing(arguments, status, cause, tmp_path):
    assert cause in run(*arguments.split(), status=status, cwd=tmp_path, input="").stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["load -", "estimate", "worker"])
def test_an_unreachable_broker_is_one_line(command, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    [line] = run(*command.split(), "--broker", address, status=1, cwd=tmp_path, input="").stderr.splitlines()
    assert line.startswith(f"Error: cannot reach Kafka at {address}")


def test_a_server_that_never_answers_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        [line] = run(
            "estimate", "--broker", f"127.0.0.1:{silent.getsockname()[1]}", status=1
        ).stderr.splitlines()
    assert "no answer" in line


@pytest.mark.parametrize("format_", ["jsonl", "csv"])
def test_exported_labels_read_back(target, tmp_path, format_):
    adds = [{"s": "=a", "p": "b", "o": o} for o in ("007", "x,\ny", "z")]
    run("load", *target, "-", input=json.dumps(adds))
    ids = {t["o"]: t["id"] for t in json.loads(run("tasks", *target).stdout)["triples"]}
    said = [("007", "@desk", "wrong"), ("z", "a", "wrong"), ("z", "b", "correct"), ("z", "c", "correct")]
    labels = [{"id": ids[o], "by": by, "verdict": verdict, "time": 1e9} for o, by, verdict in said]
    run("label", *target, "-", input=json.dumps(labels))
    exported = run("export", *target).stdout
    assert [json.loads(line)["time"] for line in exported.splitlines()] == ["2001-09-09T01:46:40.000000Z"] * 4
    assert json.loads(run("export", *target, "--wrong").stdout) == {"id": ids["007"], **adds[0]}

    copy = ["--state", tmp_path / "copy"]
    run("load", *copy, "-", input=json.dumps(adds))
    run("label", *copy, "-", input=run("export", *target, "--format", format_).stdout)
    assert run("export", *copy).stdout == exported
