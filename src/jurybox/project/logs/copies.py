"""Write a set's cases as a run would take them: sampled, masked, and without those that were erased."""

from collections.abc import Sequence
from pathlib import Path

from jurybox.files.cases import read_each_variant, traffic_of
from jurybox.files.logs.copies import Kind, copy_lines
from jurybox.files.logs.detection import holds_results, holds_traces
from jurybox.files.reading import Reading
from jurybox.files.writing import write_json_lines
from jurybox.project.masking import masked
from jurybox.project.project import Project
from jurybox.store.deletion import erasure_key


def needs_copy(project: Project, paths: Sequence[Path], reading: Reading) -> bool:
    """Whether the files themselves may not be put in a store, since they may be personal or of any size."""
    if project.spec.redact or reading.selects or reading.columns or not all(map(Path.is_file, paths)):
        return True
    return any(map(holds_traces, paths))


def write_copy(project: Project, paths: Sequence[Path], set_name: str, reading: Reading, copy: Path) -> None:
    variants = {name: masked(project, cases) for name, cases in read_each_variant(paths, set_name, reading)}
    traffic = next(filter(None, map(traffic_of, variants.values())), None)
    kind: Kind = "traffic" if traffic else "results" if any(map(holds_results, paths)) else "cases"
    erased = project.deletions.erased()
    kept = {
        name: (each for each in cases if erasure_key(each.id, each.version) not in erased)
        for name, cases in variants.items()
    }
    write_json_lines(copy, copy_lines(kind, kept, traffic))
