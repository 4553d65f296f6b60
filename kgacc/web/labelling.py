"""The routes behind the labelling page. They may change."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Annotated, Any

import msgspec
from aiohttp import web
from msgspec.structs import asdict

from ..core.errors import RecordError, explain
from ..core.records.fields import Tag
from ..core.records.label import Label, parse_label
from ..core.results import LabelReceipt, Triple
from ..jobs.tasks import tasks_against
from ..phrasing.terms import shown_triple
from ..runners.view import State, View, messages_behind
from .dispatcher import LEASE_SECONDS, Dispatcher
from .progress import comparison_progress, progress
from .replies import json_response
from .rights import PERSON, sign
from .source import Source
from .verdicts import Said, Verdicts, said

# Pages say every second what they hold, so after a restart they have all done so by then.
_RECLAIM_SECONDS = 2
_LISTED = 50


class _Change(msgspec.Struct):
    label: dict[str, Any]
    # The verdicts that it may replace, which are those that the page has shown. With None, any.
    replaces: list[Said] | None = None


class _Question(msgspec.Struct):
    by: Tag
    # The mark whose comparison the page works on.
    against: Tag | None = None
    # The name under which this page worked before.
    was: Tag | None = None
    unsent: set[str] = set()
    skipped: set[str] = set()
    # None from someone who has left the page alone.
    holding: set[str] | None = None
    idle_seconds: Annotated[float, msgspec.Meta(ge=0)] = 0
    search: str = ""
    listed: set[str] = set()
    # Each with its id, subject, predicate and object.
    triples: list[tuple[str, str, str, str]] = []
    changes: list[_Change] = []


class LabellingRoutes:
    def __init__(self, source: Source, guidelines: str) -> None:
        self._source = source
        self._guidelines = guidelines
        self._dispatcher, self._verdicts = Dispatcher(), Verdicts()
        self._opens_at = time.monotonic() + _RECLAIM_SECONDS
        self._replacements = 0
        self._compared: object = None
        # Who has last taken tasks of a comparison, and until when it is theirs.
        self._comparer = "", 0.0
        # No other write may come between the check of a change and its own.
        self._saving = asyncio.Lock()

    def table(self) -> list[web.RouteDef]:
        return [
            web.post("/ui/progress", self._progress),
            web.post("/ui/next", self._next),
            web.post("/ui/rows", self._rows),
            web.post("/ui/save", self._save),
            web.post("/ui/verdicts", self._own_verdicts),
            web.post("/ui/review", self._review),
        ]

    async def store(self, request: web.Request, labels: list[Label]) -> LabelReceipt:
        """Store these labels under the name of whoever is signed in."""
        sign(labels, request[PERSON], self._source.view.state.settings.reviewer_names)
        receipt = await self._source.writing.call(lambda runner: runner.label(labels))
        self._dispatcher.saved([label for label in labels if not label.amend])
        self._verdicts.wrote(labels)
        return receipt

    async def _progress(self, request: web.Request) -> web.Response:
        asked = await self._question(request)
        source, held = self._source, None
        state = _for_page(source.view.state, asked)
        # An empty graph is often one that is being loaded again.
        if asked.holding is not None and state.estimate and state.estimate.triples:
            held = self._dispatcher.hold(state, asked.by, asked.holding, time.monotonic(), asked.idle_seconds)
        page = progress(state, asked.by, request[PERSON].role == "reviewer")
        if asked.against is not None:
            page |= await asyncio.to_thread(comparison_progress, source.view.state, asked.against)
            page["busy"] = self._busy(source.view.state, asked)
        revision = f"{source.revision} {self._verdicts.revision} {bool(source.behind)}"
        return json_response(
            page
            | {
                "guidelines": self._guidelines,
                "stale": bool(source.stale),
                "held": held,
                "revision": revision,
                "era": source.era,
                "name": request[PERSON].name,
            }
        )

    async def _next(self, request: web.Request) -> web.Response:
        asked = await self._question(request)
        await asyncio.sleep(self._opens_at - time.monotonic())
        view = await self._view()
        if (
            asked.against is not None
            and not _for_page(view.state, asked).tasks
            and not self._busy(view.state, asked)
        ):
            view = await self._compare(view, asked.against)
        state = _for_page(view.state, asked)
        now, idle = time.monotonic(), asked.idle_seconds
        triples = self._dispatcher.take(state, asked.by, asked.unsent, now, asked.skipped, idle)
        if triples and asked.against is not None:
            self._comparer = asked.by, now + LEASE_SECONDS
        dates = {triple.id: task.as_of for task in state.tasks if task.as_of for triple in task.triples}
        rows = [_row(triple, state) | {"as_of": dates.get(triple.id)} for triple in triples]
        for triple, row in zip(triples, rows, strict=True):
            # Someone who has not judged it yet must not learn that it is in doubt.
            if earlier := self._verdicts.current(view, triple.id, asked.by):
                row |= {"again": state.labels.doubtful.get(triple.id), "earlier": earlier}
        return json_response({"triples": rows})

    async def _rows(self, request: web.Request) -> web.Response:
        """The truth about the triples that a page has. Without `is_complete`, a verdict may yet show."""
        asked = await self._question(request)
        state = (view := await self._view()).state
        rows = {
            id_: {
                "shown": shown_triple(s, p, o, state.term_names),
                "stored": self._verdicts.current(view, id_, asked.by),
                "time": self._verdicts.time(view, id_, asked.by),
                "is_foreign": state.is_foreign(id_),
            }
            for id_, s, p, o in asked.triples
        }
        is_complete = not (self._source.unreadable or messages_behind(state.estimate, view.ends))
        return json_response({"rows": rows, "is_complete": is_complete})

    async def _save(self, request: web.Request) -> web.Response:
        """Store the changes, except those that were made on a verdict which is no longer the stored one."""
        asked = await self._question(request)
        labels, refused, now = [], {}, time.time()
        async with self._saving:
            view = await self._view()
            for change in asked.changes:
                label = parse_label({**change.label, "by": asked.by})
                stored = self._verdicts.current(view, label.id, asked.by)
                if change.replaces is None or stored in (None, said(label), *change.replaces):
                    labels.append(label)
                else:
                    refused[label.id] = stored
            if labels:
                await self.store(request, labels)
        return json_response({"refused": refused, "time": now})

    async def _own_verdicts(self, request: web.Request) -> web.Response:
        asked = await self._question(request)
        # On Kafka, the verdict that was given last may not be in the state yet.
        view = await self._view(waits=not asked.search)
        own = {id_: votes[asked.by] for id_, votes in view.state.labels.votes.items() if asked.by in votes}
        return self._page(view, sorted(own, key=lambda id_: -own[id_].time), asked, with_votes=False)

    async def _review(self, request: web.Request) -> web.Response:
        asked = await self._question(request)
        view = await self._view()
        if asked.by not in view.state.labels.reviewers and request[PERSON].name is None:
            raise web.HTTPForbidden(text="this name is not among the reviewers")
        doubtful = view.state.labels.doubtful
        return self._page(
            view, sorted(doubtful, key=lambda id_: (doubtful[id_], id_)), asked, with_votes=True
        )

    def _page(self, view: View, ids: Sequence[str], asked: _Question, *, with_votes: bool) -> web.Response:
        """The next matches that the page has not listed, wherever changes have moved them."""
        state, labels, words = view.state, view.state.labels, asked.search.casefold().split()

        def visible(id_: str) -> dict[str, Said | None]:
            others = {by: said(vote) for by, vote in labels.votes[id_].items()} if with_votes else {}
            return others | {asked.by: self._verdicts.current(view, id_, asked.by)}

        def matches(id_: str) -> bool:
            terms = labels.terms[id_].s, labels.terms[id_].p, labels.terms[id_].o
            shown = (one.text for one in shown_triple(*terms, state.term_names).values())
            text = " ".join([*terms, *shown, *_texts(visible(id_).values())]).casefold()
            return all(word in text for word in words)

        found = [id_ for id_ in ids if id_ in labels.terms and (not words or matches(id_))]
        new, rows = [id_ for id_ in found if id_ not in asked.listed], []
        for id_ in new[:_LISTED]:
            terms, votes = labels.terms[id_], visible(id_)
            row = _row(Triple(id_, terms.s, terms.p, terms.o, terms.evidence), state)
            row |= asdict(own) if (own := votes.pop(asked.by)) else {}
            rows.append(row | {"votes": [{"by": by, **asdict(one)} for by, one in votes.items() if one]})
        return json_response({"triples": rows, "count": len(found), "more": len(new) > _LISTED})

    def _busy(self, state: State, asked: _Question) -> str | None:
        """The other mark whose comparison someone else is at work on, if any."""
        by, until = self._comparer
        is_busy = state.comparison_tasks and by != asked.by and time.monotonic() < until
        return state.against if is_busy and state.against != asked.against else None

    async def _compare(self, view: View, name: str) -> View:
        """Have the tasks chosen, once for each version of the graph."""
        if view.state.estimate and self._compared != (
            wanted := (
                name,
                view.state.estimate.checksum,
                view.state.analysis.marks.get(name),
                view.state.against,
            )
        ):
            await self._source.waiting.call(partial(tasks_against, name=name))
            self._compared = wanted
            return await self._view()
        return view

    async def _view(self, *, waits: bool = False) -> View:
        source, revision = self._source, self._verdicts.revision
        if source.unreadable:
            return source.view
        view = await (source.caught_up() if waits else source.refresh())
        if source.replacements != self._replacements:
            self._replacements = source.replacements
            self._dispatcher.forget()
        self._verdicts.follow(view, revision)
        return view

    async def _question(self, request: web.Request) -> _Question:
        try:
            asked = msgspec.json.decode(await request.read(), type=_Question)
        except msgspec.ValidationError as error:
            raise RecordError(explain(error)) from None
        except (ValueError, RecursionError) as error:
            raise RecordError(f"not valid JSON: {error}") from None
        if (name := request[PERSON].name) is None:
            if asked.was:
                self._dispatcher.rename(asked.was, asked.by)
        elif asked.changes and asked.by != name:
            # They were made by whoever used this browser before.
            raise web.HTTPForbidden(text=f"this browser is now signed in as {name}: reload the page")
        else:
            asked.by = name
        return asked


def _for_page(state: State, asked: _Question) -> State:
    return state if asked.against is None else state.comparing(asked.against)


def _row(triple: Triple, state: State) -> dict[str, Any]:
    return {
        **msgspec.to_builtins(triple),
        "shown": shown_triple(triple.s, triple.p, triple.o, state.term_names),
    }


def _texts(verdicts: Iterable[Said | None]) -> list[str]:
    return [text for one in verdicts if one for text in asdict(one).values() if text]
