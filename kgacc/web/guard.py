"""Who may use the server: the checks of Host, Origin and token."""

import hmac
from dataclasses import dataclass, field
from hashlib import sha256
from ipaddress import ip_address
from urllib.parse import quote, unquote, urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from ..core.errors import SettingsError

_SHORTEST_TOKEN = 8
_OPEN_PATHS = ("/healthz", "/static/")
DENIED = "denied"
_PAGES = ("/", "/label")
# Browsers that signed in to an earlier release have this one.
_SHARED_COOKIE = "kgacc"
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
        if request.path in _PAGES and (request.method == "POST" or "token" in request.query):
            form = await request.post() if request.method == "POST" else request.query
            return self._sign_in(request, str(form.get("token", "")))
        bearer = request.headers.get("Authorization", "").partition(" ")[2]
        cookies = (unquote(request.cookies.get(name, "")) for name in (self._cookie, _SHARED_COOKIE))
        if not any(map(self._is_token, (bearer, *cookies))):
            raise NoTokenError(text="send the token as `Authorization: Bearer TOKEN`")
        return await handler(request)

    @property
    def _cookie(self) -> str:
        """Browsers share cookies between the ports of a host, so each token has its own."""
        return f"{_SHARED_COOKIE}-{sha256((self.token or '').encode(errors='replace')).hexdigest()[:8]}"

    def _sign_in(self, request: web.Request, given: str) -> web.Response:
        """Either way the page is fetched again, which keeps the token out of its address."""
        # Relative, so that it holds under a proxy's path.
        page = f".{request.path}"
        if not self._is_token(given):
            return web.Response(status=303, headers={"Location": f"{page}?{DENIED}"})
        response = web.Response(status=303, headers={"Location": page})
        response.set_cookie(
            self._cookie,
            quote(self.token or ""),
            max_age=_COOKIE_SECONDS,
            httponly=True,
            samesite="Lax",
            secure="https"
            in (request.headers.get("X-Forwarded-Proto"), request.headers.get("Origin", "")[:5]),
        )
        return response

    def _is_token(self, text: str) -> bool:
        return hmac.compare_digest(
            text.strip().encode(errors="replace"), (self.token or "").encode(errors="replace")
        )
