"""Who may see and use the page: never another site, and from afar only with the token."""

import hashlib
import hmac
import ipaddress

from aiohttp import web
from aiohttp.typedefs import Handler

from benchwatch.config.schema import HttpSettings
from benchwatch_adapters.files import read_secret
from benchwatch_bn.errors import InputError

MIN_TOKEN = 12
_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "frame-ancestors 'none'; form-action 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_LOGIN = """<!doctype html><html lang="en"><meta charset="utf-8"><title>benchwatch</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<form method="post" action="login" style="font: 1.1rem system-ui; margin: 20vh auto; width: 20rem">
<h1>benchwatch</h1><p>{}</p>
<label>Token <input name="token" type="password" required autofocus></label> <button>Open</button>
</form></html>"""


class Access:
    def __init__(self, settings: HttpSettings, bench: str) -> None:
        self._local = _is_loopback(settings.host)
        self._secret = _digest(_read_token(settings.token_file)) if settings.token_file else None
        self._cookie = f"benchwatch-{bench}"  # benches on one host share their cookies

    def guard(self, app: web.Application) -> None:
        app.middlewares.append(self._check)
        app.on_response_prepare.append(_add_headers)
        app.router.add_post("/login", self._login)

    @web.middleware
    async def _check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        origin = request.headers.get("Origin")
        if origin is not None and origin.partition("://")[2].lower() != request.host.lower():
            raise web.HTTPForbidden(text="Requests from other sites are refused.")
        # Another site can point its own name at 127.0.0.1; its requests then bear that name.
        by_local_name = self._local and _is_loopback(_host_name(request.host))
        if request.path == "/metrics" and (by_local_name or not self._local):
            return await handler(request)
        if self._secret is None and not by_local_name:
            raise web.HTTPForbidden(text="Only localhost is served until http.token_file is set.")
        if self._secret is not None and request.path != "/login" and not self._is_known(request):
            raise _ask("Enter the token in this bench's http.token_file.")
        return await handler(request)

    def _is_known(self, request: web.Request) -> bool:
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        return self._fits(_digest(bearer)) or self._fits(request.cookies.get(self._cookie, ""))

    def _fits(self, digest: str) -> bool:
        return digest.isascii() and bool(self._secret and hmac.compare_digest(digest, self._secret))

    async def _login(self, request: web.Request) -> web.Response:
        digest = _digest(str((await request.post()).get("token", "")))
        if not self._fits(digest):
            raise _ask("That is not the token.")
        response = web.Response(status=303, headers={"Location": "."})
        response.set_cookie(self._cookie, digest, httponly=True, samesite="Strict")
        return response


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _ask(message: str) -> web.HTTPUnauthorized:
    challenge = {"WWW-Authenticate": "Bearer"}
    return web.HTTPUnauthorized(
        text=_LOGIN.format(message), content_type="text/html", headers=challenge
    )


def _read_token(name: str) -> str:
    token = read_secret(name, "http.token_file").strip()
    if len(token) < MIN_TOKEN:
        raise InputError(f"http.token_file: the token needs at least {MIN_TOKEN} characters")
    return token


def _digest(token: str) -> str:
    return hashlib.sha256(token.strip().encode(errors="replace")).hexdigest()


def _host_name(header: str) -> str:
    return header[1:].partition("]")[0] if header.startswith("[") else header.partition(":")[0]


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
