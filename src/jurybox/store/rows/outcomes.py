"""What a deleted run keeps of its index, if its sample was labelled: ids, hashes and outcomes, and no text."""

from collections.abc import Collection
from dataclasses import astuple, replace

from jurybox.records import VerdictSummary
from jurybox.stats.categorical import Categorical
from jurybox.store.content.texts import pack, unpack
from jurybox.store.rows.run_index import Entry, RunIndex, Verdicts
from jurybox.store.runs import Run
from jurybox.text import digest


def pack_outcomes(run_index: RunIndex, without: Collection[str] = ()) -> bytes:
    """`without` are ids of cases to leave out."""
    kept = [at for at, each in enumerate(run_index.entries) if each.key not in without]
    entries = (run_index.entries[at] for at in kept)
    bare = (
        replace(each, group=each.group and digest(each.group), tags={}, opening="", failure=None) for each in entries
    )
    verdicts = {
        version: [one._replace(detail="") if isinstance(one := column[at], VerdictSummary) else None for at in kept]
        for version, column in run_index.verdicts.items()
    }
    return pack([list(map(astuple, bare)), verdicts])


def index_of_outcomes(run: Run, outcomes: bytes) -> RunIndex:
    entries, said = unpack(outcomes)
    verdicts: dict[str, Verdicts] = {
        version: Categorical.of(each and VerdictSummary(*each) for each in column) for version, column in said.items()
    }
    return RunIndex(run, [Entry(*each) for each in entries], verdicts)
