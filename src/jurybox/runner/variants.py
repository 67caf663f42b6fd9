"""Run each of the spec's `targets`, or each variant in recorded results, one after another."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from jurybox.calls.budget import cap_left
from jurybox.errors import NotFound, suggestion
from jurybox.progress import Progress
from jurybox.project.case_sets import draws_traffic, file_sets
from jurybox.project.logs.recorded_judges import recorded_variants
from jurybox.project.project import Project, run_name
from jurybox.runner.run import Options, check_input, evaluate
from jurybox.spec.project import MAIN_SET
from jurybox.store.runs import Run
from jurybox.text import fold

Evaluate = Callable[[Project, Options, Progress], tuple[Run, list[str]]]


def variant_options(project: Project, options: Options, wanted: Sequence[str] = ()) -> list[Options]:
    """The options of each run that a command starts. With no variants, that is one run."""
    spec = project.spec
    if recorded := [] if options.resume or options.function else recorded_variants(project):
        names = [_one_of(recorded, each) for each in wanted] or recorded
    else:
        names = [name for each in wanted for name in spec.for_variant(each).targets] or list(spec.targets)
    if options.resume or options.function or not names or (not (wanted or options.replay) and draws_traffic(project)):
        return [options]
    is_alone = len(set(names)) == 1 and options.name
    return [
        replace(
            options,
            variant=name,
            name=options.name if is_alone else run_name("+".join(filter(None, [options.name, name]))),
        )
        for name in dict.fromkeys(names)
    ]


def _one_of(variants: Sequence[str], written: str) -> str:
    if found := next((each for each in variants if fold(each) == fold(written)), None):
        return found
    raise NotFound(f"The results have no variant `{written}`. {suggestion(written, variants)}")


def evaluate_variants(
    project: Project, runs: Sequence[Options], progress: Progress, how: Evaluate = evaluate
) -> Iterator[tuple[Run, list[str]]]:
    """One spending cap covers them all. A mistake in any is raised before the first call."""
    if len(runs) == 1:
        yield how(project, runs[0], progress)
        return
    if how is evaluate:  # Workers have their own copies of the files, and their own keys.
        project = project.with_spec(project.spec)
        project.given_cases = file_sets(project, progress).get(MAIN_SET) if project.spec.targets else None
        for options in runs:
            check_input(project, options)
    left = project.cap(runs[0].max_cost)
    for number, options in enumerate(runs, start=1):
        progress.tell(f"Variant {number} of {len(runs)}: {options.variant}")
        run, stops = how(project, replace(options, max_cost=left), progress)
        yield run, stops
        left = cap_left(left, project.run_indexes.spending(run).toward_cap)
