"""How fast one endpoint is called."""

import asyncio
import time
from collections.abc import Iterable

from jurybox.spec.base import Limits

DEFAULT_CONCURRENCY = 8


class Limiter:
    """Shared by all who call the endpoint. Where they ask for different limits, the strictest holds."""

    def __init__(self, limits: Iterable[Limits], default_concurrency: int = DEFAULT_CONCURRENCY) -> None:
        asked = list(limits)
        self.concurrency = min((each.concurrency for each in asked if each.concurrency), default=default_concurrency)
        self.slots = asyncio.Semaphore(self.concurrency)
        self._gap = max((60 / each.requests_per_minute for each in asked if each.requests_per_minute), default=0)
        self._next = 0.0
        self._queue = asyncio.Lock()

    async def turn(self) -> None:
        """Wait until a request may start. Starts are evenly spaced, since providers also meter by the second."""
        async with self._queue:
            while (wait := self._next - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            self._next = time.monotonic() + self._gap

    def pause(self, seconds: float) -> None:
        self._next = max(self._next, time.monotonic() + seconds)
