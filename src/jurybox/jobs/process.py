"""Start a job's process, and in it open the job's project."""

import os
import sys
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from jurybox.calls.addresses import guard_connections
from jurybox.logs import log_fault, start_logging
from jurybox.project.project import Project
from jurybox.server.keys import StoredKeys
from jurybox.server.working_copies import WorkingCopies
from jurybox.spec.loading import SPEC_FILE, load_spec
from jurybox.store.database import Database
from jurybox.store.jobs import Job
from jurybox.store.server.snapshots import Snapshots
from jurybox.text import digest

# Providers' clients read variables of their own, which must not reach an address that a project's owner chose.
_HARMLESS_NAMES = {"PATH", "HOME", "USER", "LANG", "TZ", "TMPDIR", "TEMP", "SYSTEMROOT", "REQUESTS_CA_BUNDLE"}
_HARMLESS_PREFIXES = ("JURYBOX_", "PG", "PYTHON", "LC_", "LD_", "XDG_", "SSL_", "HF_", "OMP_", "OTEL_")


def command(module: str, *arguments: object) -> list[str]:
    # -P keeps the project's own modules from standing in for Jurybox's.
    return [sys.executable, "-P", "-m", "jurybox.jobs", module, *map(str, arguments)]


def environment(job: Job) -> dict[str, str]:
    if not job.confined:
        return dict(os.environ)
    kept = {
        name: value
        for name, value in os.environ.items()
        if name in _HARMLESS_NAMES or name.startswith(_HARMLESS_PREFIXES) or name.upper().endswith("_PROXY")
    }
    return kept | {"NETRC": os.devnull, "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}


def keep_output_private() -> None:
    """From here on, only the log reaches standard error. What users' code or a library prints could be anything."""
    start_logging(os.fdopen(os.dup(2), "w"))
    sys.excepthook = lambda kind, error, trace: log_fault("crash", error)
    with Path(os.devnull).open("w") as nowhere:
        for stream in (1, 2):
            os.dup2(nowhere.fileno(), stream)


@contextmanager
def stored_project(database: Database, project_id: int, job: Job) -> Iterator[Project]:
    """Open the project with its files as they were when the job was requested."""
    assert job.snapshot
    guard_connections()
    snapshots = Snapshots(database, project_id)
    with (
        closing(WorkingCopies()) as copies,
        chdir(folder := copies.check_out(snapshots, snapshots.get(job.snapshot).files)),
    ):
        keys = StoredKeys(database, project_id) if job.confined else None
        spec = load_spec(folder / SPEC_FILE)
        yield Project(folder / SPEC_FILE, spec, database, project_id, keys).for_this_process()


def job_lock(folder: Path, id: int) -> FileLock:
    """A job's process holds this lock, which the system releases however the process ends."""
    home = user_cache_path("jurybox", ensure_exists=True)
    return FileLock(home / "jobs" / f"{digest(str(folder.resolve()))}-{id}.lock")


def has_process(folder: Path, id: int) -> bool:
    try:
        with job_lock(folder, id).acquire(timeout=0):
            return False
    except Timeout:
        return True
