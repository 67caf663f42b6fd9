"""What the built-in judges share: which claims to check, and which source has the last word."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

import regex

from jurybox.conversations import Turn, turn_at
from jurybox.judges.base import Subject, accuracy_verdict
from jurybox.judges.builtin.excerpts import Sentence, Source, coverage
from jurybox.judges.builtin.figures import Figure, closest, same_subject
from jurybox.judges.builtin.statements import lacks_subject, reply_to, statement
from jurybox.judges.builtin.tool_results import call_behind, claimed_action, figures_in, has_failed, known_figures
from jurybox.judges.claim_spans import list_items
from jurybox.judges.claims import Claim
from jurybox.knowledge.passages import Origin
from jurybox.knowledge.terms import terms
from jurybox.records import ClaimLabel, ClaimVerdict, Verdict

PASS_MARK = 0.5
BEST_FAILING = 0.49
_PERSONAL = regex.compile(r"(?i)\b(?:I|we|you|your)\b")
_PROCEDURAL = regex.compile(r"(?i)\b(?:I|me|please|feel free)\b")
_BY_AUTHORITY: tuple[Origin, ...] = ("reference", "knowledge", "conversation", "context")


@dataclass(frozen=True)
class SourceVerdict:
    """What one source says of one claim."""

    label: ClaimLabel
    score: float
    reason: str
    sentence: Sentence | None = None


Check = Callable[[str, Source, list[Sentence]], SourceVerdict]
"""Takes a claim's text, a source, and the excerpt of it that bears on the claim."""
Settle = Callable[[str, Claim, list[Source]], SourceVerdict]
"""Takes a claim's text, the claim, and the sources in order of authority."""
NO_EVIDENCE = SourceVerdict("unsupported", 0.0, "The evidence holds no text to check this against.")


def contradicted_by(clash: tuple[Figure, Figure], source: Source, sentence: Sentence, score: float) -> SourceVerdict:
    ours, theirs = clash
    reason = f"The {source.name} has “{theirs.text}” where this has “{ours.text}”."
    return SourceVerdict("contradicted", score, reason, sentence)


def judge_claims(subject: Subject, settle: Settle, by_tools: float = 0.75) -> Verdict:
    """An answer is as good as its worst claim. `by_tools` is the score of a claim that a conversation vouches for."""
    evidence = subject.evidence
    sources = [source for origin in _BY_AUTHORITY if (source := Source.of(evidence, origin)).sentences]
    known = set(terms(subject.input)).union(*(source.weights for source in sources))
    # One wrong item would be lost among a list's right ones, so each is checked by itself.
    pieces = [
        (claim, item) for claim in evidence.claims for item in list_items(subject.output[claim.start : claim.end])
    ]
    texts = [statement(item, known, last=at == len(pieces)) for at, (_, item) in enumerate(pieces, start=1)]
    alone = sum(text is not None for text in texts) == 1
    verdicts: list[ClaimVerdict] = []
    for (claim, _), text in zip(pieces, texts, strict=True):
        asserted = text and reply_to(subject.input, text, alone)
        if not asserted:
            reason = "It states no fact of its own: it is a greeting, a question, a heading or a refusal."
            verdicts.append(ClaimVerdict(claim.start, claim.end, "not a claim", 1.0, reason))
            continue
        # "$40" is somewhere in most fee tables. It is right only where the question points.
        opens = all(verdict.label == "not a claim" for verdict in verdicts)
        leans = opens and lacks_subject(asserted, alone)
        usable = [source for each in sources if (source := each.before(claim)).sentences]
        found = settle(asserted, claim, [each.about(subject.input) for each in usable] if leans else usable)
        if subject.messages:
            earlier = subject.messages[: (turn_at(subject.messages, claim.start) or 1) - 1]
            found = _by_tools(asserted, found, earlier, usable, by_tools)
        quote, passage = (found.sentence.text, found.sentence.passage) if found.sentence else (None, None)
        verdicts.append(ClaimVerdict(claim.start, claim.end, found.label, found.score, found.reason, quote, passage))
    worst = [min(items, key=_worst_first) for _, items in groupby(verdicts, key=lambda verdict: verdict.start)]
    return accuracy_verdict(worst, min((verdict.score for verdict in verdicts), default=1.0))


def _worst_first(verdict: ClaimVerdict) -> tuple[bool, bool, float]:
    return not verdict.fails, verdict.label == "not a claim", verdict.score


def _by_tools(
    text: str, found: SourceVerdict, earlier: list[Turn], sources: list[Source], score: float
) -> SourceVerdict:
    """In a conversation, the tools decide whether an action was taken, and may vouch for a claim's figures."""
    is_personal, documents = _PERSONAL.search(text), [each for each in sources if not each.is_conversation]
    if action := claimed_action(text):
        if not (call := call_behind(action, earlier)):
            # Documents may say that something has been done, but not that it was done for this user.
            in_documents = found.label == "supported" and not is_personal
            return found if in_documents else SourceVerdict("unsupported", 0.0, "No tool call before it did this.")
        if has_failed(call):
            return SourceVerdict("contradicted", 0.0, f"The call to {call.name} in turn {call.turn} failed.")
    by_documents = found.label == "contradicted" and any(found.sentence in each.sentences for each in documents)
    if found.label == "supported" or by_documents:
        return found
    if not (stated := figures_in(text)) and not action:
        unchecked = SourceVerdict("not a claim", 1.0, "It has no figure or action to check against the tools.")
        return found if documents and not _PROCEDURAL.search(text) else unchecked
    if not any(turn["role"] == "tool" for turn in earlier) and documents:
        return found
    known = known_figures(earlier)
    if missing := [f"“{written}”" for figure, written in stated.items() if figure not in known]:
        return SourceVerdict("unsupported", 0.0, f"Nothing earlier in the conversation has {', '.join(missing)}.")
    return SourceVerdict("supported", score, "The earlier turns have its figures, and any action that it names.")


def by_authority(check: Check, text: str, claim: Claim, sources: list[Source]) -> SourceVerdict:
    """The highest source that speaks to the claim decides, so an outdated context cannot save a wrong answer."""
    excerpts = [source.excerpt(text, claim.passages) for source in sources]
    shares = [coverage(text, excerpt) for excerpt in excerpts]
    findings = []
    for source, excerpt, share in zip(sources, excerpts, shares, strict=True):
        on_subject = same_subject(text, closest(text, source.sentences))
        if not on_subject and share < max(shares):
            continue
        found = check(text, source, excerpt)
        if found.label == "supported" or (found.label == "contradicted" and on_subject):
            return found
        findings.append(found)
    return max(findings, key=lambda found: found.score, default=NO_EVIDENCE)
