"""The ASGI application: the API, MCP, the inspector, health and metrics."""

import asyncio
from importlib.metadata import version
from importlib.resources import files

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.routing import Route

from memstream import AsyncMemory
from memstream.core.errors import MemstreamError, NotFound
from memstream.http import mcp, routes
from memstream.http.errors import handle_errors
from memstream.http.gate import Gate

_READY_WITHIN_SECONDS = 5
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_PAGE_HEADERS = {
    # With trusted types required and no policy allowed, the browser refuses to parse any string as markup.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}

_open = APIRouter(include_in_schema=False)


def create_app(memory: AsyncMemory) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from another site.
    app = FastAPI(
        title="memstream",
        version=version("memstream"),
        summary="Long-term memory for chat assistants.",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.memory = memory
    app.include_router(routes.router)
    app.router.routes.append(Route(mcp.PATH, mcp.McpEndpoint()))
    app.include_router(_open)
    app.add_middleware(Gate, settings=memory.settings.server)
    handle_errors(app)
    # The gate checks keys before any body is read, so FastAPI does not know of them.
    document = app.openapi()
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"key": []}] if memory.settings.server.keys else []
    return app


@_open.get("/healthz")
async def health() -> Response:
    return PlainTextResponse("ok\n")


@_open.get("/readyz")
async def readiness(request: Request) -> Response:
    try:
        async with asyncio.timeout(_READY_WITHIN_SECONDS):
            await request.app.state.memory.status("readyz", tenant="readyz")
    except (MemstreamError, TimeoutError):
        return PlainTextResponse("the record store does not answer\n", 503)
    return PlainTextResponse("ok\n")


@_open.get("/metrics")
def metrics() -> Response:
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


@_open.get("/")
def inspector() -> Response:
    return inspector_file("index.html")


@_open.get("/inspector/{name}")
def inspector_file(name: str) -> Response:
    media_type = _MEDIA_TYPES.get(name.rpartition(".")[2])
    for file in files("memstream.inspector").iterdir():
        if media_type and file.name == name:
            return Response(file.read_bytes(), headers=_PAGE_HEADERS, media_type=media_type)
    raise NotFound("the inspector has no such file")
