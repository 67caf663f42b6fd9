"""Sort a run's failures into groups, each with its cost to the score."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, replace

from jurybox.analysis.diagnose.causes import CAUSES, Diagnoser, Diagnosis
from jurybox.analysis.diagnose.conversations import MISTAKES, diagnose_claims, tools_at_fault
from jurybox.analysis.diagnose.patterns import worse_slices
from jurybox.analysis.schema import FailedAnswer, FailureGroup, RubricDiagnosis
from jurybox.errors import JuryboxError
from jurybox.knowledge.index import Index
from jurybox.knowledge.themes import themes
from jurybox.project.document_search import word_index
from jurybox.results.rows import RubricRow, request_in
from jurybox.results.run_results import Results, RubricResults
from jurybox.results.vote import pass_shares
from jurybox.spec.project import MAIN_SET
from jurybox.spec.rubrics import outcome_text
from jurybox.text import count, shorten, texts_digest

MOST_READ = 500
_EXAMPLES = 3
_TITLES = CAUSES | {str(kind): title for kind, title in MISTAKES.items()}


@dataclass(frozen=True)
class _Failure:
    row: RubricRow
    cause: str
    found: Diagnosis | None
    lost: float
    tools: list[str] = field(default_factory=list)


def diagnose(results: Results, rubric: RubricResults, withheld: Collection[int] = ()) -> RubricDiagnosis:
    """Of the main set. For display, the `withheld` positions are counted but appear in no list."""
    if rubric.rubric.pairwise:
        raise JuryboxError(
            f"Run {results.run.number} holds pairs, in which no answer fails. Diagnose a run of single answers."
        )
    run_index, decided = results.run_index, rubric.decisions()
    scored = sorted((at for at in run_index.sets[MAIN_SET] if decided[at]), key=lambda at: run_index.entries[at].rank)
    failing = [at for at in scored if (vote := decided[at]) and not vote.passes]
    passing = [at for at in scored if (vote := decided[at]) and vote.passes][:MOST_READ]
    has_context = any(each.context not in (None, texts_digest([])) for each in run_index.entries)
    # What a search service holds is not known, so nothing can be said to be missing from the knowledge.
    is_known = rubric.rubric.checks_claims and not results.run.pins.spec.search
    documents = tuple(results.run.pins.documents) if is_known else ()
    diagnoser = Diagnoser(word_index(results.project, documents) if documents else Index([]), has_context)
    read = {at: _failure(rubric.row(at, trial), diagnoser) for at, trial in results.trials(failing[:MOST_READ])}
    # With no jury only labelled answers are scored, and the sample may have favoured some.
    counts = defaultdict(lambda: 1.0, {} if rubric.voters else rubric.labelled.sample.weights)
    read = {at: replace(each, lost=each.lost * counts[at]) for at, each in read.items()}
    weight = len(failing) / len(read) / sum(counts[at] for at in scored) if read else 0

    def groups(kind: str, members: Mapping[str, list[int]]) -> list[FailureGroup]:
        listed = [_group(kind, name, [read[at] for at in rows], weight, withheld) for name, rows in members.items()]
        # A document or a word would name the very answers that are withheld.
        listed = [each for each in listed if kind in ("cause", "tool") or each.positions]
        return sorted(listed, key=lambda each: -each.cost)

    causes, sources, tools = defaultdict(list), defaultdict(list), defaultdict(list)
    for position, each in read.items():
        causes[each.cause].append(position)
        if each.found and each.found.document:
            sources[each.found.document].append(position)
        for tool in each.tools:
            tools[tool].append(position)
    inputs = {position: each.row.request for position, each in read.items() if position not in withheld}
    usual = [request_in(trial.case, trial.answer) for _, trial in results.trials(passing)] if read else []
    notes = _limits(rubric, has_context, bool(documents)) if not causes.keys().isdisjoint(CAUSES) else []
    if len(read) < len(failing):
        notes.append(
            f"The groups come from a random {len(read):,} of the {len(failing):,} failures. Costs are for all."
        )
    if unscored := len(run_index.sets[MAIN_SET]) - len(scored):
        notes.append(f"Left out, having no verdict: {count(unscored, 'answer')}.")
    return RubricDiagnosis(
        scored=len(scored),
        failures=len(failing),
        positions=[at for at in failing if at not in withheld],
        causes=groups("cause", causes),
        documents=groups("document", sources),
        tools=groups("tool", tools),
        themes=groups("theme", themes(inputs, usual)),
        slices=worse_slices(rubric.verdict_table, pass_shares(decided)),
        notes=notes,
    )


def cause_of(row: RubricRow, diagnoser: Diagnoser) -> str:
    """Why one answer failed, in words."""
    cause = _failure(row, diagnoser).cause
    return _TITLES.get(cause, cause)


def _failure(row: RubricRow, diagnoser: Diagnoser) -> _Failure:
    assert row.decision and row.trial.answer
    lost, answer = 1 - row.decision.score, row.trial.answer
    if not row.evidence:
        return _Failure(row, row.mistake or _plain_cause(row), None, lost, tools_at_fault(row, answer, None))
    marked = [span for label in row.review.deciding for span in label.marked]
    flagged = sorted(
        (claim for verdict in row.votes for claim in verdict.claims if claim.fails),
        key=lambda claim: (claim.label != "contradicted", claim.score),
    )
    spans = marked or [[each.start, each.end] for each in flagged or row.evidence.claims]
    if answer.messages:
        found = diagnose_claims(row, answer, spans, diagnoser)
        return _Failure(row, found.cause, found, lost, tools_at_fault(row, answer, found))
    claims = list(dict.fromkeys(answer.replies[start:end] for start, end in spans)) or [answer.output]
    found = diagnoser.diagnose(row.trial.case, answer, claims, row.evidence)
    return _Failure(row, found.cause, found, lost)


def _plain_cause(row: RubricRow) -> str:
    """For other rubrics: the wrong field or class, the weakest component, or the outcome."""
    assert row.decision
    verdict = None if row.review.decision else min(row.votes, key=lambda each: row.rubric.score(each.value))
    detail = json.loads(verdict.detail) if verdict and verdict.detail else {}
    if detail.get("malformed"):
        return "Not valid JSON"
    if "fields" in detail:
        return "Wrong: " + ", ".join(name for name, matches in detail["fields"].items() if not matches)
    if "class" in detail:
        return "Said “{1}” for “{0}”".format(*(shorten(each, 40) for each in detail["class"]))
    if verdict and verdict.components:
        return f"Weak on {max(verdict.components, key=lambda each: each.most - each.points).name}"
    return (
        f"Rated below {row.rubric.lowest_pass:g}"
        if row.rubric.scale
        else f"Marked “{outcome_text(row.decision.outcome)}”"
    )


def _group(kind: str, name: str, members: list[_Failure], weight: float, withheld: Collection[int]) -> FailureGroup:
    shown = [each for each in members if each.row.position not in withheld]
    titles = {"cause": _TITLES.get(name, name), "tool": f"The tool {name}", "theme": f"Inputs with “{name}”"}
    return FailureGroup(
        id=f"{kind}:{name}",
        title=titles.get(kind, name),
        answers=len(members),
        cost=weight * sum(each.lost for each in members),
        cases=list(dict.fromkeys(each.row.trial.case.id for each in shown)),
        positions=[each.row.position for each in shown],
        examples=list(map(_example, shown[:_EXAMPLES])),
    )


def _example(failure: _Failure) -> FailedAnswer:
    row = failure.row
    reasons = [*(label.note for label in row.review.deciding), *row.failing_reasons]
    return FailedAnswer(
        case=row.trial.case.id,
        input=row.request,
        output=row.trial.answer.at_turn(row.wrong_turn) if row.trial.answer else "",
        turn=row.wrong_turn,
        reason=next(filter(None, reasons), ""),
        **asdict(failure.found or Diagnosis(failure.cause, "")),
    )


def _limits(results: RubricResults, has_context: bool, has_knowledge: bool) -> list[str]:
    if not results.rubric.checks_claims:
        return []
    if results.verdict_table.run_index.run.pins.spec.search:
        return ["The knowledge is behind a search service, so a gap in it looks the same as a poor search."]
    if not has_knowledge:
        return ["This run has no documents (`knowledge`), so a gap in them looks the same as a failed search."]
    if not has_context:
        return [
            "Your application does not report which passages it looked up. So Jurybox cannot tell whether it missed "
            "the right one, ignored it or read an old copy. To find out, set where the sources are in its reply."
        ]
    return []
