"""Write to the terminal. Users' text stays text: no markup, and no control codes."""

import json
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer
from rich import progress as bars
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from jurybox.errors import JuryboxError
from jurybox.progress import Progress
from jurybox.redaction import redact

if TYPE_CHECKING:
    from jurybox.project.project import Project
    from jurybox.results.run_results import Results

CHECK_FAILED, BAD_INPUT, FAILED_ROWS, INTERRUPTED = 1, 2, 3, 130
Texts = list[str] | None
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
RunOption = Annotated[
    str | None, typer.Option("--run", metavar="RUN", help="A run's name or number. Default: the latest.")
]
RunArgument = Annotated[str | None, typer.Argument(metavar="[RUN]", help="Default: the latest.")]
MaxCost = Annotated[float | None, typer.Option(min=0, help="Stop before it costs more, in dollars.")]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_SECONDS_BETWEEN_LINES = 15


def open_project(folder: Path = Path()) -> AbstractContextManager["Project"]:
    """The project in the folder. Opening one needs most of the library, which is imported only now."""
    from jurybox.project import project

    return project.open_project(folder, complain)


@contextmanager
def open_results(run: str | None) -> Iterator["Results"]:
    """A run's results, in the project of the current folder."""
    from jurybox.results.run_results import load_results

    with open_project() as project:
        yield load_results(project, project.find_run(run))


def pairs(options: Sequence[str] | None) -> list[tuple[str, str]]:
    found = [each.partition("=") for each in options or []]
    if bad := next((each for each in found if not (each[0].strip() and each[1])), None):
        raise JuryboxError(f"Write `{''.join(bad)}` as NAME=VALUE.")
    return [(name.strip(), value.strip()) for name, _, value in found]


class RedactedStream:
    """Hides keys in whatever is printed, such as JSON, a traceback or the output of a target function."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(redact(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def as_rich_text(text: str, style: str = "") -> Text:
    """Keys are hidden here too, since wrapping could break one across lines."""
    return Text(_CONTROL.sub("\ufffd", redact(text)), style)


def say(text: str = "", style: str = "", indent: int = 0) -> None:
    console = Console()
    if console.is_terminal:
        console.print(Padding.indent(as_rich_text(text, style), indent))
    else:  # A log keeps whole lines, so that it can be searched.
        console.print(as_rich_text(" " * indent + text), soft_wrap=True)


def warn(*lines: str) -> None:
    for line in lines:
        say(line, "yellow")


def say_next_steps(steps: Iterable[str]) -> None:
    for number, step in enumerate(steps):
        if not number:
            say("\nNext", "bold")
        say(step, indent=2)


def say_table(columns: Sequence[str], rows: Sequence[Sequence[str]], indent: int = 2) -> None:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for column in columns:
        table.add_column(as_rich_text(column), overflow="fold")
    for row in rows:
        table.add_row(*map(as_rich_text, row))
    console = Console()
    Console(width=None if console.is_terminal else 200).print(Padding.indent(table, indent))


def say_json(value: Any) -> None:
    """The value may be, or hold, typed results."""
    from pydantic_core import to_jsonable_python

    print(json.dumps(value, indent=2, allow_nan=False, default=to_jsonable_python))


def complain(text: str) -> None:
    Console(stderr=True).print(as_rich_text(text, "red"), soft_wrap=True)


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """Show bars on standard error, or a line now and then in a log. What a target function prints goes there too."""
    console = Console(stderr=True)
    display = bars.Progress(
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        console=console,
        disable=not console.is_terminal,
    )
    with redirect_stdout(sys.stderr):
        try:
            yield _Bars(display)
        finally:
            display.stop()


class _Bars(Progress):
    def __init__(self, display: bars.Progress) -> None:
        self._display = display
        self._steps: dict[str, bars.TaskID] = {}
        self._last_line = time.monotonic()

    def start(self, step: str, total: int | None = None) -> None:
        self._steps[step] = self._display.add_task(step, total=total)
        self._display.start()

    def advance(self, step: str, amount: int = 1) -> None:
        if step not in self._steps:
            return
        self._display.advance(self._steps[step], amount)
        task = self._display.tasks[self._steps[step]]
        is_due = task.finished or time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES
        if self._display.disable and amount and is_due:
            self._last_line = time.monotonic()
            print(f"{step}: {task.completed:,.0f} of {task.total or 0:,.0f}", file=sys.stderr)
        if all(each.finished for each in self._display.tasks):
            # Between steps the terminal is free, for the bar of a model's download.
            self._display.stop()
            for finished in self._steps.values():
                self._display.update(finished, visible=False)

    def tell(self, message: str) -> None:
        self._display.console.print(as_rich_text(message), soft_wrap=True)


def option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)
