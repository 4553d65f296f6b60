"""What a person does on the labelling page."""

import json

from ..helpers import run, wait_for

OPEN_TRIPLE = ".current:not(:has([aria-pressed=true]))"


def sign_in(visit, url, name, **options):
    page = visit(f"{url}label", **options)
    page.locator("#name").fill(name)
    page.keyboard.press("Enter")
    return page


def current(page):
    """The id and object of the triple that waits for a verdict."""
    script = "nodes => nodes.map(n => [n.dataset.id, n.querySelector('.object').textContent])[0]"
    return page.locator(OPEN_TRIPLE).evaluate_all(script)


def shown(page):
    """The ids of the entity in view."""
    return page.locator("#triples .triple").evaluate_all("nodes => nodes.map(n => n.dataset.id)")


def answer(page, key=None):
    id_, text = wait_for(lambda: current(page))
    page.keyboard.press(key or ("1" if text == "right" else "2"))
    return id_


def exported(target):
    return [json.loads(line) for line in run("export", *target).stdout.splitlines()]


def stored(target):
    return {(label["id"], label["by"]): label["verdict"] for label in exported(target)}
