"""Where a rubric's change came from: single cases, slices, saved failures and other sets."""

from typing import Any

import numpy as np

from jurybox.analysis.change import RubricPair, levels
from jurybox.analysis.pairing import Pairing, cases_of
from jurybox.analysis.schema import Moves, PartChange, RubricComparison, SetChange, SliceChange
from jurybox.analysis.traffic.unpaired import by_whole_jury
from jurybox.results.slices import slices
from jurybox.results.vote import pass_shares, vote_of
from jurybox.spec.project import MAIN_SET
from jurybox.stats.intervals import Floats
from jurybox.stats.paired import FALSE_ALARMS, chance_of_rise
from jurybox.stats.unpaired import Totals, chance_of_drop
from jurybox.text import fold


def compare_rubric(pair: RubricPair) -> RubricComparison:
    pairing, passes = pair.pairing, [passes_in(pair, side) for side in (0, 1)]
    was, now = pairing.like_for_like(pair.tables, pair.voters, [each.vote_scores(pair.voters) for each in pair.tables])
    other_sets = [name for name in pair.runs[1].sets if name != MAIN_SET]

    def moves(cases: Pairing, among: np.ndarray | bool = True) -> Moves:
        old, new = cases.like_for_like(pair.tables, pair.voters, passes)
        return Moves(
            regressed=[cases.keys[at] for at in np.flatnonzero((old > 0.5) & (new <= 0.5) & among)],
            fixed=[cases.keys[at] for at in np.flatnonzero((old <= 0.5) & (new > 0.5) & among)],
        )

    def part(among: np.ndarray) -> PartChange:
        means = dict(levels(was[among], now[among]) or {"before": None, "after": None})
        return PartChange(paired=int(np.isfinite(now - was)[among].sum()), **means, **dict(moves(pairing, among)))

    def of_set(name: str) -> SetChange:
        cases, own = Pairing.of(*pair.runs, name), passes[1][pair.runs[1].sets[name]]
        return SetChange(answers=len(own), passed=int((own == 1).sum()), paired=len(cases.keys), **dict(moves(cases)))

    saved = {key for name in other_sets for key, _ in cases_of(pair.runs[1], name)}
    prompted = (pairing.before.means(passes[0]) <= 0.5) & np.array([key in saved for key in pairing.keys], bool)
    repeats = pairing.before.repeats(passes[0]), pairing.after.repeats(passes[1])
    mixed = np.any([(each == 1).any(axis=1) & (each == 0).any(axis=1) for each in repeats], axis=0)
    sets = {name: of_set(name) for name in other_sets}
    if pair.change.answers:  # The few cases that such runs share stand for nothing.
        unmoved: dict[str, Any] = {"regressed": [], "fixed": [], "unstable": [], "prompted": None, "rest": None}
        return RubricComparison(**dict(pair.change), **unmoved, tags=_unpaired_by_tag(pair), sets=sets)
    return RubricComparison(
        **dict(pair.change),
        **dict(moves(pairing)),
        unstable=[pairing.keys[at] for at in np.flatnonzero(mixed)],
        tags=_by_tag(pairing, now - was),
        prompted=part(prompted) if prompted.any() else None,
        rest=part(~prompted) if prompted.any() else None,
        sets=sets,
    )


def passes_in(pair: RubricPair, side: int) -> Floats:
    """By position. Any label on the same question decides its own row."""
    votes, own = list(pair.tables[side].votes(pair.voters)), pair.sides[side]
    for position, outcome in own.decided.items() if own.version == pair.rubric.version else ():
        votes[position] = vote_of(pair.rubric, outcome) or votes[position]
    return pass_shares(votes)


def _unpaired_by_tag(pair: RubricPair) -> dict[str, dict[str, SliceChange]]:
    before, after = map(slices, pair.runs)
    level = FALSE_ALARMS / 2 / max(sum(map(len, after.values())), 1)
    votes = [by_whole_jury(each, pair.voters, each.vote_scores(pair.voters)) for each in pair.tables]
    found: dict[str, dict[str, SliceChange]] = {tag: {} for tag in after}
    for tag, values in after.items():
        earlier = {fold(value): positions for value, positions in before.get(tag, {}).items()}
        for value, positions in values.items():
            rows = zip(votes, pair.tables, (earlier.get(fold(value), []), positions), strict=True)
            was, now = (Totals.of(own[at], table.clusters[at]) for own, table, at in rows)
            if was.rows and now.rows:
                chance = chance_of_drop(was, now)
                found[tag][value] = SliceChange(
                    paired=int(now.rows),
                    difference=now.mean - was.mean,
                    verdict="worse" if chance <= level else "better" if 1 - chance <= level else "unclear",
                )
    return found


def _by_tag(pairing: Pairing, differences: Floats) -> dict[str, dict[str, SliceChange]]:
    run_index = pairing.after.run_index
    tags, found = slices(run_index), dict[str, dict[str, SliceChange]]()
    level = FALSE_ALARMS / 2 / max(sum(map(len, tags.values())), 1)
    for tag, values in tags.items():
        found[tag] = {}
        for value, positions in values.items():
            # A case whose repeats have different values of the tag is in none of its slices.
            rows = pairing.after.repeats(np.isin(np.arange(len(run_index.entries)), positions).astype(float))
            if (inside := ~np.isnan(differences) & rows.all(axis=1)).any():
                own, mean = differences[inside], float(differences[inside].mean())
                is_clear = chance_of_rise(np.sign(mean) * own, pairing.codes[inside]) <= level
                found[tag][value] = SliceChange(
                    paired=len(own),
                    difference=mean,
                    verdict="unclear" if not is_clear else "better" if mean > 0 else "worse",
                )
    return found
