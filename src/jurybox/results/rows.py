"""One answer on one rubric, with its texts, verdicts and labels."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from jurybox.conversations import opening, turn_at, turns_in
from jurybox.judges.claims import Evidence
from jurybox.knowledge.passages import Passage
from jurybox.pairs import Pair, ShownPair
from jurybox.records import Answer, Case, ClaimVerdict, Failure, Label, Mistake, Verdict
from jurybox.results.labels import Review
from jurybox.results.verdict_table import verdict_score
from jurybox.results.vote import Vote
from jurybox.spec.rubrics import Rubric
from jurybox.store.rows.trials import Trial

_LONGEST_GREETING = 30


def request_in(case: Case, answer: Answer | None) -> str:
    """What the user asked for, for a list. After a mere greeting, it goes on to their next message."""
    turns = answer.messages if answer else []
    if answer and not (turns or case.input):  # A pair of conversations. Always taking B's would give it away.
        turns = turns_in(min(Pair.from_text(answer.output)))
    if not opening(turns) or case.input not in ("", opening(turns)):
        return case.input or case.goal or ""
    asked: list[str] = []
    for turn in turns:
        if turn["role"] == "user" and sum(map(len, asked)) <= _LONGEST_GREETING:
            asked.append(turn["content"].strip())
    return " … ".join(filter(None, asked))


def marked_turn(label: Label, answer: Answer) -> int | None:
    """The first wrong turn as this reviewer sees it: the one that they marked, or that of their first marked claim."""
    return label.turn or (turn_at(answer.messages, label.marked[0][0]) if label.marked else None)


def question_passages(trial: Trial, rubric: Rubric) -> list[Passage]:
    """What this rubric's judges were shown for the question."""
    return Evidence.from_json(trial.evidence).for_question if trial.evidence and rubric.reads_question_passages else []


def shown_pair(trial: Trial, rubric: Rubric) -> ShownPair | None:
    """A pairwise rubric's two answers, in the order in which reviewers see them."""
    return Pair.from_text(trial.answer.output).for_reviewers(trial.rank) if rubric.pairwise and trial.answer else None


@dataclass
class RubricRow:
    position: int
    trial: Trial
    rubric: Rubric
    results: dict[str, Verdict | Failure | None]
    """By judge. None is a verdict not yet asked for."""
    voters: Sequence[str]
    vote: Vote | None
    review: Review
    chat_judges: Collection[str] = ()

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        return {name: result for name, result in self.results.items() if isinstance(result, Verdict)}

    @cached_property
    def votes(self) -> list[Verdict]:
        return [self.verdicts[name] for name in self.voters if name in self.verdicts]

    @cached_property
    def evidence(self) -> Evidence | None:
        return Evidence.from_json(self.trial.evidence) if self.trial.evidence and self.rubric.checks_claims else None

    @property
    def question_passages(self) -> list[Passage]:
        return question_passages(self.trial, self.rubric)

    @property
    def pair(self) -> Pair | None:
        return Pair.from_text(self.trial.answer.output) if self.rubric.pairwise and self.trial.answer else None

    @property
    def shown_pair(self) -> ShownPair | None:
        return shown_pair(self.trial, self.rubric)

    @property
    def decision(self) -> Vote | None:
        """Any label decides its own row."""
        return self.review.decision or self.vote

    @property
    def disputed(self) -> bool:
        """Judges differ from each other, or from a reviewer, on whether it passes."""
        outcomes = [*(each.value for each in self.verdicts.values()), *self.review.outcomes]
        return len(set(map(self.rubric.passes, outcomes))) > 1

    @property
    def request(self) -> str:
        return request_in(self.trial.case, self.trial.answer)

    @property
    def human_turn(self) -> int | None:
        """In a conversation that reviewers fail, the first wrong turn that they marked."""
        answer, decision = self.trial.answer, self.review.decision
        if not answer or (decision and decision.passes):
            return None
        return _most_named(marked_turn(each, answer) for each in self.review.deciding)

    @property
    def wrong_turn(self) -> int | None:
        """In a conversation that does not pass, its first wrong turn: the reviewers', or else the jury's."""
        if not self.decision or self.decision.passes:
            return None
        return self.human_turn or _most_named(each.turn for each in self.votes)

    @property
    def failing_reasons(self) -> list[str]:
        """Those of the voters who fail it, starting with the voters who name the `wrong_turn`."""
        turn = self.wrong_turn
        votes = sorted(self.votes, key=lambda each: each.turn != turn)
        return [each.reason for each in votes if not self.rubric.passes(each.value)]

    @property
    def mistake(self) -> Mistake | None:
        """The kind of the first mistake, as the voters who name the `wrong_turn` see it."""
        kinds = [each.mistake for each in self.votes if each.mistake and each.turn == self.wrong_turn]
        return max(kinds, key=kinds.count, default=None)

    @property
    def doubted_turn(self) -> int | None:
        """The `wrong_turn`, or else one that an overruled judge or reviewer named."""
        opinions: list[Verdict | Label] = [*self.verdicts.values(), *self.review.deciding]
        return self.wrong_turn or _most_named(each.turn for each in opinions)

    def score_by(self, judge: str) -> float | None:
        verdict = self.verdicts.get(judge)
        return verdict_score(verdict, self.rubric, judge in self.chat_judges) if verdict else None

    def worst_claim(self) -> ClaimVerdict | None:
        """The claim that most voters fail, as the one that is surest of a contradiction saw it."""
        failing = [claim for verdict in self.votes for claim in verdict.claims if claim.fails]
        starts = [claim.start for claim in failing]
        return min(failing, key=lambda c: (-starts.count(c.start), c.label != "contradicted", c.score), default=None)


def _most_named(turns: Iterable[int | None]) -> int | None:
    """Of turns that are named equally often, the earliest."""
    named = sorted(filter(None, turns))
    return max(named, key=named.count, default=None)
