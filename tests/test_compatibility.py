"""What a release offered, and what it stored. Nothing in tests/releases is ever changed or removed."""

import gzip
import json
import multiprocessing
import os
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest
from support.interface import RECORDED, interface
from support.postgres import SEARCHED
from support.release import KEY, RELEASES, SECRET, readings
from support.team import Person

from jurybox.server.workspace import StoredWorkspace
from jurybox.store.content import texts
from jurybox.store.database import Database
from jurybox.store.server.identities import Identities

RELEASED = sorted(each.name for each in RELEASES.iterdir() if each.is_dir())
# Notes that are written afresh for each reading, and now say the same in other words.
REWORDED = {
    "The cases differ: 0 added and 58 removed, counting an edited one as both. "
    "Only the 12 cases that the runs share are compared.": (
        "Only the 12 cases that are the same in both runs are compared. "
        "The others are left out: 0 added and 58 removed."
    ),
    "The held-out rows are now spent. Another cycle needs fresh labels.": (
        "The final test has used up its labels. To tune again, label more answers."
    ),
}


@pytest.mark.slow
def test_the_public_interface_only_grows():
    recorded, now = set(RECORDED.read_text("utf-8").splitlines()), set(interface())
    assert sorted(recorded - now) == [], "Released programs use these."
    assert sorted(now - recorded) == [], "To offer these for good, run: python tests/support/interface.py"


def differences(then, now, place=""):
    """Fields may be added."""
    if isinstance(then, dict) and isinstance(now, dict):
        return [each for name in then for each in differences(then[name], now.get(name, "missing"), f"{place}/{name}")]
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [
            each for at, pair in enumerate(zip(then, now, strict=True)) for each in differences(*pair, f"{place}/{at}")
        ]
    return [] if now == (pytest.approx(then, abs=1e-6) if isinstance(then, float) else then) else [(place, then, now)]


def changed_readings(project, then):
    return differences(then["readings"], readings(project, then["readings"]))


def recorded(version, kind):
    text = gzip.decompress((RELEASES / version / f"{kind}.json.gz").read_bytes()).decode()
    for old, new in REWORDED.items():
        text = text.replace(old, new)
    then = json.loads(text)
    if version == "0.1.0":  # It gave no change here, though ten random labels hold for both runs.
        change = {
            "difference": 0.0,
            "low": -0.3566602,
            "high": 0.3566602,
            "corrected": True,
            "labels": 10,
            "paired": 12,
        }
        then["readings"]["compare 1 2"]["rubrics"]["tone"] |= change
        then["readings"]["results 2"]["rubrics"]["tone"]["baseline"]["change"] = change
        # It also counted tuning's 138 calls, of 100 tokens in and 10 out, as run 1's.
        usage = then["readings"]["results 1"]["usage"]
        for name, each in {"calls": 1, "input_tokens": 100, "output_tokens": 10}.items():
            usage[name] -= 138 * each
    return then


def open_released(project, request, monkeypatch, version, kind):
    then = recorded(version, kind)
    for name, text in then["files"].items():
        project.write(name, text)
    if kind == "sqlite":
        with closing(sqlite3.connect(project.write(".jurybox/jurybox.db", ""))) as connection:
            connection.executescript(then["dump"])
    else:
        monkeypatch.setenv(
            "JURYBOX_DATABASE_URL", url := request.getfixturevalue("cluster").new_database(migrated=False)
        )
        command = [shutil.which("psql", path=SEARCHED), "-v", "ON_ERROR_STOP=1", url]
        subprocess.run(command, input=then["dump"].encode(), check=True, stdout=subprocess.DEVNULL)
    return then


@pytest.mark.parametrize("version", RELEASED)
@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
@pytest.mark.slow
def test_a_released_store_opens_whole(project, team, request, monkeypatch, version, kind):
    then = open_released(project, request, monkeypatch, version, kind)
    assert changed_readings(project, then) == []

    monkeypatch.setenv("JURYBOX_SECRET_KEY", SECRET)
    started = team(first=False)
    assert Person(started.port, token=then["token"]).call("GET", "")["runs"] == then.get("runs", ["1", "2"])
    assert "/review" in started.signed_in("rule-2").get(status=303).headers["Location"]
    assert "Entered the key" in started.admin.get("/record").text
    assert started.admin.call("GET", "/jobs/1")["state"]
    with closing(StoredWorkspace(project.folder, database := Database(project.folder))) as workspace:
        assert workspace.open("test").secrets().get("OPENAI_API_KEY") == KEY
        assert [each.address for each in Identities(database).linked().values()] == then.get("signed_on", [])


@pytest.mark.parametrize("version", RELEASED)
@pytest.mark.slow
def test_a_released_archive_opens_whole(project, version):
    project("restore", RELEASES / version / "archive.zip")
    assert changed_readings(project, recorded(version, "sqlite")) == []


def die_in_the_migration(folder, environment):
    os.environ.update(environment)
    texts.put_verdicts = lambda *_: os.kill(os.getpid(), signal.SIGKILL)  # By then, the other rows have moved.
    Database(folder)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_migration_that_is_killed_halfway_loses_nothing(project, request, monkeypatch, kind):
    then = open_released(project, request, monkeypatch, "0.1.0", kind)
    given = project.folder, dict(os.environ)
    child = multiprocessing.get_context("spawn").Process(target=die_in_the_migration, args=given)
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL
    assert changed_readings(project, then) == []
