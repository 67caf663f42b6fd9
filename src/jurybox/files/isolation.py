"""Run a reader in a child process, with bounded memory and time.

A small PDF, web page or Office file can keep its parser busy for hours or fill the memory, often inside C code that
no check of ours can reach. Children are used again, since starting one takes longer than reading most files.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from math import ceil
from queue import Empty, SimpleQueue
from typing import IO, Any, TypeVar, cast

from jurybox.errors import JuryboxError
from jurybox.files.limits import within_means

T = TypeVar("T")
MAX_MEMORY = 1_000_000_000
_LEAST_SECONDS = 5
_BUSY_MACHINE = 10  # Processor time is what counts. The clock is for systems that cannot limit it.
_KEPT_WITHIN_SECONDS = 0.5


class _Child:
    def __init__(self) -> None:
        # Numerical libraries, which openpyxl imports, reserve memory for a thread on every core.
        settings = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | settings,
        )

    def ask(self, name: str, seconds: float, call: tuple[Any, ...]) -> tuple[Any, float]:
        """The result or the refusal, and the processor time that it took."""
        started, timer = time.monotonic(), threading.Timer(seconds * _BUSY_MACHINE, self.process.kill)
        timer.start()
        try:
            _send(cast(IO[bytes], self.process.stdin), (name, seconds, call))
            return cast(tuple[Any, float], pickle.load(cast(IO[bytes], self.process.stdout)))
        except (OSError, EOFError, pickle.UnpicklingError):
            out_of_time = -self.process.wait() == getattr(signal, "SIGXCPU", None)
            if out_of_time or time.monotonic() - started >= timer.interval:
                raise JuryboxError(f"{name} takes too long to read. Split it, or save it in a simpler form.") from None
            raise JuryboxError(
                f"{name} needs too much memory to read, or is damaged. Split it, or save it again."
            ) from None
        finally:
            timer.cancel()

    def close(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()


# By process, because a fork must not use its parent's children.
_idle: defaultdict[int, SimpleQueue[_Child]] = defaultdict(SimpleQueue)


def isolated(name: str, seconds: float, reader: Callable[..., T], *arguments: Any) -> T:
    """`reader(*arguments)`. `seconds` is the processor time that the size of the file called `name` warrants."""
    child, keep = _take_idle() or _Child(), False
    try:
        result, spent = child.ask(name, _LEAST_SECONDS + seconds, (reader, *arguments))
        if isinstance(result, JuryboxError):
            raise result
        keep = spent < _KEPT_WITHIN_SECONDS  # A child seldom gives back the memory that a large file took.
        return cast(T, result)
    finally:
        if keep:
            _idle[os.getpid()].put(child)
        else:
            child.close()


def _take_idle() -> _Child | None:
    with suppress(Empty):
        while (child := _idle[os.getpid()].get_nowait()).process.poll() is not None:
            child.close()
        return child
    return None


@atexit.register
def _close_idle() -> None:
    while child := _take_idle():
        child.close()


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _restrict(kind: str, limit: int) -> None:
    # Windows has no such limits, macOS refuses some, and a lower one may be in force already.
    with suppress(ImportError, ValueError, OSError):
        import resource

        which = getattr(resource, kind)
        resource.setrlimit(which, (limit, resource.getrlimit(which)[1]))


def _serve() -> None:
    _restrict("RLIMIT_AS", MAX_MEMORY)
    _restrict("RLIMIT_CORE", 0)
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        name, seconds, (reader, *arguments) = pickle.load(sys.stdin.buffer)
        started = time.process_time()
        _restrict("RLIMIT_CPU", ceil(started + seconds))
        try:
            with within_means(name):
                result = reader(*arguments)
        except JuryboxError as error:
            result = error
        except Exception as error:  # The libraries pass on whatever their own parsers raise.
            result = JuryboxError(f"{name} cannot be read. It may be damaged or need too much memory: {error!r}")
        _send(replies, (result, time.process_time() - started))


if __name__ == "__main__":
    _serve()
