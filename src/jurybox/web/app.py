"""Put the routes together, and serve them."""

import gc
import ipaddress
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from jurybox import report
from jurybox.errors import EditConflict, JuryboxError, NotFound
from jurybox.jobs.supervisor import Supervisor
from jurybox.web import api, routes
from jurybox.web.guards import Guards
from jurybox.web.messages import reworded
from jurybox.web.pages import render
from jurybox.web.visits import project_url, workspace_of
from jurybox.workflow.workspace import Workspace

_SECONDS_TO_END = 5


def serve(root: Path, host: str, port: int, ready: Callable[[str], None]) -> None:
    """Until interrupted. `ready` is given the address once requests are taken."""
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        config = uvicorn.Config(
            create_app(root),
            log_level="warning",
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_SECONDS_TO_END,
        )
        gc.freeze()  # Otherwise each full collection walks every imported module, and stalls a page.
        ready(f"http://{f'[{address}]' if ':' in address else address}:{port}")
        uvicorn.Server(config).run([listener])


def create_app(root: Path) -> FastAPI:
    workspace = Workspace(root)
    supervisor = Supervisor(workspace)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        supervisor.open()
        with closing(workspace), closing(supervisor):
            yield

    app = FastAPI(
        title="Jurybox",
        version=version("jurybox"),
        openapi_url="/api/v1/openapi.json",
        docs_url=None,  # Both viewers would load their scripts from the internet.
        redoc_url=None,
        lifespan=lifespan,
    )
    app.state.workspace, app.state.supervisor = workspace, supervisor
    app.add_middleware(Guards)
    for kind in (JuryboxError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _failed)
    app.include_router(routes.router, include_in_schema=False)
    app.include_router(api.router, prefix="/api/v1")
    shared_style = Path(report.__file__).parent / "templates" / "style.css"
    app.add_route("/static/base.css", lambda request: FileResponse(shared_style))
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    return app


def _listen(host: str, port: int) -> socket.socket:
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        address = None
    if address is None or not address.is_loopback:
        raise JuryboxError(
            f"Jurybox has no accounts, so it listens on this machine only, and not on {host}. Leave out --host. "
            "To reach it from another machine, use an SSH tunnel."
        )
    try:
        listener = socket.create_server(
            (str(address), port), family=socket.AF_INET6 if address.version == 6 else socket.AF_INET
        )
    except OSError as error:
        raise JuryboxError(f"Cannot listen on port {port}. Is Jurybox running already? Try another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _failed(request: Request, error: Exception) -> Response:
    status, message = 500, "Something went wrong in Jurybox. The terminal that runs it shows the details."
    if isinstance(error, JuryboxError):
        status, message = {NotFound: 404, EditConflict: 409}.get(type(error), 400), str(error)
    elif isinstance(error, HTTPException):
        status, message = error.status_code, "There is no such page." if error.status_code == 404 else error.detail
    elif isinstance(error, RequestValidationError):
        status, message = 400, " ".join(f"`{each['loc'][-1]}`: {each['msg']}." for each in error.errors())
    is_api = request.url.path.startswith("/api/")
    if is_api or "text/html" not in request.headers.get("accept", ""):
        conflict = {"version": error.version} if isinstance(error, EditConflict) else {}
        return JSONResponse({"error": message if is_api else reworded(message), **conflict}, status)
    slug = request.path_params.get("slug")
    home = project_url(slug) if slug and slug in workspace_of(request).folders() else None
    return render("failed.html", status, message=message, missing=status == 404, home=home)
