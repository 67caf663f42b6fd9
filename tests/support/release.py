"""Record a store of each kind as this version writes it: `python -m support.release VERSION`, in tests/."""

import gzip
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import chdir, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from pytest import MonkeyPatch

from support import improving
from support.labelling import answer, label, sample_rows
from support.postgres import SEARCHED, Cluster
from support.projects import TONE, Project
from support.provider import Provider
from support.refunds import conversation, turn_judge
from support.servers import Response, Server, always, word_judge
from support.team import Team, secret_in
from support.tuning import cases, model
from support.writer import Writer

RELEASES = Path(__file__).parents[1] / "releases"
SSO_ADDRESS = "rule-3@example.org"
SECRET, KEY = "the secret of the recorded stores, and of no others", "a-key-for-no-service"
READINGS = [
    *(f"{command} {run}" for run in (1, 2, 3, 4, 5, 7, 8, 9) for command in ("results", "rows")),
    *("compare 1 2", "disagreements --run 1", "tune tone --show", "improve tone --show", "cases", "personas", "runs"),
]
PAIRWISE = {"name": "kinder", "pairwise": True, "criteria": "Which answer is kinder?"}
_WRITER, _IMPROVING = Writer(), improving.models("Be KIND.", "Be CALM.")


def readings(project, commands=READINGS):
    """What each of these commands gives. `rows 1` is an export of run 1."""
    found = {}
    for command in commands:
        name, *rest = command.split()
        found[command] = (
            project.rows("--run", *rest) if name == "rows" else project(name, *rest, "--json", status=None).json
        )
        if name in ("tune", "improve"):
            found[command].pop("prompt_file", None)  # A path.
    return found


def _respond(request):
    if request.json["model"] == "app" or "You improve the prompt" in request.prompt:
        return _IMPROVING(request)
    wanted = request.json["response_format"]["json_schema"]["schema"]["properties"]
    if "Answer 7 is" in request.prompt and "claims" in wanted:
        return Response("Not now", 500)
    if "turn" in wanted:
        return turn_judge(request)
    if "<answer position" in request.prompt:
        return always("first")(request)
    if re.search(r"<answer>A\d+ is", request.prompt):
        return _IMPROVING(request)
    return (word_judge if "claims" in wanted else model if {"label", "faults"} & {*wanted} else _WRITER)(request)


def _sample(project, size):
    Path("sample.csv").unlink()
    return sample_rows(project, size)


def _add_other_kinds_of_run(project, server):
    """Runs 3 to 9: conversations, a weighted sample of traffic, pairs, a deleted run, and a search for a prompt."""
    project.cases(conversation(n, wrong=n == 1) for n in range(100, 104))
    project.spec(judges={"j": server.as_judge(retries=0)}, rubrics=["solved"]).run("--name", "agent")
    marked = [row | {"first wrong turn for solved": "7" * (row["case"] == "101")} for row in _sample(project, 4)]
    label(project, marked, by=lambda row: "Not solved" if row["case"] == "101" else "Solved", rubric="solved")

    logged = (answer(n, rude=n % 12 == 0) | {"time": "2027-01-04T09:00:00Z"} for n in range(200, 320))
    project.cases(logged).spec(rubrics=[TONE]).run("--sample", 120)
    label(project, _sample(project, 20))
    assert len({row["sample_chance"] for row in project.rows() if row["sample_label"]}) > 1, "It is not weighted."

    project.cases({"id": n, "input": f"Q{n}", "output_a": "No.", "output_b": f"Yes, {n}."} for n in range(400, 404))
    project.spec(rubrics=[PAIRWISE]).run()
    label(project, _sample(project, 4), by=lambda row: "first", rubric="kinder")

    project.cases(answer(n) for n in range(500, 503)).spec(rubrics=[TONE]).run()
    project("delete", "--run", 6, "--yes")
    project("delete", "--case", 403, "--yes")

    project.write("system.md", improving.ORIGINAL)
    project.cases(map(improving.case, range(600, 636)))
    project.spec(target={**server.as_judge(model="openai:app"), "system_prompt": "system.md"}).run()
    project("improve", "tone")


def _fill(project, server, provider):
    """Labels here are given by a rule, and verdicts by a stand-in."""
    project.write(
        "docs/hours.md", "# Hours\n\nThe office opens at nine in the morning, and closes at five, on every weekday."
    )
    usual = {"judges": {"j": server.as_judge(retries=0), "overlap": "builtin:overlap"}, "rubrics": ["accuracy", TONE]}
    project.cases(cases(70)).spec(about="A desk.", knowledge="docs", embeddings="builtin", **usual)
    project.run(status=3)
    label(project, sample_rows(project, 60), "--reviewer", "rule-1")
    project("tune", "tone")
    project.cases([each | {"topic": "ré\N{SNOWMAN}"} for each in cases(12)]).run(status=3)
    _add_other_kinds_of_run(project, server)
    project.spec(**usual)
    project("generate", "personas", "--count", 2, "--approve")
    project("generate", "cases", "--count", 2, status=None)
    team = Team(project, port=provider.jurybox_port)
    team.admin.invite("reviewer", "rule-2").call(
        "POST", "/runs/2/labels", {"case": "3", "rubric": "tone", "label": "rude", "origin": "sample"}
    )
    provider.add("rule-3", SSO_ADDRESS)
    signing_on = team.stranger()
    signing_on.request("GET", provider.approve(signing_on.send("/sso/start")["go"], "rule-3"), status=303)
    signing_on.send("/sso/join", name="rule-3")
    team.admin.post("/keys", name="OPENAI_API_KEY", value=KEY)
    token = secret_in(team.admin.send("/account/tokens", name="kept"))
    team.admin.post("/runs/forecast")
    runs = team.admin.call("GET", "")["runs"]
    team.stop()
    return {"token": token, "runs": runs, "signed_on": [SSO_ADDRESS], "readings": readings(project)}


def record(home):
    home.mkdir(parents=True)
    os.environ.update(JURYBOX_SECRET_KEY=SECRET, LOGNAME="rule-1", JURYBOX_SSO_DOMAINS="example.org")
    with (
        closing(Cluster()) as cluster,
        closing(Server(_respond)) as server,
        closing(Provider(MonkeyPatch())) as provider,
    ):
        for kind, url in (("sqlite", ""), ("postgresql", cluster.new_database())):
            os.environ["JURYBOX_DATABASE_URL"] = url
            with TemporaryDirectory() as folder, chdir(folder):
                project = Project(Path(folder))
                expected = _fill(project, server, provider)
                if url:
                    dump = subprocess.check_output(
                        [shutil.which("pg_dump", path=SEARCHED), "--no-owner", url], text=True
                    )
                else:
                    project("archive", home / "archive.zip")
                    with closing(sqlite3.connect(".jurybox/jurybox.db")) as connection:
                        dump = "\n".join(connection.iterdump())
                names = "jurybox.yaml", "cases.jsonl", "docs/hours.md", "system.md"
                files = {name: Path(name).read_text() for name in names}
            (home / f"{kind}.json.gz").write_bytes(
                gzip.compress(json.dumps({"dump": dump, "files": files, **expected}).encode())
            )


if __name__ == "__main__":
    record(RELEASES / sys.argv[1])
