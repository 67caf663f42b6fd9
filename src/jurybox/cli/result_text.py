"""A run's results in the terminal. Commands import this on use, since it needs the whole library."""

import shlex
from collections.abc import Sequence

from jurybox.analysis.ranking import rank
from jurybox.analysis.summary import summarise
from jurybox.calls.session import CAP_REACHED
from jurybox.cli.console import say, say_json, say_table, warn
from jurybox.conversations import last_reply, turn_at, turns_in
from jurybox.report import wording
from jurybox.results.rows import RubricRow
from jurybox.results.run_results import Results, RubricResults
from jurybox.results.schema import RunSummary, Score
from jurybox.spec.project import MAIN_SET
from jurybox.spec.rubrics import outcome_text
from jurybox.text import TextTable, count, shorten, titled

_WORST_SHOWN, _UNSTABLE_SHOWN = 3, 5


def show_results(results: Results, summary: RunSummary, steps: Sequence[str] = (), by: Sequence[str] = ()) -> None:
    say(f"{wording.run_heading(summary)}: {wording.answer_counts(summary, summary.repeats)}", "bold")
    for each in results.rubrics:
        _show_score(results, each, summary)
        for tag in by:
            _show_slices(each, tag, summary.rubrics[each.rubric.name].tags[tag])
        _show_worst(results, each)
    say()
    for line in [*map(wording.failure_line, summary.failures), *summary.stopped, *summary.notes]:
        say(line, "yellow")
    if unusable := wording.unusable_rows(summary):
        say(unusable, "yellow")
    for line in wording.traffic_lines(summary):
        say(line, "dim")
    say(f"The answers are from {summary.target.description}.", "dim")
    if summary.endings:
        say(wording.endings_line(summary), "dim")
    say(f"{wording.usage_line(summary.usage)}.", "dim")
    _show_steps(summary, steps)


def show_scores(results: Results, summary: RunSummary) -> None:
    for each in results.rubrics:
        _show_score(results, each, summary)
    say()
    _show_steps(summary, ())


def _show_steps(summary: RunSummary, steps: Sequence[str]) -> None:
    say("\nNext", "bold")
    if wording.can_resume(summary):
        cap = " --max-cost DOLLARS" if any(stop.startswith(CAP_REACHED) for stop in summary.stopped) else ""
        is_broken = not summary.answered and (summary.failures or summary.stopped)
        todo = "Mend what is named above, and then" if is_broken else "Try the missing and failed rows again"
        say(f"{todo}: jurybox run --resume {summary.run}{cap}", indent=2)
    for step in steps or (_usual_steps(summary) if summary.answered else ()):
        say(step, indent=2)


def _usual_steps(summary: RunSummary) -> list[str]:
    run, rubrics = f"--run {summary.run}", summary.rubrics.values()
    steps = [f"Read every answer with its sources: jurybox export report.html {run}"]
    if any(each.sample.looks_chosen for each in rubrics):
        steps.append("Withdraw the labels that are not random: jurybox label FILE --withdraw")
    if any(each.sample.gaps for each in rubrics):
        steps.append(f"Close the sample's gaps: jurybox sample gaps.xlsx --missing {run}")
    elif summary.answered and any(each.needs_labels for each in rubrics):
        steps.append(f"Have reviewers label a random sample, for a corrected score: jurybox sample sample.xlsx {run}")
    if any(each.consistency_needs_labels for each in rubrics):
        steps.append(f"To correct the consistency, label every repeat: jurybox sample sample.xlsx --all-repeats {run}")
    if any(each.scored > each.passed and not each.pairs for each in rubrics):
        steps.append(f"See why answers fail: jurybox diagnose {summary.run}")
    if any(each.ties or (each.estimate and not each.match) for each in rubrics):
        steps.append(f"See where judges and reviewers differ: jurybox disagreements {run}")
    if tags := [tag for each in rubrics for tag in each.tags]:
        steps.append(f"See the scores by tag: jurybox results {summary.run} --by {shlex.quote(tags[0])}")
    return steps


def _show_score(results: Results, each: RubricResults, summary: RunSummary) -> None:
    rubric, figures = each.rubric, summary.rubrics[each.rubric.name]
    headline = f"{wording.headline(rubric, figures)} {wording.since_then(rubric, figures, summary.run)}"
    say(f"\n{titled(rubric.name)}: {headline.strip()}", "bold cyan")
    for line in (wording.who_labelled(figures), *wording.score_warnings(rubric, figures)):
        say(line, indent=2)
    for name, other in summary.sets.items():
        covered = wording.answer_counts(other, summary.repeats)
        say(
            f"Set {name}, scored apart ({covered}): {wording.jury_text(rubric, other.rubrics[rubric.name])}",
            indent=2,
        )
    if caveats := list(wording.score_caveats(rubric, figures, summary.cases)):
        say("How sure is this?", "dim", 2)
        for line in caveats:
            say(line, "dim", 4)
    if figures.stability and (lines := wording.consistency_lines(figures)):
        _show_table(wording.consistency_table(figures), lines)
        _show_table(wording.unstable_table(figures.stability.unstable, _UNSTABLE_SHOWN))
    for table in wording.match_tables(figures):
        _show_table(table)
    if figures.match:
        return
    measured = any(judge.labels for judge in figures.judges.values())
    if not measured and (warning := wording.builtin_warning(results.run.pins.spec, rubric)):
        say(warning, "dim", 2)
    say()
    say_table(
        ["Judge", *["Agreed with reviewers"] * measured, wording.own_score_title(rubric), "Verdicts", "Errors"],
        [
            [
                name,
                *[wording.agreed_text(judge)] * measured,
                "–" if judge.score is None else wording.shown(rubric, judge.score),
                f"{judge.scored:,}",
                f"{judge.errors:,}",
            ]
            for name, judge in figures.judges.items()
        ],
    )
    for line in filter(None, [*wording.judge_lines(figures), wording.agreement_line(figures)]):
        say(line, indent=2)
    if measured:
        measures = {"Macro-F1": "f1", "Precision": "precision", "Recall": "recall", "Kappa": "kappa"}
        rows = [
            [name, *(wording.measure_text(judge, measure) for measure in measures.values())]
            for name, judge in figures.judges.items()
        ]
        say()
        say_table(["For statisticians", *measures], rows)


def _show_table(table: TextTable, lines: Sequence[str] = ()) -> None:
    if table.rows:
        say()
        say(table.title, "bold", 2)
        for line in lines:
            say(line, indent=2)
        say_table(table.columns, table.rows)


def _show_slices(each: RubricResults, tag: str, slices: dict[str, Score]) -> None:
    say()
    rows = [[value, *wording.slice_cells(each.rubric, score)] for value, score in slices.items()]
    say_table([tag, "Answers", "Score", ""], rows)


def _show_worst(results: Results, each: RubricResults) -> None:
    worst, entries = each.worst(), results.run_index.entries
    # Of a case's repeats, only the worst is shown.
    cases = {entries[position].run_case_id: position for position in reversed(worst)}
    shown = [position for position in worst if cases[entries[position].run_case_id] == position][:_WORST_SHOWN]
    if worst:
        say()
        which = f"The worst {len(shown)} of" if len(shown) < len(worst) else "The"
        what = (
            f"{count(len(worst), 'pair')} that A won"
            if each.rubric.pairwise
            else f"{count(len(worst), 'answer')} that did not pass"
        )
        say(f"{which} {what}", "bold", 2)
    for position, trial in results.trials(shown):
        _show_answer(each.row(position, trial))


def _show_answer(row: RubricRow) -> None:
    assert row.trial.answer
    within = "" if row.trial.set_name == MAIN_SET else f" (set {row.trial.set_name})"
    say(f"{row.trial.case.id}{within}  {shorten(row.request, 150)}", indent=2)
    claim, answer = row.worst_claim(), row.trial.answer
    if claim is None:
        if row.pair:
            for title, text in zip("AB", row.pair, strict=True):
                say(f"{title}: {shorten(last_reply(turns_in(text)) or text, 200)}", indent=6)
        else:
            title = f"turn {row.wrong_turn}" if row.wrong_turn else "last reply" if answer.messages else "answer"
            say(f"{title}: {shorten(answer.at_turn(row.wrong_turn), 200)}", indent=6)
        if row.review.decision:
            notes = " ".join(label.note for label in row.review.deciding)
            say(
                f"{outcome_text(row.review.decision.outcome)}, by review. {shorten(notes, 200)}".strip(),
                "red",
                6,
            )
        else:
            verdict = min(row.votes, key=lambda each: (each.turn != row.wrong_turn, row.rubric.score(each.value)))
            kind = f" ({verdict.mistake})" if verdict.mistake else ""
            say(f"{outcome_text(verdict.value)}{kind}: {shorten(verdict.reason, 200)}", "red", 6)
        return
    where = f" in turn {turn_at(answer.messages, claim.start)}" if answer.messages else ""
    say(f"{claim.label}{where}: {shorten(answer.replies[claim.start : claim.end], 200)}", "red", 6)
    if row.evidence and claim.quote and claim.label == "contradicted":
        source = "The conversation" if claim.passage is None else row.evidence.passages[claim.passage].source
        say(f"{source}: {shorten(claim.quote, 200)}", "green", 6)


def show_run(found: Results, as_json: bool, steps: Sequence[str] = (), by: Sequence[str] = ()) -> None:

    summary = summarise(found)
    if as_json:
        say_json(summary)
    else:
        show_results(found, summary, steps, by)


def show_ranking(runs: Sequence[Results], as_json: bool) -> None:
    ranking = rank(runs)
    if as_json:
        return say_json(ranking)
    rubrics = {each.rubric.name: each.rubric for each in runs[0].rubrics}
    for each in map(summarise, runs):
        say(f"Run {each.run}: {each.target.description}", "dim")
        warn(*map(wording.failure_line, each.failures), *each.stopped)
    say()
    say_table(*wording.ranking_table(ranking, rubrics))
    say()
    for line in wording.ranking_lines(ranking, rubrics):
        say(line, "bold cyan")
    for line in (*wording.ranking_warnings(ranking), *wording.ranking_caveats(ranking, rubrics)):
        say(line, indent=2)
    return say(f"For the cases on which two differ: jurybox compare {ranking.runs[0].run} {ranking.runs[1].run}")
