"""Make uploaded logs, traces or results the project's cases. With masking on, only a masked copy is kept."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from jurybox.errors import JuryboxError
from jurybox.files.cases import read_case_table
from jurybox.files.limits import MAX_ROWS
from jurybox.files.logs.detection import detect, holds_results, holds_traces
from jurybox.files.reading import Reading
from jurybox.project.logs.copies import write_copy
from jurybox.project.logs.recorded_judges import recorded_jury
from jurybox.project.project import Project
from jurybox.project.spec_edits import revise
from jurybox.spec.project import MAIN_SET


def are_logs(project: Project, files: Sequence[Path]) -> bool:
    """Whether they are to be read where they lie, and never row by row into drafts."""
    if any(holds_traces(each) or holds_results(each) for each in files):
        return True
    reading = project.spec.reading()
    return bool(reading.columns or reading.selects) and not all(map(_is_sheet_of_drafts, files))


def _is_sheet_of_drafts(file: Path) -> bool:
    with suppress(JuryboxError):
        return read_case_table(file).columns.keys() >= {"status", "version"}
    return False


def whole_reading(project: Project) -> Reading:
    """Every row is kept, whatever the period and the sample are today."""
    reading = project.spec.reading()
    return replace(reading, sample=MAX_ROWS if reading.selects else None, since=None, until=None, variant=None)


def to_keep(project: Project, files: Sequence[Path]) -> list[Path]:
    """The files themselves, or a masked copy that is written beside them."""
    redact = project.spec.redact
    if not (any(map(holds_traces, files)) if redact is None else redact):
        return list(files)
    stem = Path(files[0].name.removesuffix(".gz")).stem.removesuffix(".masked")
    copy = files[0].with_name(stem + f"-and-{len(files) - 1}-more" * (len(files) > 1) + ".masked.jsonl")
    write_copy(project, files, MAIN_SET, whole_reading(project), copy)
    return [copy]


def can_join(earlier: Path, new: Path) -> bool:
    """Logs of one format add up. Results do not, since each file is a run by itself."""
    with suppress(JuryboxError):
        is_alike = detect(earlier).format == detect(new).format
        return is_alike and earlier.exists() and not holds_results(new)
    return False


def adopt_recorded_jury(project: Project) -> list[str]:
    """Write the results' rubrics and judges into a spec that has none of its own, so that the pages show them."""
    jury, spec = recorded_jury(project), project.spec
    columns = [each.column for each in spec.judges.values()]
    is_for_other_results = all(columns) and {each["column"] for each in jury.judges.values()}.isdisjoint(columns)
    if jury.judges and (spec.model_fields_set.isdisjoint({"rubrics", "judges"}) or (columns and is_for_other_results)):
        with revise(project) as edit:
            edit.settings["judges"], edit.settings["rubrics"] = jury.judges, jury.rubrics
    variants = [f"It has {len(jury.variants)} versions, which each get a run: {', '.join(jury.variants)}."]
    return [*(variants if jury.variants else []), *jury.notes]
