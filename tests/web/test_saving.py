"""The labelling page says "Saved" only of what the server has, whatever other tabs and people do."""

import json
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from ..helpers import data_path, run, wait_for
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
    wait_for(lambda: current(other))
    return other


@ON_BOTH
def test_two_tabs_follow_each_other_and_a_stale_change_is_refused(target, serve, visit):
    load(target, 200)
    a = sign_in(visit, serve(*target).url, "ann")
    wait_for(lambda: current(a))
    b = second_tab(a)
    for _ in range(4):
        first = answer(a)
        wait_for(lambda: current(a) and (shown(b), current(b)) == (shown(a), current(a)), 30)
    saved(a)
    expect(b.locator("#notice")).to_be_hidden()
    choose(a, first, "Wrong")
    annotate(a, first, correction="better")
    expect(row(b, first).locator("[aria-pressed=true]")).to_have_text("Wrong")
    expect(row(b, first)).to_contain_text("better")
    annotate(b, first, comment="from B")
    expect(row(a, first)).to_contain_text("from B")
    saved(b)
    assert said(target, first) == ("wrong", "better", "from B")

    b.route("**/ui/rows", lambda route: route.abort())
    annotate(a, first, correction="best")
    saved(a)
    annotate(b, first, comment="too late")
    expect(b.locator("#notice")).to_contain_text(
        "was not saved. The stored verdict is shown. Your comment was: too late"
    )
    expect(row(b, first)).to_contain_text("best")
    assert said(target, first) == ("wrong", "best", "from B")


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


def test_an_idle_page_gives_up_its_task_after_five_minutes(embedded, serve):
    load(embedded, 200)
    server = serve(*embedded)

    def take(by, **question):
        return [t["id"] for t in server.call("/ui/next", {"by": by, **question})["triples"]]

    held = take("a")
    server.call("/ui/progress", {"by": "a", "holding": held, "idle_seconds": 200})
    assert take("b") != held
    server.call("/ui/progress", {"by": "a", "holding": held, "idle_seconds": 300})
    assert take("c") == held


IN_VIEW = """node => {
  const { top, bottom, left, height } = node.getBoundingClientRect();
  const seen = document.elementFromPoint(left + 3, top + height / 2);
  return top >= 0 && bottom <= innerHeight && node.contains(seen);
}"""
SMALL = """nodes => nodes.filter(n => n.offsetParent && !n.closest('.evidence'))
  .filter(n => Math.min(n.offsetWidth, n.offsetHeight) < 30).map(n => n.outerHTML)"""


@pytest.mark.parametrize(
    "screen", [{"viewport": {"width": 1280, "height": 800}}, PHONE], ids=["desk", "phone"]
)
def test_long_evidence_scrolls_while_the_claim_and_its_buttons_stay_in_view(screen, embedded, serve, visit):
    run("load", *embedded, data_path("graphrag"))
    page = sign_in(visit, serve(*embedded).url, "ann", **screen)
    for _ in range(5):
        wait_for(lambda: current(page))
        for part in ("#subject", ".current .predicate", ".current .object", ".current .verdict"):
            assert page.locator(part).first.evaluate(IN_VIEW), part
        answer(page, "1")
    id_, text = wait_for(lambda: current(page))[0], page.locator(".current .evidence")
    assert page.locator("#triples mark").count() and Axe().run(page).violations_count == 0
    text.evaluate("node => node.scrollTo(0, 0)")
    page.keyboard.press("ArrowDown")
    assert text.evaluate("node => node.scrollTop") > 0 and current(page)[0] == id_
    assert screen != PHONE or page.locator("a, button, summary").evaluate_all(SMALL) == []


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
