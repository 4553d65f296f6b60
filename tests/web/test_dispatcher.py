import pytest

from kgacc import Monitor
from kgacc.core.records.label import Label
from kgacc.web.dispatcher import LEASE_SECONDS, Dispatcher

from ..helpers import graph
from ..inside import state_of


def loaded(adds, **settings):
    monitor = Monitor(**settings)
    monitor.apply(adds)
    return monitor


def say(monitor, triples, by, verdict="correct"):
    monitor.label({"id": t.id, "verdict": verdict, "by": by} for t in triples)


def test_a_task_stays_with_its_labeller_until_they_fall_silent():
    monitor, dispatcher = loaded(graph(500)), Dispatcher()
    first, second, third = (list(task.triples) for task in monitor.tasks()[:3])
    assert [dispatcher.take(state_of(monitor), by, set(), 0) for by in "abba"] == [
        first,
        second,
        second,
        first,
    ]
    say(monitor, first[:1], "a")
    assert (
        dispatcher.hold(state_of(monitor), "a", rest := {t.id for t in first[1:]}, LEASE_SECONDS - 1) == rest
    )
    assert dispatcher.take(state_of(monitor), "c", set(), LEASE_SECONDS - 1) == third
    assert dispatcher.take(state_of(monitor), "d", set(), LEASE_SECONDS) == second
    assert dispatcher.take(state_of(monitor), "a", set(), LEASE_SECONDS) == first[1:]


def test_verdicts_on_their_way_are_not_asked_for_again():
    before, dispatcher = state_of(loaded(graph(500))), Dispatcher()
    first = dispatcher.take(before, "a", set(), 0)
    dispatcher.saved([Label("correct", t.id, by="a") for t in first])
    second = dispatcher.take(before, "a", set(), 0)
    third = dispatcher.take(before, "a", {t.id for t in second}, 0)
    handed = [first, second, third, dispatcher.take(before, "b", set(), 0)]
    assert handed == [list(task.triples) for task in before.tasks[:4]]


@pytest.mark.long
def test_the_set_share_is_labelled_twice():
    monitor = loaded(
        [{"s": str(n), "p": "p", "o": "o"} for n in range(400)], epsilon=0.001, double_share=0.25
    )
    while tasks := monitor.tasks():
        say(monitor, [t for task in tasks for t in task.triples], "a")
    dispatcher = Dispatcher()
    assert dispatcher.take(state_of(monitor), "a", set(), 0) == []
    while triples := dispatcher.take(state_of(monitor), "b", set(), 0):
        say(monitor, triples, "b")
    assert monitor.estimate().agreement.triples == pytest.approx(100, abs=3 * (400 * 0.25 * 0.75) ** 0.5)


def test_a_tie_goes_to_a_third_person_or_else_once_more_to_the_two():
    monitor, dispatcher = loaded(graph(1)[:1], double_share=1), Dispatcher()
    for by, verdict in (("a", "correct"), ("b", "wrong")):
        say(monitor, triples := dispatcher.take(state_of(monitor), by, set(), 0), by, verdict)
    later = [
        dispatcher.take(state_of(monitor), by, set(), n * LEASE_SECONDS) for n, by in enumerate("caa", 1)
    ]
    assert later == [triples] * 3 and triples
    say(monitor, triples, "a")
    assert [dispatcher.take(state_of(monitor), by, set(), 9 * LEASE_SECONDS) for by in "ab"] == [[], triples]


def test_a_page_wins_back_what_it_holds_unless_someone_else_has_it():
    now, dispatcher = state_of(loaded(graph(500))), Dispatcher()
    first, second = ({t.id for t in task.triples} for task in now.tasks[:2])
    assert dispatcher.hold(now, "a", first, 0) == first
    assert {t.id for t in dispatcher.take(now, "b", set(), 0)} == second
    assert {t.id for t in dispatcher.take(now, "c", set(), LEASE_SECONDS)} == first
    assert [dispatcher.hold(now, by, ids, LEASE_SECONDS) for by, ids in (("a", first), ("b", second))] == [
        set(),
        second,
    ]


def test_an_unsure_triple_goes_to_someone_else_first_and_ends_at_the_third_verdict():
    monitor, dispatcher = loaded(graph(1)[:1]), Dispatcher()
    for n, by in enumerate("aba"):
        # The first verdict stalls the work, and a new name must still be given something.
        [triple] = dispatcher.take(state_of(monitor), by, set(), n * LEASE_SECONDS)
        say(monitor, [triple], by, "unsure")
    assert [dispatcher.take(state_of(monitor), by, set(), 9 * LEASE_SECONDS) for by in "abc"] == [[], [], []]


def test_a_stale_verdict_is_asked_of_the_same_person_once():
    monitor, dispatcher = loaded(graph(1)[:1], label_max_age_days=1), Dispatcher()
    monitor.label({**graph(1)[0], "verdict": "correct", "by": "a", "time": 1})
    [triple] = dispatcher.take(before := state_of(monitor), "a", set(), 0)
    dispatcher.saved([Label("correct", triple.id, by="a")])
    assert dispatcher.take(before, "a", set(), 0) == []
