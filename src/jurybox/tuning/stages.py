"""Run the stages of a tuning cycle. Each one stores its result, so none is done twice."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from math import isnan

from jurybox.calls.concurrency import wait_for
from jurybox.errors import JuryboxError, suggestion
from jurybox.generate.writer import Writer
from jurybox.progress import Progress
from jurybox.project.prompt_files import write_prompt_file
from jurybox.stats.agreement import Metric
from jurybox.store.tunings import BASELINE, Candidate, Cycle, Split, StepKind
from jurybox.tuning.cycles import TuningOptions, find_cycle, new_candidates
from jurybox.tuning.dataset import Dataset
from jurybox.tuning.proposals import read_proposal, tuning_request
from jurybox.tuning.report import TuningReport
from jurybox.tuning.scores import split_ratings, validation_results
from jurybox.tuning.selection import choose_winner, smallest_gain
from jurybox.tuning.splits import clusters_of
from jurybox.tuning.steps import CycleStages, StageInterrupted, ask_writer
from jurybox.tuning.wording import freeze_line


def tune_judge(dataset: Dataset, options: TuningOptions, progress: Progress) -> TuningReport:
    cycle, notes = find_cycle(dataset, options)
    offered = new_candidates(dataset, cycle, options.candidates)
    for note in notes:
        progress.tell(note)
    stages = _Stages(dataset, options, progress, cycle)
    stages.start()
    stages.add(*(("candidate", asdict(each)) for each in offered))
    try:
        wait_for(stages.run())
    except StageInterrupted as stop:
        return TuningReport(dataset, stages.cycle, notes, stop.args)
    return TuningReport(dataset, stages.cycle, notes)


class _Stages(CycleStages):
    def __init__(self, dataset: Dataset, options: TuningOptions, progress: Progress, cycle: Cycle) -> None:
        super().__init__(dataset.project, cycle)
        self._dataset, self._options, self._progress = dataset, options, progress
        self._session = dataset.project.session(options.max_cost)
        self._session.note = progress.tell
        self._asked: set[tuple[str, Split]] = set()

    async def run(self) -> None:
        options, baseline = self._options, self.cycle.plan.baseline
        async with self._session:
            if not self.cycle.winner:
                if options.reaches("diagnose"):
                    await self._score([baseline], "development")
                if options.reaches("propose") and (number := options.drafts_for(self.cycle)):
                    await self._propose(number)
                if options.reaches("select"):
                    if not self.cycle.candidates:
                        raise JuryboxError(
                            "There is no candidate that differs from the baseline. Give one, or ask for drafts."
                        )
                    for split in ("development", "validation"):
                        await self._score([baseline, *self.cycle.candidates.values()], split)
                if options.reaches("freeze"):
                    self._freeze()
            elif options.winner not in (None, self.cycle.winner.name):
                raise JuryboxError(f"`{self.cycle.winner.name}` is frozen as the winner, and cannot be swapped.")
            if options.reaches("test") and self.cycle.winner:
                await self._test(self.cycle.winner)

    async def _score(self, candidates: Sequence[Candidate], split: Split) -> None:
        """Rows that failed before are tried again."""
        waiting = [
            each for each in candidates if (each.name, split) not in self._asked and self._needs_scoring(each, split)
        ]
        rows, step = self.cycle.rows(split), f"Verdicts, {split.replace('_', '-')}"
        if waiting:
            self._progress.start(step, len(waiting) * len(rows))
        for candidate in waiting:
            with self.counting() as usage:
                if candidate.column:
                    verdicts = self._dataset.recorded_scores(candidate.column, rows)
                    self._progress.advance(step, len(rows))
                else:
                    verdicts = await self._dataset.judge_rows(
                        candidate, rows, self._session, usage, self._progress, step
                    )
            errors = [each["error"] for each in verdicts.values() if "error" in each]
            is_needed = candidate.name == BASELINE or (split == "held_out" and not candidate.column)
            if is_needed and len(errors) == len(rows):
                raise StageInterrupted(f"The judge failed on every row. {errors[0]}")
            self._asked.add((candidate.name, split))
            self.add(("opinions", {"name": candidate.name, "split": split, "rows": verdicts}))

    def _needs_scoring(self, candidate: Candidate, split: Split) -> bool:
        verdicts = self.cycle.opinions(candidate.name, split)
        if candidate.column:  # Reading costs nothing, and the table may have been corrected.
            return not verdicts or split != "held_out"
        # Once validation is scored, a failed development row decides nothing.
        is_settled = split == "development" and self.cycle.opinions(candidate.name, "validation")
        return not verdicts or (not is_settled and any("error" in each for each in verdicts.values()))

    async def _propose(self, number: int) -> None:
        dataset = self._dataset
        read = partial(read_proposal, rubric=dataset.rubric, current=self.cycle.plan.baseline.prompt, number=number)
        self._progress.start("Drafting candidates", 1)
        writer = Writer(dataset.project.spec, self._session)
        writer.model.open()
        with self.counting() as usage:
            proposal = await ask_writer(writer, tuning_request(dataset, self.cycle, number), read, usage)
        drafts = [
            Candidate(f"draft {n}", text, idea=idea) for n, (text, idea) in enumerate(proposal.prompts.items(), 1)
        ]
        steps: list[tuple[StepKind, dict[str, object]]] = [("faults", {"faults": proposal.faults})]
        self.add(*steps, *(("candidate", asdict(each)) for each in new_candidates(dataset, self.cycle, drafts)))
        self._progress.advance("Drafting candidates")

    def _freeze(self) -> None:
        cycle, named = self.cycle, self._options.winner
        if named and named not in cycle.candidates:
            raise JuryboxError(f"There is no candidate `{named}`. {suggestion(named, cycle.candidates)}")
        self._check_validation(Metric(cycle.plan.metric))
        best = choose_winner(validation_results(cycle))
        if not (name := named or best):
            return
        before, after = (split_ratings(cycle, each, "validation") for each in (BASELINE, name))
        gain = smallest_gain(before, after.scores, Metric(cycle.plan.metric), clusters_of(cycle.rows("held_out")))
        winner = cycle.candidates[name]
        is_prompt = not (winner.model or winner.column)
        file = write_prompt_file(self.project, self._dataset.rubric.name, winner.prompt) if is_prompt else None
        frozen = {"name": name, "by_user": name != best, "smallest_gain": None if isnan(gain) else gain, "file": file}
        self.add(("frozen", frozen))
        self._progress.tell(freeze_line(self.cycle))

    def _check_validation(self, metric: Metric) -> None:
        if reason := split_ratings(self.cycle, BASELINE, "validation").scored().why_undefined(metric):
            raise JuryboxError(f"The baseline has no {metric} to beat: {reason}. Choose another metric, such as mae.")
        attempts = Counter(each["name"] for each in self.cycle.all("opinions") if each["split"] == "validation")
        for name, candidate in self.cycle.candidates.items():
            may_retry = attempts[name] == 1 and not (candidate.column or self._options.winner)
            if may_retry and self._needs_scoring(candidate, "validation"):
                raise StageInterrupted(
                    f"Calls for {name} failed, which could decide the winner. Going on tries them once more."
                )

    async def _test(self, winner: Candidate) -> None:
        both = [self.cycle.plan.baseline, winner]
        if any(self._needs_scoring(each, "held_out") for each in both):
            self.add(("look", {}))
            await self._score(both, "held_out")
