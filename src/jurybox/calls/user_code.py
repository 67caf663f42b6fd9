"""Load the Python functions that a spec names, and call them."""

import inspect
import traceback
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial, reduce
from pathlib import Path
from typing import Any

from jurybox.calls.concurrency import ThreadError, in_thread
from jurybox.calls.fingerprint import fingerprint
from jurybox.calls.user_modules import import_from_project
from jurybox.calls.user_source import statements_behind
from jurybox.errors import CallError, Cause, JuryboxError

IN_MEMORY = "(python):"
RUNS_CODE = "would run code on the server, which only `jurybox run --queue` may do."


@dataclass(frozen=True)
class UserCode:
    folder: Path
    allowed: bool
    """False for a project that was made in a shared server's browser."""
    given: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    """Functions that were passed to `jurybox.evaluate`, by the names that stand for them in the spec."""

    def check_allowed(self, what: str) -> None:
        if not self.allowed:
            raise JuryboxError(f"{what} {RUNS_CODE}")

    def load(self, name: str, what: str) -> Callable[..., Any]:
        """`name` is `module:function`, where the module may be in the project's folder."""
        self.check_allowed(f"{what.capitalize()} `{name}`")
        if name in self.given:
            return self.given[name]
        if name.startswith(IN_MEMORY):
            raise JuryboxError(
                f"{what.capitalize()} `{name}` was passed to `jurybox.evaluate`, so only that can run it."
            )
        module, attribute = _split(name)
        try:
            imported = import_from_project(self.folder, module)
            function: object = reduce(getattr, attribute.split("."), imported)
        except (Exception, SystemExit) as error:  # Importing runs the user's code.
            raise JuryboxError(f"Cannot load {what} `{name}`: {type(error).__name__}: {error}") from error
        if not callable(function):
            raise JuryboxError(f"{what.capitalize()} `{name}` is not a function.")
        return function

    def source_behind(self, name: str) -> list[str]:
        """The user's statements that a loaded function is made of, or else a hash of them."""
        if name in self.given:
            return [fingerprint(self.given[name])]
        module, attribute = _split(name)
        return statements_behind(module, attribute.partition(".")[0])


async def result_of(call: partial[Any], lock: AbstractContextManager[Any]) -> Any:
    """Call a user's function, sync or async. A sync one gets a thread, which holds the lock."""
    result = call() if inspect.iscoroutinefunction(call.func) else await in_thread(call, lock)
    return await result if inspect.isawaitable(result) else result


def failure_of(error: BaseException) -> CallError:
    """What a user's function raised, as an error to store with its traceback."""
    cause = error.__cause__ if isinstance(error, ThreadError) else error
    raw = "".join(traceback.format_exception(cause))
    return CallError(Cause.EXCEPTION, f"{type(cause).__name__}: {cause}", raw=raw)


def _split(name: str) -> tuple[str, str]:
    module, _, attribute = name.rpartition(":")
    return module.removesuffix(".py").replace("/", "."), attribute
