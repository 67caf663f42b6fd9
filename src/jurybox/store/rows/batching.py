"""Use the store from asynchronous code: off the event loop, many rows a transaction, and through a short outage."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar

from jurybox.errors import JuryboxError, StoreUnavailable

T = TypeVar("T")
_RETRY_SECONDS = 120
_SECONDS_BETWEEN_TRIES = 0.5
_BATCH_SIZE = 500


async def with_retries(work: Callable[..., T], *arguments: Any, **named: Any) -> T:
    """Run the work in a thread, and retry while the database is unavailable. The work must be safe to repeat."""
    deadline = time.monotonic() + _RETRY_SECONDS
    while True:
        try:
            return await asyncio.to_thread(work, *arguments, **named)
        except StoreUnavailable:
            if time.monotonic() > deadline:
                raise
            await asyncio.sleep(_SECONDS_BETWEEN_TRIES)


class Batcher(Generic[T]):
    """Stores items in batches: those that arrive during one transaction go into the next."""

    def __init__(self, handle: Callable[[Sequence[T]], Sequence[Any] | None]) -> None:
        """`handle` gives a result for each item, or nothing."""
        self._handle = handle
        self._waiting: list[tuple[T, asyncio.Future[Any]]] = []
        self._task: asyncio.Task[None] | None = None

    async def __call__(self, item: T) -> Any:
        """Returns after the commit."""
        done = asyncio.get_running_loop().create_future()
        self._waiting.append((item, done))
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._work())
        return await done

    def leave_for_close(self, item: T) -> None:
        """Take an item from a task that is being cancelled, and so cannot wait."""
        self._waiting.append((item, asyncio.get_running_loop().create_future()))

    def close(self) -> None:
        """Store the items that are still waiting, so that an interruption loses nothing that was paid for."""
        if self._task:
            self._task.cancel()
        waiting, self._waiting = self._waiting, []
        if waiting:
            with suppress(JuryboxError):  # The fault that ended the work is the one to report.
                self._handle([item for item, _ in waiting])

    async def _work(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting[:_BATCH_SIZE], self._waiting[_BATCH_SIZE:]
            try:
                results = await with_retries(self._handle, [item for item, _ in batch]) or [None] * len(batch)
            except Exception as error:
                for done in (done for _, done in batch if not done.done()):
                    done.set_exception(error)
            else:
                for (_, done), result in zip(batch, results, strict=True):
                    if not done.done():
                        done.set_result(result)
