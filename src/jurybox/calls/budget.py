"""The spending cap."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from jurybox.errors import Stopped


class Budget:
    """Each call first sets aside the most that it can cost, so calls in flight cannot overshoot the cap."""

    def __init__(self, cap: float | None, spent: float = 0) -> None:
        self.cap = cap
        self.spent = spent
        self.reached = False
        self._held: list[float] = []
        self._released = asyncio.Event()

    @asynccontextmanager
    async def holding(self, most: float) -> AsyncIterator[None]:
        """Add the real cost to `spent` before the block ends."""
        while most and self.cap is not None and (self.reached or self.spent + sum(self._held) + most > self.cap):
            if self.reached or not self._held:
                self.reached = True
                raise Stopped
            self._released.clear()
            await self._released.wait()
        self._held.append(most)
        try:
            yield
        finally:
            self._held.remove(most)
            self._released.set()
