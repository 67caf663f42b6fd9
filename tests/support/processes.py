"""Run the `jurybox` command in a process of its own, forked from one that has already imported the library.

Starting Python anew takes two seconds of imports, and the tests start hundreds of servers and workers.
"""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import forkserver
from multiprocessing.reduction import DupFd
from types import SimpleNamespace
from unittest.mock import patch

UNFORKED_JOBS = ".unforked-jobs"
"""If a project has this file, its jobs start as they really do."""
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        *(f"jurybox.{each}" for each in ("cli", "web.app", "jobs.worker", "models.completions", "targets.http")),
        *("anyio._backends._asyncio", "uvicorn.protocols.http.auto", "genai_prices.data", "jurybox.jobs.local"),
        *("bm25s", "psycopg", "scipy.stats", "sqlalchemy.dialects.postgresql", "support.processes"),
        *("jurybox.tuning.export", "jurybox.improving.stages", "jurybox.jobs.tasks", "support.preload"),
    ]
)


class _Descriptor:
    """Arrives in the child as a copy of the file descriptor."""

    def __init__(self, number):
        self.number = number

    def __reduce__(self):
        return _detach, (DupFd(self.number),)


def _detach(duplicate):
    return duplicate.detach()


def _enter(folder, environment, out, err):
    os.dup2(out, 1)
    os.dup2(err, 2)
    sys.stdout, sys.stderr = os.fdopen(1, "w", buffering=1), os.fdopen(2, "w", buffering=1)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    signal.signal(signal.SIGINT, signal.default_int_handler)


def _run(arguments, *surroundings):
    from jurybox.cli import main

    _enter(*surroundings)
    sys.argv = ["jurybox", *arguments]
    with patch("jurybox.jobs.supervisor.subprocess", SimpleNamespace(**vars(subprocess) | {"Popen": _start_job})):
        main()


def _run_job(arguments, *surroundings):
    _enter(*surroundings)
    os.setsid()
    sys.argv = arguments
    runpy.run_module("jurybox.jobs", run_name="__main__")


def _start_job(command, cwd, env, **options):
    """A local server's jobs are forked too. A shared server's have no folder, and start as they really do."""
    if cwd is None or (cwd / UNFORKED_JOBS).exists():
        return subprocess.Popen(command, env=env, **options)
    arguments = command[command.index("jurybox.jobs") :]
    process = _CONTEXT.Process(target=_run_job, args=(arguments, cwd, env, _Descriptor(1), _Descriptor(2)))
    with patch.object(forkserver._forkserver, "ensure_running"):  # It is the one that this process came from.
        process.start()
    multiprocessing.process._children.discard(process)  # A job outlasts its server.
    return _Forked(process)


class _Forked:
    """As much of `subprocess.Popen` as the tests and the server use."""

    def __init__(self, process):
        self._process = process
        self.pid, self.kill, self.terminate = process.pid, process.kill, process.terminate

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def send_signal(self, number):
        os.kill(self.pid, number)

    def wait(self, timeout=120):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("jurybox", timeout)
        return self.returncode


class Command(_Forked):
    """Its streams are text."""

    def __init__(self, arguments, folder, stderr=None):
        (out, out_end), (err, err_end) = os.pipe(), os.pipe()
        streams = _Descriptor(out_end), _Descriptor(stderr.fileno() if stderr else err_end)
        process = _CONTEXT.Process(target=_run, args=(arguments, folder, dict(os.environ), *streams))
        # Before Python 3.13, the fork server is not given `sys.path`, and skips what it cannot import.
        with patch.dict(os.environ, PYTHONPATH=os.pathsep.join(sys.path)):
            process.start()
        os.close(out_end)
        os.close(err_end)
        self.stdout, self.stderr = os.fdopen(out), os.fdopen(err)
        super().__init__(process)

    def communicate(self, timeout=120):
        with self.stdout, self.stderr, ThreadPoolExecutor(2) as readers:
            reading = readers.submit(self.stdout.read), readers.submit(self.stderr.read)
            try:
                self.wait(timeout)
            finally:
                self.kill()
            return tuple(each.result() for each in reading)


def let_replies_be_stored():
    """The next call starts while earlier replies are being stored, so a kill at once would lose some of them too."""
    time.sleep(2)
