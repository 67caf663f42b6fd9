"""A tuning cycle's results. The terminal, the page and the JSON are all made from these."""

from collections.abc import Sequence
from functools import cached_property
from math import isnan
from pathlib import Path
from typing import Any

from jurybox.alignment.results import JudgeAlignment, JudgeComparison
from jurybox.report.text_diff import changed_lines
from jurybox.stats.agreement import Metric
from jurybox.store.tunings import BASELINE, SPLITS, Cycle, Split
from jurybox.text import TextTable, count
from jurybox.tuning import wording
from jurybox.tuning.dataset import Dataset
from jurybox.tuning.scores import development_alignment, held_out_comparison, split_ratings, validation_results
from jurybox.tuning.selection import choose_winner
from jurybox.tuning.splits import cases_by_split, split_sizes
from jurybox.tuning.steps import usage_of

_CHOOSING: tuple[Split, ...] = ("development", "validation")


class TuningReport:
    def __init__(self, dataset: Dataset, cycle: Cycle, notes: Sequence[str] = (), stopped: Sequence[str] = ()) -> None:
        self.dataset, self.cycle, self.notes, self.stopped = dataset, cycle, list(notes), list(stopped)
        self.metric, self.validation = Metric(cycle.plan.metric), validation_results(cycle)
        self.leader = cycle.winner.name if cycle.winner else choose_winner(self.validation)
        self.faults = [each for step in cycle.all("faults") for each in step["faults"]]

    @cached_property
    def pair(self) -> JudgeComparison | None:
        return held_out_comparison(self.dataset, self.cycle)

    @cached_property
    def judges(self) -> list[JudgeAlignment]:
        """The baseline and the winner, on the held-out rows."""
        if not self.pair:
            return []
        left_out = len(self.cycle.rows("held_out")) - len(self.pair.ratings[0].scores)
        return [JudgeAlignment(*each, left_out) for each in zip(self.pair.names, self.pair.ratings, strict=True)]

    @cached_property
    def development(self) -> JudgeAlignment | None:
        return development_alignment(self.dataset, self.cycle)

    @property
    def is_selected(self) -> bool:
        return bool(self.validation) and self.validation.keys() == self.cycle.candidates.keys()

    @property
    def is_outdated(self) -> bool:
        """Whether the judge or its rubric has changed since the cycle began."""
        return self.cycle.plan.version != self.dataset.version

    @property
    def stage(self) -> str:
        """The last stage that is complete."""
        cycle = self.cycle
        reached = {
            "test": cycle.is_tested,
            "freeze": cycle.winner,
            "select": self.is_selected,
            "propose": cycle.all("faults"),
            "diagnose": cycle.opinions(BASELINE, "development"),
        }
        return next((stage for stage, done in reached.items() if done), "split")

    @property
    def verdict(self) -> str | None:
        if self.pair:
            return self.pair.differences[self.metric].verdict
        return "unclear" if self.cycle.is_tested or (self.is_selected and not self.leader) else None

    @property
    def headline(self) -> str:
        if self.pair:
            return wording.verdict_line(self.cycle, self.pair)
        if self.cycle.is_tested:
            return (
                f"Unclear: no answer of the final test has a verdict from both “{self.leader}” and the original judge."
            )
        if self.cycle.winner:
            return wording.freeze_line(self.cycle)
        if self.is_selected:
            lead = f"“{self.leader}” does best so far" if self.leader else "No candidate beats the original judge"
            return f"{lead}. The final test has not been run."
        return "No candidate has been chosen yet. The final test has not been run."

    @property
    def statistics(self) -> list[str]:
        """What the verdict rests on, once there is one."""
        return [wording.metric_line(self.cycle, self.pair), wording.freeze_line(self.cycle)] if self.pair else []

    @property
    def sizes(self) -> str:
        return f"Labelled answers: {split_sizes(self.cycle)}"

    @property
    def trade_offs(self) -> list[str]:
        return wording.trade_offs(self.cycle, self.pair, self.judges) if self.pair else []

    @cached_property
    def errors(self) -> list[str]:
        names = (BASELINE, *self.cycle.candidates)
        verdicts = (self.cycle.opinions(name, split) or {} for name in names for split in SPLITS)
        return [each["error"] for by_row in verdicts for each in by_row.values() if "error" in each]

    @property
    def caveats(self) -> list[str]:
        lines = [f"Failed: {count(len(self.errors), 'verdict')}. The first: {self.errors[0]}"] if self.errors else []
        if self.judges and self.judges[0].left_out:
            lines.append(
                f"Left out of the test, lacking one of the two verdicts: {count(self.judges[0].left_out, 'answer')}. "
                "The verdict's interval allows for their best and their worst."
            )
        if self.cycle.is_tested:
            lines.append("The final test has used up its labels. To tune again, label more answers.")
        return lines

    @cached_property
    def candidates(self) -> list[dict[str, Any]]:
        """The baseline and then each candidate, with the chosen metric on the rows that it scored."""
        found = []
        for name, each in {BASELINE: self.cycle.plan.baseline, **self.cycle.candidates}.items():
            result = self.validation.get(name)
            values: dict[str, Any] = {split: self._value(name, split) for split in _CHOOSING}
            found.append(
                {
                    **{part: getattr(each, part) for part in ("name", "idea", "prompt", "model", "column")},
                    **values,
                    "gain": None if not result or isnan(result.gain) else result.gain,
                    "rejected": result and result.rejection,
                }
            )
        return found

    @property
    def candidate_table(self) -> TextTable:
        rows = [
            [
                each["name"],
                *("–" if each[split] is None else f"{each[split]:.3f}" for split in _CHOOSING),
                "Chosen." if each["name"] == self.leader and not each["rejected"] else each["rejected"] or "",
            ]
            for each in self.candidates
        ]
        way = "lower" if self.metric.is_error else "higher"
        title = f"Candidates, by {wording.chosen_metric(self.cycle)} ({way} is better)"
        return TextTable(title, ["Candidate", "Development", "Validation", "Outcome"], rows)

    @property
    def diff(self) -> list[str]:
        leader = self.cycle.candidates[self.leader] if self.leader else None
        return changed_lines(self.cycle.plan.baseline.prompt, leader.prompt) if leader else []

    @property
    def prompt_file(self) -> Path | None:
        file = next((each["file"] for each in self.cycle.all("frozen")), None)
        return self.dataset.project.path(file) if file else None

    @property
    def usage(self) -> dict[str, Any]:
        return usage_of(self.cycle).to_json()

    def as_json(self) -> dict[str, Any]:
        cycle, frozen = self.cycle, next(iter(self.cycle.all("frozen")), {})
        held_out: dict[str, Any] | None = None
        if self.pair:
            judges = {role: each.as_json() for role, each in zip((BASELINE, "winner"), self.judges, strict=True)}
            held_out = {**self.pair.as_json(), "level": self.pair.level, **judges}
        chosen = held_out["metrics"][list(Metric).index(self.metric)] if held_out else {}
        return {
            "rubric": cycle.rubric,
            "judge": cycle.plan.judge,
            "metric": cycle.plan.metric,
            "stage": self.stage,
            "verdict": self.verdict,
            **{part: chosen.get(part) for part in ("difference", "low", "high")},
            "winner": frozen.get("name"),
            "leader": self.leader,
            "smallest_gain": frozen.get("smallest_gain"),
            "prompt_file": self.prompt_file and str(self.prompt_file),
            "adopted": bool(cycle.all("adopted")),
            "splits": cases_by_split(cycle),
            "spent": len(cycle.rows(None)),
            "looks": [
                step.created_at.isoformat(timespec="seconds")
                for step in cycle.steps
                if step.kind == "look" and cycle.is_tested
            ],
            "development": self.development and self.development.as_json(),
            "faults": self.faults,
            "candidates": self.candidates,
            "held_out": held_out,
            "trade_offs": self.trade_offs,
            "errors": len(self.errors),
            "usage": self.usage,
            "stopped": self.stopped,
            "notes": [*self.notes, *self.caveats],
        }

    def _value(self, name: str, split: Split) -> float | None:
        value = split_ratings(self.cycle, name, split).scored().value(self.metric)
        return None if isnan(value) else value
