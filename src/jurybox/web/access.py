"""Who may use each route of a shared server. Every route names one of the rules here among its `dependencies`."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from fastapi.routing import APIRoute

from jurybox.errors import NotAllowed, NotFound, NotSignedIn
from jurybox.store.server.accounts import Account, Role
from jurybox.store.server.credentials import Credential
from jurybox.web.server import SharedServer, server_of


def _rule(*roles: Role, admin: bool = False, edits: bool = False) -> Any:
    """A dependency that needs an account, and one of the `roles` in the project if any are given."""

    def check(request: Request) -> None:
        server = server_of(request)
        if not isinstance(server, SharedServer):
            return
        account = _signed_in(request)
        if roles:
            slug = request.path_params["slug"]
            request.state.stored = stored = server.workspace.find(slug)
            if (role := server.people.role_of(account, stored.id)) is None:
                raise NotFound(f"There is no project `{slug}`.")
            request.state.role, request.state.edits = role, edits
            if role not in roles:
                raise NotAllowed(f"This is not open to a {role}. An owner of the project can change your role.")
        if admin and not account.is_admin:
            raise NotAllowed("This is for an administrator.")
        if request.state.by_token and not request.url.path.startswith("/api/") and request.method != "GET":
            raise NotAllowed("A token is for the API and for downloads. For this, sign in.")

    return Depends(check)


ANYONE = Depends(lambda: None)
SIGNED_IN = _rule()
ADMIN = _rule(admin=True)
MEMBER = _rule("owner", "viewer", "reviewer")
VIEW = _rule("owner", "viewer")
REVIEW = _rule("owner", "reviewer")
OWN = _rule("owner")
EDIT = _rule("owner", edits=True)
"""For a route that changes the project's files or keys. It works on a copy, which is stored when it succeeds."""


def check_rules(router: APIRouter) -> None:
    """Refuse to start if a route names no rule, since it would be open to anybody."""
    rules = (ANYONE, SIGNED_IN, ADMIN, MEMBER, VIEW, REVIEW, OWN, EDIT)
    for route in router.routes:
        if not (isinstance(route, APIRoute) and any(each in rules for each in route.dependencies)):
            raise RuntimeError(f"The route {getattr(route, 'path', route)} names no access rule.")


def credential_of(request: Request) -> Credential | None:
    found: Credential | None = getattr(request.state, "credential", None)
    return found


def account_of(request: Request) -> Account | None:
    found = credential_of(request)
    return found.account if found else None


def shared_server(request: Request) -> SharedServer:
    server = server_of(request)
    assert isinstance(server, SharedServer)
    return server


def _signed_in(request: Request) -> Account:
    if account := account_of(request):
        return account
    raise signed_out(request)


def signed_out(request: Request) -> NotSignedIn:
    if request.state.by_token:
        return NotSignedIn("This token is wrong, or has been revoked.")
    if request.url.path.startswith("/api/"):
        return NotSignedIn("Send `Authorization: Bearer TOKEN`. Make a token under Your account.")
    return NotSignedIn("You are signed out. Sign in again in another tab, and then try this once more.")


Server = Annotated[SharedServer, Depends(shared_server)]
Me = Annotated[Account, Depends(_signed_in)]
