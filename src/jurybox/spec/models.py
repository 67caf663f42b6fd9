"""The settings of a language model, as a judge or as the target."""

import re
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    field_serializer,
    field_validator,
    model_serializer,
    model_validator,
)

from jurybox.errors import suggestion
from jurybox.spec.base import FUNCTION_NAME, Limits, Names, Settings, setting_error
from jurybox.spec.checks import CHECKS, Checks
from jurybox.spec.keys.places import HIDDEN, without_url_keys
from jurybox.spec.templates import VARIABLE

PROVIDERS = ("openai", "azure", "anthropic", "gemini", "bedrock")
PROVIDER_KEYS = {
    "openai": ["OPENAI_API_KEY"],
    "azure": ["AZURE_OPENAI_API_KEY"],
    "anthropic": ["ANTHROPIC_API_KEY"],
    "gemini": ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
}
PROVIDER_ADDRESSES = {"openai": "OPENAI_BASE_URL", "azure": "AZURE_OPENAI_ENDPOINT", "anthropic": "ANTHROPIC_BASE_URL"}
BUILTIN_JUDGES = ("builtin:jury", "builtin:nli", "builtin:overlap")
# Google advises against a low temperature from Gemini 3 on, since it can make the model loop.
KEEPS_ITS_TEMPERATURE = re.compile(r"\bgemini-(?:[3-9]|\d\d|(?:pro|flash|flash-lite)-latest)", re.IGNORECASE)


def check_url(url: str) -> str:
    if not url.lower().startswith(("http://", "https://", "${")):
        raise setting_error("Start the address with http:// or https://.")
    return url


def hidden_key(key: str | None) -> str | None:
    return key if key is None or VARIABLE.fullmatch(key) else HIDDEN


class Price(Settings):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class ModelSettings(Limits):
    model: str
    base_url: str | None = None
    api_key: str | None = None
    api_version: str | None = None
    region: str | None = None
    temperature: float | None = Field(0, ge=0, le=2)
    seed: int | None = None
    max_tokens: int | None = Field(None, ge=1)
    price: Price | None = None

    _url = field_validator("base_url")(check_url)
    _url_keys_never_stored = field_serializer("base_url")(without_url_keys)
    _never_stored = field_serializer("api_key")(hidden_key)

    @classmethod
    def expand_shorthand(cls, data: Any) -> Any:
        return {"model": data} if isinstance(data, str) else data

    @field_validator("model")
    @classmethod
    def _known_model(cls, model: str) -> str:
        provider, _, name = model.partition(":")
        if provider == "builtin":
            if model not in BUILTIN_JUDGES:
                raise setting_error(f"There is no such built-in judge. {suggestion(model, BUILTIN_JUDGES)}")
        elif provider == "function" and "function" in cls.model_fields:
            if not FUNCTION_NAME.fullmatch(name):
                raise setting_error("Write the judge's `function` as `module:name`.")
        elif provider in ("check", "recorded") and "column" in cls.model_fields:
            pass  # The judge's checks, or its column, say what it does.
        elif not name.strip():
            raise setting_error("Write the provider and the model, such as `openai:gpt-5-mini`.")
        elif provider not in PROVIDERS:
            raise setting_error(
                f"`{provider}` is not a provider. {suggestion(provider, PROVIDERS)} "
                "For Ollama, vLLM or another compatible server, use `openai:MODEL` with a `base_url`."
            )
        return model

    @model_serializer(mode="wrap")
    def _temperature_stays_unset(self, dump: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        """Where the default depends on the model, a stored spec must not turn it into a temperature that was set."""
        dumped = dump(self)
        may_differ = KEEPS_ITS_TEMPERATURE.search(self.model) or VARIABLE.search(self.model)
        if may_differ and info.include is None and "temperature" not in self.model_fields_set:
            dumped.pop("temperature", None)
        return dumped

    @property
    def provider(self) -> str:
        return self.model.partition(":")[0]


class JudgeSettings(Checks, ModelSettings):
    """A model, a function of the user's, checks, or scores that came with the answers."""

    prompt: str | dict[str, str] | None = None
    """Guidance in place of the standard one: for every rubric, or by the rubric's name."""
    rubrics: Names | None = None
    votes: bool | Names = Field(True, union_mode="left_to_right")
    """False keeps it off every jury, and a list keeps it on those rubrics' juries only."""
    function: str | None = None
    """`module:name` of the user's own judge, in place of a model."""
    column: Annotated[str, Field(min_length=1)] | None = None
    reason: str | None = None
    """The columns of the cases that hold a recorded judge's score, and its reason."""
    threshold: float = Field(0.5, gt=0, le=1)
    """The least score that passes, where a judge gives a score from 0 to 1 for a rubric with labels."""

    @classmethod
    def expand_shorthand(cls, data: Any) -> Any:
        data = super().expand_shorthand(data)
        if isinstance(data, dict) and data.get("column"):
            is_other = any(data.get(name) is not None for name in ("function", *CHECKS))
            if is_other or not str(data.get("model") or "recorded:").startswith("recorded:"):
                raise setting_error("A recorded judge has no `model`, `function` or check.", "column")
            return data | {"model": f"recorded:{data['column']}"}
        if isinstance(data, dict) and (checks := [name for name in CHECKS if data.get(name) is not None]):
            if data.get("function") or not str(data.get("model") or "check:").startswith("check:"):
                raise setting_error("A check is a judge by itself, with no `model` or `function`.", checks[0])
            return data | {"model": f"check:{','.join(checks)}"}
        if isinstance(data, dict) and data.get("function"):
            if not str(data.get("model") or "function:").startswith("function:"):
                raise setting_error("Give either `model` or `function`.")
            return data | {"model": f"function:{data['function']}"}
        return data

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.is_chat and self.prompt:
            kind = "A built-in judge" if self.builtin else "A check" if self.checks else "A function"
            kind = "A recorded judge" if self.column else kind
            raise setting_error(f"{kind} takes no prompt. Remove this, or use a chat model.", "prompt")
        if self.provider == "function" and not self.function:
            raise setting_error("Write this as `function: module:name`.", "model")
        if (self.provider == "recorded" or self.reason) and not self.column:
            raise setting_error("Name the column that holds its scores, such as `column: score`.")
        if self.provider == "check" and not self.checks:
            raise setting_error("Write the check itself, such as `tool_calls: expected_tools`.", "model")
        return self

    @property
    def builtin(self) -> bool:
        return self.provider == "builtin"

    @property
    def is_chat(self) -> bool:
        return not (self.builtin or self.function or self.checks or self.column)

    def prompt_for(self, rubric: str) -> str | None:
        return self.prompt.get(rubric) if isinstance(self.prompt, dict) else self.prompt

    def votes_on(self, rubric: str) -> bool:
        return self.votes if isinstance(self.votes, bool) else rubric in self.votes
