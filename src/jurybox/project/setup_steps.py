"""The steps of setting up a project: which of them are done, and whether they have been seen to work."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from jurybox.caching import cached_on_owner
from jurybox.errors import Cause
from jurybox.project.project import Project
from jurybox.project.settings import shown_target
from jurybox.project.spec_edits import version
from jurybox.records import Failure, VerdictSummary
from jurybox.store.rows.run_index import RunIndex

Outcome = Literal["works", "untried", "failed"]


@dataclass(frozen=True)
class SetupStep:
    name: str
    title: str
    task: str
    done: bool
    outcome: Outcome = "works"
    """For a step that makes calls, how they went with its present settings."""


def setup_steps(project: Project) -> list[SetupStep]:
    """A step that has a default, or can be left out, is done once a later one is."""
    spec, numbers = project.spec, project.runs.numbers()
    last = project.run_indexes.recent(project.runs.get(numbers[-1])) if numbers else None
    connected, cases = (
        bool(spec.every_target or spec.cases or last),
        bool(spec.cases) or project.drafts.any_approved("case"),
    )
    jury = bool(last) or cases or ("judges" in spec.model_fields_set and "rubrics" in spec.model_fields_set)
    rubrics = jury or "rubrics" in spec.model_fields_set
    return [
        SetupStep("application", "Application", "Connect your application", connected, _application(project, last)),
        SetupStep("documents", "Documents", "Add its documents", rubrics or bool(spec.knowledge)),
        SetupStep("rubrics", "Rubrics", "Say what good means", rubrics),
        SetupStep("jury", "Jury", "Choose the judges", jury, _jury(project, last)),
        SetupStep("cases", "Cases", "Get test cases", cases),
        SetupStep("runs", "Run", "Run the evaluation", bool(last), _run(project, last)),
    ]


def _application(project: Project, last: RunIndex | None) -> Outcome:
    """The latest run decides, and otherwise the latest test call."""
    spec = project.spec
    if not spec.target:  # Either the cases bring their answers, or there are several variants.
        return "works" if not spec.targets else _answers(last) if last else "untried"
    if last and shown_target(last.run.pins.spec) == shown_target(spec) and _answers(last) != "untried":
        return _answers(last)
    job = project.jobs.latest("target_trial")
    if not (job and job.result and job.result.get("target") == version(spec, "target")):
        return "untried"
    return "failed" if job.result["error"] else "untried" if job.result["doubts"] else "works"


def _jury(project: Project, last: RunIndex | None) -> Outcome:
    outcomes = set[Outcome]()
    for name, judge in project.spec.judges.items():
        then = last.run.pins.spec.judges.get(name) if last else None
        is_same = then and (then.model, then.base_url) == (judge.model, judge.base_url)
        outcomes.add(_verdicts(last, name) if last and is_same else "untried")
    return "failed" if "failed" in outcomes else "untried" if "untried" in outcomes else "works"


def _run(project: Project, last: RunIndex | None) -> Outcome:
    job = project.jobs.latest("run")
    if job and job.unfinished:
        return "untried"
    if job and job.state == "failed" and not job.run:  # It could not even begin.
        return "failed"
    return "untried" if not last else "works" if last.state.complete else "failed"


@cached_on_owner
def _answers(run_index: RunIndex) -> Outcome:
    entries = run_index.entries
    return _mostly(sum(bool(each.answer) for each in entries), sum(bool(each.failure) for each in entries))


@cached_on_owner
def _verdicts(run_index: RunIndex, judge: str) -> Outcome:
    versions = [judges[judge] for judges in run_index.run.pins.judges.values() if judge in judges]
    columns = (run_index.verdicts_by(one).map(_cause_or_kind) for one in versions)
    kinds = sum((each.counts() for each in columns), Counter[object]())
    # An answer in a language that the judge does not read is no fault of its settings. After a failed search, the
    # judge was not even called.
    failed = sum(kinds[each] for each in Cause if each not in (Cause.LANGUAGE, Cause.SEARCH))
    return _mostly(kinds[VerdictSummary] + kinds[Cause.LANGUAGE], failed)


def _cause_or_kind(result: VerdictSummary | Failure | None) -> object:
    return result.cause if isinstance(result, Failure) else type(result)


def _mostly(worked: int, failed: int) -> Outcome:
    return "failed" if failed > worked else "works" if worked else "untried"
