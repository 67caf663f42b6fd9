"""Add up what a run's calls have used and cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import add
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Join, Table, func, select

from jurybox.calls.usage import Usage
from jurybox.spec.targets import ChatTarget
from jurybox.store import tables
from jurybox.store.runs import Run

_UNITS_A_DOLLAR = 10**12
"""Costs are added as whole numbers, so that a sum is the same in whatever parts it was made."""


@dataclass(frozen=True)
class Spending:
    usage: Usage
    """All that the run has used, failed calls and earlier judges included."""
    toward_cap: float
    cached: int
    target_cost: float | None


class Totals(NamedTuple):
    """Sums over some attempts at answers and verdicts. Costs are in the units of `_UNITS_A_DOLLAR`."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: int = 0
    set_aside: int = 0
    unpriced: int = 0
    cached: int = 0
    target_calls: int = 0
    target_cost: int = 0
    target_unpriced: int = 0

    def plus(self, other: "Totals") -> "Totals":
        return Totals(*map(add, self, other))

    def spending(self, run: Run) -> Spending:
        cost, set_aside, of_target = (each / _UNITS_A_DOLLAR for each in (self.cost, self.set_aside, self.target_cost))
        usage = Usage(self.calls, self.input_tokens, self.output_tokens, None if self.unpriced else cost)
        # Jurybox knows what the application costs only if that is a chat model.
        is_known = self.target_calls and isinstance(run.pins.spec.target, ChatTarget) and not self.target_unpriced
        return Spending(usage, cost + set_aside, self.cached, of_target if is_known else None)


def own_judges(connection: Connection, run: Run) -> list[str]:
    """Every judge version that the run has had. Tuning, `try` and `compare --rejudge` store others' verdicts too."""
    pinned = connection.scalars(select(tables.run_versions.c.judges).filter_by(run_id=run.id))
    return sorted({version for judges in pinned for by_name in judges.values() for version in by_name.values()})


def answer_totals(connection: Connection, wanted: ColumnElement[bool]) -> Totals:
    answers = tables.answers
    paid = func.coalesce(answers.c.target_cost, answers.c.cost)
    of_target = {
        "target_calls": func.sum(answers.c.calls),
        "target_cost": _units(paid),
        "target_unpriced": func.count() - func.count(paid),
    }
    return _totals(connection, _sums(answers) | of_target, answers.join(tables.run_cases), wanted)


def verdict_totals(connection: Connection, wanted: ColumnElement[bool], judges: Sequence[str]) -> Totals:
    verdicts, versions = tables.verdicts, tables.judge_versions
    joined = verdicts.join(tables.answers).join(tables.run_cases)
    by_these = verdicts.c.judge_version_id.in_(select(versions.c.id).where(versions.c.digest.in_(judges)))
    sums = _sums(verdicts) | {"cached": func.count().filter(verdicts.c.cached)}
    return _totals(connection, sums, joined, wanted & by_these)


def _sums(table: Table) -> dict[str, Any]:
    return {
        **{name: func.sum(table.c[name]) for name in ("calls", "input_tokens", "output_tokens")},
        **{name: _units(table.c[name]) for name in ("cost", "set_aside")},
        "unpriced": func.count() - func.count(table.c.cost),
    }


def _units(dollars: ColumnElement[Any]) -> Any:
    return func.sum(func.round(dollars * float(_UNITS_A_DOLLAR)))


def _totals(connection: Connection, sums: dict[str, Any], joined: Join, wanted: ColumnElement[bool]) -> Totals:
    found = connection.execute(select(*sums.values()).select_from(joined).where(wanted)).one()
    return Totals(**{name: int(value or 0) for name, value in zip(sums, found, strict=True)})
