"""How the same judges' score moved between two runs, case by case."""

from jurybox.store.outlines import Outline
from jurybox.workflow.comparing.pairing import Change, Pairing, scores_of
from jurybox.workflow.memo import remembered
from jurybox.workflow.tally import Tally, tally_of


@remembered
def pairing_with(after: Outline, before: Outline) -> Pairing:
    return Pairing.of(before, after)


def shared_voters(tally: Tally, other: Outline, voters: list[str] | tuple[str, ...]) -> tuple[str, ...]:
    """Those that have, as they are in this run, judged the other too."""
    return tuple(name for name in voters if tally.versions[name] in other.verdicts)


@remembered
def judged_change(after: Tally, before: Tally, voters: tuple[str, ...]) -> Change | None:
    """None if these judges, as they are now, have no verdict on a case in both runs."""
    pairing, shared = pairing_with(after.outline, before.outline), shared_voters(after, before.outline, voters)
    earlier = tally_of(before.outline, after.rubric, after.versions)
    was, now = (
        pairing.before.means(scores_of(earlier.votes(shared))),
        pairing.after.means(scores_of(after.votes(shared))),
    )
    return pairing.change(was, now)


def changed_cases(after: Outline, before: Outline) -> dict[str, int]:
    """Main cases that one run has and the other lacks. An edited case is both."""
    pairing = pairing_with(after, before)
    return {"added": pairing.added, "removed": pairing.removed}
