"""A Python function of the user's as a judge, or as the `match` of a rubric."""

import asyncio
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from copy import deepcopy
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from jurybox.calls.caller import Caller
from jurybox.calls.usage import Usage
from jurybox.calls.user_code import failure_of, result_of
from jurybox.errors import CallError, Cause
from jurybox.judges.base import Subject
from jurybox.judges.match import match_verdict
from jurybox.pairs import FIRST, PAIR_COLUMNS, SECOND, TIE
from jurybox.records import Verdict
from jurybox.spec.rubrics import Rubric
from jurybox.text import as_number, as_text, fold, shorten

ARGUMENTS = ("input", "output", "reference", "context", "messages", "goal", "tags", "latency", "rubric")
PAIR_ARGUMENTS = ("input", *PAIR_COLUMNS, "reference", "context", "messages", "tags", "rubric")
DEFAULT_CONCURRENCY = 4
_SECONDS_A_MATCH = 120
_CHOICES = {
    **dict.fromkeys(("a", "output_a", FIRST), FIRST),
    **dict.fromkeys(("b", "output_b", SECOND), SECOND),
    TIE: TIE,
}
_DECISIONS, _NUMBERS = ("label", "passed", "pass", "success"), ("score", "value")


class UserFunction:
    """Calls a function with those of `arguments` that it names, after any that it takes by position."""

    def __init__(
        self, function: Callable[..., Any], rubric: str, positional: int = 0, arguments: Sequence[str] = ARGUMENTS
    ) -> None:
        """Raises `TypeError` if the function needs anything else."""
        self._function, self._rubric = function, rubric
        signature = inspect.signature(function)
        parameters = list(signature.parameters.values())
        taken = {each.name for each in parameters[:positional] if each.kind != each.VAR_KEYWORD}
        # With `**others`, a latency is left out: it differs in every run, so no verdict could be reused.
        takes_all = not positional and any(each.kind == each.VAR_KEYWORD for each in parameters)
        named = (each for each in arguments if each in signature.parameters or (takes_all and each != "latency"))
        self.wanted = [each for each in named if each not in taken]
        signature.bind(*[""] * positional, **dict.fromkeys(self.wanted))

    async def __call__(self, subject: Subject, *positional: Any) -> Any:
        turns = [{"role": "user", "content": subject.input}, {"role": "assistant", "content": subject.output}]
        messages = [*subject.history, *(subject.messages or (turns if subject.second is None else turns[:1]))]
        known = vars(subject) | {"messages": messages, "rubric": self._rubric}
        known |= zip(PAIR_COLUMNS, (subject.output, subject.second), strict=True)
        call = partial(self._function, *positional, **{name: deepcopy(known[name]) for name in self.wanted})
        try:
            return await result_of(call, nullcontext())
        except (Exception, SystemExit) as error:  # It runs the user's code.
            raise failure_of(error) from None


class FunctionJudge:
    def __init__(self, function: Callable[..., Any], rubric: Rubric, threshold: float, caller: Caller) -> None:
        self.function = UserFunction(function, rubric.name, arguments=PAIR_ARGUMENTS if rubric.pairwise else ARGUMENTS)
        self._rubric, self._threshold, self._caller = rubric, threshold, caller

    async def judge(self, subject: Subject, usage: Usage) -> Verdict:
        returned = await self._caller.call(lambda: self._caller.with_timeout(self.function(subject)))
        said, reason = _with_reason(returned, wants_rating=bool(self._rubric.scale))
        if self._rubric.pairwise:
            return Verdict(_choice(said, self._rubric), reason)
        if verdict := verdict_of(said, reason, rubric := self._rubric, self._threshold):
            return verdict
        allowed = rubric.allowed if rubric.scale else f"one of {rubric.allowed}, or a score from 0 to 1"
        raise CallError(
            Cause.UNREADABLE,
            f"For {rubric.name}, the function must return True, False or {allowed}. It gave {shorten(repr(said), 60)}.",
        )


class FunctionMatch:
    def __init__(self, function: Callable[..., Any], rubric: Rubric) -> None:
        self.function = UserFunction(function, rubric.name, positional=2)

    async def judge(self, subject: Subject, usage: Usage) -> Verdict:
        if not (fold(subject.output) or subject.messages):
            return match_verdict(False, "The output is empty.")
        try:
            async with asyncio.timeout(_SECONDS_A_MATCH):
                matches, reason = _with_reason(await self.function(subject, subject.output, subject.reference))
        except TimeoutError:
            raise CallError(Cause.TIMEOUT, f"The function did not return within {_SECONDS_A_MATCH} seconds.") from None
        if not isinstance(matches, bool | np.bool_):
            raise CallError(
                Cause.UNREADABLE, f"The function must return True or False, not {shorten(repr(matches), 60)}."
            )
        return match_verdict(bool(matches), reason)


def verdict_of(said: Any, reason: str, rubric: Rubric, threshold: float) -> Verdict | None:
    """Read True or False, a label, a rating, or a score from 0 to 1 that passes from the threshold on."""
    if isinstance(said, bool | np.bool_):
        return Verdict(rubric.outcome_for(bool(said)), reason)
    if isinstance(said, str) and (label := rubric.label(said)):
        return Verdict(label, reason)
    number = as_number(said) if isinstance(said, str) else float(said) if isinstance(said, Real) else None
    low, high = rubric.scale or (0, 1)
    if number is None or not (math.isfinite(number) and low <= number <= high):
        return None
    return Verdict(number, reason) if rubric.scale else Verdict(rubric.outcome_for(number >= threshold), reason, number)


def _choice(said: Any, rubric: Rubric) -> str:
    """To the function, A is whichever answer it was given as `output_a`. True or 0.8 could mean either answer."""
    if isinstance(said, str) and fold(said) in _CHOICES:
        return _CHOICES[fold(said)]
    raise CallError(
        Cause.UNREADABLE,
        f'For {rubric.name}, the function must return "A", "B" or "tie". It gave {shorten(repr(said), 60)}.',
    )


def _with_reason(said: Any, wants_rating: bool = False) -> tuple[Any, str]:
    """An outcome comes alone, in a pair with its reason, or as a field of a dict or an object, as Ragas gives it.

    A function's own decision wins over its score, since its threshold may not be ours, and a high score may be bad.
    """
    if isinstance(said, tuple | list) and len(said) == 2 and not isinstance(said[1], Real):
        return said[0], as_text(said[1])
    if isinstance(said, str | Real | np.bool_):
        return said, ""
    field = said.get if isinstance(said, Mapping) else partial(_attribute, said)
    names = _NUMBERS + _DECISIONS if wants_rating else _DECISIONS + _NUMBERS
    outcome = next((field(name) for name in names if field(name) is not None), said)
    return outcome, as_text(field("reason"))


def _attribute(holder: object, name: str) -> Any:
    return getattr(holder, name, None)
