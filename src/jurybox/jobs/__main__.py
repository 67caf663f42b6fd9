"""A job's process. Its arguments are the project's folder and the job's id."""

import os
import signal
import sys
import threading
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

from jurybox.errors import JuryboxError
from jurybox.jobs.locks import job_lock
from jurybox.jobs.tasks import perform
from jurybox.progress import Progress
from jurybox.store.jobs import Job
from jurybox.text import storable
from jurybox.workflow.project import Project, open_project

_SECONDS_BETWEEN_REPORTS = 0.3


class _Reporter(Progress):
    """Stores the progress now and then, and interrupts the work when somebody asks it to stop."""

    def __init__(self, project: Project, job: Job) -> None:
        self._jobs, self._id = project.jobs, job.id
        self._progress: dict[str, Any] = {"steps": {}, "told": []}
        self._lock, self._ended = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._report, daemon=True)
        self._thread.start()

    def start(self, step: str, total: int | None = None) -> None:
        with self._lock:
            self._progress["steps"][step] = {"done": 0, "total": total}

    def advance(self, step: str, amount: int = 1) -> None:
        with self._lock:
            if step in self._progress["steps"]:
                self._progress["steps"][step]["done"] += amount

    def tell(self, message: str) -> None:
        with self._lock:
            self._progress["told"].append(message)

    def end(self) -> dict[str, Any]:
        self._ended.set()
        self._thread.join()
        return self._progress

    def _report(self) -> None:
        stored = None
        while not self._ended.wait(_SECONDS_BETWEEN_REPORTS):
            with self._lock:
                now = deepcopy(self._progress)
            with suppress(JuryboxError):  # The store may be back by the next report.
                if now != stored:
                    self._jobs.update(self._id, progress=now)
                    stored = now
                if self._jobs.get(self._id).stopping:
                    os.kill(os.getpid(), signal.SIGINT)
                    return


def _work(project: Project, job: Job) -> None:
    project.jobs.update(job.id, state="running")
    reporter = _Reporter(project, job)
    ending: dict[str, Any]
    try:
        ending = {"state": "done", "result": perform(project, job, reporter)}
    except JuryboxError as error:
        ending = {"state": "failed", "error": storable(str(error))}
    except KeyboardInterrupt:
        # Unless the user stopped it, the server is ending, and the job goes on at its next start.
        ending = {"state": "stopped"} if project.jobs.get(job.id).stopping else {"state": "waiting", "starts": 0}
    for interruption in (signal.SIGINT, signal.SIGTERM):
        signal.signal(interruption, signal.SIG_IGN)
    project.jobs.update(job.id, progress=reporter.end(), **ending)


def main(folder: Path, id: int) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open_project(folder) as project, job_lock(folder, project.jobs.get(id).kind):
        if (job := project.jobs.get(id)).unfinished:
            _work(project, job)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main(Path(sys.argv[1]), int(sys.argv[2]))
