"""Give every unfinished job a process, also after a crash or a restart."""

import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from jurybox.errors import JuryboxError
from jurybox.jobs.locks import is_held
from jurybox.store.jobs import Job
from jurybox.workflow.project import Project
from jurybox.workflow.workspace import Workspace

_MOST_STARTS = 3
_SECONDS_BETWEEN_ROUNDS = 2
_SECONDS_TO_END = 10


class Supervisor:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._processes: dict[tuple[Path, int], subprocess.Popen[bytes]] = {}
        self._busy = set(workspace.folders().values())
        """Projects that may have an unfinished job."""
        self._lock, self._ended = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def open(self) -> None:
        self._thread.start()

    def close(self) -> None:
        """Interrupts the jobs, which go on at the next start."""
        self._ended.set()
        self._thread.join()
        for process in self._processes.values():
            process.terminate()
        for process in self._processes.values():
            try:
                process.wait(_SECONDS_TO_END)
            except subprocess.TimeoutExpired:
                process.kill()

    def start(self, project: Project, kind: str, arguments: dict[str, Any], author: str, run: int | None = None) -> Job:
        job = project.jobs.add(kind, arguments, author, run)
        self._tend(project)
        return job

    def stop(self, project: Project, id: int) -> Job:
        """What has arrived is kept."""
        if project.jobs.get(id).unfinished:
            project.jobs.update(id, stopping=True)
            self._tend(project)
        return project.jobs.get(id)

    def _watch(self) -> None:
        while not self._ended.is_set():
            for slug, folder in self._workspace.folders().items():
                with suppress(JuryboxError):  # A spec that is being edited may be valid again soon.
                    if folder in self._busy:
                        self._tend(self._workspace.open(slug))
            self._ended.wait(_SECONDS_BETWEEN_ROUNDS)

    def _tend(self, project: Project) -> None:
        with self._lock:
            self._processes = {key: each for key, each in self._processes.items() if each.poll() is None}
            jobs = project.jobs.unfinished()
            (self._busy.add if jobs else self._busy.discard)(project.folder)
            for job in jobs:
                if (project.folder, job.id) not in self._processes and not is_held(project.folder, job.kind):
                    self._revive(project, project.jobs.get(job.id))

    def _revive(self, project: Project, job: Job) -> None:
        if not job.unfinished:
            return
        if job.stopping:
            project.jobs.update(job.id, state="stopped")
        elif job.starts >= _MOST_STARTS:
            error = f"This work crashed {job.starts} times. The terminal that runs Jurybox shows why."
            project.jobs.update(job.id, state="failed", error=error)
        else:
            project.jobs.update(job.id, starts=job.starts + 1)
            # -P keeps the project's own modules from standing in for Jurybox's.
            command = [sys.executable, "-P", "-m", "jurybox.jobs", str(project.folder), str(job.id)]
            self._processes[project.folder, job.id] = subprocess.Popen(
                command, cwd=project.folder, stdin=subprocess.DEVNULL, start_new_session=True
            )
