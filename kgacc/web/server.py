"""Runs the HTTP server on a thread of its own."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from ..core.errors import KgaccError, StateError
from ..formats.message import MAX_MESSAGE_BYTES
from ..http.serving import listening
from ..runners.protocol import Runner
from .guard import DENIED, Guard, NoTokenError
from .replies import json_response
from .routes import PageOptions, Routes
from .source import Source
from .webhook import Webhook

_STATIC = Path(__file__).parent / "static"
_PAGES = {"/": "dashboard.html", "/label": "label.html"}
_HEADERS = {
    # Plotly writes inline styles.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


@contextmanager
def serving(
    open_runner: Callable[[], Runner],
    options: PageOptions,
    guard: Guard,
    port: int,
    webhook: Callable[[Source], Webhook] | None = None,
) -> Iterator[str]:
    """Yields the dashboard's address."""
    loop, stack = asyncio.new_event_loop(), AsyncExitStack()

    async def start() -> int:
        source = Source(open_runner)
        stack.push_async_callback(asyncio.to_thread, source.close)
        await source.refresh()
        stack.callback(asyncio.create_task(source.poll()).cancel)
        if webhook:
            await (alerts := webhook(source)).start()
            stack.push_async_callback(_ended, asyncio.create_task(alerts.run()))
        return await stack.enter_async_context(listening(_app(source, options, guard), guard.host, port))

    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        port = asyncio.run_coroutine_threadsafe(start(), loop).result()
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(guard.host, guard.host)
        yield f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
    finally:
        asyncio.run_coroutine_threadsafe(stack.aclose(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _ended(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])


def _app(source: Source, options: PageOptions, guard: Guard) -> web.Application:
    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            response = await guard.check(request, handler)
        except (web.HTTPError, web.RequestPayloadError, KgaccError) as error:
            response = _refusal(request, error)
        response.headers.update(_HEADERS)
        return response

    app = web.Application(middlewares=[guarded], client_max_size=MAX_MESSAGE_BYTES)
    app.add_routes(Routes(source, options).table())
    files = {f"/static/{file.name}": file for file in _STATIC.iterdir()}
    files |= {path: _STATIC / name for path, name in _PAGES.items()}
    # Found without importing plotly, of which only this file is used.
    if (plotly := find_spec("plotly")) and plotly.origin:
        files["/static/plotly.min.js"] = Path(plotly.origin).with_name("package_data") / "plotly.min.js"

    async def file(request: web.Request) -> web.FileResponse:
        return web.FileResponse(files[request.path])

    app.add_routes(web.get(path, file) for path in files)
    return app


def _refusal(request: web.Request, error: Exception) -> web.StreamResponse:
    if isinstance(error, NoTokenError) and request.path in _PAGES:
        form = (_STATIC / "token.html").read_text("utf-8")
        form = form.replace(" hidden>", ">") if DENIED in request.query else form
        return web.Response(text=form, status=401, content_type="text/html")
    if isinstance(error, web.HTTPError):
        return json_response({"error": error.text}, error.status)
    return json_response({"error": str(error)}, 503 if isinstance(error, StateError) else 400)
