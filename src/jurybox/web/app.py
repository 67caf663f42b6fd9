"""Put the routes together, and serve them."""

import gc
import ipaddress
import socket
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, nullcontext
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.sessions import SessionMiddleware

from jurybox import report
from jurybox.calls.addresses import guard_connections
from jurybox.errors import JuryboxError
from jurybox.jobs.supervisor import Supervisor
from jurybox.logs import start_logging
from jurybox.server.sign_in import SESSION_LASTS
from jurybox.web import api, routes
from jurybox.web.access import check_rules
from jurybox.web.errors import error_response
from jurybox.web.guards import guard
from jurybox.web.middleware import identify, log_request
from jurybox.web.server import LocalServer, SharedServer, open_server

_SECONDS_TO_END = 5


def serve(root: Path, host: str, port: int, ready: Callable[[str], None]) -> None:
    """Serve until interrupted. `ready` is called with the address once the port is open."""
    server = open_server(root)
    is_shared = isinstance(server, SharedServer)
    with closing(server.workspace), _listen(host, port, is_shared) as listener:
        address, port = listener.getsockname()[:2]
        config = uvicorn.Config(
            create_app(server),
            loop="asyncio",  # The guard against private addresses cannot see uvloop's connections.
            log_config=None if is_shared else uvicorn.config.LOGGING_CONFIG,
            log_level="warning",
            proxy_headers=is_shared,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_SECONDS_TO_END,
        )
        if is_shared:
            guard_connections()
            start_logging(sys.stderr)
        sys.setswitchinterval(0.001)  # Otherwise each query's reply waits 5 ms behind any page that is being made.
        gc.freeze()  # Otherwise each full collection walks every imported module, and stalls a page.
        ready(f"http://{f'[{address}]' if ':' in address else address}:{port}")
        uvicorn.Server(config).run([listener])


def create_app(server: LocalServer | SharedServer) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with server.jobs if isinstance(server.jobs, Supervisor) else nullcontext():
            yield

    app = FastAPI(
        title="Jurybox",
        version=version("jurybox"),
        openapi_url="/api/v1/openapi.json",
        docs_url=None,  # Both viewers would load their scripts from the internet.
        redoc_url=None,
        lifespan=lifespan,
        middleware=_middleware(server),
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for kind in (JuryboxError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, error_response)
    for router in routes.SHARED_ROUTERS if isinstance(server, SharedServer) else routes.LOCAL_ROUTERS:
        check_rules(router)
        app.include_router(router, include_in_schema=False)
    for router in api.ROUTERS:
        check_rules(router)
        app.include_router(router, responses={"4XX": api.PROBLEM})
    shared_style = Path(report.__file__).parent / "templates" / "style.css"
    app.add_route("/static/base.css", lambda request: FileResponse(shared_style))
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    app.state.server = server
    return app


def _middleware(server: LocalServer | SharedServer) -> list[Middleware]:
    """In the order in which they see a request."""
    if not isinstance(server, SharedServer):
        return [Middleware(BaseHTTPMiddleware, guard)]
    sessions = Middleware(
        SessionMiddleware,
        secret_key=server.session_key,
        session_cookie="jurybox_session",
        max_age=int(SESSION_LASTS.total_seconds()),
        https_only=(server.origin or "").startswith("https:"),
    )
    logged, guarded, identified = (Middleware(BaseHTTPMiddleware, each) for each in (log_request, guard, identify))
    return [logged, guarded, sessions, identified]


def _listen(host: str, port: int, is_shared: bool) -> socket.socket:
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise JuryboxError(f"--host takes an address, such as 127.0.0.1 or 0.0.0.0, and not `{host}`.") from None
    if not (address.is_loopback or is_shared):
        raise JuryboxError(
            f"There are no accounts, so Jurybox listens on this machine only, and not on {host}. "
            "To share it, make the first account with: jurybox admin NAME"
        )
    family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
    try:
        listener = socket.create_server((str(address), port), family=family)
    except OSError as error:
        raise JuryboxError(f"Cannot listen on port {port}. Is Jurybox running already? Try another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
