import gc
import os
import shutil
from contextlib import closing
from functools import cache

import pytest
import typer
from hypothesis import settings
from support.compiled import share_statements
from support.manual import Reader, stand_in
from support.postgres import SEARCHED, Cluster
from support.projects import Project
from support.servers import Server
from support.team import Team, Worker
from support.web import Site

# Tests already fill every core, and each process would start a thread for each.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A process builds its commands once. Tests run thousands in one.
typer.main.get_command = cache(typer.main.get_command)
share_statements()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Mark what `make quick` leaves out, where a test's fixtures show it."""
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("browser")
        if not {"site", "team"}.isdisjoint(item.fixturenames):
            item.add_marker("slow")
        if "cluster" in item.fixturenames or "postgres" in item.name.partition("[")[2]:
            item.add_marker("postgres")


def pytest_collection_finish():
    gc.freeze()  # What has been imported stays, so the collector need not walk it again and again.


def needs(program, how, path=None):
    """The program's path. Outside CI, the test skips without it."""
    if found := shutil.which(program, path=path):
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


@pytest.fixture(autouse=True)
def models_only_where_marked(request, monkeypatch):
    """`make quick` must work with no download."""
    if not request.node.get_closest_marker("model"):
        for method in ("embeddings.EmbeddingModel.embed", "entailment.EntailmentModel.check"):
            monkeypatch.setattr(f"jurybox.models.local.{method}", lambda *_: pytest.fail("Mark this test `model`."))


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)


@pytest.fixture
def reader(project, serve, monkeypatch):
    return Reader(project, serve(stand_in), monkeypatch)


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


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    # The headless shell is Chromium without its windows, and takes much less CPU time.
    chromium = shutil.which("chromium-headless-shell") or needs("chromium", "apt install chromium-headless-shell")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        options = {"executable_path": chromium, "args": ["--disable-background-networking", "--disable-gpu"]}
        with closing(playwright.chromium.launch(**options)) as started:
            yield started


@pytest.fixture
def page(browser):
    faults = []
    with closing(browser.new_context()) as context:
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield context.new_page()
    assert not faults


@pytest.fixture(scope="session")
def cluster():
    needs("initdb", "apt install postgresql", SEARCHED)
    with closing(Cluster()) as started:
        yield started


@pytest.fixture
def postgres(cluster, monkeypatch):
    """The URL of a database of the test's own, which the store then uses."""
    url = cluster.new_database()
    monkeypatch.setenv("JURYBOX_DATABASE_URL", url)
    return url


@pytest.fixture(params=["sqlite", "postgresql"])
def both_stores(request):
    if request.param == "postgresql":
        request.getfixturevalue("postgres")


@pytest.fixture
def workers(project, postgres, monkeypatch, tmp_path_factory):
    """Starts workers, in a folder that has none of the project's files."""
    monkeypatch.setenv("JURYBOX_ALLOW_HOSTS", "127.0.0.1")
    started = []

    def start():
        started.append(Worker(tmp_path_factory.mktemp("worker")))
        return started[-1]

    yield start
    for each in started:
        each.process.terminate()
    for each in started:
        each.process.wait(30)


@pytest.fixture
def team(project, monkeypatch):
    """Starts a server with accounts."""
    monkeypatch.setenv("JURYBOX_SECRET_KEY", "a secret for the tests, and for nothing else")
    started = []

    def start(first=True, port=0):
        started.append(Team(project, first, port))
        return started[-1]

    yield start
    for each in started:
        each.stop()
        assert [line for line in each.log() if line.get("status") == 500 or "frames" in line] == []
