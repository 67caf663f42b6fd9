"""What the user asked, and the passages that may answer it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import regex

from jurybox.conversations import Turn
from jurybox.knowledge.index import Index, SearchResults, rankings_of, text_index
from jurybox.knowledge.names import without_names
from jurybox.knowledge.passages import Passage
from jurybox.knowledge.terms import terms
from jurybox.records import Case

Searched = Mapping[str, SearchResults]
"""What a search service returned, by query."""
_PASSAGES_A_SOURCE = 5
_LONGEST_QUERY = 1_000
_FEW_TERMS, _MANY_TERMS = 4, 15
_ASKING = regex.compile(r"(?<=^|[.!?]\s|\n)(?:[^.!?\n]|\.(?=\S))+\?")
_POINTS_BACK = regex.compile(
    r"(?i)^(?:and|but|so|also|then|what if)\b|\b(?:it|its|that|this|they|them|those|these|ones?|(?:what|how) about)\b"
)


@dataclass(frozen=True)
class QuestionPassage:
    passage: Passage
    closeness: float | None = None
    """How near in meaning retrieval found it, from 0 to 1. None where it ranked by words alone."""


@dataclass(frozen=True)
class QuestionEvidence:
    passages: list[QuestionPassage]
    names: list[str]
    """Names that are common in the knowledge base. Two texts that share one need not share a subject."""


def whole_question(input: str, history: Sequence[Turn]) -> str:
    """A follow-up such as "How much is it?" takes its subject from the user's earlier turns.

    Of a long message, the sentences that ask something are enough, where they name a subject of their own.
    """
    question, asking = input, " ".join(_ASKING.findall(input[-_LONGEST_QUERY:]))
    if len(terms(input)) > _MANY_TERMS and len(terms(asking)) > _FEW_TERMS:
        return asking
    for earlier in reversed([turn["content"] for turn in history if turn["role"] == "user"]):
        if len(terms(question)) > (_FEW_TERMS if _POINTS_BACK.search(input) else 1):
            break
        question = f"{earlier} {question}"
    return question


def question_query(case: Case) -> str:
    return whole_question(case.input, case.history)[:_LONGEST_QUERY]


def gather_for_question(
    case: Case, context: Sequence[str], knowledge: Index, searched: Searched | None = None
) -> QuestionEvidence:
    """Search the reference, the knowledge and the context for the question. The answer's text is not used."""
    query = without_names(question_query(case), knowledge.names)

    def nearest(index: Index) -> list[QuestionPassage]:
        return [QuestionPassage(each, index.closeness(query, each)) for each in index.search(query, _PASSAGES_A_SOURCE)]

    from_service = rankings_of(searched[question_query(case)], query, _PASSAGES_A_SOURCE) if searched else []
    found = [
        *nearest(text_index([case.reference or ""], "reference")),
        *nearest(knowledge),
        *map(QuestionPassage, dict.fromkeys(chain(*from_service))),
        *nearest(text_index(context, "context")),
    ]
    return QuestionEvidence(found, knowledge.names)
