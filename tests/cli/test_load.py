import bz2
import csv
import gzip
import io
import json
import subprocess

import openpyxl
import pytest

from kgacc import Monitor

from ..formats.reading import read
from ..helpers import KGACC, data_path, deletes, figures, graph, run, verdicts, wait_for

NT = "".join(f'<x:s{n}> <x:{p}> "{n}" .\n' for n in range(50) for p in ("name", "label", "note"))


def estimate(target):
    return json.loads(run("estimate", "--json", *target).stdout)


def jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def history():
    folder = data_path("schemaorg-history")
    with (folder / "expected.tsv").open() as file:
        counts = [int(row["triples"]) for row in csv.DictReader(file, delimiter="\t")]
    *steps, final = sorted(path for path in folder.iterdir() if path.suffix != ".tsv")
    assert len(steps) == 30
    direct = Monitor()
    direct.apply(read(final.read_bytes(), final.name)[0])
    return list(zip(steps, counts, strict=True)), final, direct


@pytest.mark.long
def test_the_schema_org_history_embedded(tmp_path):
    steps, _, direct = history()
    monitor = Monitor(state=tmp_path)
    for path, count in steps:
        run("load", "--state", tmp_path, path)
        assert monitor.estimate().triples == count
    assert (figures(monitor.estimate()), monitor.tasks()) == (figures(direct.estimate()), direct.tasks())


@pytest.mark.long
def test_the_schema_org_history_as_kafka_messages(deployment):
    ((base, count), *patches), _, direct = history()
    deployment.start(format="rdfp")
    run("load", *deployment.flags, base)
    assert deployment.estimate().triples == count
    for path, count in patches:
        deployment.send("deltas", [path.read_bytes()])
        assert deployment.estimate().triples == count
    assert (figures(deployment.estimate()), deployment.tasks()) == (
        figures(direct.estimate()),
        direct.tasks(),
    )


@pytest.mark.long_on_kafka
def test_replacing_the_first_release_with_the_last(target):
    ((base, _), *_), final, direct = history()
    run("load", *target, base)
    preview = run("load", *target, "--replace", "--dry-run", final).stdout
    old, new = ({(d.s, d.p, d.o) for d in read(x.read_bytes(), x.name)[0]} for x in (base, final))
    difference = f"{len(new - old):,} adds and {len(old - new):,} deletes"
    assert difference in preview and estimate(target)["triples"] == len(old)
    assert difference in run("load", *target, "--replace", final).stdout
    assert estimate(target)["checksum"] == direct.estimate().checksum
    assert [json.loads(line)["id"] for line in run("tasks", *target).stdout.splitlines()] == [
        task.id for task in direct.tasks()
    ]
    assert "0 adds and 0 deletes" in run("load", *target, "--replace", final).stdout


def test_replace_keeps_labels_follows_attributes_and_deletes_only_after_a_clean_snapshot(tmp_path):
    monitor, state = Monitor(state=tmp_path, stratify_by="source"), ["--state", tmp_path]
    a, b, c = ({"s": name, "p": "p", "o": "right"} for name in "abc")
    monitor.apply([{**a, "graph": "g1"}, {**a, "graph": "g2"}, b, {**c, "source": "other"}])
    monitor.label(verdicts(monitor.tasks()))

    def replace(records, *flags, status=0):
        result = run("load", *state, "--replace", *flags, jsonl(tmp_path / "s.jsonl", records), status=status)
        return result.stderr, {stratum.name: stratum.triples for stratum in monitor.estimate().strata}

    for records, why in (
        ([b, {"s": "cut"}], "has errors"),
        ([b, *deletes([a])], "has errors"),
        ([], "is empty"),
    ):
        message, strata = replace(records, status=1)
        assert f"{why}, so nothing is deleted" in message and strata == {"(none)": 2, "other": 1}
    assert replace([a, b], "--source", "wiki", "--keep-other-sources")[1] == {"wiki": 2, "other": 1}
    assert replace([b], "--source", "wiki", "--yes")[1] == {"wiki": 1}
    assert (monitor.estimate().status, monitor.estimate().unmatched_deletes) == ("ok", 0)


@pytest.mark.parametrize(("suffix", "module"), [(".nt.gz", gzip), (".NT.BZ2", bz2)])
def test_compressed_files_filters_and_removals(tmp_path, suffix, module):
    state, file = ["--state", tmp_path / "state"], tmp_path / f"dump{suffix}"
    file.write_bytes(module.compress(NT.encode()))
    output = run(
        "load", *state, "--include", "x:n*", "--include", "x:label", "--exclude", "*note", file
    ).stdout
    assert "100 adds and 0 deletes; 50 filtered out; 0 refused" in output
    result = run("load", *state, "--delete", file)
    assert "The graph has 0 triples" in result.stdout and "was a snapshot loaded first" in result.stderr
    file.write_bytes(file.read_bytes()[:-20])
    assert "cannot read the rest" in run("load", *state, file, status=1).stderr


def test_a_dry_run_shows_examples_and_touches_nothing(tmp_path):
    (tmp_path / "a.nt").write_text(NT + "oops\n" * 20)
    result = run("load", "--dry-run", "--exclude", "x:note", "a.nt", cwd=tmp_path, status=1)
    assert "Would apply 100 adds and 0 deletes; 50 filtered out; 20 refused." in result.stdout
    assert 'add      x:s0 | x:name | "0"' in result.stdout and "filtered x:note" in result.stdout
    assert result.stderr.startswith("a.nt, line 151: ") and result.stderr.count("a.nt, line") == 5
    assert [path.name for path in tmp_path.iterdir()] == ["a.nt"]


@pytest.mark.parametrize(
    ("format_", "text"), [("nt", NT), ("rdfp", "TX .\nA <x:s> <x:p> 1 .\nTC .\n")], ids=["nt", "rdfp"]
)
def test_a_quiet_pipe_holds_nothing_back(tmp_path, format_, text):
    monitor, command = (
        Monitor(state=tmp_path),
        [*KGACC, "load", "--state", tmp_path, "--format", format_, "-"],
    )
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as load:
        print(text, end="", file=load.stdin, flush=True)
        wait_for(lambda: monitor.estimate().triples == text.count("<x:s"))


def test_tasks_as_a_workbook_and_back(tmp_path):
    monitor, sheet_file = Monitor(state=tmp_path), tmp_path / "tasks.xlsx"
    monitor.apply({"s": "007", "p": "=1+1", "o": o} for o in ("1e5", "a\x01b", "NA"))
    book = openpyxl.load_workbook(
        io.BytesIO(subprocess.check_output([*KGACC, "tasks", "--state", tmp_path, "--format", "xlsx"]))
    )
    rows = list(book.active.rows)[1:]
    assert {(row[2].value, row[3].value, row[3].data_type) for row in rows} == {("007", "=1+1", "s")}
    rows[0][-1].value, rows[1][-1].value = True, " Wrong "
    book.save(sheet_file)
    assert "2 labels; 1 left blank; 0 refused" in run("label", "--state", tmp_path, sheet_file).stdout
    assert monitor.estimate().pending == 1


def test_a_worker_keeps_its_format_and_rejects_whole_messages(deployment):
    deployment.start(format="debezium", columns="s=head").wait_ready().stop()
    worker = deployment.start()
    row = {"head": "ada", "p": "bornIn", "o": "london"}
    deployment.send("deltas", [{"op": "c", "after": row}, {"op": "d", "before": row}, None, {"op": "t"}])
    turtle = {"Content-Type": "text/turtle"}
    deployment.send("deltas", [b"<x:s> <x:p> [] ."] * 2 + [b"<x:s> <x:p> 1, 2 . oops"], headers=turtle)
    assert (deployment.estimate().triples, deployment.estimate().unmatched_deletes) == (1, 0)
    assert [(r["offset"], r["headers"]) for r in deployment.records("rejected")] == [(3, {}), (6, turtle)]
    deployment.send("deltas", [deletes(graph(100))], headers={"Content-Type": "application/vnd.kgacc+json"})
    wait_for(lambda: "was a snapshot loaded first" in worker.log)
