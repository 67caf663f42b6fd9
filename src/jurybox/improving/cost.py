"""The most that the rest of a cycle can ask for, and what that is likely to cost. No call is made."""

from jurybox.calls.usage import Usage
from jurybox.generate.writer import Writer
from jurybox.improving.application import Application
from jurybox.improving.cycles import ImprovementOptions, find_cycle, searched
from jurybox.improving.schema import ImprovementBudget, SearchUsage
from jurybox.improving.search import CASES_A_ROUND
from jurybox.improving.trials import outcomes_in
from jurybox.models.prices import likely_tokens
from jurybox.progress import Progress
from jurybox.runner.run import Options, predict
from jurybox.store.tunings import BASELINE, SPLITS, Cycle

_CASES_PRICED = 20
_TOKENS_OF_EXAMPLES, _TOKENS_ADDED = 5_000, 300


def forecast_improvement(application: Application, options: ImprovementOptions) -> ImprovementBudget:
    return budget_of(application, options, *find_cycle(application, options.restart))


def budget_of(
    application: Application, options: ImprovementOptions, cycle: Cycle, notes: list[str]
) -> ImprovementBudget:
    project, rounds, answers, usage = application.project, 0, 0, Usage()
    if not cycle.winner:
        development, validation = (len(searched(cycle, split)) for split in ("development", "validation"))
        begun = max((int(name.split()[-1]) for name in cycle.candidates), default=0)
        rounds = max(options.rounds - begun, 0)
        # A round asks a prompt and its draft a few cases each. A draft that does better gets the validation cases.
        answers = development + validation + options.rounds * (2 * CASES_A_ROUND + validation)
        answers -= sum(len(outcomes_in(cycle, name)) for name in (BASELINE, *cycle.candidates))
        model, written = (
            Writer(project.spec, project.session()).model,
            likely_tokens(application.prompt) + _TOKENS_ADDED,
        )
        read, written = rounds * (_TOKENS_OF_EXAMPLES + written), rounds * written
        usage.add(Usage(rounds, read, written, model.cost(read, written)))
    if options.test and not cycle.is_tested:
        answers += 2 * len(cycle.rows("held_out")) * project.spec.repeats
    if answers > 0:
        priced = {row.case for row in searched(cycle, "development")[:_CASES_PRICED]}
        some = predict(project, Options(only=priced), Progress())["usage"]
        scale = answers / (len(priced) * project.spec.repeats)
        counts = (round(some[part] * scale) for part in ("calls", "input_tokens", "output_tokens"))
        usage.add(Usage(next(counts), next(counts), next(counts), some["cost"] and some["cost"] * scale))
    cases = {split: len(cycle.rows(split)) for split in SPLITS}
    return ImprovementBudget(
        cases=cases,
        rounds=rounds,
        answers=max(answers, 0),
        usage=SearchUsage.model_validate(usage.to_json()),
        notes=notes,
    )
