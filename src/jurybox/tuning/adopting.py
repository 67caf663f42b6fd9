"""Put a tested winner in the spec."""

from copy import deepcopy

from jurybox.errors import JuryboxError, NotFound
from jurybox.spec.editing import Settings, edit_spec, judge_settings
from jurybox.store.tunings import Cycle
from jurybox.tuning.bench import Bench
from jurybox.tuning.project_bench import OF_A_MODEL, ProjectBench
from jurybox.tuning.report import Report
from jurybox.workflow.prompts import name_prompt, write_prompt_file


def last_cycle(bench: Bench) -> Cycle:
    cycles = [each for each in bench.project.tunings.load(bench.rubric.name) if each.plan.judge == bench.judge]
    if not cycles:
        raise NotFound(f"{bench.judge} has not been tuned on {bench.rubric.name} yet.")
    return cycles[-1]


def adopt(bench: ProjectBench) -> Report:
    """It makes a new version of this judge, and changes no other."""
    project, rubric, report = bench.project, bench.rubric, Report(bench, last_cycle(bench))
    cycle, winner, spec = report.cycle, report.cycle.winner, project.spec
    if not (winner and cycle.is_tested):
        raise JuryboxError("No winner has been tested on the held-out rows yet, so there is nothing to adopt.")
    if cycle.all("adopted"):
        raise JuryboxError(f"`{winner.name}` has been adopted already.")
    if report.verdict == "worse":
        raise JuryboxError(f"`{winner.name}` did worse than the baseline on the held-out rows, so it is not adopted.")
    if cycle.plan.version != bench.version:
        raise JuryboxError(
            f"{bench.judge} or its rubric has changed since it was tuned. Adopting would undo that edit."
        )
    if winner.model and sum(bench.judge in spec.judges_of(each) for each in spec.rubrics) > 1:
        raise JuryboxError(
            f"{bench.judge} judges other rubrics too, on which {winner.model} was not tested. "
            f"Add it as a judge of its own for {rubric.name}, or swap the model yourself."
        )
    file, written = cycle.all("frozen")[0]["file"], report.prompt_file
    if written and not (written.is_file() and written.read_bytes() == winner.prompt.encode()):
        file = write_prompt_file(project, rubric, winner.prompt)  # What was tested, and not an edit of it.
    settings = bench.settings_of(winner)

    def change(written: Settings) -> None:
        if not winner.model:
            name_prompt(written, spec, rubric, bench.judge, file)
            return
        own = judge_settings(written, spec, bench.judge)
        other = judge_settings(written, spec, winner.model) if winner.model in spec.judges else {"model": winner.model}
        for name in sorted(OF_A_MODEL):
            if getattr(settings, name) == getattr(bench.settings, name):
                continue
            if name in other:
                own[name] = deepcopy(other[name])
            else:
                own.pop(name, None)

    edit_spec(project.spec_file, change)
    return Report(bench, project.tunings.add(cycle, ("adopted", {})))
