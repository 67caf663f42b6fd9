"""A real OpenID provider, oidc-provider-mock, on loopback, with Jurybox registered as its client."""

import io
import json
import socket
from contextlib import ExitStack
from urllib.parse import parse_qsl, urlsplit

from oidc_provider_mock import run_server_in_thread
from werkzeug.test import Client
from werkzeug.wrappers import Request, Response


class Provider:
    """It is at localhost and Jurybox at 127.0.0.1, so a browser treats them as different sites."""

    def __init__(self, monkeypatch):
        monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        self._running = ExitStack()
        server = self._running.enter_context(run_server_in_thread(require_client_registration=True, require_nonce=True))
        self._app, server.app = server.app, self._recording
        self._client, self.url = Client(self._app), f"http://localhost:{server.server_port}"
        self.exchanges, self.is_failing = [], False
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.jurybox_port = free.getsockname()[1]
        self.jurybox = f"http://127.0.0.1:{self.jurybox_port}"
        client = self._client.post("/oauth2/clients", json={"redirect_uris": [f"{self.jurybox}/sso/callback"]}).json
        self.secret = client["client_secret"]
        monkeypatch.setenv("JURYBOX_URL", self.jurybox)
        for name, value in {"ISSUER": self.url, "CLIENT_ID": client["client_id"], "CLIENT_SECRET": self.secret}.items():
            monkeypatch.setenv(f"JURYBOX_SSO_{name}", value)

    def close(self):
        self._running.close()

    def add(self, subject, email, **claims):
        self._client.put(f"/users/{subject}", json={"email": email, **(claims or {"email_verified": True})})

    def approve(self, url, subject):
        """Sign in with no browser, and return the path that the provider sends the person back to."""
        back = urlsplit(self._client.post(url, data={"sub": subject}).headers["Location"])
        return f"{back.path}?{back.query}"

    def _recording(self, environ, start_response):
        """Keeps both halves of each exchange of a code for tokens."""
        if self.is_failing:
            return Response(status=503)(environ, start_response)
        body = Request(environ).get_data()
        response = Response.from_app(self._app, environ | {"wsgi.input": io.BytesIO(body)})
        if environ["PATH_INFO"] == "/oauth2/token":
            self.exchanges.append(dict(parse_qsl(body.decode())) | json.loads(response.get_data()))
        return response(environ, start_response)
