"""The routes for slices, marks, the report and the wrong triples."""

import asyncio
import io
import time
from contextlib import suppress
from functools import partial

from aiohttp import web

from ..core.analysis.history import Period, parse_period
from ..core.analysis.marks import Mark, parse_mark
from ..core.errors import KgaccError, RecordError
from ..formats.exports import WRONG_COLUMNS, history_table, write_export
from ..formats.message import decode_message
from ..jobs.tasks import put_mark
from ..report.page import render
from ..runners.view import State
from . import overview
from .replies import json_response
from .rights import PERSON
from .source import BEHIND, Source

_TYPES = {"jsonl": "application/x-ndjson", "csv": "text/csv"}


class AnalysisRoutes:
    def __init__(self, source: Source, title: str) -> None:
        self._source, self._title = source, title

    def table(self) -> list[web.RouteDef]:
        return [
            web.get("/api/slices", self._slices),
            web.get("/api/thresholds", self._thresholds),
            web.get("/api/marks", self._marks),
            web.post("/api/marks", self._mark),
            web.get("/api/compare", self._compare),
            web.get("/api/report", self._report),
            web.get("/api/wrong", self._wrong),
            web.get("/api/history", self._history),
            web.get("/ui/analysis", self._for_dashboard),
        ]

    async def _state(self) -> State:
        return (await self._source.caught_up()).state

    async def _slices(self, request: web.Request) -> web.Response:
        analysis = (await self._state()).analysis
        return json_response(await asyncio.to_thread(analysis.slices, _parameter(request, "by")))

    async def _thresholds(self, _: web.Request) -> web.Response:
        return json_response(await asyncio.to_thread((await self._state()).analysis.thresholds))

    async def _marks(self, _: web.Request) -> web.Response:
        marks = (await self._state()).analysis.marks
        return json_response([{"name": one.name, "time": one.time} for one in marks.values()])

    async def _mark(self, request: web.Request) -> web.Response:
        marks: list[Mark] = decode_message(await request.read(), parse_mark)
        if len(marks) != 1:
            raise RecordError("send one mark at a time")
        marks[0].by = request[PERSON].name or marks[0].by
        await self._source.waiting.call(partial(put_mark, mark=marks[0]))
        return json_response({"stored": 1})

    async def _compare(self, request: web.Request) -> web.Response:
        analysis = (await self._state()).analysis
        name = _parameter(request, "name")
        if (by := request.query.get("by")) is not None:
            return json_response(await asyncio.to_thread(analysis.compare_slices, name, by))
        return json_response(await asyncio.to_thread(analysis.compare, name))

    async def _report(self, request: web.Request) -> web.Response:
        source = self._source
        # Like the dashboard, it shows the last state that could be read, with a warning.
        if not source.stale:
            with suppress(KgaccError):
                await source.caught_up()
        stale = source.stale or (BEHIND if source.behind else None)
        public = request.query.get("public", "false") not in ("false", "0")
        page = await asyncio.to_thread(
            render,
            source.view.state,
            "the graph" if public else self._title,
            stale,
            _period(request),
            public,
            request.query.getall("by", []),
            request.query.getall("against", []),
        )
        return _download(page, "report.html", "text/html")

    async def _wrong(self, request: web.Request) -> web.Response:
        if (format_ := request.query.get("format", "jsonl")) not in _TYPES:
            raise RecordError(f"format: expected {' or '.join(_TYPES)}")
        wrong = await self._source.waiting.call(lambda runner: runner.labels().named_wrong)
        write_export(WRONG_COLUMNS, wrong, format_, out := io.StringIO(newline=""))
        return _download(out.getvalue(), f"wrong.{format_}", _TYPES[format_])

    async def _history(self, request: web.Request) -> web.Response:
        state, by = await self._state(), request.query.get("by")
        _, rows = await asyncio.to_thread(
            history_table, state.history, state.days, by, _period(request), time.time()
        )
        return json_response(rows)

    async def _for_dashboard(self, request: web.Request) -> web.Response:
        return json_response(
            await asyncio.to_thread(overview.analysis, self._source.view.state, request.query.get("by"))
        )


def _parameter(request: web.Request, name: str) -> str:
    if name not in request.query:
        raise RecordError(f"the address needs ?{name}=…")
    return request.query[name]


def _period(request: web.Request) -> Period:
    return parse_period(request.query.get("from"), request.query.get("to"))


def _download(text: str, name: str, media_type: str) -> web.Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return web.Response(text=text, content_type=media_type, headers=headers)
