"""Predict a run's calls and cost, without making any."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from jurybox.calls.usage import Usage
from jurybox.conversations import Turn
from jurybox.judges.both_orders import in_both_orders
from jurybox.judges.chat import ChatJudge
from jurybox.judges.registry import RubricJudge
from jurybox.knowledge.index import Index
from jurybox.models.chat import ChatModel
from jurybox.models.prices import likely_tokens
from jurybox.records import Answer, Case
from jurybox.runner.backlog import missing_judges
from jurybox.runner.engine import evidence_for, search_queries
from jurybox.store.rows.trials import Rows, Trial
from jurybox.targets.base import Target
from jurybox.targets.chat import ChatApplication
from jurybox.targets.recorded import RecordedOutputs, recorded_answer
from jurybox.targets.simulation.conversation import SimulatedConversations, has_opening

_LIKELY_ANSWER = Answer("This sentence stands for one of the six in an answer that the target is yet to give us. " * 6)
_LIKELY_MESSAGE = "This stands for the sentence or two that a simulated user is yet to write to the target."
_LIKELY_EVIDENCE_TOKENS = 1_500
_TOKENS_A_REASON = 70


async def forecast(
    trials: Iterable[Trial], target: Target, judges: list[RubricJudge], index: Index, rows: Rows
) -> dict[str, Any]:
    """Calls are exact for stored and recorded answers, apart from retries. Tokens are estimates."""
    total, by_judge = Usage(), {judge.name: Usage() for judge in judges}
    simulated, by_user = target if isinstance(target, SimulatedConversations) else None, Usage()
    seen: set[str] = set()
    cases = asked = cached = searches = 0
    for trial in trials:
        cases += trial.repeat == 1
        answer = trial.answer
        if answer is None and isinstance(target, RecordedOutputs):
            answer = recorded_answer(trial.case, trial.repeat)
            if answer.is_empty:
                continue
        likely = answer or _LIKELY_ANSWER
        if answer is None and simulated and trial.case.goal:
            likely = _likely_conversation(simulated, trial.case, total, by_user)
            asked += simulated.user.max_turns
        elif answer is None:
            asked += 1
            total.add(_likely_reply(simulated.target if simulated else target, trial.case))
        missing = missing_judges(trial, judges)
        searches += len(search_queries(trial, likely, [judge.rubric for judge in missing])) if index.service else 0
        pending = [judge for judge in missing if judge.model]
        rubrics = [judge.rubric for judge in pending]
        evidence = evidence_for(trial, likely, rubrics, index if answer else Index([]))
        is_unseen = answer is None or bool(index.service and not trial.evidence)
        for judge in pending:
            subject = judge.subject(trial.case, likely, evidence)
            key = judge.key(subject)
            if not is_unseen and (key in seen or rows.cached_verdicts([key])[0]):
                cached += 1
                continue
            seen.add(key)
            unseen = _LIKELY_EVIDENCE_TOKENS if is_unseen and judge.rubric.reads_sources else 0
            chat = judge.judge
            assert isinstance(chat, ChatJudge)
            for shown in in_both_orders(subject) if judge.rubric.pairwise else [subject]:
                usage = _likely_call(chat.model, chat.turns(shown), _TOKENS_A_REASON * chat.reasons(shown), unseen)
                total.add(usage)
                by_judge[judge.name].add(usage)
    total.add(by_user)
    return {
        "dry_run": True,
        "cases": cases,
        "target_calls": asked,
        "searches": searches,
        "judges": {name: usage.to_json() for name, usage in by_judge.items()},
        "simulated_user": {**by_user.to_json(), "max_turns": simulated.user.max_turns} if simulated else None,
        "usage": {**total.to_json(), "cached": cached},
    }


def _likely_reply(target: Target, case: Case) -> Usage:
    if not isinstance(target, ChatApplication):
        return Usage()
    tools = sum(likely_tokens(each.model_dump_json()) for each in target.tools)
    return _likely_call(target.model, target.turns(case), likely_tokens(_LIKELY_ANSWER.output), tools)


def _likely_conversation(simulated: SimulatedConversations, case: Case, by_target: Usage, by_user: Usage) -> Answer:
    """It is taken to use all of its turns, and what those would cost is added."""
    user, said = simulated.user, list[Turn]()
    for turn in range(user.max_turns + 1):
        if said or not has_opening(case):
            by_user.add(_likely_call(user.model, user.turns(case, said), _TOKENS_A_REASON))
        if turn < user.max_turns:
            asked = replace(case, input=_LIKELY_MESSAGE, history=[*case.history, *said])
            by_target.add(_likely_reply(simulated.target, asked))
            said += [Turn(role="user", content=_LIKELY_MESSAGE), Turn(role="assistant", content=_LIKELY_ANSWER.output)]
    return Answer.of_conversation(said, [])


def _likely_call(model: ChatModel, turns: list[Turn], output_tokens: int, unseen_tokens: int = 0) -> Usage:
    input_tokens = sum(likely_tokens(turn["content"]) for turn in turns) + unseen_tokens
    return Usage(1, input_tokens, output_tokens, model.cost(input_tokens, output_tokens))
