"""How fast the web app is on a large run. Needs Chromium and Linux.

The run's rows are made up and written straight into the store. The server, the requests and the key presses are real.
"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from urllib.request import Request, urlopen

import numpy as np
from playwright.sync_api import sync_playwright
from sqlalchemy import delete

from jurybox.calls.usage import Usage
from jurybox.judges.base import accuracy_verdict
from jurybox.judges.claims import Claim, Evidence
from jurybox.knowledge.passages import Passage
from jurybox.project.project import open_project
from jurybox.records import Answer, Case, ClaimVerdict
from jurybox.store import tables
from jurybox.store.rows.trials import Answered, Judged
from jurybox.store.runs import Pins
from jurybox.text import batched

JUDGES = ("one", "two", "three")
TAGS = {"persona": 8, "type": 2, "scope": 2, "language": 4}
SENTENCE = "A permit for zone {:06} costs forty dollars a year, and can be renewed online. "
LATE_ANSWERS = 5_000
STARTS = 5
RESULTS = "/p/large/runs/1"
USED = Usage(1, 900, 90, 0.001)
# From the key press until the frame with the next answer has been drawn.
TIMER = """addEventListener("keydown", (event) => {
  const before = document.querySelector("#item .asked").textContent;
  window.shown = new Promise((resolve) => {
    const look = () => [undefined, before].includes(document.querySelector("#item .asked")?.textContent)
      ? requestAnimationFrame(look) : setTimeout(() => resolve(performance.now() - event.timeStamp));
    requestAnimationFrame(look);
  });
}, true)"""


def fill_store(folder: Path, size: int, seed: int = 0) -> None:
    for _ in filling_store(folder, size, seed):
        pass


def filling_store(folder: Path, size: int, seed: int = 0) -> Iterator[None]:
    """It pauses before each of the last answers, so that pages can be timed while the run is being written."""
    chance, width = random.Random(seed), len(SENTENCE.format(0))
    (folder / "jurybox.yaml").write_text(
        json.dumps({"name": "large", "rubrics": "accuracy", "judges": dict.fromkeys(JUDGES, "openai:m")})
    )
    cases = [
        Case(str(n), f"What does zone {n} cost?", tags={tag: str(chance.randrange(TAGS[tag])) for tag in TAGS})
        for n in range(size)
    ]
    claims = [Claim(n * width, (n + 1) * width - 1, [0, 1, 2]) for n in range(5)]
    evidence = Evidence(claims, [Passage(SENTENCE.format(n) * 6, "fees.md") for n in range(3)]).to_json()
    verdicts = {
        passes: accuracy_verdict([ClaimVerdict(each.start, each.end, label, passes, "A reason.") for each in claims])
        for passes, label in ((True, "supported"), (False, "unsupported"))
    }
    with open_project(folder) as project:
        rows, ids = project.rows, [project.rows.judge_version_id(name, {}) for name in JUDGES]
        pins = Pins(project.spec, "", 1, [], {"accuracy": {name: name for name in JUDGES}})
        run = project.runs.create(pins, {"main": cases})
        order = [each.run_case_id for each in project.run_indexes.load(run).entries]
        early, late = (rows.stream(run, part) for part in (order[:-LATE_ANSWERS], order[-LATE_ANSWERS:]))
        for trials in chain(batched(early, 1_000), batched(late, 1)):
            if len(trials) == 1:
                yield
            rows.add_answers([Answered(each, Answer(SENTENCE.format(each.run_case_id) * 5), USED) for each in trials])
            rows.add_evidence([(each, "", evidence) for each in trials])
            said = [(each, id, (each.run_case_id % 5 > 0) != (chance.random() < 0.1)) for each in trials for id in ids]
            rows.add_verdicts([Judged(each, id, "", verdicts[passed], USED) for each, id, passed in said])
            if len(trials) > 1:  # A real run does so each minute, in which these rows would arrive at 20 a second.
                project.run_indexes.refresh_stored(run)
        project.run_indexes.load(run)  # As a run does at its end.


class Timing(NamedTuple):
    """In milliseconds."""

    wall: float
    cpu: float = float("nan")
    """The server's, which depends far less on what else the machine is doing."""


class Server(NamedTuple):
    origin: str
    pid: int

    def fetch(self, path: str, body: object = None, method: str | None = None) -> bytes:
        data = None if body is None else json.dumps(body).encode()
        with urlopen(Request(self.origin + path, data, {"Content-Type": "application/json"}, method=method)) as reply:
            return reply.read()

    def time(self, path: str, body: object = None) -> Timing:
        started, used = time.perf_counter(), self._cpu_seconds()
        self.fetch(path, body)
        return Timing(1000 * (time.perf_counter() - started), 1000 * (self._cpu_seconds() - used))

    def _cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def serving(folder: Path) -> Iterator[Server]:
    command = [sys.executable, "-m", "jurybox", "serve", str(folder), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            server = Server(re.search(r"http\S+", process.stdout.readline())[0], process.pid)
            server.fetch("/static/base.css")  # The address is printed a moment before the server has started.
            yield server
        finally:
            process.terminate()


def time_first_page(folder: Path, stored_index: bool = True) -> Timing:
    if not stored_index:
        with open_project(folder) as project:
            project.database.execute(delete(tables.stored_indexes))
    with serving(folder) as server:
        return server.time(RESULTS)


def time_during_run(folder: Path, writing: Iterator[None]) -> dict[str, list[Timing]]:
    """Twenty answers a second are stored meanwhile. The run is then finished."""

    def ask() -> dict[str, list[Timing]]:
        firsts = [time_first_page(folder) for _ in range(STARTS)]
        with serving(folder) as server:
            _, *later = (server.time(RESULTS) for _ in range(10))
        return {"first page, during the run": firsts, "later ones, during the run": later}

    with ThreadPoolExecutor() as reader:
        times = reader.submit(ask)
        for _ in writing:
            time.sleep(0 if times.done() else 0.05)
        if not times.done():
            raise SystemExit("The run ended before its pages had been timed. Raise LATE_ANSWERS.")
    return times.result()


def time_pages(server: Server, rounds: int, size: int) -> dict[str, list[Timing]]:
    """Every request follows a new label, so none can be answered with the figures of the one before."""
    api, chance = "/api/v1/projects/large/runs/1", random.Random(0)
    pages = {
        "results": lambda: "",
        "table": lambda: f"/answers?page={chance.randrange(size // 50) + 1}",
        "table, filtered": lambda: f"/answers?view={chance.choice(['failed', 'ties', 'disagreements', 'errors'])}",
        "table, searched": lambda: f"/answers?words=zone+{chance.randrange(1000)}",
        "an answer": lambda: f"/answers/{chance.randrange(size)}",
        "judges": lambda: "/judges",
        "review": lambda: "/review",
        "review, disagreements": lambda: "/review?queue=disagreements",
    }
    times = defaultdict(list)
    server.fetch(RESULTS)
    server.fetch(f"{api}/sample", {"size": 1000}, "PUT")
    sample = iter(json.loads(server.fetch(f"{api}/sample?rubric=accuracy&limit=1000"))["items"])
    for _ in range(rounds):
        for name, path in pages.items():
            case = next(sample)["case"]
            label = "cannot judge" if chance.random() < 0.02 else "Accurate" if (int(case) + 1) % 5 else "Inaccurate"
            sent = {"case": case, "rubric": "accuracy", "reviewer": "A program", "origin": "sample", "label": label}
            times["saving a label"].append(server.time(f"{api}/labels", sent))
            times[name].append(server.time(RESULTS + path()))
    return times


def time_keys(server: Server, presses: int) -> list[Timing]:
    """At two a second, which is faster than anybody reads."""
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto(f"{server.origin}{RESULTS}/review")
        page.locator("#item .asked").wait_for()
        page.evaluate(TIMER)
        times = []
        for _ in range(presses):
            page.wait_for_timeout(500)
            page.keyboard.press("1")
            times.append(Timing(page.evaluate("window.shown")))
        return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="A folder for the project, which is then kept.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (given.keep or Path(scratch)) / "large"
        folder.mkdir(parents=True)
        next(writing := filling_store(folder, given.answers))
        times = time_during_run(folder, writing)
        times["first page"] = [time_first_page(folder) for _ in range(STARTS)]
        times["first page, no stored index"] = [time_first_page(folder, False) for _ in range(STARTS)]
        with serving(folder) as server:
            times |= time_pages(server, 60, given.answers) | {"key to next answer": time_keys(server, 100)}
        times["first page, with labels"] = [time_first_page(folder) for _ in range(STARTS)]
    print(f"{'ms':28}{'n':>5}{'median':>8}{'p95':>8}{'worst':>8}{'median CPU':>12}")
    for name, each in times.items():
        wall, cpu = np.transpose(each)
        spread = "".join(f"{value:8.0f}" for value in np.percentile(wall, [50, 95, 100]))
        print(f"{name:28}{len(each):5}{spread}{np.median(cpu):12.0f}")


if __name__ == "__main__":
    main()
