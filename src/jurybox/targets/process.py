"""Start the application for the length of a run."""

import asyncio
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from jurybox.calls.shared import Shared
from jurybox.errors import JuryboxError
from jurybox.spec.targets import HttpTarget
from jurybox.spec.templates import fill_text


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


async def start_application(settings: HttpTarget, folder: Path, port: int, shared: Shared) -> None:
    """Run the `start` command, with no shell, and wait until the target's address takes connections."""
    values = {"python": sys.executable, "port": port}
    command = [fill_text(word, values.get, shared.secrets) for word in settings.start or []]
    address = urlsplit(fill_text(settings.url, values.get, shared.secrets))
    log = shared.closing.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    try:
        process = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    except OSError as error:
        raise JuryboxError(f"Cannot run the target's `start` command: {error.strerror}.") from error
    shared.closing.callback(_stop, process)
    deadline = time.monotonic() + settings.timeout
    while process.poll() is None and time.monotonic() < deadline:
        try:
            _, connection = await asyncio.open_connection(address.hostname, address.port or address.scheme)
        except OSError:
            await asyncio.sleep(0.05)
        else:
            connection.close()
            return
    log.seek(0)
    said = shared.secrets.hide(log.read().decode(errors="replace"))[-1_000:]
    raise JuryboxError(f"The target's `start` command did not come to listen at {settings.url}.\n{said}".strip())


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(5)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
