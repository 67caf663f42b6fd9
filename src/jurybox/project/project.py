"""A project: its spec, its folder and its part of the store."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from copy import copy
from pathlib import Path
from typing import Any

from jurybox.calls.session import CallSession
from jurybox.calls.user_code import UserCode
from jurybox.errors import JuryboxError, NotFound, suggestion
from jurybox.files.decoding import read_bytes
from jurybox.files.documents import SUFFIXES, is_own_report
from jurybox.files.logs.sources import is_among
from jurybox.project.identity import identify, warn
from jurybox.project.key_filter import key_filter
from jurybox.records import Case
from jurybox.redaction import filter_process_with
from jurybox.remedies import Remedy
from jurybox.spec.keys.saved import Keys, SavedKeys
from jurybox.spec.loading import SPEC_FILE, load_spec
from jurybox.spec.paths import resolve
from jurybox.spec.project import Spec
from jurybox.spec.templates import Secrets
from jurybox.store.assignments import Assignments
from jurybox.store.database import Database
from jurybox.store.deletion import Deletions
from jurybox.store.documents import Documents
from jurybox.store.drafts import Drafts
from jurybox.store.jobs import Jobs
from jurybox.store.labels import Labels
from jurybox.store.ownership import Ownership
from jurybox.store.rows.run_indexes import RunIndexes
from jurybox.store.rows.trials import Rows
from jurybox.store.runs import Run, Runs
from jurybox.store.server.events import Events
from jurybox.store.server.snapshots import Snapshots
from jurybox.store.tunings import Tunings
from jurybox.text import fold, storable

LATEST = "latest"
_LONGEST_NAME = 100


def is_file(written: str) -> bool:
    """Whether it names an exported file, where a run's number or name could stand."""
    return written.lower().endswith((".jsonl", ".json", ".csv", ".xlsx", ".html"))


def run_name(written: object) -> str:
    name = " ".join(storable(written).split()) if isinstance(written, str) else ""
    if not 0 < len(name) <= _LONGEST_NAME or name.isdecimal() or fold(name) == LATEST or is_file(name):
        raise JuryboxError(
            f"A run's name is a text of at most {_LONGEST_NAME} characters, such as v2. It cannot be a number, "
            "`latest` or the name of a file."
        )
    return name


class Project:
    def __init__(
        self, spec_file: Path, spec: Spec, database: Database, project_id: int, keys: Keys | None = None
    ) -> None:
        """A shared server passes `keys`. The project is then confined: it can run no code and read no variables."""
        self.database = database
        self.spec_file = spec_file
        self.folder = spec_file.parent
        self.spec = spec
        self.id = project_id
        self.runs = Runs(database, project_id)
        self.rows = Rows(database, project_id)
        self.run_indexes = RunIndexes(database, project_id)
        self.labels = Labels(database, project_id)
        self.drafts = Drafts(database, project_id)
        self.documents = Documents(database, project_id)
        self.jobs = Jobs(database, project_id)
        self.events = Events(database, project_id)
        self.assignments = Assignments(database, project_id)
        self.snapshots = Snapshots(database, project_id)
        self.tunings = Tunings(database, project_id)
        self.deletions = Deletions(database, project_id)
        self.ownership = Ownership(database, project_id)
        self.keys, self.confined = keys or SavedKeys(self.folder), keys is not None
        self.given_functions: dict[str, Callable[..., Any]] = {}
        self.given_cases: Sequence[Case] | None = None
        """These two are what `jurybox.evaluate` was passed in place of names of functions and files."""
        self.cache: dict[object, Any] = {}

    def secrets(self) -> Secrets:
        secrets = self.keys.secrets()
        secrets.filter = key_filter(self.spec, secrets)
        return secrets

    def for_this_process(self) -> "Project":
        """Keep the project's keys out of all that this process stores or prints from now on."""
        filter_process_with(self.secrets().filter)
        return self

    def session(self, max_cost: float | None = None) -> CallSession:
        """Return a session for one command's calls. The spending cap is the spec's by default."""
        return CallSession(self.secrets(), self.cap(max_cost), tracing=self.spec.tracing)

    def cap(self, max_cost: float | None) -> float | None:
        """A command's spending cap: the one that it was given, or else the spec's."""
        return self.spec.max_cost if max_cost is None else max_cost

    @property
    def code(self) -> UserCode:
        return UserCode(self.folder, not self.confined, self.given_functions)

    def with_spec(self, spec: Spec, file: Path | None = None) -> "Project":
        """Return this project with another spec. `file` points it at another copy of its folder."""
        other = copy(self)
        other.spec, other.spec_file = spec, file or self.spec_file
        other.folder = other.spec_file.parent
        return other

    def path(self, written: str) -> Path:
        return resolve(self.folder, written)

    def check_not_input(self, file: Path) -> None:
        cases = list(filter(None, [*self.spec.case_files, *self.spec.sets.values()]))
        roots = [self.path(written).resolve() for written in (*cases, *self.spec.document_paths)]
        places = file.resolve(), file.absolute().parent.resolve() / file.name  # It may be a link.
        for written, root in zip(cases, roots, strict=False):
            if any(is_among(place, root) for place in places):
                raise JuryboxError(
                    f"{file} would be read as cases, with the rest of `{written}`. Choose another place."
                )
        document = file.is_file() and file.suffix.lower() in SUFFIXES and not is_own_report(read_bytes(file))
        if file.resolve() in roots or (document and any(map(file.resolve().is_relative_to, roots))):
            raise JuryboxError(f"{file} is one of the project's inputs, and would be lost. Choose another name.")

    def find_run(self, wanted: str | None = None) -> Run:
        numbers = self.runs.ordinary_numbers()
        if not numbers:
            raise NotFound(f"The project `{self.spec.name}` has no runs yet.", Remedy.START_RUN)
        if wanted in (None, LATEST):
            return self.runs.get(numbers[-1])
        if wanted not in map(str, self.runs.every_number()):
            named = {fold(name): number for name, number in self.runs.names().items()}
            if (number := named.get(fold(str(wanted)))) is not None:
                return self.runs.get(number)
            hint = f" {suggestion(str(wanted), list(named)[-20:])}" if named and not str(wanted).isdecimal() else ""
            raise NotFound(f"There is no run `{wanted}`. The latest is run {numbers[-1]}.{hint}")
        return self.runs.get(int(str(wanted)))

    def run_before(self, run: Run) -> Run:
        if (number := self.runs.before(run.number)) is None:
            raise JuryboxError(f"There is no run before run {run.number} to compare it with.", Remedy.START_RUN)
        return self.runs.get(number)


@contextmanager
def open_project(path: Path = Path(SPEC_FILE), tell: Callable[[str], None] = warn) -> Iterator[Project]:
    path = path / SPEC_FILE if path.is_dir() else path
    spec, folder = load_spec(path), path.absolute().parent
    with closing(Database(folder)) as database:
        spec, id = identify(path, spec, database, tell)
        yield Project(path.absolute(), spec, database, id).for_this_process()
