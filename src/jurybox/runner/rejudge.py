"""`compare --rejudge`: put two runs' answers before the same judges."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from jurybox.calls.concurrency import wait_for
from jurybox.errors import JuryboxError
from jurybox.judges.registry import create_judges, prepare_judges
from jurybox.progress import Progress
from jurybox.project.documents import open_index
from jurybox.project.logs.recorded_judges import with_recorded_jury_of
from jurybox.project.project import Project
from jurybox.records import Failure
from jurybox.remedies import Remedy
from jurybox.runner.backlog import backlog_of
from jurybox.runner.engine import Engine
from jurybox.runner.plan import check_search_is_kept
from jurybox.runner.run import take_run
from jurybox.store.runs import Run, check_comparable


@dataclass(frozen=True)
class Rejudging:
    stops: Sequence[str] = ()
    failures: Sequence[tuple[str, str, Failure]] = ()
    """Each with its judge's name and its case's id."""
    spent: float = 0


def rejudge(project: Project, first: Run, second: Run, max_cost: float | None, progress: Progress) -> Rejudging:
    """Have the later run's judges judge the earlier run's answers. No run's score changes."""
    check_comparable(first, second)
    earlier, later = sorted((first, second), key=lambda run: run.number)
    names = {version: name for judges in later.pins.judges.values() for name, version in judges.items()}
    pinned = set(names)

    async def work() -> Rejudging:
        async with project.session(max_cost) as session:
            spec = with_recorded_jury_of(project.spec, later.pins.spec)
            judges = [each for each in create_judges(spec, session, project.code) if each.version in pinned]
            if len({each.version for each in judges}) < len(pinned):
                raise JuryboxError(
                    f"The judges have changed since run {later.number}.", Remedy.RESUME_RUN, later.number
                )
            prepare_judges(judges)
            check_search_is_kept(project.spec, project.run_indexes.load(earlier))
            searches = any(each.rubric.reads_sources for each in judges)
            index = open_index(project, (earlier.pins.documents or later.pins.documents) if searches else [], progress)
            backlog = backlog_of(project.run_indexes.load(earlier), pinned, answered_only=True)
            backlog.announce(progress)
            engine = Engine(project.rows, session, judges, progress, index)
            cases = backlog.untried_first(project.rows.failures_by_case(earlier))
            await engine.fill(earlier, cases, answered_only=True)
        left = backlog_of(project.run_indexes.load(earlier), pinned, answered_only=True)
        failures = [
            (name, trial.case.id, result)
            for trial in project.rows.stream(earlier, left.cases)
            for version, name in names.items()
            if isinstance(result := trial.verdicts.get(version), Failure)
        ]
        return Rejudging(engine.stops, failures, session.budget.spent)

    with ExitStack() as owned:
        take_run(project, earlier, owned)
        return wait_for(work())
