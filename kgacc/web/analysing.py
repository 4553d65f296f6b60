"""The routes for slices, marks, the report and the wrong triples."""

import asyncio
import io
from dataclasses import asdict
from functools import partial

from aiohttp import web

from ..core.analysis.marks import Mark, parse_mark
from ..core.errors import RecordError
from ..formats.exports import WRONG_COLUMNS, write_export
from ..formats.message import decode_message
from ..formats.words import change
from ..report.page import render
from ..runners.marking import put_mark
from ..runners.view import State
from .replies import json_response
from .source import Source

_SLICES_SHOWN, _MARKS_SHOWN = 200, 10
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
        await self._source.waiting.call(partial(put_mark, mark=marks[0]))
        return json_response({"stored": 1})

    async def _compare(self, request: web.Request) -> web.Response:
        analysis = (await self._state()).analysis
        return json_response(await asyncio.to_thread(analysis.compare, _parameter(request, "name")))

    async def _report(self, _: web.Request) -> web.Response:
        page = await asyncio.to_thread(render, await self._state(), self._title)
        return _download(page, "report.html", "text/html")

    async def _wrong(self, request: web.Request) -> web.Response:
        if (format_ := request.query.get("format", "jsonl")) not in _TYPES:
            raise RecordError(f"format: expected {' or '.join(_TYPES)}")
        wrong = [label for label in (await self._state()).labels.found_wrong if label.s is not None]
        write_export(WRONG_COLUMNS, wrong, format_, out := io.StringIO(newline=""))
        return _download(out.getvalue(), f"wrong.{format_}", _TYPES[format_])

    async def _for_dashboard(self, request: web.Request) -> web.Response:
        return json_response(
            await asyncio.to_thread(_panels, self._source.view.state, request.query.get("by"))
        )


def _panels(state: State, by: str | None) -> dict[str, object]:
    analysis = state.analysis
    choices = analysis.slicing.attributes or ["predicate"]
    slices = analysis.slices(by := by if by and by in choices else choices[0])
    comparisons = map(analysis.compare, list(analysis.marks)[::-1][:_MARKS_SHOWN])
    return {
        "by": by,
        "choices": choices,
        "slices": slices[:_SLICES_SHOWN],
        "more": max(0, len(slices) - _SLICES_SHOWN),
        "names": {one.name: gloss.name for one in slices if (gloss := state.glosses.get(one.name))},
        "thresholds": analysis.thresholds(),
        "marks": [{**asdict(one), "words": change(one)} for one in comparisons],
    }


def _parameter(request: web.Request, name: str) -> str:
    if name not in request.query:
        raise RecordError(f"the address needs ?{name}=…")
    return request.query[name]


def _download(text: str, name: str, media_type: str) -> web.Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return web.Response(text=text, content_type=media_type, headers=headers)
