"""The spending cap."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from jurybox.errors import Stopped


def cap_left(cap: float | None, spent: float) -> float | None:
    """The cap for the next step of a command whose steps share one cap. None is no cap."""
    return None if cap is None else max(cap - spent, 0)


class Budget:
    """Each call first reserves the most that it can cost, so calls in flight cannot overshoot the cap."""

    def __init__(self, cap: float | None, spent: float = 0) -> None:
        self.cap = cap
        self.spent = spent
        self.reached = False
        self._reserved: list[float] = []
        self._released = asyncio.Event()

    @asynccontextmanager
    async def reserve(self, amount: float) -> AsyncIterator[None]:
        """Reserve an amount for the block, which must add the real cost to `spent` before it ends."""
        cap = self.cap
        while amount and cap is not None and (self.reached or self.spent + sum(self._reserved) + amount > cap):
            if self.reached or not self._reserved:
                self.reached = True
                raise Stopped
            self._released.clear()
            await self._released.wait()
        self._reserved.append(amount)
        try:
            yield
        finally:
            self._reserved.remove(amount)
            self._released.set()
