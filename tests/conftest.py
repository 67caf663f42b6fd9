import os
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings
from support.projects import Project
from support.servers import Server
from support.web import Site

# Tests already fill every core, and each process would start a thread for each.
os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def needs(program, how):
    """The program's path. Outside CI, the test skips without it."""
    if found := shutil.which(program):
        return found
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not on PATH. To get it: {how}")
    return None


@pytest.fixture(autouse=True)
def no_real_services(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "AZURE_", "ANTHROPIC_", "GEMINI_", "GOOGLE_", "AWS_", "JURYBOX_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)


@pytest.fixture
def serve():
    """Starts loopback servers, each answering with a function of the request."""
    servers = []

    def start(respond):
        servers.append(Server(respond))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def site(project):
    started = Site(project)
    yield started
    if "Traceback" in (log := started.stop()):
        pytest.fail(log[-3_000:], pytrace=False)


@pytest.fixture
def page():
    from playwright.sync_api import expect, sync_playwright

    chromium = needs("chromium", "apt install chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        context, faults = browser.new_context(), []
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        expect.set_options(timeout=60_000)
        yield context.new_page()
        browser.close()
    assert not faults


@pytest.fixture
def postgres(monkeypatch):
    """A server of the test's own, which the store then uses."""
    debian = os.pathsep.join(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
    monkeypatch.setenv("PATH", os.environ["PATH"] + os.pathsep + debian)
    initdb, control = (needs(program, "apt install postgresql") for program in ("initdb", "pg_ctl"))
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL will not run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        run = partial(subprocess.run, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)
        run([initdb, "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"])
        run([control, "-D", "data", "-l", "log", "-o", f"-k {folder} -c listen_addresses=''", "start"])
        monkeypatch.setenv("JURYBOX_DATABASE_URL", f"postgresql://test@/postgres?host={folder}")
        yield
        run([control, "-D", "data", "-m", "immediate", "stop"])
