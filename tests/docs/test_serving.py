"""The pages about the web app and shared servers."""

import json
import re
import shlex
import socket
import tomllib
from urllib.parse import parse_qsl

import pytest
import yaml
from support import ROOT
from support.labelling import answer
from support.manual import follows
from support.projects import Project
from support.team import PASSWORD, Worker
from support.web import until

POLITE = {"name": "tone", "not_contains": "rude"}
CASES = [answer(0), answer(1, rude=True)]


@pytest.mark.slow
@follows("docs/start/web-app.md", "docs/reference/api.md")
def test_the_web_app_opens_and_its_api_is_as_the_page_says(reader, project, monkeypatch):
    project.write("browser", '#!/bin/sh\necho "$1" > opened\n').chmod(0o700)
    monkeypatch.setenv("BROWSER", str(project.folder / "browser"))
    Project(project.folder / "help-desk").cases(CASES).spec(rubrics=[POLITE])
    server, opened = project.start(*shlex.split(reader.take("sh"))[1:], "--port", "0"), project.folder / "opened"
    try:
        reader.address = until(lambda: opened.exists() and opened.read_text().strip().rstrip("/"))
        assert json.loads(reader.run("POST"))["id"] == 1
        follow = reader.take("sh")
        until(lambda: json.loads(reader.execute(follow))["state"] == "done")
        assert json.loads(reader.run("results"))["rubrics"]["tone"]["jury_score"] == 0.5
        paths = json.loads(reader.execute(f"curl {reader.address}/api/v1/openapi.json"))["paths"]
    finally:
        server.terminate()
        server.communicate()

    page = (ROOT / "docs/reference/api.md").read_text("utf-8")
    assert len(paths) > 10
    for path, methods in paths.items():
        short = path.removeprefix("/api/v1").replace("/projects/{slug}", "…").format(run="RUN", id="ID")
        assert [method for method in methods if f"`{method.upper()} {short}`" not in page] == [], path


@follows("docs/guides/deploying.md")
def test_deploying_and_backing_up(reader, project, cluster, team, monkeypatch):
    monkeypatch.setenv("PGHOST", cluster.folder)
    monkeypatch.setenv("PGUSER", "test")
    project.cases(CASES).spec(rubrics=[POLITE])
    assert "The files of `test` are now in the store" in reader.run("jurybox admin", typed=PASSWORD)
    assert [reader.take("sh"), reader.take("sh")] == ["jurybox worker &", "jurybox serve"]
    worker = Worker(project.folder)
    try:
        worker.ready()
        assert team(first=False).admin.request("GET", "/ready").json == {"ready": True, "worker": True}
    finally:
        worker.process.terminate()
        worker.process.wait()

    reader.run("> .env")
    compose = (ROOT / "compose.yaml").read_text("utf-8")
    given = re.findall(r"(?m)^(\w+)=\w{48,}$", (project.folder / ".env").read_text("utf-8"))
    assert {*given} == {*re.findall(r"\$\{(\w+):\?", compose)}
    named = re.findall(r"--(?:rm|scale) (\w+)", " ".join(reader.not_run("docker compose")))
    assert named and {*named} <= {*yaml.safe_load(compose)["services"]}
    (proxy,) = reader.not_run("jurybox.example.org")
    assert re.search(r"reverse_proxy (\S+)", proxy)[1] in compose

    project.run()
    reader.run("pg_restore")
    monkeypatch.setenv("JURYBOX_DATABASE_URL", cluster.url("restored"))
    assert project.results()["rubrics"]["tone"]["jury_score"] == 0.5


@follows("docs/guides/single-sign-on.md")
def test_turning_on_single_sign_on(reader, team):
    (install,) = reader.not_run("python -m pip install")
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    assert re.search(r"\[(\w+)\]", install)[1] in extras
    issuer = f"{reader.server.url}/realms/staff"
    reader.connect(lambda request: {"issuer": issuer, "authorization_endpoint": f"{issuer}/auth"})
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    reader.address = f"http://127.0.0.1:{port}"
    reader.run("JURYBOX_URL")
    reader.address = reader.server.url
    reader.run("JURYBOX_SSO_DOMAINS")
    assert reader.take("sh") == "jurybox serve"
    address, _, query = team(port=port).stranger().send("/sso/start")["go"].partition("?")
    assert (address, dict(parse_qsl(query))["redirect_uri"]) == (
        f"{issuer}/auth",
        f"http://127.0.0.1:{port}/sso/callback",
    )


@follows("docs/guides/teams.md")
def test_moving_a_project(reader, project, monkeypatch):
    project.cases(CASES).spec(rubrics=[POLITE]).run()
    here, from_server, to_folder, to_server = (reader.take("sh") for _ in range(4))
    assert "Wrote `test`" in reader.execute(here)
    with monkeypatch.context() as shared:
        shared.setenv("JURYBOX_DATABASE_URL", f"sqlite:///{project.folder}/shared.db")
        assert "Restored `test`" in reader.execute(to_server)
        (project.folder / "help-desk.zip").unlink()
        reader.execute(from_server.replace("SLUG", "test"))
    reader.execute(to_folder)
    reader.execute("cd FOLDER")
    assert reader.project.results()["rubrics"]["tone"]["jury_score"] == 0.5
