"""Connect to each provider. Their clients' own retries are off, because the caller does that for all of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from jurybox.calls.shared import Shared
from jurybox.errors import JuryboxError
from jurybox.spec.destinations import model_uses, usual_keys
from jurybox.spec.keys import HIDDEN
from jurybox.spec.models import PROVIDER_ADDRESSES, ModelSettings
from jurybox.spec.templates import Secrets

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_AZURE_VERSION = "2024-10-21"
_NO_TIMEOUT = 86_400
# The library would cut reasoning tags out of a reply wherever they stand, even inside a JSON string.
_NO_THINKING_TAGS = ("\x00<", "\x00>")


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
        base_url = secrets.expand(settings.base_url or "") or secrets.find(PROVIDER_ADDRESSES.get(provider, ""))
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


def connect(address: Address, settings: ModelSettings, key: str, shared: Shared) -> "Model[Any]":
    connectors: dict[str, Callable[[Address, ModelSettings, str, Shared], Model[Any]]] = {
        "openai": _openai,
        "azure": _azure,
        "anthropic": _anthropic,
        "gemini": _gemini,
        "bedrock": _bedrock,
    }
    return connectors[address.provider](address, settings, key, shared)


def _openai_options(key: str, shared: Shared) -> dict[str, Any]:
    from openai import DefaultAioHttpClient

    http = DefaultAioHttpClient(follow_redirects=False)
    shared.closing.push_async_callback(http.aclose)
    return {"api_key": key, "max_retries": 0, "timeout": _NO_TIMEOUT, "http_client": http}


def _openai(address: Address, settings: ModelSettings, key: str, shared: Shared) -> "Model[Any]":
    from openai import AsyncOpenAI
    from pydantic_ai.providers.openai import OpenAIProvider

    from jurybox.models.compatible import CompatibleModel

    provider = OpenAIProvider(openai_client=AsyncOpenAI(base_url=address.base_url, **_openai_options(key, shared)))
    profile: Any = {
        "thinking_tags": _NO_THINKING_TAGS,
        "supports_json_schema_output": True,
        "openai_chat_supports_max_completion_tokens": address.base_url is None,  # Ollama knows only `max_tokens`.
    }
    return CompatibleModel(address.name, provider=provider, profile=profile)


def _azure(address: Address, settings: ModelSettings, key: str, shared: Shared) -> "Model[Any]":
    from openai import AsyncAzureOpenAI, AsyncOpenAI
    from pydantic_ai.providers.azure import AzureProvider

    from jurybox.models.compatible import CompatibleModel

    if address.base_url is None:
        raise JuryboxError(f"{settings.model} needs its endpoint. Set `base_url`, or export AZURE_OPENAI_ENDPOINT=...")
    options = _openai_options(key, shared)
    version = shared.secrets.expand(settings.api_version or _AZURE_VERSION)
    client: Any = (
        AsyncOpenAI(base_url=address.base_url, **options)
        if address.base_url.endswith("/v1")
        else AsyncAzureOpenAI(azure_endpoint=address.base_url, api_version=version, **options)
    )
    profile: Any = {"thinking_tags": _NO_THINKING_TAGS, "supports_json_schema_output": True}
    return CompatibleModel(address.name, provider=AzureProvider(openai_client=client), profile=profile)


def _anthropic(address: Address, settings: ModelSettings, key: str, shared: Shared) -> "Model[Any]":
    from anthropic import AsyncAnthropic, DefaultAioHttpClient
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(
        api_key=key,
        base_url=address.base_url,
        max_retries=0,
        timeout=_NO_TIMEOUT,
        http_client=DefaultAioHttpClient(follow_redirects=False),
        # Under the client's default version, the temperature is not sent.
        default_headers={"anthropic-version": "2023-06-01"},
    )
    shared.closing.push_async_callback(client.close)
    return AnthropicModel(address.name, provider=AnthropicProvider(anthropic_client=client))


def _gemini(address: Address, settings: ModelSettings, key: str, shared: Shared) -> "Model[Any]":
    from google.genai.types import HttpRetryOptions
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    provider = GoogleProvider(api_key=key, base_url=address.base_url, retry_options=HttpRetryOptions(attempts=1))
    shared.closing.push_async_callback(provider.client.aio.aclose)
    return GoogleModel(address.name, provider=provider)


def _bedrock(address: Address, settings: ModelSettings, key: str, shared: Shared) -> "Model[Any]":
    try:
        import boto3
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError
    except ImportError as error:
        raise JuryboxError("Bedrock needs an extra. In Jurybox's folder, run: pip install '.[bedrock]'") from error
    from pydantic_ai.models.bedrock import BedrockConverseModel
    from pydantic_ai.providers.bedrock import BedrockProvider

    if settings.api_key:
        raise JuryboxError("Bedrock uses your AWS credentials, or AWS_BEARER_TOKEN_BEDROCK. Remove `api_key`.")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"):
        shared.secrets.find(name)  # So that an error which quotes one is stored without it.
    config = Config(retries={"total_max_attempts": 1}, read_timeout=settings.timeout, max_pool_connections=100)
    try:
        client = boto3.Session(region_name=address.region).client(
            "bedrock-runtime", endpoint_url=address.base_url, config=config
        )
    except (BotoCoreError, ValueError) as error:
        raise JuryboxError(f"Cannot set up {settings.model}: {error} Check `region` and your AWS settings.") from None
    shared.closing.callback(client.close)
    return BedrockConverseModel(address.name, provider=BedrockProvider(bedrock_client=client))
