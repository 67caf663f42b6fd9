"""Store a cycle's steps as they are taken. Tuning a judge and improving the application's prompt both do."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import TypeVar

from jurybox.calls.usage import Usage
from jurybox.errors import JuryboxError
from jurybox.generate.requests import Entry, WriterRequest
from jurybox.generate.writer import Writer
from jurybox.project.project import Project
from jurybox.store.tunings import Cycle, StepKind

T = TypeVar("T")


class StageInterrupted(Exception):
    """The calls stopped before a stage was done. The verdicts that arrived are cached."""


class CycleStages:
    """`cycle` always has the steps that have been stored so far."""

    def __init__(self, project: Project, cycle: Cycle) -> None:
        self.project, self.cycle = project, cycle

    def start(self) -> None:
        """Store the cycle, if it is new."""
        if not self.cycle.id:
            self.cycle = self.project.tunings.start(self.cycle.rubric, self.cycle.plan)

    def add(self, *steps: tuple[StepKind, dict[str, object]]) -> None:
        self.cycle = self.project.tunings.add(self.cycle, *steps)

    @contextmanager
    def counting(self) -> Iterator[Usage]:
        """What the block's calls use is stored, even if they stop early."""
        usage = Usage()
        try:
            yield usage
        finally:
            self.add(("usage", asdict(usage)))


async def ask_writer(writer: Writer, request: WriterRequest, read: Callable[[Entry], T], usage: Usage) -> T:
    """A failure only interrupts the cycle, so that the same command can go on from there."""
    try:
        return await writer.required(writer.ask(request, read, usage))
    except JuryboxError as error:
        raise StageInterrupted(str(error)) from None


def usage_of(cycle: Cycle) -> Usage:
    total = Usage()
    for each in cycle.all("usage"):
        total.add(Usage(**each))
    return total
