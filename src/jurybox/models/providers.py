"""Where each provider is, its key, and how to connect to it."""

from dataclasses import dataclass
from urllib.parse import quote, urlencode, urlsplit

from jurybox.calls.shared import Shared
from jurybox.errors import JuryboxError
from jurybox.models.protocol import Connection
from jurybox.spec.destinations import model_uses, usual_keys
from jurybox.spec.keys import HIDDEN
from jurybox.spec.models import PROVIDER_ADDRESSES, ModelSettings
from jurybox.spec.templates import Secrets

_OPENAI = "https://api.openai.com/v1"
_OPENAI_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_AZURE_VERSION = "2024-10-21"


@dataclass(frozen=True)
class Address:
    """Where a model is, with its variables filled in."""

    provider: str
    name: str
    base_url: str | None
    region: str | None

    @classmethod
    def of(cls, settings: ModelSettings, secrets: Secrets) -> "Address":
        provider, _, name = secrets.expand(settings.model).partition(":")
        base_url = secrets.expand(settings.base_url or "") or None
        if secrets.reads_environment:  # On a shared server, it would be a way to send a stored key elsewhere.
            base_url = base_url or secrets.find(PROVIDER_ADDRESSES.get(provider, ""))
        if base_url and not _is_address(base_url):
            raise JuryboxError(f"The address of {settings.model} is not valid. It must look like http://HOST:PORT/v1.")
        return cls(
            provider, name.strip(), base_url and base_url.rstrip("/"), secrets.expand(settings.region or "") or None
        )

    @property
    def endpoint(self) -> tuple[str, str | None, str | None]:
        return self.provider, self.base_url, self.region


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        return False


def find_key(settings: ModelSettings, secrets: Secrets) -> str:
    if settings.provider == "bedrock" and not secrets.reads_environment:
        raise JuryboxError("Bedrock would use the server's own AWS identity, so it cannot be called from here.")
    secrets.permit(model_uses(settings))
    if settings.api_key:
        if (key := secrets.expand(settings.api_key)) == HIDDEN:
            raise JuryboxError(f"The key of {settings.model} is {HIDDEN}, as in an archive. Enter it again.")
        if key == settings.api_key:
            secrets.keep(key)
        return key
    if not (names := usual_keys(settings)):
        return "none"
    return next(filter(None, map(secrets.find, names)), None) or secrets.get(names[0])


def connect(address: Address, settings: ModelSettings, key: str, shared: Shared) -> Connection:
    """Each provider's library is slow to import, so that waits for its use."""
    if address.provider not in ("openai", "azure"):
        from jurybox.models.native import Native

        return Native(address, settings, key, shared)
    from jurybox.models.completions import Completions

    base, query, headers = address.base_url, "", {"Authorization": f"Bearer {key}"}
    if address.provider == "azure":
        if base is None:
            raise JuryboxError(
                f"{settings.model} needs its endpoint. Set `base_url`, or export AZURE_OPENAI_ENDPOINT=..."
            )
        if not base.endswith("/v1"):
            query = urlencode({"api-version": shared.secrets.expand(settings.api_version or _AZURE_VERSION)})
            base, headers = f"{base}/openai/deployments/{quote(address.name, safe='')}", {"api-key": key}
    elif base is None:
        headers |= {name: value for name, each in _OPENAI_ACCOUNT.items() if (value := shared.secrets.find(each))}
    parts = urlsplit(base or _OPENAI)
    url = parts._replace(path=f"{parts.path.rstrip('/')}/chat/completions", query=query or parts.query).geturl()
    # OpenAI's reasoning models refuse `max_tokens`, and Ollama knows no other.
    is_openais = address.provider == "azure" or parts.hostname == urlsplit(_OPENAI).hostname
    return Completions(url, address.name, headers, "max_completion_tokens" if is_openais else "max_tokens", shared)
