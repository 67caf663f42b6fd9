"""Keep Python's garbage collector from taking much of a process's time."""

import atexit
import gc


def tune_gc() -> None:
    """Collect less often, and not at exit. Call this only in Jurybox's own processes, never from the library."""
    gc.set_threshold(250_000)
    atexit.unregister(gc.freeze)
    atexit.register(gc.freeze)
