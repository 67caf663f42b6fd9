"""A stored run, as Python sees it."""

import html
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from jurybox.analysis.compare import Comparison
from jurybox.analysis.compared_run import ComparedRun, find_compared
from jurybox.analysis.history import RUNS_SHOWN, history, history_summary
from jurybox.analysis.pair_runs import PairRun
from jurybox.analysis.ranking import rank
from jurybox.analysis.schema import ComparisonWithPairs, History, Ranking
from jurybox.analysis.summary import summarise
from jurybox.api.frames import as_file, checked_row, rows_of
from jurybox.errors import JuryboxError
from jurybox.files.tables import read_table
from jurybox.gate import rules
from jurybox.gate.output import failed_answers
from jurybox.progress import Progress
from jurybox.project.identity import identify
from jurybox.project.project import Project, is_file
from jurybox.report import wording
from jurybox.report.export import flat_rows
from jurybox.report.html import report_html
from jurybox.results.run_results import Results, load_results
from jurybox.results.sample_order import USUAL_SIZE
from jurybox.results.schema import RubricScores, RunSummary
from jurybox.review.import_labels import import_labels
from jurybox.review.sheets import write_sample
from jurybox.spec.loading import load_spec
from jurybox.spec.project import Gate, Spec
from jurybox.store.database import Database
from jurybox.text import titled

if TYPE_CHECKING:
    import pandas as pd

_BYTES_IN_A_NOTEBOOK = 150_000


class Evaluation:
    """One run. Besides its methods, it has every field of the run's JSON, such as `rubrics` and `usage`."""

    def __init__(
        self,
        spec_file: Path,
        number: int,
        spec: Spec,
        stops: Sequence[str] = (),
        functions: dict[str, Callable[..., Any]] | None = None,
    ) -> None:
        self._spec_file, self._number, self._spec, self._stops = spec_file, number, spec, stops
        self._functions = functions or {}
        self.summary = self._summarised()

    @property
    def rubrics(self) -> dict[str, RubricScores]:
        return self.summary.rubrics

    def __getattr__(self, name: str) -> Any:
        if name not in RunSummary.model_fields:
            raise AttributeError(f"An evaluation has no `{name}`.")
        return getattr(self.summary, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *RunSummary.model_fields]

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each answer and rubric, with the columns of an exported sheet, and `passed`."""
        import pandas as pd

        with self._results() as results:
            columns, rows = flat_rows(results)
            frame = pd.DataFrame(list(rows), columns=columns)
            decisions = zip(*(each.decisions() for each in results.rubrics), strict=True)
            passed = [vote and vote.passes for together in decisions for vote in together]
        frame.insert(columns.index("verdict"), "passed", pd.Series(passed, dtype="boolean"))
        return frame

    def sample(
        self, size: int = USUAL_SIZE, rubrics: str | Sequence[str] | None = None, *, all_repeats: bool = False
    ) -> "pd.DataFrame":
        """The random sample, with an empty column for each rubric. Fill it in from the top, and pass it to `label`."""
        import pandas as pd

        if isinstance(size, bool) or not isinstance(size, int) or size < 1:
            raise JuryboxError("`size` must be a whole number of cases, such as 50.")
        with self._results() as results, TemporaryDirectory() as folder:
            chosen = results.chosen([rubrics] if isinstance(rubrics, str) else rubrics)
            write_sample(
                results, file := Path(folder, "sample.csv"), size, chosen, missing=False, all_repeats=all_repeats
            )
            table = read_table(file, lambda keys: "case" in keys, "a `case` column")
            rows = [[row.cells.get(key) for key in table.columns] for row in table.rows]
        return pd.DataFrame(rows, columns=list(table.columns.values()), dtype=object)

    def label(
        self,
        labels: Any,
        reviewer: str | None = None,
        *,
        random: bool = False,
        picked: bool = False,
        columns: Mapping[str, str] | None = None,
    ) -> "Evaluation":
        """Store labels from a DataFrame, a list of dicts or a sheet, as `jurybox label` does. Returns this run.

        `columns` names the column of each rubric's labels, as in `{"solved": "reward"}`.
        """
        if not (
            columns is None
            or (isinstance(columns, Mapping) and all(isinstance(each, str) for each in [*columns, *columns.values()]))
        ):
            raise JuryboxError('`columns` must name a column for each rubric, as in {"solved": "reward"}.')
        if random and picked:
            raise JuryboxError("Give only one of `random` and `picked`.")
        with self._results() as results, _label_file(labels, results, columns or {}) as file:
            declared: Any = "random" if random else "picked" if picked else None
            import_labels(results.project, file, str(self._number), reviewer, declared, columns=columns)
        self.summary = self._summarised()
        return self

    def compare(self, baseline: "Evaluation | int | str | os.PathLike[str]") -> "ComparisonResult":
        """What changed from the baseline to this run. It may be another run, its name, or an exported file.

        If there is a pairwise rubric, its judges are asked about any pairs of answers that they have not yet compared.
        """
        with self._results() as results:
            written = self._written(baseline)
            found = Comparison(find_compared(results.project, written, Path(written)), ComparedRun.of(results))
            results.project.given_functions = (
                baseline._functions if isinstance(baseline, Evaluation) else {}
            ) | self._functions
            pair_run = PairRun(results.project.for_this_process(), found).judge(None, Progress())
            result, summary = ComparisonResult(**dict(pair_run.summary)), found.summary
            for name, change in summary.rubrics.items():
                rubric = found.pairs[name].rubric
                result._lines.append(
                    f"{titled(name)}. {wording.change_headline(rubric, change, summary.first, summary.second)}"
                )
                result._lines += (f"  {line}" for line in wording.change_details(rubric, change))
            if paired := pair_run.results:
                result._pairs = Evaluation(self._spec_file, paired.run.number, self._spec, paired.stops)
                for name, preference in pair_run.preferences.items():
                    rubric = paired.of(name).rubric
                    result._lines.append(
                        f"{titled(name)}. {wording.win_rate(rubric, preference.score, preference.pairs)}"
                    )
                    result._lines += (f"  {line}" for line in wording.preference_lines(rubric, preference))
                result._lines += [*map(wording.failure_line, result._pairs.failures), *paired.stops]
        return result

    def history(self, last: int = RUNS_SHOWN) -> History:
        """Each rubric's scores in the project's last runs, as `jurybox history --json` prints them."""
        if isinstance(last, bool) or not isinstance(last, int) or last < 1:
            raise JuryboxError("`last` must be a whole number of runs, such as 20.")
        with self._results() as results:
            return history_summary(history(results.project, last))

    def check(self, **given: Any) -> rules.CheckResult:
        """Hold the run to the rules of `jurybox check`, such as `min`. A broken rule raises `AssertionError`."""
        __tracebackhide__ = True  # pytest then points at the user's own line.
        for name in {"baseline", "trust"} & {name for name, value in given.items() if value is not None}:
            written = self._written(given[name])
            given[name] = str(Path(written).absolute()) if is_file(written) else written
        with self._results() as results:
            gate = Gate.checked(self._spec.check.model_dump() | given, "The check")
            if not (gate.min or gate.min_corrected or gate.baseline or gate.always):  # As after `check --accept`.
                kept = load_spec(self._spec_file).check.model_dump()
                gate = Gate.checked(kept | gate.model_dump(exclude_defaults=True) | given, "The check")
            checked = rules.check(results, gate)
            if not checked.passed:
                raise AssertionError("\n".join(_failures(results, checked)))
        return checked

    def __repr__(self) -> str:
        summary = self.summary
        lines = [f"{wording.run_heading(summary)}: {wording.answer_counts(summary, summary.repeats)}"]
        with self._results() as results:
            for rubric in (each.rubric for each in results.rubrics):
                scores = summary.rubrics[rubric.name]
                said = wording.headline(rubric, scores), wording.since_then(rubric, scores, summary.run)
                lines.append(f"{titled(rubric.name)}: {' '.join(said).strip()}")
        return "\n".join([*lines, *map(wording.failure_line, summary.failures), *summary.stopped])

    def _repr_html_(self) -> str:
        """The report, in a frame that keeps its styles and the notebook's apart."""
        with self._results() as results:
            page = html.escape("".join(report_html(results, _BYTES_IN_A_NOTEBOOK)))
        style = "width: 100%; height: 40rem; border: 0"
        return f'<iframe title="Jurybox report" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'

    @contextmanager
    def _results(self) -> Iterator[Results]:
        """The store is opened for each call, so that a notebook holds no connection."""
        with closing(Database(self._spec_file.parent)) as database:
            spec, id = identify(self._spec_file, self._spec, database)
            project = Project(self._spec_file, spec, database, id)
            yield load_results(project, project.find_run(str(self._number)), self._stops)

    def _summarised(self) -> RunSummary:
        with self._results() as results:
            return summarise(results)

    def _written(self, run: object) -> str:
        if isinstance(run, Evaluation):
            if run._spec_file.resolve() != self._spec_file.resolve():
                raise JuryboxError("That run is in another project. Export it as .jsonl, and give that file.")
            return str(run._number)
        if not isinstance(run, int | str | os.PathLike):
            raise JuryboxError(f"Give a run, its name or an exported file, not {type(run).__name__}.")
        return str(run)


class Variants(dict[str, Evaluation]):
    """Each variant's run, by its name. It shows as one table."""

    def ranking(self) -> Ranking:
        """What `jurybox compare --json` prints for these runs."""
        with ExitStack() as opened:
            return rank([opened.enter_context(each._results()) for each in self.values()])

    def __repr__(self) -> str:
        import pandas as pd

        if len(self) < 2:
            return super().__repr__()
        ranking, rubrics = self.ranking(), {one.name: one for each in self.values() for one in each._spec.rubrics}
        columns, rows = wording.ranking_table(ranking, rubrics)
        table = pd.DataFrame(rows, columns=columns).to_string(index=False)
        caveats = *wording.ranking_warnings(ranking), *wording.ranking_caveats(ranking, rubrics)
        return "\n".join([table, "", *wording.ranking_lines(ranking, rubrics), *caveats])


class ComparisonResult(ComparisonWithPairs):
    """What `jurybox compare --json` prints. It shows as that command's text."""

    _lines: list[str] = []
    _pairs: Evaluation | None = None

    @property
    def pairs(self) -> Evaluation | None:
        """The run of paired answers, to `sample` and `label`. It is None without a pairwise rubric."""
        return self._pairs

    def __repr__(self) -> str:
        return "\n".join([*self._lines, *self.notes])

    __str__ = __repr__


def _label_file(labels: Any, results: Results, columns: Mapping[str, str]) -> AbstractContextManager[Path]:
    if isinstance(labels, str | os.PathLike):
        return nullcontext(Path(labels))
    rubrics = {each.rubric.name: each.rubric for each in results.rubrics}
    rubrics |= {column: results.of(name).rubric for name, column in columns.items()}

    def written(column: str, cell: Any) -> Any:
        """True passes, as it does from a judge, unless the rubric has a label of that name."""
        is_outcome = column in rubrics and isinstance(cell, bool | np.bool_) and not rubrics[column].label(str(cell))
        return ("pass" if cell else "fail") if is_outcome else cell

    rows = ({name: written(name, cell) for name, cell in checked_row(row).items()} for row in rows_of(labels, "labels"))
    return as_file(rows, "labels")


def _failures(results: Results, checked: rules.CheckResult) -> Iterator[str]:
    yield f"Run {checked.run} failed its check."
    broken = [each for each in checked.findings if not each.passed]
    yield from (f"{each.rubric}, {each.rule}: {each.message}" for each in broken)
    yield from failed_answers(results, checked)
    yield from map(wording.failure_line, summarise(results).failures)
