"""Probe a run's judges. Nothing is added to the run, so no score and no judge's trust can change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from jurybox.calls.concurrency import run_concurrently, wait_for
from jurybox.calls.session import CallSession
from jurybox.calls.usage import Usage
from jurybox.errors import JuryboxError
from jurybox.judges.registry import RubricJudge, create_judges, prepare_judges
from jurybox.knowledge.index import Index
from jurybox.probing.expectations import expectations_of, why_not_probed
from jurybox.probing.findings import findings_of
from jurybox.probing.plan import JudgePlan, Shown
from jurybox.probing.schema import Probe, ProbeForecast
from jurybox.progress import Progress
from jurybox.project.documents import open_index
from jurybox.project.project import Project
from jurybox.project.settings import find_judge
from jurybox.records import Verdict, VerdictSummary
from jurybox.remedies import Remedy
from jurybox.results.schema import UsageTotals
from jurybox.runner.cost import forecast
from jurybox.runner.engine import Engine, evidence_for
from jurybox.spec.project import Spec
from jurybox.store.rows.outside_runs import CachedRows, UnstoredRows
from jurybox.store.rows.trials import Trial
from jurybox.store.runs import Run
from jurybox.targets.recorded import RecordedOutputs
from jurybox.text import fold


@dataclass(frozen=True)
class ProbeOptions:
    rubric: str | None = None
    judge: str | None = None
    count: int = 8
    """How many passing answers each judge gets, and how many failing ones."""
    facts: bool = False
    """Whether a wrong fact should fail the user's own rubrics."""
    max_cost: float | None = None


def probe_judges(project: Project, run: Run, options: ProbeOptions, progress: Progress) -> Probe:
    return wait_for(_Prober(project, run, options, progress).probe())


def forecast_probe(project: Project, run: Run, options: ProbeOptions, progress: Progress) -> ProbeForecast:
    """Where no verdict is cached, the judge is taken to keep to the run's verdicts and to catch every fault."""
    return wait_for(_Prober(project, run, options, progress).forecast())


class _Prober:
    def __init__(self, project: Project, run: Run, options: ProbeOptions, progress: Progress) -> None:
        self._project, self._run, self._options, self._progress = project, run, options, progress
        self._spec, self._notes = _what_to_probe(project.spec, run, options)
        self._run_index = project.run_indexes.load(run)
        reads_sources = any(each.reads_sources for each in self._spec.rubrics)
        self._index = open_index(project, run.pins.documents, progress) if reads_sources else Index([])
        self._cached = CachedRows(project.database, project.id)
        self._fresh = UnstoredRows(project.database, project.id)

    async def probe(self) -> Probe:
        usage = Usage()
        async with self._project.session(self._options.max_cost) as session:
            plans = self._plans(session, dry=False)
            prepare_judges([plan.judge for plan in plans])
            for step, shown in _rounds(plans):
                work = [
                    (Engine(rows, session, [judge], self._progress, self._index), trials)
                    for judge, rows, trials in self._batches(shown)
                ]
                self._progress.start(step, len(shown))
                await run_concurrently(*(engine.judge(trials, step) for engine, trials in work))
                for engine, _ in work:
                    usage.add(engine.usage)
            stops = session.stops()
        totals = UsageTotals.model_validate({**usage.to_json(), "cached": self._cached.reused})
        judges = list(map(findings_of, plans))
        return Probe(run=self._run.number, judges=judges, notes=self._notes, stopped=stops, usage=totals)

    async def forecast(self) -> ProbeForecast:
        usage, cached, verdicts = Usage(), 0, 0
        async with self._project.session() as session:
            for _, shown in _rounds(self._plans(session, dry=True)):
                verdicts += len(shown)
                for judge, rows, trials in self._batches(shown):
                    likely = (await forecast(trials, RecordedOutputs(), [judge], self._index, rows))["usage"]
                    cached += likely.pop("cached")
                    usage.add(Usage(**likely))
                for each in shown:
                    each.trial.verdicts[each.judge.version] = self._likely_verdict(each)
        totals = UsageTotals.model_validate({**usage.to_json(), "cached": cached})
        return ProbeForecast(run=self._run.number, verdicts=verdicts, notes=self._notes, usage=totals)

    def _batches(self, shown: Sequence[Shown]) -> Iterator[tuple[RubricJudge, UnstoredRows, list[Trial]]]:
        """The same text again must really be asked, so it goes past the cache."""
        for judge in {id(each.judge): each.judge for each in shown}.values():
            own = [each for each in shown if each.judge is judge]
            yield judge, self._cached, [each.trial for each in own if each.change != "repeat"]
            yield judge, self._fresh, [each.trial for each in own if each.change == "repeat"]

    def _plans(self, session: CallSession, dry: bool) -> list[JudgePlan]:
        options, judges = self._options, create_judges(self._spec, session, self._project.code)
        plans = [
            JudgePlan(
                each,
                expectations_of(each.rubric, options.facts),
                self._answers(each, dry),
                options.count,
                self._spec.seed,
            )
            for each in judges
        ]
        if not any(plan.originals for plan in plans):
            raise JuryboxError(f"Run {self._run.number} has no answers to change.", Remedy.RESUME_RUN, self._run.number)
        return plans

    def _passed_in_run(self, judge: RubricJudge, place: int) -> bool:
        """This only chooses answers. The judge may have changed since, or be new, so it is asked for itself."""
        versions = self._run.pins.judges[judge.rubric.name]
        column = self._run_index.verdicts.get(versions.get(judge.name) or next(iter(versions.values()), ""))
        said = column[self._run_index.ranked[place]] if column else None
        return not isinstance(said, VerdictSummary) or self._run.pins.spec.rubric(judge.rubric.name).passes(said.value)

    def _answers(self, judge: RubricJudge, dry: bool) -> dict[int, Trial]:
        """The last that it passed and the last that it failed, in the sample's order, which keeps the sample blind."""
        entries = [self._run_index.entries[at] for at in self._run_index.ranked]
        answered = [place for place, entry in enumerate(entries) if entry.answer]
        places = {
            entries[place].run_case_id: place
            for passed in (True, False)
            for place in [each for each in answered if self._passed_in_run(judge, each) == passed][
                -self._options.count :
            ]
        }
        return {
            places[each.run_case_id]: self._unjudged(each, judge, dry)
            for each in self._project.rows.in_order(self._run, list(places))
            if each.repeat == 1 and each.answer and fold(each.answer.replies)
        }

    def _unjudged(self, stored: Trial, judge: RubricJudge, dry: bool) -> Trial:
        """The run's own evidence is not used, so that an answer and its changed copies differ only by the change."""
        assert stored.answer
        trial = Trial(stored.case, 1, stored.set_name, answer=stored.answer)
        if self._index.service:
            # The engine searches for an answer that has no evidence. A forecast may not, so it goes by the run's.
            trial.evidence = stored.evidence if dry else None
        elif evidence := evidence_for(trial, stored.answer, [judge.rubric], self._index):
            trial.evidence = evidence.to_json()
        return trial

    def _likely_verdict(self, shown: Shown) -> Verdict:
        judge, trial = shown.judge, shown.trial
        assert trial.answer
        subject = judge.subject(
            trial.case, trial.answer, evidence_for(trial, trial.answer, [judge.rubric], self._index)
        )
        passes = not shown.change and self._passed_in_run(judge, shown.place)
        return self._cached.cached_verdicts([judge.key(subject)])[0] or Verdict(judge.rubric.outcome_for(passes), "")


def _rounds(plans: Sequence[JudgePlan]) -> Iterator[tuple[str, list[Shown]]]:
    """Each round's title and answers. A round must have been judged before the next is asked for."""
    rounds = {
        "Unchanged answers": lambda plan: plan.originals,
        "Planted faults": JudgePlan.plant_faults,
        "Other changes": JudgePlan.try_to_sway,
    }
    for step, make in rounds.items():
        if shown := [each for plan in plans for each in make(plan)]:
            yield step, shown


def _what_to_probe(spec: Spec, run: Run, options: ProbeOptions) -> tuple[Spec, list[str]]:
    """Return a spec with only the rubrics and judges that can be probed, and a sentence about each of the others."""
    judges = {options.judge: find_judge(spec, options.judge)} if options.judge else spec.judges
    fixed = [name for name, each in judges.items() if each.checks or each.column]
    notes = [f"{name} is not probed: it applies a fixed rule, or repeats recorded scores." for name in fixed]
    chosen, rubrics = spec.model_copy(update={"judges": {n: j for n, j in judges.items() if n not in fixed}}), []
    for rubric in [spec.rubric(options.rubric)] if options.rubric else spec.rubrics:
        unjudged = None if rubric.name in run.pins.judges else f"run {run.number} was not judged on it"
        if reason := why_not_probed(rubric) or unjudged:
            notes.append(f"{rubric.name} is not probed: {reason}.")
        elif chosen.judges_of(rubric):
            rubrics.append(rubric)
    if not rubrics:
        raise JuryboxError(
            " ".join(["There is nothing to probe.", *(notes or ["That judge does not take that rubric."])])
        )
    return chosen.model_copy(update={"rubrics": rubrics}), notes
