"""The routes. Those under /api are public; those under /ui serve the pages and may change."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from aiohttp import web

from ..core.errors import KgaccError, RecordError, StateError
from ..core.evaluator.omissions import Refusal, Refusals
from ..core.inputs import DELTAS, JUDGEMENTS, LABELS, Input
from ..formats.message import decode_message
from ..http.serving import metric, metrics_response
from . import overview
from .analysing import AnalysisRoutes
from .exposition import estimate_metrics
from .labelling import LabellingRoutes
from .replies import json_response
from .rights import PERSON
from .source import Source

R = TypeVar("R")
_HEALTH_SECONDS = 0.5


@dataclass(frozen=True)
class PageOptions:
    """`flags` are the options that point another command at the same graph."""

    title: str
    flags: str
    guidelines: str = ""


class Routes:
    def __init__(self, source: Source, options: PageOptions) -> None:
        self._source = source
        self._options = options
        self._labelling = LabellingRoutes(source, options.guidelines)

    def table(self) -> list[web.RouteDef]:
        return [
            web.get("/api/estimate", self._estimate),
            web.get("/api/alerts", self._alerts),
            web.get("/api/tasks", self._tasks),
            web.post("/api/labels", self._labels),
            web.post("/api/deltas", partial(self._store, DELTAS)),
            web.get("/api/judge-tasks", self._judge_tasks),
            web.post("/api/judgements", partial(self._store, JUDGEMENTS)),
            web.get("/metrics", self._metrics),
            web.get("/healthz", self._health),
            web.get("/ui/overview", self._overview),
            web.get("/ui/me", self._me),
            *self._labelling.table(),
            *AnalysisRoutes(self._source, self._options.title).table(),
        ]

    async def _estimate(self, _: web.Request) -> web.Response:
        if (estimate := (await self._source.caught_up()).state.estimate) is None:
            raise StateError("there is no estimate yet: is `kgacc worker` running?")
        return json_response(estimate)

    async def _alerts(self, _: web.Request) -> web.Response:
        return json_response((await self._source.caught_up()).state.alerts)

    async def _tasks(self, _: web.Request) -> web.Response:
        return json_response((await self._source.caught_up()).state.tasks)

    async def _labels(self, request: web.Request) -> web.Response:
        receipt = await self._labelling.store(request, await self._records(request, LABELS))
        outdated = {"outdated": receipt.outdated} if receipt.outdated else {}
        return json_response({"stored": receipt.stored, "unmatched": receipt.unmatched, **outdated})

    async def _judge_tasks(self, _: web.Request) -> web.Response:
        return json_response(await self._source.waiting.call(lambda runner: runner.judge_tasks()))

    async def _store(self, kind: Input[R], request: web.Request) -> web.Response:
        records = await self._records(request, kind)
        await self._source.writing.call(lambda runner: runner.apply(kind, records))
        return json_response({"stored": len(records)})

    async def _records(self, request: web.Request, kind: Input[R]) -> list[R]:
        body = await request.read()
        try:
            return decode_message(body, kind.parse)
        except RecordError as error:
            refusal = Refusal(time.time(), f"POST {request.path}", str(error), body.decode(errors="replace"))
            await self._source.writing.call(lambda runner: runner.keep_refusals(Refusals(1, [refusal])))
            raise

    async def _metrics(self, _: web.Request) -> web.Response:
        source = self._source
        estimate = source.view.state.estimate
        return metrics_response(
            self._options.title,
            [
                metric("stale", "1 if these figures may be out of date", bool(source.stale)),
                metric("messages_behind", "Input messages that the estimate does not reflect", source.behind),
                metric("rejected_total", "Rejected messages and rows", source.view.refusals.count),
                *(estimate_metrics(estimate) if estimate else ()),
            ],
        )

    async def _health(self, _: web.Request) -> web.Response:
        with suppress(KgaccError, TimeoutError):
            await asyncio.wait_for(self._source.refresh(), _HEALTH_SECONDS)
        readable = not self._source.unreadable
        return json_response({"state": readable}, 200 if readable else 503)

    async def _overview(self, request: web.Request) -> web.Response:
        """The bulk of it is left out if the page says that it has this revision."""
        source = self._source
        view, revision = source.view, f"{source.revision} {source.view.refusals.count}"
        page: dict[str, Any] = {"revision": revision, "stale": source.stale, "me": _who(request)}
        if request.query.get("revision") != revision:
            options = {"title": self._options.title, "refusals": view.refusals}
            page |= options | overview.overview(view.state, self._options.flags)
        return json_response(page)

    async def _me(self, request: web.Request) -> web.Response:
        return json_response(_who(request))


def _who(request: web.Request) -> dict[str, object]:
    person = request[PERSON]
    return {"name": person.name, "role": person.role, "has_token": bool(person.token)}
