"""The settings of the application under test."""

import json
import re
from typing import Annotated, Any, Literal, Self

import jmespath
from jmespath.exceptions import JMESPathError
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    SerializerFunctionWrapHandler,
    field_serializer,
    field_validator,
    model_serializer,
    model_validator,
)

from jurybox.errors import suggestion
from jurybox.spec.base import FUNCTION_NAME, SWITCH, Limits, Names, Settings, setting_error
from jurybox.spec.keys.places import HIDDEN, SECRET_HEADER, without_url_keys
from jurybox.spec.models import PROVIDERS, ModelSettings, check_url, hidden_key
from jurybox.spec.templates import placeholders

_CASE_FIELDS = ("input", "history", "messages", "id", "session")


def _check_path(path: str) -> str:
    try:
        jmespath.compile(path)
    except JMESPathError as error:
        raise setting_error(
            f"`{path}` is not a JMESPath expression. An example: `choices[0].message.content`."
        ) from error
    return path


JmesPath = Annotated[str, AfterValidator(_check_path)]


class HttpRequest(Settings):
    url: str
    method: Annotated[
        Literal["GET", "POST", "PUT", "PATCH"] | None, BeforeValidator(lambda method: str(method).upper())
    ] = None
    headers: dict[str, str] = {}
    body: JsonValue = None
    form: dict[str, str] | None = None

    _url = field_validator("url")(check_url)
    _url_keys_never_stored = field_serializer("url")(without_url_keys)

    @field_validator("body")
    @classmethod
    def _parsed(cls, body: JsonValue) -> JsonValue:
        """JSON written as one string is parsed first, so that a quote in an input cannot break it."""
        if isinstance(body, str) and re.match(r"\s*(\[|\{(?!\{))", body):
            try:
                parsed: JsonValue = json.loads(body)
            except ValueError as error:
                raise setting_error('This is not valid JSON. Write it as YAML: {message: "{{input}}"}.') from error
            return parsed
        return body

    @field_serializer("headers")
    def _secrets_never_stored(self, headers: dict[str, str]) -> dict[str, str]:
        typed = (name for name, value in headers.items() if SECRET_HEADER.search(name) and "{" not in value)
        return headers | dict.fromkeys(typed, HIDDEN)

    @model_validator(mode="after")
    def _one_payload(self) -> Self:
        if self.body is not None and self.form is not None:
            raise setting_error("Give either `body`, which is sent as JSON, or `form`.")
        return self

    @property
    def fields(self) -> set[str]:
        """The names of the placeholders that the request uses."""
        return placeholders([self.url, self.headers, self.body, self.form])


class Stream(Settings):
    done: str | None = None
    """The data or name of the last event, or a JMESPath expression that is true of it."""
    event: str | None = None
    """The name of the events that carry the answer."""
    cumulative: bool | None = None
    """Whether each event holds all the text so far. By default, the events themselves show it."""


class HttpTarget(HttpRequest, Limits):
    output: JmesPath | None = None
    context: JmesPath | None = None
    tool_calls: JmesPath | None = None
    messages: JmesPath | None = None
    stream: Annotated[Stream | None, SWITCH] = None
    setup: HttpRequest | None = None
    start: list[str] | None = Field(None, min_length=1)
    prompt: str | None = None
    """The text that {{prompt}} stands for."""

    @model_validator(mode="after")
    def _calls_in_one_place(self) -> Self:
        if self.tool_calls and self.messages:
            raise setting_error("The messages hold the tool calls, so give only one of the two.", "tool_calls")
        return self

    @model_validator(mode="after")
    def _known_placeholders(self) -> Self:
        known = [*_CASE_FIELDS, *(["port"] if self.start else []), "prompt"]
        before = self.setup.fields if self.setup else set()
        if self.prompt is None and "prompt" in self.all_fields:
            raise setting_error("{{prompt}} stands for the target's `prompt`, and it has none. Give it one.")
        if self.prompt is not None and "prompt" not in self.all_fields:
            raise setting_error('The request never sends it. Put "{{prompt}}" in the body.', "prompt")
        for name in sorted(self.all_fields):
            from_setup = name.startswith("setup.") and self.setup and name not in before
            if from_setup:
                _check_path(name)
            elif name not in known and not name.startswith("tags."):
                choices = [*known, "tags.NAME", *(["setup.PATH"] if self.setup else [])]
                raise setting_error(f"{{{{{name}}}}} is not a placeholder here. {suggestion(name, choices)}")
        if self.all_fields.isdisjoint({"input", "messages", "id"}):
            raise setting_error(
                'The request never sends the input. Add it to the body, as in `{"message": "{{input}}"}`.'
            )
        if placeholders(self.start) - {"python", "port"}:
            raise setting_error("The command can use {{python}} and {{port}} only.", "start")
        return self

    @property
    def all_fields(self) -> set[str]:
        """With those of the set-up request."""
        return self.fields | (self.setup.fields if self.setup else set())

    @property
    def sends_history(self) -> bool:
        return not self.all_fields.isdisjoint({"history", "messages"})

    @property
    def has_sessions(self) -> bool:
        return bool(self.setup) or "session" in self.fields


class Tool(Settings):
    """A tool that a chat model is offered. Nothing runs it."""

    name: str = Field(min_length=1)
    description: str = ""
    parameters: dict[str, JsonValue] = {"type": "object", "properties": {}}
    strict: bool | None = None

    @model_serializer(mode="wrap")
    def _as_providers_take_it(self, dump: SerializerFunctionWrapHandler) -> Any:
        return {name: value for name, value in dump(self).items() if value is not None}

    @classmethod
    def expand_shorthand(cls, data: Any) -> Any:
        """It may be written as OpenAI's or Anthropic's API takes it."""
        if not isinstance(data, dict):
            return data
        inner = data["function"] if isinstance(data.get("function"), dict) else data
        given = (item for item in inner.items() if item != ("type", "function"))
        return {"parameters" if name == "input_schema" else name: value for name, value in given}


class ChatTarget(ModelSettings):
    system_prompt: str | None = None
    user_prompt: str | None = None
    """A template for the user's message. Without one, the message is the case's input."""
    tools: list[Tool] = []

    @field_validator("tools")
    @classmethod
    def _named_once(cls, tools: list[Tool]) -> list[Tool]:
        if len({each.name for each in tools}) < len(tools):
            raise setting_error("Two tools have the same name. Rename one.")
        return tools

    @model_validator(mode="after")
    def _not_a_judge(self) -> Self:
        if self.provider == "builtin":
            raise setting_error("A built-in judge cannot be the target. Name a chat model.", "model")
        return self


class FunctionTarget(Limits):
    function: str
    prompt: str | None = None
    """It is passed to the function's parameter of that name."""

    @field_validator("function")
    @classmethod
    def _named(cls, function: str) -> str:
        if not FUNCTION_NAME.fullmatch(function):
            raise setting_error("Write `module:function`. For an HTTP endpoint, use `url` and `body`.")
        return function


class AibotsTarget(Limits):
    """A chatbot on GovTech's AIBots."""

    aibots: str
    agents: Names = Field(min_length=1)
    api_key: str = "${AIBOTS_API_KEY}"
    model: str | None = None
    params: dict[str, JsonValue] | None = None

    _url = field_validator("aibots")(check_url)
    _url_keys_never_stored = field_serializer("aibots")(without_url_keys)
    _never_stored = field_serializer("api_key")(hidden_key)

    def as_http(self) -> HttpTarget:
        """Each case gets a chat of its own."""
        chats = f"{self.aibots.rstrip('/')}/chats"
        chat: JsonValue = {
            "name": "jurybox",
            **self.model_dump(include={"agents", "model", "params"}, exclude_none=True),
        }
        return HttpTarget(
            setup=HttpRequest(url=chats, body=chat),
            url=chats + "/{{setup.id}}/messages?streaming=false&cloak=false",
            headers={"X-ATLAS-Key": self.api_key},
            form={"content": "{{input}}"},
            output="response.content",
            context="rag.chunks[].not_null(content, text, chunk, @)",
            **self.model_dump(include=set(Limits.model_fields)),
        )

    @model_validator(mode="after")
    def _fits_http(self) -> Self:
        if placeholders([self.aibots, self.agents, self.api_key, self.model, self.params]):
            raise setting_error("An AIBots target takes no {{placeholder}}.")
        return self


class PluginTarget(Limits):
    """A kind of target that another package adds."""

    plugin: str
    settings: dict[str, JsonValue] = {}

    @field_serializer("settings")
    def _secrets_never_stored(self, settings: dict[str, JsonValue]) -> dict[str, JsonValue]:
        typed = (name for name, value in settings.items() if SECRET_HEADER.search(name) and "${" not in str(value))
        return settings | dict.fromkeys(typed, HIDDEN)


TargetSettings = HttpTarget | ChatTarget | FunctionTarget | AibotsTarget | PluginTarget
TARGET_KINDS: dict[str, type[Settings]] = {
    "aibots": AibotsTarget,
    "plugin": PluginTarget,
    "url": HttpTarget,
    "model": ChatTarget,
    "function": FunctionTarget,
}
"""Each kind of target, by the setting that identifies it. If several are given, the first one here decides."""


PROMPT_SETTINGS: dict[type, str] = {ChatTarget: "system_prompt", HttpTarget: "prompt", FunctionTarget: "prompt"}
"""Where each kind of target that takes a prompt has it."""


def read_target(data: Any) -> Any:
    """Validate a target's settings. Its kind is known from which key it has."""
    if isinstance(data, str):
        data = {"model" if data.partition(":")[0] in PROVIDERS else "function": data}
    if not isinstance(data, dict):
        return data
    for key, kind in TARGET_KINDS.items():
        if key in data:
            return kind.model_validate(data)
    raise setting_error(
        "Give `url` for an HTTP endpoint, `model` for a chat model, `function` for Python code, `aibots` or `plugin`."
    )
