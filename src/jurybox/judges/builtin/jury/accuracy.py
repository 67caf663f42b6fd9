"""`builtin:jury` on `accuracy`: turn each claim's signals into a probability, and those into the answer's."""

import asyncio
from dataclasses import replace
from functools import partial

from jurybox.calls.usage import Usage
from jurybox.judges.base import Subject, accuracy_verdict
from jurybox.judges.builtin.accuracy import PASS_MARK, SourceVerdict, by_authority, judge_claims
from jurybox.judges.builtin.excerpts import Sentence, Source
from jurybox.judges.builtin.figures import same_subject
from jurybox.judges.builtin.jury.calibration import calibration
from jurybox.judges.builtin.jury.other_languages import (
    are_foreign,
    is_foreign_answer,
    require_searchable,
    settle_in_any_language,
)
from jurybox.judges.builtin.jury.signals import read
from jurybox.models.local.entailment import entailment_model
from jurybox.records import ClaimVerdict, Verdict

_LIKELY = 0.5
_BY_TOOLS = 0.95


class JuryJudge:
    VERSION = 1

    def prepare(self) -> None:
        """Download and load the English model. The multilingual one waits until an answer needs it."""
        entailment_model()

    async def judge(self, subject: Subject, usage: Usage) -> Verdict:
        if is_foreign_answer(subject) or are_foreign(subject.evidence.passages):
            require_searchable(subject)
            return await asyncio.to_thread(judge_claims, subject, settle_in_any_language)
        settle = partial(by_authority, partial(_check, subject.input))
        return _weighed((await asyncio.to_thread(judge_claims, subject, settle, _BY_TOOLS)).claims)


def _check(question: str, claim: str, source: Source, excerpt: list[Sentence]) -> SourceVerdict:
    """A claim is in doubt if an answer of that claim alone would fail."""
    reading = read(question, claim, source, excerpt)
    score = calibration().claim.probability(reading.signals)
    if reading.conflict:
        return replace(reading.conflict, score=score)
    assert reading.entailment
    if calibration().passes([score]) >= PASS_MARK:
        is_entailed = reading.entailment.entailed > _LIKELY
        reason = f"This follows from the {source.name}." if is_entailed else f"The {source.name} seems to imply this."
        return SourceVerdict("supported", score, reason, reading.sentence)
    if reading.entailment.contradicted > _LIKELY and reading.sentence and same_subject(claim, reading.sentence):
        return SourceVerdict("contradicted", score, f"The {source.name} says otherwise.", reading.sentence)
    reason = f"This does not follow from the {source.name}."
    if missing := dict.fromkeys(f"“{figure.text}”" for figure in reading.new_figures):
        reason = f"The passages from the {source.name} do not mention {', '.join(missing)}."
    return SourceVerdict("unsupported", score, reason, reading.sentence)


def _weighed(claims: list[ClaimVerdict]) -> Verdict:
    """The claims in doubt fail if the answer does. A slight doubt among sound claims is usually a paraphrase."""
    scores = [claim.score for claim in claims if claim.label != "not a claim"]
    probability = calibration().passes(scores) if scores else 1.0
    if probability >= PASS_MARK:
        reason = "The evidence does not plainly say this, but the doubt is too slight to fail the answer."
        claims = [replace(claim, label="supported", reason=reason) if claim.fails else claim for claim in claims]
    return accuracy_verdict(claims, probability)
