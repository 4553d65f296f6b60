"""The routes. Those under /api are public; those under /ui serve the pages and may change."""

import time
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
from aiohttp import web

from ..core.errors import RecordError, StateError, explain
from ..core.evaluator.refusals import Refusal, Refusals
from ..core.inputs import DELTAS, LABELS, Input
from ..core.records import Tag
from ..formats.message import decode_message
from ..http.prometheus import metric, metrics_response
from . import overview
from .dispatcher import Dispatcher
from .exposition import estimate_metrics
from .source import Source

R = TypeVar("R")


@dataclass(frozen=True)
class PageOptions:
    """`flags` are the options that point another command at the same graph."""

    title: str
    flags: str
    guidelines: str = ""
    double_share: float = 0.0


class _Labeller(msgspec.Struct):
    by: Tag
    unsent: set[str] = set()


def json_response(record: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(record), status=status, content_type="application/json")


class Routes:
    def __init__(self, source: Source, options: PageOptions) -> None:
        self._source = source
        self._options = options
        self._dispatcher = Dispatcher(options.double_share)

    def table(self) -> list[web.RouteDef]:
        return [
            web.get("/api/estimate", self._estimate),
            web.get("/api/tasks", self._tasks),
            web.post("/api/labels", self._labels),
            web.post("/api/deltas", self._deltas),
            web.get("/metrics", self._metrics),
            web.get("/healthz", self._health),
            web.get("/ui/overview", self._overview),
            web.post("/ui/progress", self._progress),
            web.post("/ui/next", self._next),
        ]

    async def _estimate(self, _: web.Request) -> web.Response:
        if (estimate := (await self._source.caught_up()).state.estimate) is None:
            raise StateError("there is no estimate yet: is `kgacc worker` running?")
        return json_response(estimate)

    async def _tasks(self, _: web.Request) -> web.Response:
        return json_response((await self._source.caught_up()).state.tasks)

    async def _labels(self, request: web.Request) -> web.Response:
        labels = await self._records(request, LABELS)
        receipt = await self._source.writing.call(lambda runner: runner.label(labels))
        self._dispatcher.saved(labels)
        return json_response(receipt)

    async def _deltas(self, request: web.Request) -> web.Response:
        deltas = await self._records(request, DELTAS)
        await self._source.writing.call(lambda runner: runner.apply(DELTAS, deltas))
        return json_response({"stored": len(deltas)})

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
            [
                metric("stale", "1 if these figures may be out of date", bool(source.stale)),
                metric("messages_behind", "Input messages that the estimate does not reflect", source.behind),
                metric("rejected_total", "Rejected messages and rows", source.view.refusals.count),
                *(estimate_metrics(estimate) if estimate else ()),
            ]
        )

    async def _health(self, _: web.Request) -> web.Response:
        readable = not self._source.unreadable
        return json_response({"state": readable}, 200 if readable else 503)

    async def _overview(self, request: web.Request) -> web.Response:
        """The bulk of it is left out if the page says that it has this revision."""
        view = self._source.view
        state, labels = view.state, view.state.labels
        last_vote = max((vote.time for votes in labels.votes.values() for vote in votes.values()), default=0)
        revision = f"{state.estimate and state.estimate.time} {last_vote} {view.refusals.count}"
        page: dict[str, Any] = {"revision": revision, "stale": self._source.stale}
        if request.query.get("revision") != revision:
            page |= {
                "title": self._options.title,
                "flags": self._options.flags,
                "estimate": state.estimate,
                "history": [msgspec.structs.asdict(point) for point in state.history],
                "wrong": overview.wrong_triples(labels),
                "refusals": view.refusals,
            }
        return json_response(page)

    async def _progress(self, request: web.Request) -> web.Response:
        """Labellers see how much is left, and nothing that could sway a verdict."""
        by = (await _labeller(request)).by
        self._dispatcher.renew(by, time.monotonic())
        state = self._source.view.state
        estimate = state.estimate
        return json_response(
            {
                "status": estimate.status if estimate else "empty",
                "labelled": estimate.labelled if estimate else 0,
                "left": max(estimate.pending, estimate.labels_needed or 0) if estimate else 0,
                "yours": overview.labelled_by(state.labels, by),
                "guidelines": self._options.guidelines,
                "stale": bool(self._source.stale),
            }
        )

    async def _next(self, request: web.Request) -> web.Response:
        labeller, source = await _labeller(request), self._source
        view = source.view if source.unreadable else await source.refresh()
        return json_response(
            self._dispatcher.take(view.state, labeller.by, labeller.unsent, time.monotonic())
        )


async def _labeller(request: web.Request) -> _Labeller:
    try:
        return msgspec.json.decode(await request.read(), type=_Labeller)
    except msgspec.ValidationError as error:
        raise RecordError(explain(error)) from None
    except (ValueError, RecursionError) as error:
        raise RecordError(f"not valid JSON: {error}") from None
