"""Send a browser to the provider, and learn who came back. Authlib makes and checks the state, nonce and PKCE."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from logging import WARNING
from typing import Any

import httpx2
from authlib.integrations.starlette_client import OAuth, OAuthError
from joserfc.errors import JoseError
from starlette.requests import Request

from jurybox.calls.addresses import unguarded
from jurybox.errors import JuryboxError
from jurybox.logs import log
from jurybox.server.sso.claims import Visitor, read_claims
from jurybox.server.sso.settings import SsoSettings

_SECONDS_TO_ANSWER = 10
_CHECK = "Ask an administrator to check"
# The provider's own words are never shown: they may quote a secret, and anybody can put some in a link.
_FAILURES = {
    "unreachable": "The sign-in provider cannot be reached. Try again in a moment, or sign in with a password.",
    "certificate": f"This server does not trust the provider's certificate. {_CHECK} it, and SSL_CERT_FILE.",
    "not_found": f"There is no sign-in provider at the address that this server has. {_CHECK} JURYBOX_SSO_ISSUER.",
    "access_denied": "The sign-in was cancelled or refused at the provider. Try again, or ask an administrator.",
    "mismatching_state": "This sign-in has expired, has been used, or began in another browser. Start again.",
    "invalid_grant": "The provider says that this sign-in has expired, or has been used. Start again.",
    "invalid_client": f"The provider does not accept this server. {_CHECK} its client id and secret.",
    # Keycloak's word for a wrong secret. Elsewhere it means that the client may not use the code flow.
    "unauthorized_client": f"The provider does not accept this server. {_CHECK} its secret, and the flows allowed.",
    "invalid_scope": f"The provider refuses the scopes openid, email and profile. {_CHECK} the client's scopes there.",
    "mismatching_issuer": f"The provider calls itself by another address. {_CHECK} JURYBOX_SSO_ISSUER.",
    "invalid_id_token": f"The provider's proof of who you are is not valid. {_CHECK} the server's clock and client id.",
    "other": f"The provider did not answer as expected. {_CHECK} JURYBOX_SSO_ISSUER, and the provider's own log.",
}


class Provider:
    def __init__(self, settings: SsoSettings, redirect_uri: str) -> None:
        self._settings, self._redirect_uri = settings, redirect_uri
        self._client = OAuth().register(
            "sso",
            client_id=settings.client_id,
            client_secret=settings.client_secret,
            server_metadata_url=f"{settings.issuer}/.well-known/openid-configuration",
            client_kwargs={
                "scope": "openid email profile",
                "code_challenge_method": "S256",
                "timeout": _SECONDS_TO_ANSWER,
            },
        )

    async def begin(self, request: Request, **notes: Any) -> str:
        """Return the address to send the browser to. The `notes` are kept with the state, in the session cookie."""
        with _calling_provider():
            await self._issuer()
            attempt = await self._client.create_authorization_url(self._redirect_uri)
        await self._client.save_authorize_data(request, redirect_uri=self._redirect_uri, notes=notes, **attempt)
        return str(attempt["url"])

    async def notes(self, request: Request) -> dict[str, Any]:
        """What `begin` was given, or nothing if this browser did not begin the sign-in."""
        attempt = await self._client.framework.get_state_data(request.session, request.query_params.get("state"))
        return dict(attempt["notes"]) if attempt else {}

    async def finish(self, request: Request) -> Visitor:
        """Exchange the code for an ID token, and check it. No token is kept."""
        with _calling_provider():
            expected = {"iss": await self._issuer(), "aud": self._settings.client_id}
            options = {claim: {"essential": True, "value": value} for claim, value in expected.items()}
            tokens = await self._client.authorize_access_token(request, claims_options=options)
            return read_claims(tokens["userinfo"])

    async def _issuer(self) -> str:
        """The issuer as the provider writes it. Before 1.10, Authlib does not compare it with the configured one."""
        issuer = str((await self._client.load_server_metadata())["issuer"])
        if issuer.rstrip("/") != self._settings.issuer:
            raise OAuthError("mismatching_issuer")
        return issuer


@contextmanager
def _calling_provider() -> Iterator[None]:
    try:
        with unguarded():  # The administrator chose this address, and a company's provider often has a private one.
            yield
    except (OAuthError, JoseError, httpx2.HTTPError, ValueError, LookupError, RuntimeError) as error:
        cause = _cause(error)
        log("single sign-on failed", level=WARNING, cause=cause, error=type(error).__name__)
        raise JuryboxError(_FAILURES[cause]) from None


def _cause(error: Exception) -> str:
    if isinstance(error, JoseError) or isinstance(error.__cause__, JoseError):  # Authlib 1.10 wraps it.
        return "invalid_id_token"
    if isinstance(error, OAuthError):
        return next((each for each in _FAILURES if each == error.error), "other")
    if isinstance(error, httpx2.HTTPStatusError):
        status = error.response.status_code
        return "unreachable" if status >= 500 else "not_found" if status == 404 else "other"
    if isinstance(error, httpx2.TransportError):
        return "certificate" if _is_untrusted(error) else "unreachable"
    return "other"


def _is_untrusted(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None
