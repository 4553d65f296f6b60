"""The labelling page says "Saved" only of what the server has, whatever other tabs and people do."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from streams.broker import Broker

from ..helpers import data_path, run, wait_for
from ..kafka import BROKER_PROPERTIES, Deployment
from .labeller import answer, current, exported, shown, sign_in, stored
from .test_labelling import ON_BOTH, PHONE, load, saved


def row(page, id_):
    return page.locator(f"main > :not([hidden]) [data-id={id_}]")


def choose(page, id_, verdict):
    row(page, id_).get_by_role("button", name=verdict, exact=True).dispatch_event("click")


def annotate(page, id_, **notes):
    row(page, id_).get_by_role("button", name="details").dispatch_event("click")
    for name, text in notes.items():
        page.fill(f"#details [name={name}]", text)
    page.get_by_role("button", name="Save").dispatch_event("click")


def said(target, id_):
    [label] = [label for label in exported(target) if label["id"] == id_]
    return label["verdict"], label.get("correction"), label.get("comment")


def second_tab(page):
    (other := page.context.new_page()).goto(page.url)
    expect(other.locator("#label-here")).to_be_visible()
    return other


@ON_BOTH
def test_one_tab_labels_at_a_time_even_in_an_outage_or_with_the_notes_open(target, serve, visit):
    load(target, 200)
    a = sign_in(visit, (server := serve(*target)).url, "ann")
    first = answer(a, "2")
    b = second_tab(a)
    b.keyboard.press("1")
    saved(a)
    assert stored(target) == {(first, "ann"): "wrong"} and not b.inner_text("#who")
    a.keyboard.press("4")
    a.fill("#details [name=correction]", "better")
    server.kill()
    b.click("#label-here")
    expect(a.locator("#label-here")).to_be_visible()
    expect(a.locator("#details")).to_be_hidden()
    choose(b, first, "Correct")
    expect(row(b, first).locator(".saved")).to_have_text("Not saved yet")
    b.close()
    server.start()
    saved(a)
    expect(row(a, first).locator("[aria-pressed=true]")).to_have_text("Correct")
    assert said(target, first) == ("correct", None, None)


def test_without_locks_the_newest_tab_labels_and_a_stale_change_is_refused(embedded, serve, visit):
    load(embedded, 200)
    a = sign_in(visit, (server := serve(*embedded)).url, "ann")
    first = answer(a, "2")
    saved(a)
    a.context.add_init_script("delete Navigator.prototype.locks")
    a.reload()
    saved(a)
    (b := a.context.new_page()).goto(a.url)
    expect(a.locator("#label-here")).to_be_visible()
    saved(b)
    b.keyboard.press("ArrowUp")
    b.keyboard.press("4")
    b.fill("#details [name=comment]", "too late")
    server.call("/api/labels", {"id": first, "verdict": "correct", "by": "ann"})
    b.keyboard.press("Enter")
    expect(b.locator("#notice")).to_contain_text("The stored verdict is shown. Your comment was: too late")
    assert said(embedded, first) == ("correct", None, None)


def test_after_a_restore_all_that_was_sent_is_offered_again(embedded, serve, visit, tmp_path):
    adds = load(embedded, 400, 1, "e", "--epsilon", 0.02, "--reviewers", "ann")
    page = sign_in(visit, (server := serve(*embedded)).url, "ann")
    first = answer(page, "1")
    server.call("/api/labels", [{**adds[0], "label": x, "by": f"desk {x}"} for x in (0, 1)])
    saved(page)
    run("backup", tmp_path / "copy", *embedded)
    page.keyboard.press("ArrowLeft")
    choose(page, first, "Wrong")
    annotate(page, first, comment="on second thoughts")
    page.click("#view-review")
    page.locator("#listed").get_by_role("button", name="Wrong").click()
    page.click("#view-work")
    page.keyboard.press("ArrowRight")
    for _ in range(55):
        answer(page)
    saved(page)

    def verdicts():
        return {(x["id"], x["by"]): (x["verdict"], x.get("comment")) for x in exported(embedded)}

    before = verdicts()
    shutil.rmtree(embedded[1])
    run("restore", tmp_path / "copy", *embedded)
    expect(page.locator("#saving")).to_have_text("57 not stored")
    page.get_by_role("button", name="Send them again").click()
    saved(page)
    assert verdicts() == before


@pytest.mark.long
@pytest.mark.kafka
def test_labelling_on_kafka_through_a_brokers_outage(serve, tmp_path, request):
    with (
        Broker(tmp_path / "broker", properties=BROKER_PROPERTIES) as broker,
        closing(Deployment(broker.address, tmp_path)) as deployment,
    ):
        deployment.start(shards=1)
        load(deployment.flags, 200)
        server = serve(*deployment.flags)
        page = sign_in(request.getfixturevalue("visit"), server.url, "ann")
        ids = {answer(page)}
        saved(page)
        broker.stop()
        ids |= {answer(page), answer(page)}
        expect(page.locator("#trouble")).to_contain_text("keeps 2 unsent verdicts", timeout=100_000)
        # Playwright keeps an event loop in this thread.
        ThreadPoolExecutor(1).submit(broker.start).result()
        expect(page.locator("#saving")).to_have_text("All saved", timeout=120_000)
        assert {id_ for id_, _ in stored(deployment.flags)} == ids


@ON_BOTH
def test_retracted_verdicts_are_shown_as_lost_and_can_be_sent_again(target, serve, visit):
    load(target, 200)
    page = sign_in(visit, serve(*target).url, "ann")
    for _ in range(6):
        answer(page)
    saved(page)
    before = stored(target)
    run("label", *target, "--retract", "ann")
    page.reload()
    expect(page.locator("#lost")).to_contain_text("no longer has 6 verdicts")
    assert page.inner_text("#saving") == "6 not stored" and Axe().run(page).violations_count == 0
    page.get_by_role("button", name="Send them again").click()
    saved(page)
    assert stored(target) == before


def test_verdicts_given_while_the_state_is_gone_are_ordinary_once_it_is_loaded_again(embedded, serve, visit):
    load(embedded, 200)
    page = sign_in(visit, serve(*embedded).url, "ann")
    wait_for(lambda: current(page))
    shutil.rmtree(embedded[1])
    ids = [answer(page), answer(page)]
    expect(page.locator("#trouble")).to_contain_text("keeps 2 unsent")
    # The verdicts get there before the triples.
    run("settings", *embedded, "--seed", 0)
    wait_for(lambda: len(exported(embedded)) == 2)
    load(embedded, 200)
    answer(page)
    saved(page)
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#triples .saved")).to_have_text(["Saved"] * 3)
    assert {label["id"] for label in exported(embedded) if label["s"]} > set(ids)


@ON_BOTH
def test_notes_can_be_withdrawn_survive_a_slip_and_are_no_further_answer(target, serve, visit):
    load(target, 200)
    run("label", *target, "-", input='{"s": "x", "p": "p", "o": "o", "verdict": "correct", "by": "other"}')
    page = sign_in(visit, serve(*target).url, "ann")
    wrong, unsure = answer(page, "2"), answer(page, "3")
    annotate(page, wrong, correction="better", comment="see p. 4")
    for verdict in ("Correct", "Wrong"):
        choose(page, wrong, verdict)
        saved(page)
    assert said(target, wrong) == ("wrong", "better", "see p. 4")
    annotate(page, wrong, correction="", comment="")
    for comment in ("hm", "hm, hard", "hm, very hard"):
        annotate(page, unsure, comment=comment)
        saved(page)
    assert said(target, wrong) == ("wrong", None, None)
    assert [json.loads(line)["op"] for line in run("export", "--fixes", *target).stdout.splitlines()] == [
        "delete"
    ]
    tasks = map(json.loads, run("tasks", *target).stdout.splitlines())
    assert [t["id"] for task in tasks if task["why"] == "unsure" for t in task["triples"]] == [unsure]


@ON_BOTH
def test_names_that_come_later_show_and_lists_stay_whole(target, serve, visit):
    adds = load(target, 200)
    page = sign_in(visit, serve(*target).url, "ann")
    subject = wait_for(lambda: current(page) and page.inner_text("#subject"))
    run("load", *target, "--names", "-", input=f"term,name\n{subject},Ada\n")
    expect(page.locator("#subject")).to_have_text("Ada")

    labels = [add | {"verdict": "unsure", "by": "ann", "comment": "see the atlas"} for add in adds[:70]]
    run("label", *target, "-", input=json.dumps(labels))
    run("estimate", *target)
    page.get_by_role("button", name="Your verdicts").click()
    page.fill("#search", "unsure atlas")
    expect(page.locator("#listed .triple")).to_have_count(50)
    for id_ in page.locator("#listed .triple").evaluate_all(
        "nodes => nodes.slice(0, 3).map(n => n.dataset.id)"
    ):
        choose(page, id_, "Correct")
    wait_for(lambda: list(stored(target).values()).count("correct") == 3)
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("#listed .saved")).to_have_text(["Saved"] * 70)


def test_a_sentence_that_begins_with_digits_and_details_after_the_next_verdict(embedded, serve, visit):
    load(embedded, 200)
    page = sign_in(visit, serve(*embedded).url, "ann")
    first = wait_for(lambda: current(page))
    page.evaluate("[...'12 apples'].forEach((key) => dispatchEvent(new KeyboardEvent('keydown', { key })))")
    assert current(page) == first
    page.wait_for_timeout(1600)
    assert exported(embedded) == []
    wrong, _ = answer(page, "2"), answer(page, "1")
    page.keyboard.press("4")
    expect(page.locator("#details-claim")).to_contain_text(": wrong")
    page.keyboard.type("slip\n")
    saved(page)
    assert [label["id"] for label in exported(embedded) if label.get("kind") == "slip"] == [wrong]


@ON_BOTH
def test_a_lease_runs_out_after_five_idle_minutes(target, serve, visit):
    load(target, 200)
    server = serve(*target)
    page = sign_in(visit, server.url, "a")
    held = wait_for(lambda: shown(page))

    def take(by):
        return [t["id"] for t in server.call("/ui/next", {"by": by})["triples"]]

    assert take("b") != held
    # The page's clock stands just short of five minutes until it has said so, however slow the machine is.
    with page.expect_response(lambda reply: '"idle_seconds":29' in (reply.request.post_data or "")):
        page.evaluate(
            "() => { dispatchEvent(new Event('wheel')); const t = Date.now(); Date.now = () => t + 298_000 }"
        )
    page.evaluate("() => { const t = Date.now(); Date.now = () => t + 3000 }")
    # It is the first that is free, and whoever skips all else keeps nothing.
    others = [t["id"] for task in server.call("/api/tasks") for t in task["triples"] if t["id"] not in held]
    wait_for(
        lambda: [
            x for x in server.call("/ui/next", {"by": "c", "skipped": others})["triples"] if x["id"] in held
        ]
    )
    page.mouse.move(9, 9)
    expect(page.locator("#notice")).to_contain_text("gone to someone else")


IN_VIEW = """node => {
  const { top, bottom, left, height } = node.getBoundingClientRect();
  const seen = document.elementFromPoint(left + 3, top + height / 2);
  return top >= 0 && bottom <= innerHeight && node.contains(seen);
}"""
CUT_OFF = "nodes => nodes.filter(n => n.scrollHeight > n.clientHeight + 1).map(n => n.outerHTML)"
SMALL = """nodes => nodes.filter(n => n.offsetParent && !n.closest('.evidence'))
  .filter(n => Math.min(n.offsetWidth, n.offsetHeight) < 30).map(n => n.outerHTML)"""


@pytest.mark.parametrize(
    "screen", [{"viewport": {"width": 1280, "height": 800}}, PHONE], ids=["desk", "phone"]
)
def test_long_evidence_scrolls_while_the_claim_and_its_buttons_stay_in_view(screen, embedded, serve, visit):
    run("load", *embedded, data_path("graphrag"))
    page = sign_in(visit, (server := serve(*embedded)).url, "ann", **screen)
    for _ in range(5):
        wait_for(lambda: current(page))
        for part in ("#subject", ".current .predicate", ".current .verdict"):
            assert page.locator(part).first.evaluate(IN_VIEW), part
        assert page.locator(".current :is(.predicate, .object)").evaluate_all(CUT_OFF) == []
        answer(page, "1")
    id_, text = wait_for(lambda: current(page))[0], page.locator(".current .evidence")
    assert page.locator("#triples mark").count() and Axe().run(page).violations_count == 0
    text.evaluate("node => node.scrollTo(0, 0)")
    page.keyboard.press("ArrowDown")
    assert text.evaluate("node => node.scrollTop") > 0 and current(page)[0] == id_
    assert screen != PHONE or page.locator("a, button, summary").evaluate_all(SMALL) == []
    server.kill()
    page.evaluate("scrollTo(0, 9999)")
    expect(page.locator("#trouble")).to_be_in_viewport()
    server.start()


def test_the_second_half_of_a_double_tap_opens_no_link(embedded, serve, visit):
    load(embedded, 200, 1, "https://ex.org/resource/e")
    page = sign_in(visit, serve(*embedded).url, "ann", **PHONE)
    wait_for(lambda: current(page))
    opened = page.evaluate("""() => ['.current .verdict', '#subject a'].map((part) => {
      const options = { clientX: 50, clientY: 300, detail: 1, bubbles: true, cancelable: true };
      const node = window.link ?? document.querySelector(part);
      window.link = document.body.appendChild(document.querySelector('#subject a')?.cloneNode(true) ?? node);
      return node.dispatchEvent(new MouseEvent('click', options));
    })""")
    assert opened == [True, False]
