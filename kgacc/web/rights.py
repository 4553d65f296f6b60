"""What each role may do. A route that is not named here is for admins alone."""

from collections.abc import Set

from aiohttp import web

from ..core.records.label import Label
from .tokens import Person, Role

PERSON = web.RequestKey("person", Person)

_EVERYONE = {"GET /api/estimate", "GET /api/tasks", "GET /api/judge-tasks", "GET /ui/me", "POST /ui/sign-out"}
# These show what people have found.
_READING = {
    *("GET /", "GET /metrics", "GET /ui/overview", "GET /ui/analysis"),
    *(
        f"GET /api/{name}"
        for name in ("slices", "thresholds", "marks", "compare", "report", "wrong", "history", "alerts")
    ),
}
_LABELLING = {
    *("GET /label", "POST /api/labels"),
    *(f"POST /ui/{name}" for name in ("progress", "next", "verdicts", "rows", "save")),
}
_ALLOWED: dict[Role, set[str]] = {
    "viewer": _EVERYONE | _READING,
    "labeller": _EVERYONE | _LABELLING,
    "reviewer": _EVERYONE | _READING | _LABELLING | {"POST /ui/review"},
}


def may(role: Role, method: str, path: str) -> bool:
    return role == "admin" or f"{'GET' if method == 'HEAD' else method} {path}" in _ALLOWED[role]


def sign(labels: list[Label], person: Person, reviewers: Set[str]) -> None:
    """Put the person's name on these labels, or raise if they may not give them."""
    if person.name is None:
        return
    if person.role == "labeller" and person.name in reviewers:
        raise web.HTTPForbidden(
            text="this name is in the setting reviewers, but its token is only a labeller's"
        )
    for label in labels:
        if not label.retract:
            label.by = person.name
        elif label.by != person.name and person.role != "admin":
            raise web.HTTPForbidden(text="only an admin may retract another person's verdicts")
        else:
            label.retracted_by = person.name
