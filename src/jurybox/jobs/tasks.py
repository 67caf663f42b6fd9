"""What each kind of job does. Each is safe to start again. Slow imports are put off until they are needed."""

from collections.abc import Callable, Sequence
from typing import Any

from jurybox.analysis.compare import Comparison
from jurybox.analysis.pair_runs import PairRun
from jurybox.analysis.summary import failed_calls, summarise
from jurybox.calls.usage import Usage
from jurybox.generate.cases.generate import forecast_cases, generate_cases
from jurybox.generate.generations import GenerationOptions
from jurybox.generate.rubrics import draft_judge_prompt, suggest_rubrics
from jurybox.progress import Progress
from jurybox.project.project import Project
from jurybox.report.wording import failure_line
from jurybox.results.run_results import Results, load_results
from jurybox.results.schema import FailedCalls
from jurybox.review.blindness import Blindness
from jurybox.runner import preview
from jurybox.runner.rejudge import rejudge
from jurybox.runner.run import Options, evaluate, predict
from jurybox.runner.try_target import try_target
from jurybox.store.jobs import Job
from jurybox.store.runs import Run

JobResult = dict[str, Any]
RUN_ARGUMENTS = ("max_cost", "name", "variant", "limit", "replay")
"""The options of a run that its job stores, and passes on to the process that does it."""
_ANSWERS_TRIED, _RUBRICS_SUGGESTED, _FAILURES_SHOWN = 5, 4, 3
_SAME_MESSAGE = 100
"""How much of a message is compared, since a long one is cut at different places."""


def run_job(project: Project, job: Job, progress: Progress) -> JobResult:
    return _TASKS[job.kind](project, job, progress)


def run_options(project: Project, job: Job) -> Options:
    def record(run: Run) -> None:
        project.jobs.update(job.id, run=run.number)

    given: dict[str, Any] = {name: job.arguments.get(name) for name in RUN_ARGUMENTS}
    return Options(resume=str(job.run) if job.run else None, on_start=record, **given)


def run_result(results: Results) -> JobResult:
    problems = _problems(summarise(results).failures, results.stops)
    return {"complete": results.complete, "stops": list(results.stops), **problems}


def _problems(failures: Sequence[FailedCalls], stops: Sequence[str]) -> JobResult:
    """A stop that only repeats a failure's message is left out."""
    shown = failures[:_FAILURES_SHOWN]
    others = [stop for stop in stops if not any(each.message[:_SAME_MESSAGE] in stop for each in shown)]
    return {"failed_calls": [each.model_dump() for each in shown], "other_stops": others}


def _run(project: Project, job: Job, progress: Progress) -> JobResult:
    return run_result(load_results(project, *evaluate(project, run_options(project, job), progress)))


def _forecast(project: Project, job: Job, progress: Progress) -> JobResult:
    return predict(project, Options(resume=job.arguments["resume"], variant=job.arguments.get("variant")), progress)


def _personas(project: Project, job: Job, progress: Progress) -> JobResult:
    from jurybox.generate.personas.datasets import Filters, read_ages
    from jurybox.generate.personas.generate import add_sampled_personas, generate_personas

    options, sample = GenerationOptions(**job.arguments["order"]), job.arguments.get("sample")
    if not sample:
        return _without_drafts(generate_personas(project, options, progress))
    filters = Filters(read_ages(sample["age"]) if sample["age"] else None, sample["texts"])
    return _without_drafts(add_sampled_personas(project, options, sample["dataset"], sample["seed"], filters, progress))


def _cases(project: Project, job: Job, progress: Progress) -> JobResult:
    return _without_drafts(generate_cases(project, GenerationOptions(**job.arguments["order"]), progress))


def _without_drafts(summary: JobResult) -> JobResult:
    return {name: value for name, value in summary.items() if name not in ("cases", "personas", "rejections")}


def _prompt_trial(project: Project, job: Job, progress: Progress) -> JobResult:
    rubric, judge, prompt = (job.arguments[name] for name in ("rubric", "judge", "prompt"))
    if example := job.arguments.get("example"):
        return preview.try_example(project, rubric, judge, prompt, example["input"], example["output"], progress)
    results = load_results(project, project.find_run())
    tried = preview.try_prompt(project, results.run, rubric, prompt, judge, _ANSWERS_TRIED, progress)
    shown = {each["case"] for each in tried["answers"]}
    positions = [at for at in results.run_index.ranked if results.run_index.entries[at].key in shown]
    Blindness(project, results.run, job.author).note_seen(positions)
    return tried


def _tuning(project: Project, job: Job, progress: Progress) -> JobResult:
    from jurybox.stats.agreement import Metric
    from jurybox.store.tunings import Candidate
    from jurybox.tuning import cycles
    from jurybox.tuning.cost import forecast_cycle
    from jurybox.tuning.project_dataset import ProjectDataset
    from jurybox.tuning.stages import tune_judge

    given = job.arguments
    dataset = ProjectDataset(project, given["rubric"], given["judge"])
    own = [Candidate("yours", given["prompt"])] if given["prompt"] else []
    own += [Candidate(each, dataset.baseline.prompt, each) for each in given["models"]]
    # After a crash, the job goes on with the cycle that it began.
    restart = given["restart"] and len(project.tunings.load(dataset.rubric.name)) == given["cycles"]
    metric = Metric(given["metric"]) if given["metric"] else None
    options = cycles.TuningOptions(
        given["stage"], metric, (), own, given["drafts"], given["winner"], restart, given["max_cost"]
    )
    if job.kind == "tuning_forecast":
        return forecast_cycle(dataset, options)
    outcome = tune_judge(dataset, options, progress)
    return {"notes": [*outcome.stopped, *outcome.notes]}


def _improvement(project: Project, job: Job, progress: Progress) -> JobResult:
    from jurybox.improving.application import Application
    from jurybox.improving.cost import forecast_improvement
    from jurybox.improving.cycles import ImprovementOptions
    from jurybox.improving.stages import improve
    from jurybox.improving.wording import budget_line

    given, application = job.arguments, Application(project, job.arguments["rubric"])
    # After a crash, the job goes on with the cycle that it began.
    restart = given["restart"] and len(project.tunings.of_application()) == given["cycles"]
    options = ImprovementOptions(given["rounds"], given["test"], restart, given["max_cost"])
    if job.kind == "improvement_forecast":
        budget = forecast_improvement(application, options)
        return {"notes": [budget_line(budget), *budget.notes]}
    return {"notes": improve(application, options, progress).summary.stopped}


def _probe(project: Project, job: Job, progress: Progress) -> JobResult:
    from jurybox.probing.probe import ProbeOptions, forecast_probe, probe_judges

    run, work = project.runs.get(job.arguments["number"]), probe_judges if job.kind == "probe" else forecast_probe
    return work(project, run, ProbeOptions(facts=job.arguments["facts"]), progress).model_dump(mode="json")


def _advice(project: Project, job: Job, progress: Progress) -> JobResult:
    from jurybox.analysis.diagnose.actions import advice_on
    from jurybox.analysis.diagnose.groups import diagnose

    results = load_results(project, project.runs.get(job.arguments["number"]))
    own = results.of(job.arguments["rubric"])
    return {"advice": advice_on(project, own.rubric, diagnose(results, own), None, Usage())}


def _rejudging(project: Project, job: Job, progress: Progress) -> JobResult:
    first, second = (project.find_run(job.arguments[name]) for name in ("first", "second"))
    rejudged = rejudge(project, first, second, None, progress)
    return _problems(failed_calls(rejudged.failures), rejudged.stops)


def _pairing(project: Project, job: Job, progress: Progress) -> JobResult:
    first, second = (project.find_run(job.arguments[name]) for name in ("first", "second"))
    results = PairRun(project, Comparison.of_runs(project, first, second)).judge(None, progress).results
    failures = summarise(results).failures[:_FAILURES_SHOWN] if results else []
    return {"notes": [*(results.stops if results else []), *map(failure_line, failures)]}


_TASKS: dict[str, Callable[[Project, Job, Progress], JobResult]] = {
    "run": _run,
    "forecast": _forecast,
    "advice": _advice,
    "rejudging": _rejudging,
    "pairing": _pairing,
    "tuning": _tuning,
    "tuning_forecast": _tuning,
    "improvement": _improvement,
    "improvement_forecast": _improvement,
    "probe": _probe,
    "probe_forecast": _probe,
    "personas": _personas,
    "cases": _cases,
    "cases_forecast": lambda project, job, progress: forecast_cases(
        project, GenerationOptions(**job.arguments["order"]), progress
    ),
    "rubrics": lambda project, job, progress: suggest_rubrics(project, _RUBRICS_SUGGESTED, None, progress),
    "prompt_draft": lambda project, job, progress: draft_judge_prompt(project, job.arguments["rubric"], None),
    "prompt_trial": _prompt_trial,
    "target_trial": lambda project, job, progress: try_target(project, job.arguments["input"]),
    "judge_trial": lambda project, job, progress: preview.try_judge(project, job.arguments["judge"], progress),
}
