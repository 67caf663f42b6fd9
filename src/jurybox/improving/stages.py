"""Search, freeze a winner and test it. Each step is stored, so none is done twice."""

from dataclasses import asdict, replace
from functools import partial

from jurybox.calls.budget import cap_left
from jurybox.calls.concurrency import wait_for
from jurybox.errors import JuryboxError
from jurybox.generate.writer import Writer
from jurybox.improving.application import Application
from jurybox.improving.cost import budget_of
from jurybox.improving.cycles import ImprovementOptions, find_cycle
from jurybox.improving.proposals import LONGEST_PROMPT, draft_request, read_draft, why_refused
from jurybox.improving.report import ImprovementReport
from jurybox.improving.search import NeedsDraft, NeedsScores, next_need
from jurybox.improving.selection import validation_results
from jurybox.improving.trials import PromptTrials, outcome_of
from jurybox.improving.wording import budget_line
from jurybox.progress import Progress
from jurybox.records import Label
from jurybox.runner.run import Options, evaluate, prepare_run
from jurybox.store.runs import Run
from jurybox.store.tunings import BASELINE, Candidate, Cycle
from jurybox.tuning.selection import choose_winner
from jurybox.tuning.steps import CycleStages, StageInterrupted, ask_writer

_ROUNDS = "Rounds"


def improve(application: Application, options: ImprovementOptions, progress: Progress) -> ImprovementReport:
    if len(application.prompt) > LONGEST_PROMPT:
        raise JuryboxError(f"The prompt is over the limit of {LONGEST_PROMPT:,} characters. Improve a part of it.")
    cycle, notes = find_cycle(application, options.restart)
    budget = budget_of(application, options, cycle, notes)
    for line in [*notes, budget_line(budget)] if budget.answers else notes:
        progress.tell(line)
    stages = _Stages(application, options, progress, cycle)
    try:
        if not cycle.winner:
            wait_for(stages.search())
            stages.freeze()
        if stages.cycle.winner and options.test:
            stages.test(stages.cycle.winner)
    except StageInterrupted as stop:
        return ImprovementReport(application, stages.cycle, notes, stop.args)
    return ImprovementReport(application, stages.cycle, notes)


class _Stages(CycleStages):
    def __init__(self, application: Application, options: ImprovementOptions, progress: Progress, cycle: Cycle) -> None:
        super().__init__(application.project, cycle)
        self._application, self._options, self._progress = application, options, progress
        self._cap_left = self.project.cap(options.max_cost)

    async def search(self) -> None:
        application, project, rounds = self._application, self.project, self._options.rounds
        async with project.session() as session:
            writer, session.note = Writer(project.spec, session), self._progress.tell
            writer.model.open()
            prepared = await prepare_run(project, session, Options(max_cost=self._cap_left), self._progress, dry=False)
            self.start()
            trials, shown = PromptTrials(application, self.cycle, session, prepared), 0
            self._progress.start(_ROUNDS, rounds)
            while need := next_need(self.cycle, application.rubrics, rounds, project.spec.seed):
                self._progress.advance(_ROUNDS, max(need.round - 1, shown) - shown)
                shown = max(need.round - 1, shown)
                await (
                    self._score(trials, need) if isinstance(need, NeedsScores) else self._draft(trials, writer, need)
                )
            self._progress.advance(_ROUNDS, rounds - shown)
        self._spend(session.budget.spent)

    def freeze(self) -> None:
        if name := choose_winner(validation_results(self.cycle)):
            self.add(("frozen", {"name": name}))
        else:
            self.add(("no winner", {"rounds": self._options.rounds}))

    def test(self, winner: Candidate) -> None:
        """Both prompts answer the held-out cases, as two ordinary runs."""
        held_out = {row.case for row in self.cycle.rows("held_out")}
        numbers = {self.cycle.run(BASELINE), self.cycle.run(winner.name)}
        if self.cycle.is_tested and not numbers.issubset(self.project.runs.numbers()):
            return  # A run was deleted. Asking again would be a second test.
        for each, title in ((self.cycle.plan.baseline, "original prompt"), (winner, "new prompt")):
            number = self.cycle.run(each.name)
            run = self.project.runs.get(number) if number in self.project.runs.numbers() else None
            if run and self.project.run_indexes.load(run).state.complete:
                continue
            spent = self.project.run_indexes.spending(run).toward_cap if run else 0
            options = Options(max_cost=None if self._cap_left is None else self._cap_left + spent)
            if run:
                options = replace(options, resume=str(run.number))
            else:
                options = replace(
                    options, only=held_out, final_test=True, name=title, on_start=partial(self._note_run, each.name)
                )
            self._progress.tell(f"The final test, with the {title}.")
            run, stops = evaluate(self._application.with_prompt(each.prompt), options, self._progress)
            if stops:
                raise StageInterrupted(*stops)
            self._spend(self.project.run_indexes.spending(run).toward_cap - spent)

    async def _score(self, trials: PromptTrials, need: NeedsScores) -> None:
        with self.counting() as usage:
            outcomes = list(map(outcome_of, await trials.run(self._prompt(need.name), need.rows, usage)))
        if need.name == BASELINE and all("error" in each for each in outcomes):
            raise StageInterrupted(f"With the original prompt, every case failed. {outcomes[0]['error']}")
        rows = {row.id: outcome for row, outcome in zip(need.rows, outcomes, strict=True)}
        self.add(("opinions", {"name": need.name, "split": need.rows[0].split, "rows": rows}))

    async def _draft(self, trials: PromptTrials, writer: Writer, need: NeedsDraft) -> None:
        """All that the writer is shown comes from the development cases."""
        application, cycle, prompt = self._application, self.cycle, self._prompt(need.parent)
        kept = validation_results(cycle)
        tried = [
            f"{each.idea} {each.refusal or 'It did not help.'}"
            for name, each in cycle.candidates.items()
            if name not in kept
        ]
        with self.counting() as usage:
            examples = await trials.run(prompt, need.rows, usage)
            request = draft_request(application, prompt, examples, self._notes(), tried, trials.prepared.index)
            draft = await ask_writer(writer, request, partial(read_draft, name=need.name), usage)
            known = [application.prompt, *(each.prompt for each in cycle.candidates.values())]
            cases = (application.cases[row.case] for row in cycle.rows("development"))
            refusal = why_refused(draft.prompt, application.prompt, known, cases)
            self.add(("candidate", asdict(replace(draft, refusal=refusal))))

    def _notes(self) -> list[Label]:
        development = {(row.case, self._application.cases[row.case].version) for row in self.cycle.rows("development")}
        latest = {(each.key, each.answer, each.rubric, each.kind): each for each in self.project.labels.load().labels}
        return [each for each in latest.values() if each.note and (each.key, each.case_version) in development]

    def _prompt(self, name: str) -> str:
        return self.cycle.plan.baseline.prompt if name == BASELINE else self.cycle.candidates[name].prompt

    def _note_run(self, name: str, run: Run) -> None:
        self.add(("run", {"name": name, "number": run.number}))
        if name != BASELINE:
            self.project.runs.add_note(
                run, "It tests a new prompt, which your application does not have unless you adopt it."
            )

    def _spend(self, amount: float) -> None:
        self._cap_left = cap_left(self._cap_left, amount)
