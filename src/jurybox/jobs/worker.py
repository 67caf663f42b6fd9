"""A worker takes jobs from the queue. It finishes them even if a child process, a worker or the database fails."""

import asyncio
import os
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from functools import partial
from logging import WARNING
from pathlib import Path
from typing import Literal

from procrastinate import App, JobContext, PsycopgConnector, RetryStrategy
from procrastinate.exceptions import ConnectorException
from sqlalchemy import Connection

from jurybox.calls.addresses import ALLOW_VARIABLE, read_allowed
from jurybox.errors import StoreUnavailable
from jurybox.jobs.attempt import CRASHED, MAX_STARTS
from jurybox.jobs.child_handle import Child, ChildReply
from jurybox.jobs.queue import JOBS, PARTS, JobQueue
from jurybox.jobs.queued_runs import fail_cases, finish_run, refresh_index
from jurybox.logs import log, log_fault
from jurybox.server.keys import server_key
from jurybox.store.database import Database
from jurybox.store.jobs import SECONDS_UNTIL_DEAD, Job, Jobs
from jurybox.store.rows.batching import with_retries
from jurybox.store.server.accounts import Accounts
from jurybox.store.server.job_parts import JobParts

# With a second part under way, the endpoints stay busy while the first one's last calls come in.
_AT_ONCE = {JOBS: 4, PARTS: 2}
_SECONDS_IDLE, _SECONDS_UNTIL_FORGOTTEN = 3, 3_600
_SECONDS_TO_CONNECT = 10
_PARTS_BETWEEN_INDEXES = 100


def work() -> None:
    """Work until SIGTERM or Ctrl-C, and then let the calls in flight finish."""
    read_allowed(os.environ.get(ALLOW_VARIABLE, ""))
    with closing(Database(Path(), one_connection=True)) as database:
        queue = JobQueue(database)
        if Accounts(database).all():  # Otherwise it would take the web app's jobs, and fail them.
            server_key("keys")
        asyncio.run(_Worker(queue).run())


class _Worker:
    def __init__(self, queue: JobQueue) -> None:
        self._queue, self._database = queue, queue.database
        # The pool doubles its wait between tries, so by default it would sleep for minutes after an outage.
        connector = PsycopgConnector(
            kwargs=queue.database.connection_settings,
            min_size=1,
            max_size=1,
            timeout=_SECONDS_TO_CONNECT,
            reconnect_timeout=_SECONDS_TO_CONNECT,
        )
        self._app = App(connector=connector)
        self._children: set[Child] = set()
        self._active_worker_ids: list[int | None] = []
        self._by_job: dict[int, Child] = {}
        self._ending, self._drained = asyncio.Event(), asyncio.Event()
        for name, task in ((JOBS, self._do_job), (PARTS, self._do_part)):
            self._app.task(name=name, queue=name, pass_context=True, retry=RetryStrategy(wait=5))(
                self._with_crash_limit(task)
            )

    async def run(self) -> None:
        for ending in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(ending, self._ending.set)
        async with self._app.open_async():
            loops = list(map(asyncio.create_task, [*map(self._take_from, _AT_ONCE), self._requeue_stalled()]))
            log("worker started")
            await self._ending.wait()
            log("worker ending")
            # The heartbeat goes on meanwhile, so that no other worker repeats the calls in flight.
            for child in self._children:
                child.close()
            await asyncio.gather(*(child.ended for child in self._children), return_exceptions=True)
            self._drained.set()
            for loop in loops:
                loop.cancel()
            # A cancellation can get lost while a loop is connecting, so it is repeated once no job is under way.
            while running := (await asyncio.wait(loops, timeout=1))[1]:
                for loop in () if self._active_worker_ids else running:
                    loop.cancel()
        log("worker ended")

    def _with_crash_limit(self, task: Callable[..., Awaitable[None]]) -> Callable[..., Awaitable[None]]:
        """Procrastinate retries a task that raises. That is unlimited for an outage, but a bug soon fails the job."""

        async def watched(context: JobContext, **ids: int) -> None:
            self._active_worker_ids.append(context.job.worker_id)
            try:
                await task(**ids)
            except Exception as error:
                log_fault("job interrupted", error, **ids)
                if isinstance(error, StoreUnavailable) or context.job.attempts + 1 < MAX_STARTS:
                    raise
                jobs = Jobs(self._database, ids["project"])
                await with_retries(jobs.update, ids["job"], state="failed", error=CRASHED)
            finally:
                self._active_worker_ids.remove(context.job.worker_id)

        return watched

    async def _take_from(self, queue: str) -> None:
        """Restart Procrastinate's loop, which ends whenever the database goes away."""
        while not self._drained.is_set():
            try:
                await self._app.run_worker_async(
                    queues=[queue],
                    concurrency=_AT_ONCE[queue],
                    # LISTEN would not survive a database restart, or work through a connection pooler.
                    listen_notify=False,
                    fetch_job_polling_interval=0.25,
                    update_heartbeat_interval=1,
                    stalled_worker_timeout=_SECONDS_UNTIL_FORGOTTEN,
                    delete_jobs="successful",
                    install_signal_handlers=False,
                )
            except ConnectorException as error:
                log_fault("queue unavailable", error)
                await asyncio.sleep(1)

    async def _requeue_stalled(self) -> None:
        """Requeue the jobs of dead workers. After an outage every worker looks dead, so heartbeats get time first."""
        manager, trusted_from = self._app.job_manager, 0.0
        while True:
            asked = time.monotonic()
            try:
                # Procrastinate stops sending heartbeats for a loop that an outage has ended.
                for id in filter(None, set(self._active_worker_ids)):
                    await manager.update_heartbeat(id)
                stalled = await manager.get_stalled_jobs(seconds_since_heartbeat=SECONDS_UNTIL_DEAD)
            except ConnectorException:
                stalled = None
            if stalled is None or time.monotonic() - asked > SECONDS_UNTIL_DEAD / 4:
                log("database unreachable" if stalled is None else "database back", level=WARNING)
                trusted_from = time.monotonic() + SECONDS_UNTIL_DEAD
            for each in stalled if stalled and time.monotonic() > trusted_from else []:
                with suppress(ConnectorException):  # Another worker was first.
                    await manager.retry_job(each)
                    log("rescued", job=str(each.task_kwargs["job"]))
            await asyncio.sleep(1)

    async def _do_job(self, project: int, job: int) -> None:
        jobs, parts = Jobs(self._database, project), JobParts(self._database, job)
        found = await with_retries(jobs.get, job)
        if not found.unfinished or await with_retries(parts.exist):
            return
        reply: ChildReply = {"error": CRASHED}
        for starts in range(found.starts, MAX_STARTS):
            await with_retries(jobs.update, job, starts=starts + 1)
            log("job started", job=job, kind=found.kind)
            child = self._start("job", project, await with_retries(jobs.get, job))
            if (reply := await child.ended if child else {"again": True}).get("error") != CRASHED:
                break
        ending = reply.get("ending") or (
            {"state": "failed", "error": reply["error"]} if "error" in reply else {"state": "waiting", "starts": 0}
        )
        if found.kind == "run" and ending["state"] == "done":
            await with_retries(parts.add, ending["result"]["parts"], partial(self._queue.add_parts, project, job))
            await self._finish_run(project, job)
            return
        await with_retries(jobs.update, job, **ending)
        log("job ended", job=job, state=ending["state"])
        if ending["state"] == "waiting":
            await self._requeue(partial(self._queue.add_job, project, job))

    async def _do_part(self, project: int, job: int, part: int) -> None:
        parts, found = JobParts(self._database, job), await with_retries(Jobs(self._database, project).get, job)
        if found.unfinished and (taken := await with_retries(parts.count_start, part)):
            reply: ChildReply = {"error": CRASHED}
            if taken.starts <= MAX_STARTS:
                reply = await self._in_child(project, found, part, taken.cases, isolated=taken.starts == MAX_STARTS)
            if "again" in reply or ("error" in reply and taken.starts < MAX_STARTS):
                await with_retries(parts.count_start, part, -1 if "again" in reply else 0)
                log("part handed back", job=job, part=part)
                await self._requeue(partial(self._queue.add_parts, project, job, [part]))
                return
            if "error" in reply:
                await with_retries(fail_cases, self._database, project, found, taken.cases, reply["error"])
            await with_retries(parts.finish, part, reply.get("stops", []))
            log("part failed" if "error" in reply else "part done", job=job, part=part, cases=len(taken.cases))
            if part % _PARTS_BETWEEN_INDEXES == 0:
                await with_retries(refresh_index, self._database, project, found)
        await self._finish_run(project, job)

    async def _in_child(self, project: int, job: Job, part: int, cases: list[int], isolated: bool) -> ChildReply:
        """A run's parts share a process and its limits. A last try gets its own, so no other part can crash it."""
        child = None if isolated else self._by_job.get(job.id)
        if not (child and child.is_open) and (child := self._start("parts", project, job)) and not isolated:
            self._by_job[job.id] = child
        if child is None:
            return {"again": True}
        reply = await child.do(part, cases)
        if isolated or "again" in reply:
            child.close()
        asyncio.get_running_loop().call_later(_SECONDS_IDLE + 0.1, self._close_if_idle, child)
        return reply

    def _close_if_idle(self, child: Child) -> None:
        if child.idle_seconds > _SECONDS_IDLE:
            child.close()

    def _start(self, what: Literal["job", "parts"], project: int, job: Job) -> Child | None:
        if self._ending.is_set():
            return None
        child = Child(what, project, job)
        self._children = {each for each in self._children if not each.ended.done()} | {child}
        self._by_job = {id: each for id, each in self._by_job.items() if each.is_open}
        return child

    async def _requeue(self, enqueue: Callable[[Connection], None]) -> None:
        """A worker that is shutting down first stops taking jobs, or it would be given the same one again."""

        def store() -> None:
            with self._database.writing() as connection:
                enqueue(connection)

        if self._ending.is_set():
            await self._drained.wait()
        await with_retries(store)

    async def _finish_run(self, project: int, job: int) -> None:
        if (stops := await with_retries(JobParts(self._database, job).stops)) is not None:
            found = await with_retries(Jobs(self._database, project).get, job)
            if found.unfinished:
                await with_retries(finish_run, self._database, project, found, stops)
                log("job ended", job=job, state="done")
