"""What all parts of the spec share."""

import re
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from jurybox.errors import JuryboxError, suggestion

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
FUNCTION_NAME = re.compile(r".+:[^:/\s]+")
"""A user's function, as `module:function`."""
ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
SWITCH = BeforeValidator(
    lambda value: {"true": {}, "yes": {}, "false": None, "no": None}.get(str(value).lower(), value)
)
"""For a group of settings that `true` turns on with its defaults."""
Names = Annotated[list[Name], ONE_OR_MORE]


def setting_error(message: str, *key: str | int) -> PydanticCustomError:
    """A validation error. `key` is the path to the wrong setting, within the model that is being validated."""
    return PydanticCustomError("setting", "{message}", {"key": key, "message": message})


def error_key(error: ErrorDetails) -> tuple[str | int, ...]:
    """Return the whole path to the wrong setting."""
    return *error["loc"], *error.get("ctx", {}).get("key", ())


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        data = cls.expand_shorthand(data)
        if not isinstance(data, dict):
            return data
        for key in data:
            if key not in cls.model_fields:
                raise setting_error(f"There is no such setting. {suggestion(str(key), cls.model_fields)}", key)
        # A setting with no value gets its default, except `temperature`, where null means not to send one.
        return {key: value for key, value in data.items() if value is not None or key == "temperature"}

    @classmethod
    def expand_shorthand(cls, data: Any) -> Any:
        """Turn a shorthand into its long form."""
        return data

    @classmethod
    def checked(cls, data: Any, source: str) -> Self:
        """Validate the data, and report its first mistake as a `JuryboxError` that starts with `source`."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, error_key(first)))
            raise JuryboxError(f"{source}{key and f', at `{key}`'}: {first['msg']}") from None


class Limits(Settings):
    concurrency: int | None = Field(None, ge=1, le=2_000)
    requests_per_minute: float | None = Field(None, gt=0)
    timeout: float = Field(120, gt=0)
    retries: int = Field(3, ge=0, le=20)
