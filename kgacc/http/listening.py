"""Binds an HTTP application to its port."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from ..core.errors import StateError


@asynccontextmanager
async def listening(app: web.Application, host: str, port: int) -> AsyncIterator[int]:
    """Yields the port, which is any free one if `port` is 0."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise StateError(
                f"cannot listen on {host}:{port} ({error.strerror}): choose another --port"
            ) from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
