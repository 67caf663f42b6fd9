"""The evidence for each of an answer's claims."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any

from pydantic import TypeAdapter

from jurybox.conversations import Reply, Turn, calls_made, numbered_turns, replies
from jurybox.judges.claim_spans import LONGEST_CLAIM, claim_spans
from jurybox.judges.question import QuestionEvidence, Searched
from jurybox.knowledge.index import Index, rankings_of, text_index
from jurybox.knowledge.passages import Passage, pack
from jurybox.knowledge.structured import evidence_blocks
from jurybox.knowledge.terms import terms
from jurybox.records import Answer

EVIDENCE_VERSION = 2
"""Raise this when the same answer and sources would give other claims or passages."""
PASSAGES_A_CLAIM = 3
_CHARACTERS_A_CLAIM = 1_300
# The answer's own sources get more room than the knowledge, since a claim may sum up any parts of them.
_LEAST_KNOWLEDGE, _LEAST_OTHERS = 4_000, 12_000
_FEW_TERMS = 4


@dataclass(frozen=True)
class Claim:
    start: int
    end: int
    passages: list[int]
    """Positions in the evidence, best first within each origin."""


@dataclass(frozen=True)
class Evidence:
    """All that judges and reviewers are shown to check one answer. It does not depend on any verdict."""

    claims: list[Claim]
    passages: list[Passage]
    question: QuestionEvidence | None = None
    """The passages for the question. They are gathered only for the preset `answered`."""

    def of(self, claim: Claim) -> list[Passage]:
        return [self.passages[position] for position in claim.passages]

    @property
    def for_question(self) -> list[Passage]:
        return [each.passage for each in self.question.passages] if self.question else []

    def to_json(self) -> dict[str, Any]:
        """Cache keys are made of this, so a part that was not gathered is left out."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    @staticmethod
    def from_json(data: dict[str, Any]) -> "Evidence":
        return _EVIDENCE.validate_python(data)


_EVIDENCE = TypeAdapter(Evidence)


def gather_evidence(
    question: str,
    answer: Answer,
    reference: str | None,
    knowledge: Index,
    history: Sequence[Turn] = (),
    searched: Searched | None = None,
) -> Evidence:
    """Split the answer into claims, and retrieve for each from the reference, the knowledge and the context.

    In a conversation, the system prompt and the tools' results are evidence too, for the replies that follow them.
    So are the tools' results in the case's history. `searched` is what a service found for the `claim_queries`.
    The evidence's length depends on the number of claims, never on the size of the knowledge base.
    """
    references, contexts = text_index([reference or ""], "reference"), text_index(answer.context, "context")
    known, spans, rankings = [*_earlier_results(history), *_passages_by_turn(answer.messages)], [], []
    for reply in _replies(answer):
        earlier_turns = Index([each for turn, each in known if turn < reply.turn])
        for start, end in claim_spans(reply.text):
            query = _query(question, reply.text[start:end])
            spans.append((reply.start + start, reply.start + end))
            rankings.append(
                [
                    *(index.search(query, PASSAGES_A_CLAIM) for index in (references, knowledge)),
                    *(rankings_of(searched[query], query, PASSAGES_A_CLAIM) if searched else []),
                    *(index.search(query, PASSAGES_A_CLAIM) for index in (contexts, earlier_turns)),
                ]
            )
    best = [ranking[0] for claim in rankings for ranking in claim if ranking]
    # Every claim gets its second passages before any gets its third.
    rest = [
        each[rank] for rank in range(1, PASSAGES_A_CLAIM) for claim in rankings for each in claim if rank < len(each)
    ]
    chosen = _within_budget(best, [*rest, *references.passages, *contexts.passages], len(spans))

    in_order = [*references.passages, *(each for each in chosen if each.origin == "knowledge"), *contexts.passages]
    in_order += [passage for _, passage in known]
    shown = dict.fromkeys(passage for passage in in_order if passage in chosen)
    positions = {passage: position for position, passage in enumerate(shown)}
    claims = [
        Claim(start, end, [positions[each] for each in dict.fromkeys(chain(*claim)) if each in positions])
        for (start, end), claim in zip(spans, rankings, strict=True)
    ]
    return Evidence(claims, list(positions))


def claim_queries(question: str, answer: Answer) -> list[str]:
    return [
        _query(question, each.text[start:end]) for each in _replies(answer) for start, end in claim_spans(each.text)
    ]


def _replies(answer: Answer) -> Iterable[Reply]:
    return replies(answer.messages) if answer.messages else [Reply(0, 0, answer.output)]


def _within_budget(best: list[Passage], rest: list[Passage], claims: int) -> dict[Passage, None]:
    """All of the best passages, and as many of the rest as there is room for."""
    for_claims = _CHARACTERS_A_CLAIM * claims
    room = {True: max(_LEAST_KNOWLEDGE, for_claims), False: max(_LEAST_OTHERS, for_claims)}
    chosen: dict[Passage, None] = {}
    for at, passage in enumerate([*best, *rest]):
        is_knowledge = passage.origin == "knowledge"
        if passage not in chosen and (at < len(best) or _size(passage) <= room[is_knowledge]):
            chosen[passage] = None
            room[is_knowledge] -= _size(passage)
    return chosen


def _passages_by_turn(turns: Sequence[Turn]) -> list[tuple[int, Passage]]:
    found = []
    for number, turn, calls in numbered_turns(turns):
        if turn["role"] in ("system", "tool"):
            tool = calls[0][1].name if calls else "a tool"
            source = "The system prompt" if turn["role"] == "system" else f"The result of {tool}, turn {number}"
            found += [(number, each) for each in pack(evidence_blocks(turn["content"]), source, "conversation")]
    return found


def _earlier_results(history: Sequence[Turn]) -> Iterator[tuple[int, Passage]]:
    for call in (each for each in calls_made(history) if each.result):
        blocks = evidence_blocks(call.result or "")
        yield from ((0, each) for each in pack(blocks, f"An earlier result of {call.name}", "conversation"))


def _query(question: str, claim: str) -> str:
    """A claim as short as "It is $40." takes its subject from the question."""
    return f"{question[:LONGEST_CLAIM]} {claim}" if len(terms(claim)) <= _FEW_TERMS else claim


def _size(passage: Passage) -> int:
    return len(passage.text) + len(passage.place)
