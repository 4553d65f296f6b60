"""Replies that every group of routes makes."""

import msgspec
from aiohttp import web


def json_response(record: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(record), status=status, content_type="application/json")
