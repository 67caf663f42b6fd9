"""Whole processes against one stand-in server, at 64 calls at once: CPU, time and memory."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from stand_in import stand_in
from workers import check_out

JURYBOX, AT_ONCE, LATENCY = [str(Path(sys.executable).with_name("jurybox"))], 64, 0.2


class Used(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float


def measure(command, folder):
    started, quiet = time.perf_counter(), {"OTEL_SDK_DISABLED": "true", "LOGFIRE_SEND_TO_LOGFIRE": "false"}
    with Path(folder, "out").open("w") as out:
        process = subprocess.Popen(command, cwd=folder, stdout=out, stderr=subprocess.DEVNULL, env=os.environ | quiet)
    _, process.returncode, used = os.wait4(process.pid, 0)
    assert process.returncode == 0, command
    return Used(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1_000)


def run(cases, base_url, command=None):
    with tempfile.TemporaryDirectory() as folder:
        check_out(folder, cases, base_url, AT_ONCE)
        used = measure(command or [*JURYBOX, "run", "--json"], folder)
        if command is None:
            summary = json.loads(Path(folder, "out").read_text())
            assert summary["usage"]["calls"] == summary["rubrics"]["tone"]["scored"] == cases
        return used


def overhead(peer):
    with stand_in(LATENCY) as base_url:
        commands = {"Jurybox": None} | (
            {"pydantic-evals": [peer, Path(__file__).with_name("peer.py"), base_url]} if peer else {}
        )
        rounds = [{name: run(1_000, base_url, command) for name, command in commands.items()} for _ in range(9)]
        for name in commands:
            used = Used(*map(median, zip(*(each[name] for each in rounds), strict=True)))
            print(f"1,000 verdicts, {name}: {used.cpu:.2f} CPU-seconds, {used.seconds:.1f} s, {used.megabytes:.0f} MB")
        seconds, least = run(10_000, base_url).seconds, 10_000 * LATENCY / AT_ONCE
        print(f"10,000 verdicts: {seconds:.1f} s, {seconds / least - 1:.0%} over the {least:.1f} s that latency allows")
    with tempfile.TemporaryDirectory() as folder:
        print(f"jurybox --help: {median(measure([*JURYBOX, '--help'], folder).seconds for _ in range(9)):.2f} s")


def growth():
    """With a server that does not wait, so that only Jurybox's own time is left."""
    with stand_in(0) as base_url:
        for cases in (10_000, 100_000):
            used = run(cases, base_url)
            wall, cpu = 1_000 * used.seconds / cases, 1_000 * used.cpu / cases
            print(f"{cases:,} cases: {wall:.2f} ms a case ({cpu:.2f} of CPU), {used.megabytes:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["overhead", "growth"])
    parser.add_argument("--peer", help="A Python with pydantic-evals, pydantic-ai-slim[openai] and openai[aiohttp].")
    given = parser.parse_args()
    overhead(given.peer) if given.what == "overhead" else growth()
