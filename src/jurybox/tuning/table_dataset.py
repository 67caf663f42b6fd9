"""Tune on a table of answers and ratings, with no project. Verdicts are cached by hash, without the texts."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from jurybox.alignment.from_run import DIGITS
from jurybox.alignment.from_table import Column, Columns, read_pass_mark, read_ratings
from jurybox.alignment.scales import NumberScale, Scale, WordScale, parse_scale
from jurybox.errors import JuryboxError
from jurybox.files.cases import case_from_row
from jurybox.files.layouts.columns import case_columns
from jurybox.files.layouts.conversations import with_openings
from jurybox.files.layouts.inputs import with_plain_inputs
from jurybox.files.tables import FileRow, Table, column_key
from jurybox.project.project import Project
from jurybox.records import Answer, Case
from jurybox.results.used_labels import model_name
from jurybox.spec.loading import SPEC_FILE, read_yaml
from jurybox.spec.models import JudgeSettings, ModelSettings
from jurybox.spec.project import MAIN_SET, Spec
from jurybox.spec.rubrics import Outcome
from jurybox.store.database import Database
from jurybox.store.rows.outside_runs import TableRows
from jurybox.store.rows.trials import Trial
from jurybox.store.server.projects import find_or_add_project
from jurybox.store.tunings import BASELINE, SPLITS, Candidate, Split, TuningRow
from jurybox.text import as_text, digest, shorten
from jurybox.tuning.dataset import Dataset, RowVerdicts
from jurybox.tuning.splits import input_cluster_keys

_JUDGE = "judge"
_NO_MODEL = "openai:none"


@dataclass(frozen=True)
class TableOptions:
    """The options for a table, as the user typed them. With `columns.judges`, no model is called."""

    file: Path
    rubric: str
    columns: Columns
    folder: Path
    prompt: str | None = None
    models: Sequence[str] = ()
    """The first is the baseline's."""
    writer: str | None = None
    criteria: str | None = None
    seed: int = 0


@contextmanager
def open_table(options: TableOptions) -> Iterator["TableDataset"]:
    columns = options.columns
    if columns.judges and (options.models or options.prompt or options.writer):
        raise JuryboxError("Give either --judge columns of recorded scores, or a --model to call, and not both.")
    if not columns.judges and not options.models:
        raise JuryboxError("Name the model that judges, such as --model openai:gpt-5-mini.")
    if len(columns.judges) == 1:
        raise JuryboxError("Recorded scores need two --judge columns or more. To call a judge, give --model instead.")
    table, human, judges = read_ratings(options.file, columns)
    options.folder.mkdir(parents=True, exist_ok=True)
    with closing(Database(options.folder, local=True)) as database:
        yield TableDataset(options, table, human, judges, database)


class TableDataset(Dataset):
    def __init__(
        self, options: TableOptions, table: Table, human: Column, judges: list[Column], database: Database
    ) -> None:
        columns = options.columns
        self._human = human
        self._recorded = {name: judge.values for name, judge in zip(columns.judges, judges, strict=True)}
        threshold = 0.5 if columns.pass_mark is None else read_pass_mark(columns.pass_mark, human.scale)
        own_scale = columns.judge_scales and not columns.judges
        self._scale = parse_scale(columns.judge_scales[0], "--judge-scale") if own_scale else human.scale
        models = [_model(each) for each in options.models or [_NO_MODEL]]
        self._models: dict[str, JudgeSettings] = {model_name(each): each for each in models}
        rubric = {
            "name": options.rubric,
            "criteria": options.criteria or f"Judge the answer's {options.rubric}, as the guidance says.",
        }
        outcomes = _outcomes(NumberScale() if columns.judges else self._scale, threshold)
        settings = {
            "name": "table",
            "seed": options.seed,
            "judges": {_JUDGE: models[0]},
            "rubrics": [{**rubric, **outcomes, "prompt": options.prompt}],
            "writer": options.writer and _model(options.writer, ModelSettings),
        }
        spec = Spec.checked(settings, "The rubric cannot be used")
        id = find_or_add_project(database, spec.name)
        project = Project(options.folder.absolute() / SPEC_FILE, spec, database, id).for_this_process()
        super().__init__(project, spec.rubrics[0], _JUDGE)
        self.store = TableRows(database, self.project.id)
        self.threshold, self._options, self._table = round(threshold, DIGITS), options, table
        if len(self._models) < len(models):
            raise JuryboxError("Two --model values have the same name and address. Give each model once.")
        self._rows: dict[str, tuple[int, Case, TuningRow]] = {}
        table = with_openings(with_plain_inputs(table))
        fields = {name: key for name, key in case_columns(table).items() if key != column_key(columns.human)}
        if not columns.judges and not (fields.keys() >= {"input", "output"} or "messages" in fields):
            raise JuryboxError(
                f"{table.name} needs the columns `input` and `output`, or `messages`, for the judge to read."
            )
        rated = [
            (at, self._case(table.rows[at], fields), label)
            for at, label in enumerate(human.values)
            if label is not None
        ]
        input_keys = input_cluster_keys([(case, _answer(case).context) for _, case, _ in rated])
        for (at, case, label), input_key in zip(rated, input_keys, strict=True):
            self._add(at, case, label, input_key)

    @property
    def version(self) -> str:
        """Any change to the table, or to how it is read, begins a new cycle."""
        first = next(iter(self._recorded.values()), None)
        rows = sorted(
            (row.id, row.label, row.ties, row.split, first and first[at]) for at, _, row in self._rows.values()
        )
        return digest(super().version, rows, self._options.columns.scale, self._options.columns.judge_scales[:1])

    @property
    def baseline(self) -> Candidate:
        return Candidate(BASELINE, column=next(iter(self._recorded))) if self._recorded else super().baseline

    @property
    def candidates(self) -> list[Candidate]:
        """A candidate for each column of scores, or each model, after the first."""
        columns = [Candidate(name, column=name) for name in list(self._recorded)[1:]]
        return columns or [Candidate(name, self.baseline.prompt, name) for name in list(self._models)[1:]]

    @property
    def notes(self) -> list[str]:
        left_out = self._human.values.count(None)
        return [*self._human.notes, *([f"Left out, having no rating: {left_out:,} of the rows."] if left_out else [])]

    def rows(self) -> list[TuningRow]:
        return [row for *_, row in self._rows.values()]

    def too_few_labels(self, problem: str, more: int) -> JuryboxError:
        return JuryboxError(f"{problem} Add rated rows to the table. To see the last cycle again, add --show.")

    def feedback(self, row: TuningRow) -> tuple[str, list[str]]:
        at, _, _ = self._find(row)
        cells = self._table.rows[at].cells
        notes = [as_text(cells[key]) for key in ("note", "notes", "comment", "comments") if cells.get(key)]
        label = self._cell(at, self._human.name)
        if isinstance(self._scale, NumberScale):
            label = f"{self._scale.rating(row.label):.3g}"
        return label, notes

    def model(self, written: str) -> JudgeSettings:
        if written not in self._models:
            raise JuryboxError(f"This cycle compares the model {written}. Give its --model again, or --restart.")
        return self._models[written]

    def score(self, outcome: Outcome) -> float:
        return (self._scale.read(outcome) or 0.0) if isinstance(outcome, str) else super().score(outcome)

    def recorded_scores(self, column: str, rows: Sequence[TuningRow]) -> RowVerdicts:
        if column not in self._recorded:
            raise JuryboxError(f"This cycle compares the column {column}. Give it again, or --restart.")
        scores = {row.id: self._recorded[column][self._find(row)[0]] for row in rows}
        blank = {"error": "Its cell is blank."}
        return {id: blank if score is None else {"score": score, "reason": ""} for id, score in scores.items()}

    def _case(self, row: FileRow, fields: dict[str, str]) -> Case:
        if "input" in fields or "output" in fields:
            return case_from_row(row, {"input": "", **fields}, {}, f"{self._table.name}, {row.place}")
        return Case(as_text(row.cells.get(fields.get("id", ""))), "")

    def _add(self, at: int, case: Case, label: float, input_key: str) -> None:
        """A row is identified by its content, since sorting the table would change its line number."""
        row, group = self._table.rows[at], self._cell(at, self._options.columns.group or "group")
        known = case.input or case.recorded or case.id
        content = digest(case.version, case.recorded, "" if case.input else case.id) if known else digest(row.cells)
        id = next(id for copy in count() if (id := digest(content, copy)) not in self._rows)
        shared = [input_key, case.id and digest("id", case.id), group and digest("group", group)]
        keys = [content if case.input or case.recorded else id, *filter(None, shared)]
        self._rows[id] = at, case, TuningRow(id, case.id or row.place, keys, label, split=self._split(at))

    def _split(self, at: int) -> Split | None:
        written = self._cell(at, self._options.columns.split) if self._options.columns.split else ""
        found = next((each for each in SPLITS if column_key(each) == column_key(written)), None)
        if written and not found:
            place = f"{self._table.name}, {self._table.rows[at].place}"
            raise JuryboxError(f"{place}: `{shorten(written, 30)}` is no split. Write {', '.join(SPLITS)}.")
        return found

    def _cell(self, at: int, column: str) -> str:
        return as_text(self._table.rows[at].cells.get(column_key(column)))

    def _find(self, row: TuningRow) -> tuple[int, Case, TuningRow]:
        if row.id not in self._rows:
            raise JuryboxError(
                f"{self._table.name} no longer has this cycle's row {row.case}. Put it back, or --restart."
            )
        return self._rows[row.id]

    def trial(self, row: TuningRow) -> Trial:
        _, case, _ = self._find(row)
        return Trial(case.in_repeat(1), 1, MAIN_SET, answer=_answer(case))


def _answer(case: Case) -> Answer:
    return Answer.of_recorded(case.recorded[0]) if case.recorded else Answer("")


def _outcomes(scale: Scale, threshold: float) -> dict[str, Any]:
    if isinstance(scale, WordScale):
        return {"labels": scale.words, "passing": scale.passing(threshold)}
    if scale.worst > scale.best:
        raise JuryboxError("A judge rates from worst to best, upwards. Give it a scale, such as --judge-scale 0-10.")
    return {"scale": [float(scale.worst), float(scale.best)], "pass_mark": scale.rating(threshold)}


def _model(written: str, kind: type[ModelSettings] = JudgeSettings) -> Any:
    """Read a model as the spec does: either a name, or settings in braces."""
    given = read_yaml(written, "The model") if written.lstrip().startswith("{") else written
    settings = kind.checked(given, "The model cannot be used")
    if settings.provider == "builtin":
        raise JuryboxError("A built-in judge takes no prompt. Name a chat model.")
    return settings
