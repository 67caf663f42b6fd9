"""`builtin:nli`: check each claim with a natural-language-inference model, on this machine."""

import asyncio
from functools import partial

import regex

from jurybox.calls.usage import Usage
from jurybox.errors import CallError, Cause
from jurybox.judges.base import Subject
from jurybox.judges.builtin.accuracy import (
    BEST_FAILING,
    PASS_MARK,
    SourceVerdict,
    by_authority,
    contradicted_by,
    judge_claims,
)
from jurybox.judges.builtin.excerpts import Sentence, Source, coverage
from jurybox.judges.builtin.figures import clash, closest, figures, negated, same_subject, wrong_quantity
from jurybox.judges.builtin.language import is_foreign
from jurybox.judges.builtin.quantities import respelled
from jurybox.models.local.entailment import entailment_model
from jurybox.records import Verdict

_LIKELY = 0.5
_SURE = 0.9
_MODEL_WEIGHT = 0.6  # Over half, so that words gathered from unrelated sentences cannot pass a claim on their own.
_TOKEN = regex.compile(r"\w+(?:[.,]\d+)*|[\p{S}%]|-(?=\d)")


class NliJudge:
    VERSION = 2

    def prepare(self) -> None:
        """Download and load the model."""
        entailment_model()

    async def judge(self, subject: Subject, usage: Usage) -> Verdict:
        require_english(subject.output, "answer")
        return await asyncio.to_thread(judge_claims, subject, partial(by_authority, _check))


def require_english(text: str, what: str) -> None:
    if is_foreign(text):
        raise CallError(
            Cause.LANGUAGE,
            f"builtin:nli reads English only, and this {what} is not in English. builtin:jury or a chat model "
            "can judge it. For a complete run, put one of them in its place under `judges`.",
        )


def _check(claim: str, source: Source, excerpt: list[Sentence]) -> SourceVerdict:
    """The score weighs the model's probability of entailment with the share of the claim's words found."""
    nearest = closest(claim, source.sentences)
    # The model is poor at signs, points and units, so it is not asked about them.
    if differing := wrong_quantity(claim, nearest, excerpt):
        return contradicted_by(differing, source, nearest, (1 - _MODEL_WEIGHT) * coverage(claim, [nearest, *excerpt]))
    claim = respelled(claim, nearest.text)
    if repeats(claim, nearest):
        return SourceVerdict("supported", 1.0, f"The {source.name} says this in the same words.", nearest)

    # Sentences on other things distract the model, so it first sees only the nearest.
    readings = [entailment_model().check(source.premise([nearest]), claim)]
    narrow = readings[0]
    opposed = narrow.contradicted > _LIKELY and same_subject(claim, nearest)
    if narrow.entailed < _SURE and not (opposed and clash(claim, nearest)) and excerpt != [nearest]:
        readings.append(entailment_model().check(source.premise(excerpt), claim))
    entailed = readings[-1].entailed
    share = coverage(claim, [nearest, *excerpt])
    score = _MODEL_WEIGHT * entailed + (1 - _MODEL_WEIGHT) * share

    if (opposed and entailed <= _LIKELY) or all(reading.contradicted > _LIKELY for reading in readings):
        return SourceVerdict("contradicted", min(score, BEST_FAILING), f"The {source.name} says otherwise.", nearest)
    quoted = nearest if len(readings) == 1 else excerpt[0]
    if score < PASS_MARK:
        return SourceVerdict(
            "unsupported", score, f"This does not follow from the {source.name}.", quoted if share else None
        )
    if entailed > _LIKELY:
        return SourceVerdict("supported", score, f"This follows from the {source.name}.", quoted)
    return SourceVerdict(
        "supported", score, f"The {source.name} has {share:.0%} of its words, and may imply it.", quoted
    )


def repeats(claim: str, sentence: Sentence) -> bool:
    """The whole sentence, since a part can drop a condition. A list's item of a word or two need only be there."""
    ours, theirs = (" ".join(_TOKEN.findall(text.casefold())) for text in (claim, sentence.text))
    item = ours.count(" ") < 2 and f" {ours} " in f" {theirs} " and not negated(sentence.text)
    return (ours == theirs or item) and all(each.is_in([sentence]) for each in figures(claim) if each.quantity)
