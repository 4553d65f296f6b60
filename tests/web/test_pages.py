"""Both pages, in headless Chromium."""

import json
import re
import subprocess

import pytest
from playwright.sync_api import expect

from ..helpers import graph, run, running, wait_for
from .labeller import answer, current, sign_in, stored


@pytest.mark.long
def test_labelling_by_keyboard_until_the_status_is_ok(target, serve, visit):
    server = serve(*target)
    dashboard = visit(server.url)
    expect(dashboard.locator("#empty")).to_contain_text(f"kgacc load FILE {target[0]} {target[1]}")
    run("load", *target, "-", input=json.dumps(graph(400, 0.97, score=0.4242)))
    expect(dashboard.locator("#status")).to_have_text("Needs labels")
    expect(dashboard.locator("#accuracy")).to_have_text("Unknown")

    page, answered = sign_in(visit, server.url, "desk one"), []
    while wait_for(lambda: current(page) or page.get_by_text("All done").is_visible()) is not True:
        assert not re.search(r"%|4242", page.inner_text("body"))
        answered.append(answer(page))
    # On Kafka, the margin can be met while the last verdicts are on their way.
    estimate = wait_for(lambda: (e := server.call("/api/estimate"))["labelled"] == len(answered) and e)
    assert estimate["status"] == "ok"
    expect(dashboard.locator("#status")).to_have_text("Enough labels")
    expect(dashboard.locator("#accuracy")).to_have_text(f"{estimate['accuracy']:.1%}")
    wrong = list(stored(target).values()).count("wrong")
    expect(dashboard.locator("#wrong > div:not(.muted)")).to_have_count(wrong)

    drawn = "document.getElementById('chart').data.map(trace => trace.y)"
    before = dashboard.evaluate(drawn)
    assert (before[1][0], before[1][-1]) == (0, estimate["low"])
    server.kill()
    expect(dashboard.locator("#stale")).to_contain_text("cannot be reached")
    server.start()
    expect(dashboard.locator("#stale")).to_be_hidden()
    dashboard.reload()
    expect(dashboard.locator("#status")).to_have_text("Enough labels")
    assert dashboard.evaluate(drawn) == before


@pytest.mark.long_on_kafka
def test_corrections_and_a_lost_connection(target, serve, visit):
    run("load", *target, "-", input=json.dumps([d for d in graph(300) if d["p"] in ("p0", "p1", "p2")]))
    server = serve(*target)
    page = sign_in(visit, server.url, "a")
    first = answer(page, "1")
    expect(page.locator("#saving")).to_have_text("All saved")
    while len(page.locator(".triple:not(:has([aria-pressed=true]))").all()) < 2:
        answer(page, "1")
        wait_for(lambda: current(page))
    expect(page.locator("#saving")).to_have_text("All saved")
    before = stored(target)

    server.kill()
    offline = answer(page, "3")
    expect(page.locator(f"[data-id={offline}] .saved")).to_have_text("Not saved yet")
    while page.locator("#back").is_enabled():
        page.keyboard.press("ArrowLeft")
    for key in ("ArrowUp", "ArrowUp", "2"):
        page.keyboard.press(key)
    expect(page.locator("#trouble")).to_contain_text("keeps 2 unsent verdicts")
    context = page.context
    page.close()
    assert stored(target) == before

    server.start()
    context.new_page().goto(f"{server.url}label")
    wait_for(lambda: stored(target) == before | {(first, "a"): "wrong", (offline, "a"): "unsure"})


@pytest.mark.long
def test_two_labellers_share_the_work_and_their_agreement_shows(embedded, serve, visit):
    run("load", *embedded, "-", input=json.dumps(graph(400)))
    server = serve(*embedded, "--double-share", "30%")
    one, two = sign_in(visit, server.url, "one"), sign_in(visit, server.url, "two")
    ids = [{answer(page) for _ in range(15)} for page in (one, two, one, two)]
    twice = (ids[0] | ids[2]) & (ids[1] | ids[3])
    assert 0 < len(twice) < 20
    expect(visit(server.url).locator("#tiles")).to_contain_text(f"Agreement100.0%on {len(twice)} triples")


def test_users_text_stays_text_and_iris_are_readable(embedded, serve, visit, tmp_path):
    markup = "<img src=x onerror=document.title=1><b>"
    (tmp_path / "guide.txt").write_text(f"Be strict. {markup}")
    server = serve(*embedded, "--stratify-by", "source", "--guidelines", tmp_path / "guide.txt")
    objects = {
        markup: markup,
        '"caf\\u00E9"@fr': "café fr",
        "javascript://x/%0Aalert(1)": "javascript://x/%0Aalert(1)",
    }
    evidence = f"javascript:alert(1) {markup} see https://ex.org/a?b=1."
    about = {
        "s": "http://ex.org/resource/Ada_Lovelace%21",
        "p": "http://ex.org/ns#birthPlace",
        "source": markup,
    }
    server.call("/api/deltas", [{**about, "o": o, "evidence": evidence} for o in objects])
    server.call("/api/deltas", markup.encode(), status=400)
    page = sign_in(visit, server.url, markup)
    expect(page.locator("#subject")).to_have_text("Ada Lovelace!")
    expect(page.locator("#guidelines")).to_contain_text(markup)
    assert {text.strip() for text in page.locator(".object").all_text_contents()} == set(objects.values())
    assert page.locator(".predicate").first.inner_text() == "birth place"
    links = set(page.locator("a").evaluate_all("links => links.map(a => a.href)"))
    assert links == {about["s"], about["p"], "https://ex.org/a?b=1"}
    assert page.locator("img, b").count() == 0
    for _ in objects:
        answer(page, "2")
    dashboard = visit(server.url, viewport={"width": 360, "height": 700})
    for part in ("#strata", "#wrong", "#rejected"):
        expect(dashboard.locator(part)).to_contain_text(markup)
    assert dashboard.locator("img, b, a[href^=javascript]").count() == 0
    assert dashboard.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.long
def test_on_kafka_it_names_a_missing_worker_and_rejected_messages(deployment, serve, visit):
    page = visit((server := serve(*deployment.flags)).url)
    # It says so if other tests have left their deployments on the broker.
    server.expected_errors = r"(Note: no worker has started under the name .*\n)?"
    expect(page.locator("#empty")).to_contain_text("kgacc worker --broker")
    worker = deployment.start().wait_ready()
    deployment.send("deltas", [graph(5), {"s": "alone"}])
    expect(page.locator("#rejected")).to_contain_text("p is missing")
    expect(page.locator("#status")).to_have_text("Needs labels")
    run("estimate", *deployment.flags)
    worker.stop()
    deployment.apply(graph(6))
    expect(page.locator("#stale")).to_contain_text("messages are not yet reflected")
    deployment.start()
    expect(page.locator("#stale")).to_be_hidden()


def test_the_demo_leaves_the_labelling_to_a_visitor(visit):
    with running("demo", "--label-yourself", stdout=subprocess.PIPE, text=True) as demo:
        page = sign_in(visit, demo.stdout.readline().split()[1], "visitor")
        next(line for line in demo.stdout if "Over to you" in line)
        answer(page, "1")
        assert demo.stdout.readline().split()[1] == "1"
    assert demo.returncode == 0


@pytest.mark.long_on_kafka
def test_recall_shows_on_the_dashboard_and_in_the_metrics(target, serve, visit):
    def load(records, *flags):
        run("load", *target, *flags, "-", input=json.dumps(records))

    adds, server = graph(100), serve(*target)
    load(adds[10:])
    page = visit(server.url)
    expect(page.locator("#status")).to_be_visible()
    expect(page.locator("#recall")).to_be_hidden()
    load(adds[:50], "--gold")
    expect(page.locator("#recall-share")).to_contain_text("80.0% of the gold set")
    expect(page.locator("#recall")).to_contain_text("fair sample")
    load(adds[10:50], "--gold", "--replace")
    expect(page.locator("#recall-at-k tr").last).to_have_text("over predicates" + "100.0%" * 3)
    metrics = re.sub(r'graph="[^"]*",?', "", server.call("/metrics")).splitlines()
    assert {"kgacc_recall{} 1.0", 'kgacc_mean_recall_over_queries{k="20"} 1.0'} < set(metrics)
    assert "100.0% of 40 gold triples" in run("estimate", *target).stdout


def test_a_judge_and_floors_show_on_the_dashboard_and_not_to_labellers(embedded, serve, visit):
    floors = "--floor", 0.7, "--stratum-floor", 0.8, "--stratify-by", "batch", "--judge-draws", 300
    server = serve(*embedded, *floors, "--assist", "judge")
    server.call("/api/deltas", graph(900, 0.98, batch="old") + graph(30, 0.2, "n", batch="<b>new"))
    asked = [t for task in server.call("/api/judge-tasks") for t in task["triples"]]
    opinions = [{"id": t["id"], "probability": 0.4242 + 0.5 * (t["o"] == "right")} for t in asked]
    assert server.call("/api/judgements", opinions) == {"stored": len(asked)}
    assert "4242" not in json.dumps([server.call("/api/tasks"), server.call("/ui/next", {"by": "a"})])
    dashboard = visit(server.url)
    expect(dashboard.locator("#advice")).to_contain_text("not yet known whether the graph reaches 70%")

    while tasks := server.call("/api/tasks"):
        server.call("/api/labels", [{**t, "label": t["o"] == "right"} for x in tasks for t in x["triples"]])
    expect(dashboard.locator("#headlines .pill")).to_have_text("Above the floor of 70%")
    expect(dashboard.locator("#status")).to_have_text("Needs attention")
    expect(dashboard.locator("#warnings")).to_contain_text("“<b>new” is below the floor")
    expect(dashboard.locator("#strata .pill")).to_have_text(
        ["Below the floor of 80%", "Above the floor of 80%"]
    )
    expect(dashboard.locator("#tiles")).to_contain_text(f"Judged{len(asked):,}")
    metrics = server.call("/metrics").splitlines()
    assert 'kgacc_decision{decision="above",graph="state"} 1.0' in metrics
    assert 'kgacc_stratum_decision{decision="below",graph="state",stratum="<b>new"} 1.0' in metrics
