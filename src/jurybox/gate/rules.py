"""Hold a run to the rules. A rule that cannot be tested is an error, never a pass."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import computed_field

from jurybox.analysis.compare import Comparison
from jurybox.analysis.compared_run import ComparedRun, find_compared, read_export, with_trust_from
from jurybox.analysis.pair_runs import PairRun
from jurybox.analysis.rubric_summary import set_scores
from jurybox.analysis.schema import ComparisonSummary, Preference
from jurybox.analysis.summary import summarise
from jurybox.errors import JuryboxError
from jurybox.files.tables import column_key
from jurybox.gate.empty_answers import empty_answers
from jurybox.gate.nightly import NightlyCheck, period_of
from jurybox.gate.spec_change import spec_has_changed
from jurybox.project.project import Project, is_file
from jurybox.report import wording
from jurybox.report.export import export_rows
from jurybox.results.matches import tool_counts
from jurybox.results.run_results import Results, RubricResults
from jurybox.results.schema import Result, SetScores
from jurybox.spec.editing import edit_spec
from jurybox.spec.project import MAIN_SET, Gate
from jurybox.spec.rubrics import Rubric
from jurybox.stats.paired import false_alarm_level
from jurybox.store.rows.run_index import RunIndex
from jurybox.text import count, fold, percent, shorten

_USUAL_BASELINE = "baseline.jsonl"
_ROUNDING = 1e-9


class RuleResult(Result):
    rubric: str
    rule: str
    passed: bool
    message: str


class CheckResult(Result):
    """What `jurybox check --json` prints."""

    run: str
    findings: list[RuleResult]
    notes: list[str] = []
    comparison: ComparisonSummary | None = None
    """With the baseline, as `jurybox compare` gives it."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return all(each.passed for each in self.findings)


def check(results: Results, gate: Gate) -> CheckResult:
    project, run, notes = results.project, results.run, list[str]()
    gate, for_pairs = _split_by_kind(results, gate)
    period = period_of(results, gate.baseline)
    baseline = (
        None if period or not gate.baseline else find_compared(project, gate.baseline, project.path(gate.baseline))
    )
    if baseline and baseline.name == str(run.number):
        raise JuryboxError(f"Run {run.number} is its own baseline, so no drop could show. Start a new run first.")
    if gate.trust:
        results, notes = with_trust_from(results, _trust_file(results, gate.trust))
    if baseline and not baseline.stored:
        results, taken = with_trust_from(results, baseline)
        notes += taken
    if run.traffic and run.traffic.unusable:
        notes.append(wording.unusable_rows(summarise(results)))
    if spec_has_changed(results):
        notes.append(f"The spec has changed since run {run.number}, which is the run that was checked.")
    for each in filter(_is_scored, results.rubrics):
        if (tools := tool_counts(each.verdict_table)) is not None and not any(tool.made for tool in tools.values()):
            notes.append(f"{each.rubric.name}: {wording.NO_TOOL_CALLS}")

    findings = list(_soundness(results, gate))
    for corrected, minima in ((False, gate.min), (True, gate.min_corrected)):
        least = {results.of(name).rubric.name: value for name, value in minima.items()}
        findings += (
            _minimum(each.rubric, set_scores(each, MAIN_SET), least[each.rubric.name], corrected)
            for each in filter(_is_scored, map(results.of, least))
        )
    findings += (_always(each, _positions(results.run_index, gate.always)) for each in results.rubrics if gate.always)
    comparison = Comparison(baseline, ComparedRun.of(results)) if baseline else None
    if for_pairs.min or for_pairs.min_corrected:
        findings += _win_rates(project, comparison, for_pairs)
    if period:
        findings += _against_traffic(results, NightlyCheck(results, period))
    elif baseline and comparison:
        is_traffic = run.traffic and baseline.run_index.run.traffic and not comparison.is_paired
        nightly = NightlyCheck(results, baseline) if is_traffic else None
        findings += _against_traffic(results, nightly) if nightly else _against_baseline(results, comparison)
        notes += comparison.summary.notes
    elif not (gate.min or gate.min_corrected or gate.always):
        notes.append("No minimum and no baseline is set, so only failed rows and empty answers were checked.")
    summary = comparison.summary if comparison else None
    return CheckResult(run=str(run.number), findings=findings, notes=notes, comparison=summary)


def accept(results: Results, written: str | None) -> Path:
    """Make this run the baseline."""
    project = results.project
    name = written if written and is_file(written) else _USUAL_BASELINE
    if not name.lower().endswith(".jsonl"):
        raise JuryboxError(f"A baseline is a .jsonl file, and {name} is not.")
    if results.run.sides:
        raise JuryboxError(f"Run {results.run.number} pairs two other runs. Make one of those the baseline.")
    if problem := next((each for each in _soundness(results, project.spec.check) if not each.passed), None):
        raise JuryboxError(f"Run {results.run.number} cannot be the baseline. {problem.rubric}: {problem.message}")
    project.check_not_input(project.path(name))
    export_rows(results, project.path(name))
    if project.spec.check.baseline != name:
        with edit_spec(project.spec_file) as edit:
            edit.settings["check"] = edit.settings.get("check") or {}
            edit.settings["check"]["baseline"] = name
    return project.path(name)


def _split_by_kind(results: Results, gate: Gate) -> tuple[Gate, Gate]:
    """The rules for this run itself, and those for the pairs of its answers with the baseline's."""
    run = results.run
    others = {column_key(each.name) for each in results.project.spec.rubrics if each.pairwise != run.holds_pairs}
    others -= {column_key(each.rubric.name) for each in results.rubrics}

    def keeping(other_kind: bool) -> Gate:
        kept = {
            rule: {
                name: least for name, least in getattr(gate, rule).items() if (column_key(name) in others) == other_kind
            }
            for rule in ("min", "min_corrected")
        }
        return gate.model_copy(update=kept)

    own = keeping(False)
    if run.holds_pairs and (gate.min or gate.min_corrected) and not (own.min or own.min_corrected):
        raise JuryboxError(f"Run {run.number} holds pairs, and every minimum is for a rubric of single answers.")
    if run.sides:  # The baseline and the cases that must pass are about the application's own runs.
        if (own.baseline or own.always) and not (own.min or own.min_corrected):
            raise JuryboxError(
                f"Run {run.number} pairs two other runs, so only a minimum applies. Give one with --min."
            )
        own = own.model_copy(update={"baseline": None, "always": []})
    return own, Gate() if run.holds_pairs else keeping(True)


def _win_rates(project: Project, comparison: Comparison | None, gate: Gate) -> Iterator[RuleResult]:
    """A pairwise rubric's minimum is for how often this run's answers beat the baseline's."""
    name = next(iter(gate.min | gate.min_corrected))
    if not comparison:
        raise JuryboxError(f"{name} compares two runs, so its minimum needs a baseline. Give one with --baseline.")
    if not comparison.is_paired:
        raise JuryboxError(
            f"{name} compares two answers to one case, and the baseline has other cases. {_move_it(comparison)}"
        )
    pair_run, (baseline, run) = PairRun(project, comparison), comparison.runs
    if not pair_run.applies:
        raise JuryboxError(f"{name} compares two answers to one case, and no case has an answer in both runs.")
    if not pair_run.results:
        raise JuryboxError(
            "The judges have not compared this run's answers with the baseline's. "
            f"First run: jurybox compare {baseline.name} {run.name}"
        )
    yield from (each for each in _soundness(pair_run.results, gate) if each.rubric != "all")
    for corrected, minima in ((False, gate.min), (True, gate.min_corrected)):
        for name, least in minima.items():
            if _is_scored(each := pair_run.results.of(name)):
                yield _minimum(each.rubric, pair_run.preferences[each.rubric.name], least, corrected)


def _move_it(comparison: Comparison) -> str:
    return f"To move the baseline here: jurybox check {comparison.runs[1].name} --accept"


def _trust_file(results: Results, written: str) -> ComparedRun:
    exported = read_export(results.project.path(written), results.project)
    known = {version for each in exported.rubrics.values() for version in each.judges.values()}
    if all(known.isdisjoint(each.verdict_table.versions.values()) for each in results.rubrics):
        raise JuryboxError(f"{written} says nothing of this run's judges, which have changed since. Export it again.")
    return exported


def _is_scored(results: RubricResults) -> bool:
    return set_scores(results, MAIN_SET).scored > 0


def _soundness(results: Results, gate: Gate) -> Iterator[RuleResult]:
    """The rules that hold for every run, whatever its minimums and baseline."""
    for each in results.rubrics:
        name, table = each.rubric.name, each.verdict_table
        if not _is_scored(each):
            yield RuleResult(rubric=name, rule="scored", passed=False, message="No answer has a verdict.")
            continue
        rows, columns = len(table.answered), (table.outcomes[judge] for judge in each.voters or table.versions)
        failed = sum(None in said for said in zip(*columns, strict=True))
        yield RuleResult(
            rubric=name,
            rule="failed rows",
            passed=failed <= gate.max_failed * rows + _ROUNDING,
            message=f"{failed:,} of {count(rows, 'row')} lack a verdict from some or all of the jury. "
            f"The most allowed is {percent(gate.max_failed)}.",
        )
    empty, answers = empty_answers(results)
    passed = empty <= gate.max_empty * answers + _ROUNDING
    allow = "" if passed else " If that is right for these cases, raise `max_empty` under `check` in the spec."
    yield RuleResult(
        rubric="all",
        rule="empty answers",
        passed=passed,
        message=f"{empty:,} of {count(answers, 'answer')} refuse, or say nothing on the question. "
        f"The most allowed is {percent(gate.max_empty)}.{allow}",
    )


def _minimum(rubric: Rubric, scores: SetScores | Preference, least: float, corrected: bool) -> RuleResult:
    name, score, what = rubric.name, scores.jury, "The score" if rubric.match else "The jury's score"
    if corrected and not rubric.match:
        score, what = scores.score, "The corrected score"
        if not scores.score.corrected:
            raise JuryboxError(
                f"This run has no corrected score of its own for {name}. Label its sample, or use --min."
            )
    if (value := score.value) is None:
        raise JuryboxError(f"No judge of {name} has a vote, so the run has no jury's score. Use --min-corrected.")
    passed, rule = value >= least - _ROUNDING, "corrected minimum" if corrected else "minimum"
    digits = next((n for n in range(3, 10) if (round(value, n) >= least) == passed), 10)
    message = f"{what} is {value:.{digits}f}, and the minimum is {least:g}."
    if passed and (worst := value * (1 - score.failed / score.answers)) < least - _ROUNDING:
        passed, message = False, f"{message} It would be {worst:.3f} if the rows with no verdict failed."
    if unknown := score.cannot_judge:
        passed = passed and unknown <= score.labels
        message += f" It leaves out {count(unknown, 'answer')} that reviewers could not judge."
        message += " That is most of the sample." * (unknown > score.labels)
    return RuleResult(rubric=name, rule=rule, passed=passed, message=message)


def _positions(run_index: RunIndex, names: Sequence[str]) -> list[int]:
    """Of the cases with these ids, or in these sets."""
    found: dict[int, None] = {}
    for name in names:
        own = [at for at, each in enumerate(run_index.entries) if name == each.key or fold(name) == fold(each.set_name)]
        if not own:
            raise JuryboxError(
                f"`{name}` must always pass, but is no case or set of this run. Its sets: {', '.join(run_index.sets)}."
            )
        found |= dict.fromkeys(own)
    return list(found)


def _always(results: RubricResults, positions: Sequence[int]) -> RuleResult:
    decided, entries = results.decisions(), results.verdict_table.run_index.entries
    failing = list(dict.fromkeys(entries[at].key for at in positions if not ((vote := decided[at]) and vote.passes)))
    message = (
        f"Did not pass: {shorten(', '.join(failing), 300)}."
        if failing
        else f"{count(len(positions), 'answer')} passed, and none failed."
    )
    return RuleResult(rubric=results.rubric.name, rule="must always pass", passed=not failing, message=message)


def _against_traffic(results: Results, nightly: NightlyCheck) -> Iterator[RuleResult]:
    for each in filter(_is_scored, results.rubrics):
        name, found = each.rubric.name, nightly.of_score(each)
        message = wording.nightly_line(each.rubric, found)
        yield RuleResult(rubric=name, rule="no drop", passed=not found.is_drop, message=message)
        if each.rubric.checks_claims and (found := nightly.of_claims(each)).is_drop:
            rise = f"{percent(1 - found.before.mean)} to {percent(1 - found.after.mean)}"
            message = f"Answers with no claims rose from {rise}. Refusing makes no false claim, so the score hides it."
            yield RuleResult(rubric=name, rule="no rise in empty answers", passed=False, message=message)


def _against_baseline(results: Results, comparison: Comparison) -> Iterator[RuleResult]:
    (baseline, run), summary = comparison.runs, comparison.summary
    if gone := [name for name in baseline.rubrics if name not in run.rubrics]:
        raise JuryboxError(f"The baseline has {', '.join(gone)}, and this run does not. {_move_it(comparison)}")
    for each in filter(_is_scored, results.rubrics):
        if (name := each.rubric.name) not in baseline.rubrics:
            continue
        change, cases = summary.rubrics[name], len(baseline.run_index.ranked)
        if not (each.voters or change.corrected):
            raise JuryboxError(f"No judge of {name} has a vote, so it cannot be held to the baseline.")
        judged, clusters = (change.judged.paired, change.judged.clusters) if change.judged else (0, 0)
        # Unless labels settle the comparison, at least half of the baseline's cases must be comparable.
        if not (comparison.is_paired and change.corrected and change.verdict != "unclear"):
            if 2 * (compared := max(judged, change.labels) * comparison.is_paired) < max(cases, 1):
                raise JuryboxError(
                    f"{name}: only {compared:,} of the baseline's {cases:,} cases can be compared: cases, judges or "
                    f"the rubric have changed, or rows have failed. {_move_it(comparison)}"
                )
            if change.judged and 0.5**clusters > false_alarm_level(len(summary.rubrics)):
                raise JuryboxError(
                    f"With {clusters} independent cases or groups, no drop could ever be significant. "
                    "Add more, or set a minimum in place of the baseline."
                )
        lines = [wording.change_headline(each.rubric, change, summary.first, summary.second), wording.gate_line(change)]
        if change.fails_gate and change.regressed:
            lines.append(f"Regressed: {shorten(', '.join(change.regressed), 200)}.")
        rule = "no rise in empty answers" if change.more_no_claims and change.verdict != "worse" else "no drop"
        yield RuleResult(rubric=name, rule=rule, passed=not change.fails_gate, message=" ".join(filter(None, lines)))
