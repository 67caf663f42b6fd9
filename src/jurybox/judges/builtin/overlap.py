"""`builtin:overlap`: check each claim's words, numbers and names against the evidence, with no model."""

import asyncio
from functools import partial

from jurybox.calls.usage import Usage
from jurybox.judges.base import Subject
from jurybox.judges.builtin.accuracy import PASS_MARK, SourceVerdict, by_authority, contradicted_by, judge_claims
from jurybox.judges.builtin.excerpts import Sentence, Source, coverage
from jurybox.judges.builtin.figures import clash, closest, figures, opposite, same_subject, wrong_quantity
from jurybox.records import Verdict

_PENALTY = 0.49  # Enough to fail a claim whose other words are all found.


class OverlapJudge:
    VERSION = 2

    async def judge(self, subject: Subject, usage: Usage) -> Verdict:
        return await asyncio.to_thread(judge_claims, subject, partial(by_authority, _check))


def _check(claim: str, source: Source, excerpt: list[Sentence]) -> SourceVerdict:
    """The score is the share of the claim's words found, about halved for a wrong or missing number or name."""
    nearest = closest(claim, source.sentences)
    share = coverage(claim, [nearest, *excerpt])
    on_subject = same_subject(claim, nearest)
    if differing := clash(claim, nearest) if on_subject else wrong_quantity(claim, nearest, excerpt):
        return contradicted_by(differing, source, nearest, share * _PENALTY)
    if on_subject and opposite(claim, nearest):
        reason = f"The {source.name} has nearly the same words, but only one of the two is negative."
        return SourceVerdict("contradicted", share * _PENALTY, reason, nearest)

    quoted = excerpt[0] if share else None
    if missing := [f"“{figure.text}”" for figure in figures(claim) if not figure.is_in(source.sentences)]:
        reason = f"The passages from the {source.name} do not mention {', '.join(dict.fromkeys(missing))}."
        return SourceVerdict("unsupported", share * _PENALTY, reason, quoted)
    reason = f"The nearest sentences of the {source.name} hold {share:.0%} of its words."
    return SourceVerdict("supported" if share >= PASS_MARK else "unsupported", share, reason, quoted)
