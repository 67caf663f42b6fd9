"""A job's process holds a lock, which the system frees however the process ends."""

from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from jurybox.text import digest


def job_lock(folder: Path, kind: str) -> FileLock:
    """A project has one unfinished job of a kind."""
    home = user_cache_path("jurybox", ensure_exists=True)
    return FileLock(home / "jobs" / f"{digest(str(folder.resolve()))}-{kind}.lock")


def is_held(folder: Path, kind: str) -> bool:
    try:
        with job_lock(folder, kind).acquire(timeout=0):
            return False
    except Timeout:
        return True
