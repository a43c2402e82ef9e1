"""Keeps other web sites away from the demo, which may hold a model's key and the visitor's own tools."""

from aiohttp import web
from aiohttp.typedefs import Handler

_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    # A name that an attacker has pointed at 127.0.0.1 still arrives as the Host.
    if request.host.partition(":")[0] not in ("127.0.0.1", "localhost"):
        raise web.HTTPForbidden(text="The demo answers only as 127.0.0.1 or localhost.")
    own = f"http://{request.host}"
    # An image or a link sends no Origin, and the Web API takes GET.
    embedded = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and request.path != "/"
    if embedded or request.headers.get("Origin", own) != own:
        raise web.HTTPForbidden(text="The demo takes requests from its own page only.")
    response = await handler(request)
    if not response.prepared:
        response.headers.update(_HEADERS)
    return response
