"""Tell from the evidence why an answer is inaccurate. It compares words and figures, and calls no model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import log

from jurybox.judges.builtin.answered_overlap import passage_fit
from jurybox.judges.builtin.excerpts import Sentence, Source, coverage
from jurybox.judges.builtin.figures import clash, closest, figures, negated, plain_terms, same_subject
from jurybox.judges.builtin.quantities import quantities
from jurybox.judges.claims import Evidence
from jurybox.judges.question import QuestionPassage, whole_question
from jurybox.knowledge.index import Index, text_index
from jurybox.knowledge.links import link_lists
from jurybox.knowledge.names import without_names
from jurybox.knowledge.passages import Passage
from jurybox.knowledge.terms import terms
from jurybox.knowledge.topics import topics
from jurybox.records import Answer, Case

CAUSES = {
    "not_in_knowledge": "The knowledge base has no answer, and the application answered anyway",
    "made_up": "The application made something up: none of its sources speaks to the statement",
    "not_retrieved": "The knowledge base has the answer, but the application did not retrieve it",
    "not_followed": "The application retrieved the answer, and said something else",
    "conflicting_source": "The application read something that your documents contradict, such as an outdated page",
    "in_knowledge": "The knowledge base has the answer, and the application gave another",
    "unsupported": "The answer goes against, or beyond, its sources",
}
_NEAREST = 5
_LIKELY = 0.5
_THE_SAME = 0.8
_OWN_SUBJECT = 3
"""With fewer words than this, a claim such as "It takes 5 days" could be about anything."""


@dataclass(frozen=True)
class Diagnosis:
    cause: str
    claim: str
    document: str | None = None
    says: str | None = None
    """What the knowledge base says on the point. With no `document`, it is what the conversation itself says."""
    retrieved: str | None = None
    """What the application retrieved in its place."""


class Diagnoser:
    def __init__(self, index: Index, has_context: bool) -> None:
        """`has_context` is whether the target ever says what it retrieved."""
        self._index, self._has_context, self.has_knowledge = index, has_context, bool(index.passages)
        self._links = link_lists(index.passages)
        holding = Counter(term for passage in index.passages for term in set(terms(passage.titled)))
        self._weights = {term: log(1 + len(index.passages) / number) for term, number in holding.items()}
        self._unseen = log(1 + len(index.passages))

    def diagnose(self, case: Case, answer: Answer, failed: Sequence[str], evidence: Evidence) -> Diagnosis:
        """`failed` holds the claims that failed, the worst first."""
        if not self.has_knowledge:
            return Diagnosis("unsupported", failed[0])
        question = without_names(whole_question(case.input, case.history), self._index.names)
        answering = self._answering(question, case.reference, evidence)
        nearby = (each for each in evidence.passages if each.origin == "knowledge" and each not in self._links)
        passages = list(dict.fromkeys([*answering, *nearby]))
        knowledge = Source.of(Evidence([], passages), "knowledge").sentences
        retrieved = Source.of(Evidence([], list(text_index(answer.context, "context").passages)), "context").sentences

        def against(claim: str, truth: Sentence) -> Diagnosis:
            cause, rival = self._retrieval_fault(claim, truth, knowledge, retrieved)
            return Diagnosis(cause, claim, passages[truth.passage].source, truth.text, rival)

        # A reviewer may fail a whole answer, and a judge may flag a true sentence. Neither shows where the fault is.
        failed = [claim for claim in failed if not any(_same(claim, each) for each in knowledge)] or failed

        # The plainest case: the knowledge base says otherwise on the very point that a claim makes.
        on_question = [each for each in knowledge if passages[each.passage] in answering]
        for claim in failed:
            is_copied = any(_same(claim, each) for each in retrieved)
            if truth := self._on_the_point(claim, question, knowledge, on_question, is_copied):
                return against(claim, truth)

        # The answer drew on its sources, so the fault is in what it added.
        sound = {answer.replies[each.start : each.end] for each in evidence.claims} - set(failed)
        if any(_same(claim, each) for claim in sound for each in (retrieved or knowledge)):
            return Diagnosis("made_up", failed[0])

        if not on_question:
            return Diagnosis("not_in_knowledge", failed[0])
        found = [each for each in on_question if any(_same(each.text, other) for other in retrieved)]
        best = found or [each for each in on_question if each.passage == 0]
        measures = {measure for each in quantities(failed[0]) for measure in each.measures}
        rivals = [each for each in best if any(measures & other.measures for other in quantities(each.text))]
        if found and measures and not rivals:  # It gives a price, say, where its sources give none.
            return Diagnosis("made_up", failed[0])
        return against(failed[0], closest(f"{case.reference or question} {failed[0]}", rivals or best))

    def _answering(self, question: str, reference: str | None, evidence: Evidence) -> list[Passage]:
        """The passages that probably answer the question, the likeliest first."""
        recorded = evidence.question.passages if evidence.question and not reference else []
        found = [each for each in recorded if each.passage.origin == "knowledge"] or [
            QuestionPassage(each) for each in self._index.search(reference or question, _NEAREST)
        ]
        others = [each.passage for each in found]
        fits = {
            each.passage: passage_fit(reference or question, each.passage, each.closeness, others) for each in found
        }
        likely = (passage for passage, fit in fits.items() if fit >= _LIKELY and passage not in self._links)
        return sorted(likely, key=lambda passage: -fits[passage])

    def _on_the_point(
        self, claim: str, question: str, knowledge: list[Sentence], on_question: list[Sentence], is_copied: bool
    ) -> Sentence | None:
        """The sentence that is about the same thing as the claim, and says something else.

        `is_copied` is whether the application retrieved what the claim says.
        """
        about = plain_terms(claim)
        has_subject = len(about) >= _OWN_SUBJECT
        if not (candidates := knowledge if has_subject else on_question) or not about:
            return None
        nearest = closest(claim, candidates)
        is_near = self._held(about, nearest.terms) >= _THE_SAME and (
            nearest in on_question or len(about) > _OWN_SUBJECT or bool(topics(question) & topics(nearest.text))
        )
        # The application added a figure that the sentence neither has nor contradicts, unless it read that somewhere.
        bears_on_it = clash(claim, nearest) or (has_subject and (is_copied or _has_quantities_of(claim, nearest)))
        return nearest if is_near and bears_on_it else None

    def _retrieval_fault(
        self, claim: str, truth: Sentence, knowledge: list[Sentence], retrieved: list[Sentence]
    ) -> tuple[str, str | None]:
        """The cause, and the retrieved sentence that misled the application, if one did."""
        if not self._has_context:
            return "in_knowledge", None
        foreign = [each for each in retrieved if not any(_same(each.text, own) for own in knowledge)]
        if copied := next((each for each in foreign if _same(claim, each)), None):
            return "conflicting_source", copied.text
        if any(_same(truth.text, each) for each in retrieved):
            return "not_followed", None
        rival = next((each for each in foreign if same_subject(each.text, truth) and clash(each.text, truth)), None)
        return ("conflicting_source", rival.text) if rival else ("not_retrieved", None)

    def _held(self, wanted: set[str], present: frozenset[str]) -> float:
        """The share of the wanted words that are present, in which rare words count for more."""
        weights = {term: self._weights.get(term, self._unseen) for term in wanted}
        return sum(weight for term, weight in weights.items() if term in present) / (sum(weights.values()) or 1)


def _has_quantities_of(text: str, sentence: Sentence) -> bool:
    return all(each.is_in([sentence]) for each in figures(text) if each.quantity)


def _same(text: str, sentence: Sentence) -> bool:
    return (
        coverage(text, [sentence]) >= _THE_SAME
        and _has_quantities_of(text, sentence)
        and negated(text) == negated(sentence.text)
        and not clash(text, sentence)
    )
