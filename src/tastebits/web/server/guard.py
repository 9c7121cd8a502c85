"""What a request must pass before it reaches the API: its host, its token and its size."""

from __future__ import annotations

from urllib.parse import unquote

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tastebits.web.server.access import Access, UnknownCallerError
from tastebits.web.server.responses import refuse

MOST_BODY_BYTES = 1_000_000
MOST_ITEM_SET_BYTES = 64_000_000
MOST_QUERY_BYTES = 8000
_OPEN = {"/health", "/ready", "/me"}  # the last is an empty page, which takes its token from a link
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
]


class Guard:
    """ASGI middleware that applies the `Access` rules and the limits on size.

    It leaves in the scope the `caller`, and `is_foreign`: whether another site's page has sent it.
    """

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        if b"%" in (raw_path := scope.get("raw_path") or b""):
            scope["path"] = _with_slashes_kept(raw_path)
        if refusal := self._refusal(scope):
            return await refusal(scope, receive, send_with_headers)
        return await self._app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers, path = dict(scope["headers"]), _own_path(scope)
        if not self._access.accepts_host(headers.get(b"host", b"")):
            return refuse(400, "the Host header names no host that this server is allowed")
        if path not in _OPEN:
            authorization = headers.get(b"authorization", b"")
            try:
                scope["caller"] = self._access.caller(authorization)
            except UnknownCallerError as error:
                refusal = refuse(401, str(error))
                # At "Basic" a browser asks for the password, which a page's visitor has not got.
                is_bearer = authorization.lower().startswith(b"bearer")
                is_bearer |= headers.get(b"referer", b"").endswith(b"/me")
                challenge = "Bearer" if is_bearer else 'Basic realm="The password is the token"'
                refusal.headers["WWW-Authenticate"] = challenge
                return refusal
            scope["is_foreign"] = self._is_foreign(headers)
        if len(scope["query_string"]) > MOST_QUERY_BYTES:
            return refuse(414, f"a query takes up to {MOST_QUERY_BYTES:,} bytes")
        length = headers.get(b"content-length", b"")
        return too_large(scope) if length.isdigit() and float(length) > _most_bytes(scope) else None

    def _is_foreign(self, headers: dict[bytes, bytes]) -> bool:
        origin = headers.get(b"origin", b"").lower()
        if origin.decode("latin-1") in self._access.origins:
            return False
        if site := headers.get(b"sec-fetch-site"):  # it stays true behind a proxy, unlike Host
            return site not in (b"same-origin", b"none")
        return bool(origin) and origin.partition(b"://")[2] != headers[b"host"].lower()


def too_large(scope: Scope) -> Response:
    """Refuse a body. One of no stated length is counted by FastAPI as it comes."""
    return refuse(413, f"a body takes up to {_most_bytes(scope):,} bytes")


def _most_bytes(scope: Scope) -> int:
    caller = scope.get("caller")
    is_site = caller is not None and caller.may_write and caller.user is None
    is_set = _own_path(scope).startswith("/item-sets/")
    return MOST_ITEM_SET_BYTES if is_set and is_site else MOST_BODY_BYTES


def _own_path(scope: Scope) -> str:
    return str(scope["path"].removeprefix(scope.get("root_path", "")))


def _with_slashes_kept(raw_path: bytes) -> str:
    """Decode a path but for the slashes within an id, which would lead to another route."""
    steps = map(unquote, raw_path.decode("latin-1").split("/"))
    return "/".join(step.replace("%", "%25").replace("/", "%2F") for step in steps)
