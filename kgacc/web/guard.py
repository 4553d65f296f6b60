"""Who may use the server: the checks of Host, Origin and token."""

import hmac
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import quote, unquote, urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from ..core.errors import SettingsError

_SHORTEST_TOKEN = 8
_OPEN_PATHS = ("/healthz", "/static/")
_COOKIE_SECONDS = 30 * 86_400


class NoTokenError(web.HTTPUnauthorized):
    pass


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _host_name(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


@dataclass(frozen=True)
class Guard:
    host: str = "127.0.0.1"
    token: str | None = field(default=None, repr=False)
    allowed_hosts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.token and (self.allowed_hosts or not is_loopback(self.host)):
            raise SettingsError("other machines could reach this address: set KGACC_TOKEN, or --token-file")
        if self.token and len(self.token) < _SHORTEST_TOKEN:
            raise SettingsError(f"the token needs at least {_SHORTEST_TOKEN} characters")

    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # Another site can point its own name at this address, and its pages would then pass as ours.
        name, allowed = _host_name(request.host), [_host_name(host) for host in self.allowed_hosts]
        if not (is_loopback(name) or name in allowed or (self.token and not allowed)):
            raise web.HTTPForbidden(text="this Host is not allowed: name it with --allow-host")
        origin = request.headers.get("Origin")
        if request.method not in ("GET", "HEAD") and origin is not None:
            authority = origin.partition("://")[2].lower()
            if authority != request.host.lower() and authority not in map(str.lower, self.allowed_hosts):
                raise web.HTTPForbidden(text="pages of other sites may not post here")
        if not self.token or request.path.startswith(_OPEN_PATHS):
            return await handler(request)
        if request.path in ("/", "/label") and self._is_token(request.query.get("token", "")):
            response = web.Response(status=303, headers={"Location": request.path})
            response.set_cookie(
                "kgacc", quote(self.token), max_age=_COOKIE_SECONDS, httponly=True, samesite="Lax"
            )
            return response
        bearer = request.headers.get("Authorization", "").partition(" ")[2]
        if not (self._is_token(bearer) or self._is_token(unquote(request.cookies.get("kgacc", "")))):
            raise NoTokenError(text="send the token as `Authorization: Bearer TOKEN`")
        return await handler(request)

    def _is_token(self, text: str) -> bool:
        return hmac.compare_digest(text.encode(errors="replace"), (self.token or "").encode(errors="replace"))
