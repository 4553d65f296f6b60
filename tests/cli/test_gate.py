import pytest

from kgacc import Monitor

from ..helpers import answer_all, graph, run


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    with Monitor(state=(path := tmp_path_factory.mktemp("state")), stratify_by="source") as monitor:
        monitor.apply(graph(3000, 0.95, source="good") + graph(600, 0.3, prefix="b", source="bad"))
        answer_all(monitor)
    return path


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("--min 0.7", 0, "pass"),
        ("--min 95%", 1, "fail"),
        ("--min 0.84", 3, "smaller --epsilon"),
        ("--min 0.84 --epsilon 0.01", 3, "Answer the open tasks"),
        ("--min 0.7 --stratum bad", 1, "fail"),
        ("--min 0.84 --stratum good", 0, "pass"),
        ("--min 0.7 --stratum ugly", 2, "Its largest are: good, bad"),
        ("--min 90", 2, "such as 0.9 or 90%"),
        ("--min nan", 2, "such as 0.9 or 90%"),
        ("--min 0.7 --state nowhere", 2, "there is no state"),
    ],
)
def test_verdicts(state, arguments, status, words):
    result = run("check", "--state", state, *arguments.split(), status=status)
    assert words in result.stdout + result.stderr


def test_no_labels_decide_nothing(target):
    run("load", *target, "-", input="")
    assert "empty" in run("check", *target, "--min", 0, status=3).stdout
    run("load", *target, "-", input="s,p,o\na,b,c\n")
    run("check", *target, "--min", 0.5, status=3)
