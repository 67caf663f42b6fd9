"""Which rows belong to each slice: the cases that share a tag's value."""

from functools import cache
from itertools import starmap

import numpy as np

from jurybox.caching import cached_on_owner
from jurybox.errors import JuryboxError, suggestion
from jurybox.files.tables import column_key
from jurybox.spec.project import MAIN_SET
from jurybox.stats.categorical import Categorical
from jurybox.stats.intervals import Codes
from jurybox.store.rows.run_index import RunIndex
from jurybox.text import fold

Group = str | tuple[str, str]
"""Rows that get a score of their own: a set, by its name, or a slice, by its tag and value."""

MOST_VALUES = 50
UNTAGGED = "(none)"


@cached_on_owner
def slices(run_index: RunIndex) -> dict[str, dict[str, list[int]]]:
    """The main set's positions by tag and value, the largest first. A tag that names single cases is no slice."""
    main, entries = positions_array(run_index, MAIN_SET), run_index.entries
    own = [entries[position].tags for position in run_index.sets[MAIN_SET]]
    # Entries with the same tags share one object.
    alike, by_id, found = Categorical.of(map(id, own)), dict(zip(map(id, own), own, strict=True)), {}
    groups = _with_one_spelling([by_id[each] for each in alike.values])
    spec = run_index.run.pins.spec
    expected_calls = {column_key(each.tool_calls or "") for each in (*spec.rubrics, *spec.judges.values())}
    for tag in dict.fromkeys(tag for tags in groups for tag in tags if column_key(tag) not in expected_calls):
        column = Categorical.of(tags.get(tag) or UNTAGGED for tags in groups).take(alike.codes)
        if 1 < len(column.values) <= MOST_VALUES and len(column.values) < len(run_index.ranked):
            values = {value: main[column.codes == code].tolist() for code, value in enumerate(column.values)}
            found[tag] = dict(sorted(values.items(), key=lambda pair: (-len(pair[1]), pair[0])))
    return found


def _with_one_spelling(groups: list[dict[str, str]]) -> list[dict[str, str]]:
    """Names and values that differ only in letter case or spacing are the same. The first spelling stands for all."""
    names, values, folded = dict[str, str](), dict[tuple[str, str], str](), cache(fold)

    def spelt(tag: str, value: str) -> tuple[str, str]:
        name = names.setdefault(column_key(tag), tag)
        return name, values.setdefault((name, folded(value)), value.strip())

    return [dict(starmap(spelt, tags.items())) for tags in groups]


def find_tag(run_index: RunIndex, name: str) -> str:
    tags = slices(run_index)
    for tag in tags:
        if column_key(tag) == column_key(name):
            return tag
    rule = f"A tag is an extra column of the cases, with 2 to {MOST_VALUES} values, which several cases share."
    raise JuryboxError(f"There is no tag `{name}` to slice by. {suggestion(name, tags) if tags else rule}")


def positions_of(run_index: RunIndex, group: Group) -> list[int]:
    return run_index.sets[group] if isinstance(group, str) else slices(run_index)[group[0]][group[1]]


@cached_on_owner
def positions_array(run_index: RunIndex, group: Group) -> Codes:
    return np.asarray(positions_of(run_index, group), np.intp)
