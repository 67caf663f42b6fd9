"""Try a judge or a prompt on a few answers, without changing any score."""

from collections.abc import Sequence
from typing import Any

from jurybox.calls.concurrency import wait_for
from jurybox.errors import JuryboxError
from jurybox.judges.registry import RubricJudge, create_judges, prepare_judges
from jurybox.knowledge.index import Index
from jurybox.pairs import Pair
from jurybox.progress import Progress
from jurybox.project.documents import open_index, pin_documents
from jurybox.project.project import Project
from jurybox.project.prompt_files import chat_judges
from jurybox.project.settings import find_judge
from jurybox.records import Answer, Case, Verdict
from jurybox.remedies import Remedy
from jurybox.runner.backlog import VERDICTS
from jurybox.runner.engine import Engine, lacks_evidence
from jurybox.spec.project import MAIN_SET, Spec
from jurybox.store.rows.outside_runs import UnstoredRows
from jurybox.store.rows.trials import Rows, Trial
from jurybox.store.runs import Run
from jurybox.text import fold

_HOURS = "We are open from 9am to 5pm, Monday to Friday."


def try_prompt(
    project: Project, run: Run, name: str, prompt: str | None, judge: str | None, number: int, progress: Progress
) -> dict[str, Any]:
    """Try a prompt on the run's last answers in rank order, so that the sample stays blind for as long as it can.

    The verdicts are stored, so that none is paid for again if the prompt is adopted.
    """
    spec, run_index = _with_prompt(project.spec, name, judge, prompt), project.run_indexes.load(run)
    entries = [run_index.entries[at] for at in reversed(run_index.ranked) if run_index.entries[at].answer][:number]
    if not entries:
        raise JuryboxError(f"Run {run.number} has no answers to try it on.", Remedy.RESUME_RUN, run.number)
    trials = [each for each in project.rows.in_order(run, [one.run_case_id for one in entries]) if each.repeat == 1]
    (rubric,) = spec.rubrics
    if rubric.pairwise != run.holds_pairs:
        wanted = "pairs of answers" if rubric.pairwise else "single answers"
        raise JuryboxError(f"{rubric.name} judges {wanted}, and run {run.number} has none. Name a run that does.")
    if any(lacks_evidence(trial, [rubric]) for trial in trials):
        raise JuryboxError(f"These answers have not been checked for {rubric.name}.", Remedy.RESUME_RUN, run.number)
    before = run.pins.judges.get(rubric.name, {})
    return {"run": str(run.number), **_judge_trials(project.with_spec(spec), project.rows, trials, before, progress)}


def try_example(
    project: Project, name: str, judge: str | None, prompt: str, question: str, output: str, progress: Progress
) -> dict[str, Any]:
    """Try a prompt on an answer that the user has typed, for a project with no run yet."""
    if not fold(output):
        raise JuryboxError("Type an answer for the judges to read.")
    spec = _with_prompt(project.spec, name, judge, prompt)
    if spec.rubrics[0].pairwise:
        raise JuryboxError(f"{name} compares two answers, so try it on a run of pairs.")
    return _on_example(project.with_spec(spec), Case("example", question), output, progress)


def try_judge(project: Project, name: str, progress: Progress) -> dict[str, Any]:
    """Try a judge on a fixed example, with the judge's first rubric."""
    judge = find_judge(project.spec, name).model_copy(update={"retries": 0})
    if judge.checks or judge.column:
        kind = "a check" if judge.checks else "a recorded judge"
        raise JuryboxError(f"{name} is {kind}, which needs your own cases. A run tries it, at no cost.")
    rubric = next(each for each in project.spec.rubrics if name in project.spec.judges_of(each))
    spec = project.spec.model_copy(update={"judges": {name: judge}, "rubrics": [rubric], "knowledge": []})
    case = Case("example", "When are you open?", reference=_HOURS)
    return _on_example(
        project.with_spec(spec), case, Pair(_HOURS, "We never open.").text if rubric.pairwise else _HOURS, progress
    )


def _with_prompt(spec: Spec, name: str, judge: str | None, prompt: str | None) -> Spec:
    """Return a spec with only that rubric and its chat judges. If no prompt is given, they keep their own."""
    rubric, change = spec.rubric(name), {"prompt": prompt} if prompt else {}
    judges = {each: spec.judges[each].model_copy(update=change) for each in chat_judges(spec, rubric, judge)}
    return spec.model_copy(update={"judges": judges, "rubrics": [rubric]})


def _on_example(project: Project, case: Case, output: str, progress: Progress) -> dict[str, Any]:
    documents = pin_documents(project, progress)[0] if project.spec.rubrics[0].reads_sources else []
    rows, trial = UnstoredRows(project.database, project.id), Trial(case, 1, MAIN_SET, answer=Answer(output))
    return _judge_trials(project, rows, [trial], {}, progress, open_index(project, documents, progress))


def _judge_trials(
    project: Project,
    rows: Rows,
    trials: Sequence[Trial],
    before: dict[str, str],
    progress: Progress,
    index: Index | None = None,
) -> dict[str, Any]:
    """`before` has the version of each judge whose earlier verdict is shown beside the new one."""

    async def work() -> tuple[list[RubricJudge], list[str]]:
        async with project.session() as session:
            judges = create_judges(project.spec, session, project.code)
            prepare_judges(judges)
            progress.start(VERDICTS, len(judges) * len(trials))
            engine = Engine(rows, session, judges, progress, index)
            await engine.judge(trials, VERDICTS)
            return judges, engine.stops

    judges, stops = wait_for(work())
    answers = [
        {
            "case": trial.case.id,
            "input": trial.case.input,
            "output": trial.answer and trial.answer.excerpt(_turn_named(trial, judges)),
            "judges": {each.name: _describe_verdict(trial, each.version, before.get(each.name, "")) for each in judges},
        }
        for trial in trials
    ]
    return {"rubric": project.spec.rubrics[0].name, "answers": answers, "stopped": stops}


def _turn_named(trial: Trial, judges: Sequence[RubricJudge]) -> int | None:
    said = (trial.verdicts.get(each.version) for each in judges)
    return min((each.turn for each in said if isinstance(each, Verdict) and each.turn), default=None)


def _describe_verdict(trial: Trial, version: str, earlier_version: str) -> dict[str, Any]:
    result, before = trial.verdicts.get(version), trial.verdicts.get(earlier_version)
    earlier = {"before": before.value if isinstance(before, Verdict) else None}
    if isinstance(result, Verdict):
        return {"label": result.value, "reason": result.reason, "error": None, **earlier}
    failure = {"error": result.message, "cause": result.cause} if result else {"error": "Not asked."}
    return {"label": None, "reason": None, **failure, **earlier}
