"""Retry a call after a temporary failure, and stop calling after a permanent one."""

import asyncio
import random
import re
import threading
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TypeVar

from jurybox.calls.limiter import Limiter
from jurybox.errors import CallError, Cause, Interrupted, Stopped
from jurybox.spec.base import Limits

T = TypeVar("T")

_RETRYABLE = {Cause.UNREACHABLE, Cause.CONNECTION, Cause.TIMEOUT, Cause.THROTTLED, Cause.SERVER}
_FATAL = {Cause.QUOTA, Cause.UNREACHABLE, Cause.BLOCKED}  # No one case can cause these.
_NOT_TAKEN = {Cause.THROTTLED, Cause.UNREACHABLE, Cause.BLOCKED}
_FIRST_WAIT = 0.5
_LONGEST_BACKOFF = 30
_LONGEST_PAUSE = 300
_THROTTLED_SECONDS_A_RETRY = 25  # The default of three retries then outlasts a limit that is counted by the minute.
_WAIT_HEADERS = {"retry-after-ms": 1_000, "x-ms-retry-after-ms": 1_000, "retry-after": 1}


shutting_down = threading.Event()
"""Once this is set, calls in flight finish and the process starts no new ones."""


class RequestChanged(Exception):
    """The attempt has changed its request, so it is tried again at once."""


@dataclass
class _Retries:
    count: int = 0
    waited: float = 0


class Caller:
    """Makes the calls of one judge or target."""

    def __init__(self, limits: Limits, limiter: Limiter) -> None:
        self._limits = limits
        self.limiter = limiter
        self._fault: CallError | None = None

    @property
    def halted(self) -> CallError | None:
        return CallError(Cause.STOPPED, "Jurybox was told to end.") if shutting_down.is_set() else self._fault

    def halt(self, fault: CallError) -> None:
        """Start no more calls. The first fault is the one to report."""
        self._fault = self._fault or fault

    async def call(self, attempt: Callable[[], Awaitable[T]], is_repeatable: Callable[[], bool] = lambda: True) -> T:
        """Return the attempt's result. Raises `CallError` after the last retry, and `Stopped` once halted.

        An attempt that is not repeatable is retried only if it was turned away. Otherwise it raises `Interrupted`.
        """
        # The slot is held while backing off, so that an outage does not draw in every waiting row.
        async with self.limiter.slots:
            throttled, failed = _Retries(), _Retries()
            while True:
                self._check_running()
                await self.limiter.wait_for_turn()
                self._check_running()
                try:
                    return await attempt()
                except RequestChanged:
                    continue
                except CallError as error:
                    if error.cause not in _NOT_TAKEN and not is_repeatable():
                        raise Interrupted(
                            error.cause, str(error), raw=error.raw, retry_after=error.retry_after
                        ) from None
                    await self._before_retry(error, throttled if error.cause == Cause.THROTTLED else failed)

    async def with_restarts(self, work: Callable[[], Awaitable[T]]) -> T:
        """Start the work again when one of its calls is `Interrupted`, as often as a call would be retried."""
        failed = _Retries()
        while True:
            try:
                return await work()
            except Interrupted as error:
                await self._before_retry(error, failed)

    async def with_timeout(self, work: Awaitable[T]) -> T:
        try:
            async with asyncio.timeout(self._limits.timeout):
                return await work
        except TimeoutError:
            message = f"No reply within {self._limits.timeout:g} seconds. If it needs longer, raise `timeout`."
            raise CallError(Cause.TIMEOUT, message) from None

    def _check_running(self) -> None:
        if self.halted:
            raise Stopped

    async def _before_retry(self, error: CallError, so_far: _Retries) -> None:
        if error.retry_after and error.retry_after > _LONGEST_PAUSE:
            error = CallError(
                Cause.QUOTA, f"Asked to wait {error.retry_after / 60:.0f} minutes. {error}", raw=error.raw
            )
        retries, patience = self._limits.retries, 0
        if error.cause == Cause.THROTTLED:
            # Throttling says nothing about the row, so it gets twice the retries, and time for the limit to reset.
            retries, patience = retries * 2, 0 if error.retry_after == 0 else retries * _THROTTLED_SECONDS_A_RETRY
        if error.cause in _RETRYABLE and error.retry_after is not None:
            self.limiter.pause(error.retry_after)
        if error.cause not in _RETRYABLE or (so_far.count >= retries and so_far.waited >= patience):
            if error.cause in _FATAL:
                self.halt(error)
            raise error
        wait = min(_FIRST_WAIT * 2**so_far.count, _LONGEST_BACKOFF) * random.uniform(0.5, 1.5)
        if error.retry_after is not None:
            told = error.retry_after + random.uniform(0, 0.1 + error.retry_after / 4)
            wait = told if so_far.count < retries else max(told, wait)
        so_far.count += 1
        so_far.waited += wait
        await asyncio.sleep(wait)


def seconds_to_wait(headers: Mapping[str, str]) -> float | None:
    """How long a reply's headers ask to wait: in milliseconds, in seconds, or until a date."""
    values = {name.lower(): value.strip() for name, value in headers.items()}
    for name, in_a_second in _WAIT_HEADERS.items():
        if re.fullmatch(r"\d+(\.\d*)?", values.get(name, "")):
            return float(values[name]) / in_a_second
    try:
        date = parsedate_to_datetime(values.get("retry-after", ""))
    except (ValueError, OverflowError):
        return None
    # HTTP's asctime format names no zone, and means UTC.
    return max((date.replace(tzinfo=date.tzinfo or UTC) - datetime.now(UTC)).total_seconds(), 0)
