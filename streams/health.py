"""A worker's HTTP port."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web


@asynccontextmanager
async def serve_health(health: Callable[[], dict[str, bool]], host: str, port: int) -> AsyncIterator[None]:
    """`GET /healthz` names each part of the worker, and answers 200 only if all are ready."""

    async def healthz(_: web.Request) -> web.Response:
        parts = health()
        return web.json_response(parts, status=200 if all(parts.values()) else 503)

    app = web.Application()
    app.router.add_get("/healthz", healthz)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
        yield
    finally:
        await runner.cleanup()
