"""Whether two runs were asked about different things."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from jurybox.analysis.compared_run import ComparedRun
from jurybox.analysis.schema import Shift
from jurybox.results.slices import UNTAGGED, slices
from jurybox.spec.project import MAIN_SET
from jurybox.stats.intervals import Floats, cluster_codes, effective_clusters
from jurybox.stats.paired import FALSE_ALARMS
from jurybox.stats.unpaired import chance_of_shift
from jurybox.store.rows.run_index import Entry, RunIndex
from jurybox.text import fold

_MOST_READ, _LEAST_USES = 2_000, 10


def shifts(before: ComparedRun, after: ComparedRun) -> Iterator[Shift]:
    """For each tag whose mix differs beyond chance, the value whose share moved most.

    Where no tag gives the topic, the inputs' words do.
    """
    runs = before.run_index, after.run_index
    tags = [
        each for each in dict.fromkeys([*slices(runs[1]), *slices(runs[0]), *_constant_tags(runs[1])]) if each != "time"
    ]
    entries = [[each.entries[at] for at in each.sets[MAIN_SET]] for each in runs]
    level = FALSE_ALARMS / (len(tags) + ("topic" not in tags))
    for tag in tags:
        values = [[each.tags.get(tag) or UNTAGGED for each in own] for own in entries]
        if any(set(own) == {UNTAGGED} for own in values):  # One run does not record it.
            continue
        names, counts = (
            {fold(each): each for own in values for each in own},
            [Counter(map(fold, own)) for own in values],
        )
        shares = np.array([[own[key] / own.total() for key in names] for own in counts])
        if chance_of_shift(shares * _sizes(entries)) <= level:
            at = int(np.argmax(np.abs(shares[1] - shares[0]) + 1e-9 * shares[1]))
            yield Shift(tag=tag, value=list(names.values())[at], before=shares[0, at], after=shares[1, at])
    if "topic" not in tags:
        yield from _shift_in_words(before, after, level)


def _shift_in_words(before: ComparedRun, after: ComparedRun, level: float) -> Iterator[Shift]:
    from jurybox.knowledge.themes import subjects, word_for  # Its list of stop words is slow to import.

    read = [each.run_index.ranked[:_MOST_READ] for each in (before, after)]
    texts = [_inputs(run, positions) for run, positions in zip((before, after), read, strict=True)]
    sizes = _sizes([[run.run_index.entries[at] for at in own] for run, own in zip((before, after), read, strict=True)])
    counts = [Counter(word for text in own for word in sorted(subjects(text))) for own in texts]
    words = [word for word, uses in (counts[0] + counts[1]).items() if uses >= _LEAST_USES]
    found: list[tuple[bool, float, str, float, float]] = []
    for word in words:
        shares = np.array([own[word] / len(asked) for own, asked in zip(counts, texts, strict=True)])
        if (chance := chance_of_shift(np.column_stack([shares, 1 - shares]) * sizes)) <= level / len(words):
            found.append((shares[1] < shares[0], chance, word, shares[0], shares[1]))
    if found:
        _, _, word, was, now = min(found)
        yield Shift(tag="topic", value=word_for(word, [*texts[1], *texts[0]]), before=was, after=now)


def _inputs(run: ComparedRun, positions: list[int]) -> list[str]:
    if run.stored:
        return [trial.case.input for _, trial in run.stored.trials(positions)]
    return [run.answer_at(at).request for at in positions]


def _sizes(entries: list[list[Entry]]) -> Floats:
    """A column of each run's number of independent cases or sessions."""
    return np.array([[effective_clusters(cluster_codes(each.cluster for each in own))] for own in entries])


def _constant_tags(run_index: RunIndex) -> list[str]:
    """A tag with one value is no slice, but it may have had another, as when the model is replaced."""
    tags = [run_index.entries[at].tags for at in run_index.ranked]
    return [tag for tag, value in tags[0].items() if all(each.get(tag) == value for each in tags)]
