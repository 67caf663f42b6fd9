"""Single calls that show whether a target, a judge or a prompt works. Nothing is stored."""

import json
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from jurybox.calls.budget import Budget
from jurybox.calls.shared import Shared
from jurybox.calls.usage import Usage
from jurybox.calls.waiting import wait_for
from jurybox.errors import CallError, JuryboxError, Stopped
from jurybox.progress import Progress
from jurybox.spec.cases import Case, default_id
from jurybox.spec.project import Spec
from jurybox.store.records import Answer
from jurybox.text import fold, storable
from jurybox.workflow.application import open_target
from jurybox.workflow.endpoints import Endpoints
from jurybox.workflow.engine import evidence_for
from jurybox.workflow.knowledge import open_index, pin_documents
from jurybox.workflow.project import Project
from jurybox.workflow.prompts import chat_judges
from jurybox.workflow.revising.parts import find_judge
from jurybox.workflow.seats import open_judges, seat_judges

_LONGEST_SHOWN = 20_000
_PATHS_OFFERED = 5
_HOURS = "We are open from 9am to 5pm, Monday to Friday."
_EXAMPLE = Case("example", "When are you open?", reference=_HOURS)


def try_target(project: Project, question: str) -> dict[str, Any]:
    """The raw reply and what was picked out of it, or why that failed."""
    if project.spec.target is None:
        raise JuryboxError("There is no application to call. Connect one first.")
    fields = getattr(project.spec.target, "fields", ())
    case = Case("", question, tags={name.removeprefix("tags."): "" for name in fields if name.startswith("tags.")})
    case, settings = replace(case, id=default_id(case)), project.spec.target.model_copy(update={"retries": 0})
    spec = project.spec.model_copy(update={"judges": {}, "target": settings})

    async def work() -> dict[str, Any]:
        async with _endpoints(project, spec) as endpoints:
            target = await open_target(project.with_spec(spec), settings, [case], endpoints, dry=False)
            answer, error, raw = None, None, None
            try:
                answer = await target.answer(case, 1, Usage())
                error = None if fold(answer.output) else "The answer is empty, which a run counts as a failure."
            except (CallError, Stopped) as failure:
                error, raw = _said(failure, endpoints), getattr(failure, "raw", None)
                # The raw reply is shown apart.
                error = (
                    re.sub(r"(?s)(^HTTP \d+):.*| It is: .*", lambda found: f"{found[1]}." if found[1] else "", error)
                    if raw
                    else error
                )
                error += " Check the address." if error.startswith(("HTTP 404", "HTTP 405")) else ""

            def shown(text: str | None) -> str | None:
                return text and storable(endpoints.shared.secrets.hide(text))[:_LONGEST_SHOWN]

            reply = getattr(target, "last_reply", None)
            return {
                "error": error,
                "raw": shown(reply or raw),
                "paths": {shown(path): shown(text) for path, text in _likely_paths(reply or "")},
                "output": shown(answer.output) if answer else None,
                "context": list(map(shown, answer.context)) if answer else [],
                "latency": answer and answer.latency,
            }

    return wait_for(work())


def try_judge(project: Project, name: str, progress: Progress) -> dict[str, Any]:
    """On a fixed example, with the judge's first rubric."""
    judge = find_judge(project.spec, name).model_copy(update={"retries": 0})
    rubric = next(each for each in project.spec.rubrics if name in project.spec.judges_of(each))
    spec = project.spec.model_copy(update={"judges": {name: judge}, "rubrics": [rubric], "knowledge": []})
    return _judged(project.with_spec(spec), _EXAMPLE, _HOURS, progress)


def try_example(
    project: Project, name: str, judge: str | None, prompt: str, question: str, output: str, progress: Progress
) -> dict[str, Any]:
    """A prompt on an answer that the user has typed, for a project with no run yet."""
    if not fold(output):
        raise JuryboxError("Type an answer for the judges to read.")
    spec, rubric = project.spec, project.spec.rubric(name)
    judges = {
        each: spec.judges[each].model_copy(update={"prompt": prompt}) for each in chat_judges(spec, rubric, judge)
    }
    trial = project.with_spec(spec.model_copy(update={"judges": judges, "rubrics": [rubric]}))
    return _judged(trial, Case("example", question), output, progress)


def _judged(project: Project, case: Case, output: str, progress: Progress) -> dict[str, Any]:
    """In the form that `try_prompt` gives."""
    (rubric,), answer, evidence = project.spec.rubrics, Answer(output), None
    if rubric.checks_claims:
        evidence = evidence_for(case, answer, open_index(project, pin_documents(project, progress)[0], progress))

    async def work() -> dict[str, Any]:
        opinions = {}
        async with _endpoints(project, project.spec.model_copy(update={"target": None})) as endpoints:
            for seat in seat_judges(project, endpoints):
                open_judges([seat])
                opinion: dict[str, Any] = dict.fromkeys(("label", "reason", "error", "before"))
                try:
                    verdict = await seat.judge.judge(seat.subject(case, answer, evidence), Usage())
                    opinions[seat.name] = opinion | {"label": verdict.value, "reason": verdict.reason}
                except (CallError, Stopped) as failure:
                    opinions[seat.name] = opinion | {"error": _said(failure, endpoints)}
        return opinions

    answers = [{"case": case.id, "input": case.input, "output": output, "judges": wait_for(work())}]
    return {"rubric": rubric.name, "answers": answers, "stopped": []}


@asynccontextmanager
async def _endpoints(project: Project, spec: Spec) -> AsyncIterator[Endpoints]:
    shared = Shared(project.secrets(), Budget(spec.max_cost))
    async with shared.closing:
        yield Endpoints(spec, shared)


def _said(failure: CallError | Stopped, endpoints: Endpoints) -> str:
    return endpoints.safe_message(str(failure)) or " ".join(endpoints.stops())


def _likely_paths(reply: str) -> list[tuple[str, str]]:
    """Where a JSON reply has its longest texts, as JMESPath."""

    def texts(value: Any, path: str) -> Iterator[tuple[str, str]]:
        if isinstance(value, str) and value.strip():
            yield path.removeprefix(".") or "@", value
        elif isinstance(value, list) and value:
            yield from texts(value[0], f"{path}[0]")
        elif isinstance(value, dict):
            for key, inner in value.items():
                yield from texts(inner, f"{path}.{key if key.isascii() and key.isidentifier() else json.dumps(key)}")

    try:
        return sorted(texts(json.loads(reply), ""), key=lambda pair: -len(pair[1]))[:_PATHS_OFFERED]
    except (ValueError, RecursionError):
        return []
