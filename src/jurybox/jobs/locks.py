"""A job's process holds a lock, which the system frees however the process ends."""

from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from jurybox.text import digest


def job_lock(folder: Path, id: int) -> FileLock:
    home = user_cache_path("jurybox", ensure_exists=True)
    return FileLock(home / "jobs" / f"{digest(str(folder.resolve()))}-{id}.lock")


def is_held(folder: Path, id: int) -> bool:
    try:
        with job_lock(folder, id).acquire(timeout=0):
            return False
    except Timeout:
        return True
