"""The routes behind the labelling page. They may change."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import msgspec
from aiohttp import web

from ..core.errors import RecordError, explain
from ..core.labels.votes import Vote
from ..core.records import Label, Tag
from ..runners.view import State
from .dispatcher import Dispatcher
from .progress import progress
from .replies import json_response
from .source import Source

# Pages say every second what they hold, so after a restart they have all done so by then.
_RECLAIM_SECONDS = 2
_LISTED = 50


class _Question(msgspec.Struct):
    by: Tag
    # The name under which this page worked before.
    was: Tag | None = None
    unsent: set[str] = set()
    skipped: set[str] = set()
    # None from someone who has left the page alone.
    holding: set[str] | None = None
    search: str = ""
    start: Annotated[int, msgspec.Meta(ge=0)] = 0


class LabellingRoutes:
    def __init__(self, source: Source, guidelines: str, double_share: float | None) -> None:
        self._source = source
        self._guidelines = guidelines
        self._dispatcher = Dispatcher(double_share)
        self._opens_at = time.monotonic() + _RECLAIM_SECONDS
        self._replacements = 0

    def table(self) -> list[web.RouteDef]:
        return [
            web.post("/ui/progress", self._progress),
            web.post("/ui/next", self._next),
            web.post("/ui/verdicts", self._verdicts),
            web.post("/ui/review", self._review),
        ]

    def saved(self, labels: Iterable[Label]) -> None:
        self._dispatcher.saved(labels)

    async def _progress(self, request: web.Request) -> web.Response:
        asked = await self._question(request)
        state, held = self._source.view.state, None
        if asked.holding is not None:
            held = self._dispatcher.hold(state, asked.by, asked.holding, time.monotonic())
        page = {"guidelines": self._guidelines, "stale": bool(self._source.stale), "held": held}
        return json_response(progress(state, asked.by) | page)

    async def _next(self, request: web.Request) -> web.Response:
        asked = await self._question(request)
        await asyncio.sleep(self._opens_at - time.monotonic())
        state = await self._state()
        triples = self._dispatcher.take(state, asked.by, asked.unsent, time.monotonic(), asked.skipped)
        rows = [msgspec.to_builtins(triple) for triple in triples]
        dates = {triple.id: task.as_of for task in state.tasks if task.as_of for triple in task.triples}
        for row in rows:
            row["as_of"] = dates.get(row["id"])
            # Someone who has not judged it yet must not learn that it is in doubt.
            if asked.by in state.labels.votes.get(row["id"], ()):
                row["again"] = state.labels.doubtful.get(row["id"])
        return _listing(state, rows, len(rows))

    async def _verdicts(self, request: web.Request) -> web.Response:
        asked = await self._question(request)
        state = await self._state()
        own = {id_: votes[asked.by] for id_, votes in state.labels.votes.items() if asked.by in votes}
        return _page(state, sorted(own, key=lambda id_: -own[id_].time), asked, with_votes=False)

    async def _review(self, request: web.Request) -> web.Response:
        asked = await self._question(request)
        state = await self._state()
        if asked.by not in state.labels.reviewers:
            raise web.HTTPForbidden(text="this name is not among the reviewers")
        doubtful = state.labels.doubtful
        return _page(state, sorted(doubtful, key=lambda id_: (doubtful[id_], id_)), asked, with_votes=True)

    async def _state(self) -> State:
        source = self._source
        view = source.view if source.unreadable else await source.refresh()
        if source.replacements != self._replacements:
            self._replacements = source.replacements
            self._dispatcher.forget()
        return view.state

    async def _question(self, request: web.Request) -> _Question:
        try:
            asked = msgspec.json.decode(await request.read(), type=_Question)
        except msgspec.ValidationError as error:
            raise RecordError(explain(error)) from None
        except (ValueError, RecursionError) as error:
            raise RecordError(f"not valid JSON: {error}") from None
        if asked.was:
            self._dispatcher.rename(asked.was, asked.by)
        return asked


def _page(state: State, ids: Sequence[str], asked: _Question, *, with_votes: bool) -> web.Response:
    labels, words = state.labels, asked.search.casefold().split()

    def matches(id_: str) -> bool:
        stored, vote = labels.terms[id_], labels.votes[id_].get(asked.by)
        terms = stored.s, stored.p, stored.o
        names = (gloss.name or "" for term in terms if (gloss := state.glosses.get(term)))
        text = " ".join([*terms, *names, vote.verdict if vote else ""]).casefold()
        return all(word in text for word in words)

    found = [id_ for id_ in ids if id_ in labels.terms and (not words or matches(id_))]
    rows = []
    for id_ in found[asked.start : asked.start + _LISTED]:
        terms, votes = labels.terms[id_], {by: _shown(vote) for by, vote in labels.votes[id_].items()}
        row = {"id": id_, "s": terms.s, "p": terms.p, "o": terms.o, "evidence": terms.evidence}
        row |= votes.pop(asked.by, {})
        rows.append(
            row | {"votes": [{"by": by, **vote} for by, vote in votes.items()]} if with_votes else row
        )
    return _listing(state, rows, len(found))


def _shown(vote: Vote) -> dict[str, Any]:
    return {name: getattr(vote, name) for name in ("verdict", "kind", "comment", "correction")}


def _listing(state: State, rows: Sequence[dict[str, Any]], count: int) -> web.Response:
    for row in rows:
        known = {at: state.glosses[row[at]] for at in "spo" if row[at] in state.glosses}
        row["glosses"] = {at: msgspec.structs.asdict(gloss) for at, gloss in known.items()}
    return json_response({"triples": rows, "count": count})
