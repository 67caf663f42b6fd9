"""Every kind of target: open the one that the spec names, and check that it can take the cases."""

import re
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from typing import Any, cast

from jurybox.calls.session import CallSession
from jurybox.calls.user_code import UserCode
from jurybox.errors import JuryboxError, suggestion
from jurybox.models.address import ModelAddress
from jurybox.models.chat import ChatModel
from jurybox.records import Case
from jurybox.remedies import Remedy
from jurybox.spec.base import Limits
from jurybox.spec.keys.destinations import target_uses
from jurybox.spec.keys.places import HIDDEN, SECRET_FIELD, key_spans, replace_spans, texts_in, without_url_keys
from jurybox.spec.models import ModelSettings
from jurybox.spec.simulation import Simulation
from jurybox.spec.targets import AibotsTarget, ChatTarget, FunctionTarget, HttpTarget, PluginTarget, TargetSettings
from jurybox.spec.templates import VARIABLE, Secrets, variables
from jurybox.targets import function as functions
from jurybox.targets.base import TARGET_TITLE, ConversingTarget, Target
from jurybox.targets.chat import ChatApplication, check_system_prompt, check_template
from jurybox.targets.plugins import plugin_function
from jurybox.targets.recorded import RecordedOutputs, has_outcome
from jurybox.targets.simulation.conversation import SimulatedConversations, without_goal
from jurybox.targets.simulation.user import SimulatedUser, user_prompt
from jurybox.text import digest

TargetSource = TargetSettings | Callable[..., Any] | None
"""Where answers come from. None means the cases' own outputs."""
_NO_MEMORY = "In a simulated conversation, the target would have no memory of the earlier turns."
_DECIDES_ANSWERS = {
    "body",
    "form",
    "method",
    "output",
    "context",
    "function",
    "system_prompt",
    "temperature",
    "seed",
    "plugin",
    "settings",
}


def target_version(source: TargetSource, secrets: Secrets, simulation: Simulation | None = None) -> str:
    """A hash of what decides the answers. Limits and the keys in headers are left out, so a resume can correct them."""
    if simulation and (user := simulation.user):
        played = secrets.expand(user.model), _model_destination(user, secrets), user.temperature, user.seed
        return digest(target_version(source, secrets), *played, simulation.max_turns, user_prompt())
    if callable(source):
        return digest(getattr(source, "__qualname__", type(source).__qualname__))
    source = source.as_http() if isinstance(source, AibotsTarget) else source
    setup = source.setup if isinstance(source, HttpTarget) else None
    model = secrets.expand(source.model) if isinstance(source, ChatTarget) else None
    # These are in the hash only where they are set, since stored runs have hashes without them.
    template = [source.user_prompt] if isinstance(source, ChatTarget) and source.user_prompt else []
    calls = source and source.model_dump(
        mode="json", include={"tools", "tool_calls", "messages", "prompt"}, exclude_defaults=True
    )
    parts = (part and part.model_dump(mode="json", include=_DECIDES_ANSWERS) for part in (source, setup))
    return digest(model, *template, *parts, *filter(None, [calls]))


def target_destination(source: TargetSource, secrets: Secrets) -> str:
    """A hash of what `target_version` leaves open: the address, the headers and the variables' values, but no key."""
    if isinstance(source, ChatTarget):
        return _model_destination(source, secrets)
    source = source.as_http() if isinstance(source, AibotsTarget) else source
    if not isinstance(source, HttpTarget | PluginTarget):
        return ""

    def value(variable: re.Match[str]) -> str:
        found = secrets.expand_known(variable[0])
        return HIDDEN if SECRET_FIELD.fullmatch(variable[1]) and "://" not in found else found

    used = {}
    settings = source.model_dump(mode="json", exclude={*Limits.model_fields, "stream", "prompt"})
    for place, holder, name in texts_in({"target": settings}):
        holder[name] = VARIABLE.sub(value, holder[name])
        if (text := replace_spans(holder[name], key_spans(place, holder, name))) != HIDDEN:
            used[".".join(place)] = text
    return digest(used)


def _model_destination(settings: ModelSettings, secrets: Secrets) -> str:
    address, version = ModelAddress.of(settings, secrets), secrets.expand_known(settings.api_version or "")
    return digest(without_url_keys(address.base_url), address.region, version)


def may_return_context(source: TargetSource) -> bool:
    return (
        callable(source)
        or isinstance(source, FunctionTarget | PluginTarget | AibotsTarget)
        or bool(getattr(source, "context", None))
    )


def surely_takes_history(target: TargetSettings | None) -> bool:
    """A function's parameters are not known until it is imported."""
    return isinstance(target, ChatTarget) or (isinstance(target, HttpTarget) and target.sends_history)


async def open_target(
    source: TargetSource,
    cases: Iterable[Case] | None,
    session: CallSession,
    code: UserCode,
    dry: bool,
    limits: Limits | None,
    user: SimulatedUser | None = None,
) -> Target:
    """The target is checked against `cases` if they are given. `limits` apply only to a function."""
    if source is None:
        if cases is not None and not any(map(has_outcome, cases)):
            raise JuryboxError("There are no answers to judge.", Remedy.ADD_ANSWERS)
        return RecordedOutputs()
    if user is None:
        return await _open_application(source, cases or [], session, code, dry, limits, False)
    if not dry:
        user.model.open()
    _check_conversing(source, user.max_turns)
    shown = (replace(without_goal(case), goal=case.goal) if case.goal else case for case in cases or [])
    application = await _open_application(source, shown, session, code, dry, limits, True)
    is_forgetful = isinstance(application, functions.FunctionApplication) and application.extras <= {"tags", "prompt"}
    if is_forgetful and user.max_turns > 1:
        raise JuryboxError(f"{_NO_MEMORY} Give the function a `history` or a `session` parameter.")
    return SimulatedConversations(application, user, session)


def with_prompt(target: Target, prompt: str) -> Target:
    """The open target with another prompt. It shares the first one's limits, connections and process."""
    other: Any = copy(target)
    if isinstance(other, SimulatedConversations):
        other.target = cast(ConversingTarget, with_prompt(other.target, prompt))
    else:
        other.prompt = prompt
    return cast(Target, other)


def _check_conversing(source: TargetSource, max_turns: int) -> None:
    if isinstance(source, ChatTarget) and source.tools:
        raise JuryboxError(
            "Nothing runs a chat target's `tools`, so it cannot hold a conversation. Remove them, or use a function or "
            "an HTTP target that runs them."
        )
    if not isinstance(source, HttpTarget):
        return
    if source.fields.isdisjoint({"input", "messages"}):
        raise JuryboxError('The request would not send what a simulated user writes. Put "{{input}}" in `body`.')
    if max_turns > 1 and not source.has_sessions and source.fields.isdisjoint({"history", "messages"}):
        fix = 'Send "{{messages}}", "{{history}}" or "{{session}}", or open a session with `setup`.'
        raise JuryboxError(f"{_NO_MEMORY} {fix}")


async def _open_application(
    source: TargetSettings | Callable[..., Any],
    cases: Iterable[Case],
    session: CallSession,
    code: UserCode,
    dry: bool,
    limits: Limits | None,
    converses: bool,
) -> ConversingTarget:
    if isinstance(source, ChatTarget):
        model = ChatModel(TARGET_TITLE, source, session)
        if not dry:
            model.open()
        if source.user_prompt:
            check_template(source.user_prompt, cases)
        check_system_prompt(source.system_prompt or "", cases)
        return ChatApplication(model, source)
    if isinstance(source, HttpTarget):
        return await _open_http(source, cases, session, code, dry)
    if isinstance(source, AibotsTarget):
        _refuse_history(cases, "AIBots cannot be given earlier turns, so leave such cases out.")
        return await _open_http(source.as_http(), [], session, code, dry)
    if isinstance(source, PluginTarget):
        code.check_allowed(TARGET_TITLE)
        function = plugin_function(source, session.secrets)
    else:
        function = source if callable(source) else code.load(source.function, "the target")
    limits = limits or Limits()
    caller = session.caller(TARGET_TITLE, limits, concurrency=functions.DEFAULT_CONCURRENCY)
    prompt = source.prompt if isinstance(source, FunctionTarget) else None
    application = functions.FunctionApplication(function, caller, limits.concurrency == 1, session, converses, prompt)
    if "history" not in application.extras:
        _refuse_history(cases, "Give the function a `history` parameter.")
    return application


async def _open_http(
    settings: HttpTarget, cases: Iterable[Case], session: CallSession, code: UserCode, dry: bool
) -> ConversingTarget:
    from jurybox.targets.http import HttpApplication
    from jurybox.targets.process import free_port, start_application

    fields, tags = settings.all_fields, set[str]()
    sends_history, checked = settings.sends_history, False
    for case in cases:
        tags, checked = tags.union(case.tags), True
        if not sends_history:
            _refuse_history([case], 'Send them with "{{history}}" or "{{messages}}" in `body`.')
    for name in (field.removeprefix("tags.") for field in fields if field.startswith("tags.")):
        if checked and name == "goal" and name not in tags:
            raise JuryboxError("The request has {{tags.goal}}, but the target is never shown a goal.")
        if checked and name not in tags:
            raise JuryboxError(
                f"The target uses the tag `{name}`, which no case has. {suggestion(name, tags) if tags else ''}"
            )
    if settings.start:
        code.check_allowed("The target's `start`")
    port = free_port() if settings.start else None
    if not dry:
        for name in sorted(variables(settings.model_dump(exclude={"prompt"}))):
            session.secrets.get(name)
        session.secrets.permit(target_uses(settings))
        if port:
            await start_application(settings, code.folder, port, session)
    return HttpApplication(settings, session.caller(TARGET_TITLE, settings), session, port)


def _refuse_history(cases: Iterable[Case], fix: str) -> None:
    if case := next((case for case in cases if case.history), None):
        raise JuryboxError(f"Case {case.id} has earlier turns, which the target would not see. {fix}")


def may_report_calls(source: TargetSource) -> bool:
    if isinstance(source, HttpTarget):
        return bool(source.tool_calls or source.messages)
    return bool(source.tools) if isinstance(source, ChatTarget) else not isinstance(source, AibotsTarget | None)
