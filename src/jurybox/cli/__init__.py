"""The `jurybox` command. Each command imports its work on use, so that `--help` is quick."""

import io
import os
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from jurybox.cli.console import BAD_INPUT, INTERRUPTED, RedactedStream, complain
from jurybox.errors import JuryboxError
from jurybox.gc_tuning import tune_gc

# The modules that hold commands, in the order in which `--help` lists them.
_MODULES = """setup.init run results export setup.generate setup.drafts setup.prompts setup.probe labels align tune
    compare history check diagnose improve delete serve server"""

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for _name in _MODULES.split():
    app.add_typer(import_module(f"jurybox.cli.{_name}").commands)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("jurybox"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Evaluate an AI application with a jury of model judges. Commands work on jurybox.yaml in the current folder."""


def main() -> None:
    tune_gc()
    # Idle threads of NumPy and SciPy spin for 2^n cycles before they sleep. The default wastes a tenth of a short run.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    # Being told to end is like Ctrl-C: connections close, and a started application is stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A console that is not UTF-8 cannot show every answer.
        sys.stdout.reconfigure(errors="replace")
    sys.stdout, sys.stderr = RedactedStream(sys.stdout), RedactedStream(sys.stderr)
    try:
        app(prog_name="jurybox")
    except JuryboxError as error:
        complain(f"Error: {error}")
        sys.exit(BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
