"""Record a store of each kind as this version writes it: `python -m support.release VERSION`, in tests/."""

import gzip
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import chdir, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from support.labelling import label, sample_rows
from support.postgres import SEARCHED, Cluster
from support.projects import TONE, Project
from support.servers import Response, Server, word_judge
from support.team import Team, secret_in
from support.tuning import cases, model
from support.writer import Writer

RELEASES = Path(__file__).parents[1] / "releases"
SECRET, KEY = "the secret of the recorded stores, and of no others", "a-key-for-no-service"
READINGS = ["results 1", "results 2", "compare 1 2", "disagreements --run 1", "tune tone --show", "cases", "personas"]


def readings(project):
    found = {each: project(*each.split(), "--json", status=None).json for each in READINGS}
    del found["tune tone --show"]["prompt_file"]  # A path.
    return found | {f"rows {run}": project.rows("--run", run) for run in "12"}


def _respond(request):
    wanted = request.json["response_format"]["json_schema"]["schema"]["properties"]
    if "Answer 7 is" in request.prompt and "claims" in wanted:
        return Response("Not now", 500)
    return (word_judge if "claims" in wanted else model if {"label", "faults"} & {*wanted} else _WRITER)(request)


_WRITER = Writer()


def _fill(project, server):
    """Labels here are given by a rule, and verdicts by a stand-in."""
    project.write(
        "docs/hours.md", "# Hours\n\nThe office opens at nine in the morning, and closes at five, on every weekday."
    )
    judges = {"j": server.as_judge(retries=0), "overlap": "builtin:overlap"}
    project.cases(cases(70)).spec(
        about="A desk.", knowledge="docs", embeddings="builtin", judges=judges, rubrics=["accuracy", TONE]
    )
    project.run(status=3)
    label(project, sample_rows(project, 60), "--reviewer", "rule-1")
    project("tune", "tone")
    project.cases([each | {"topic": "ré\N{SNOWMAN}"} for each in cases(12)]).run(status=3)
    project("generate", "personas", "--count", 2, "--approve")
    project("generate", "cases", "--count", 2, status=None)
    team = Team(project)
    team.admin.invite("reviewer", "rule-2").call(
        "POST", "/runs/2/labels", {"case": "3", "rubric": "tone", "label": "rude", "origin": "sample"}
    )
    team.admin.post("/keys", name="OPENAI_API_KEY", value=KEY)
    token = secret_in(team.admin.send("/account/tokens", name="kept"))
    team.admin.post("/runs/forecast")
    team.stop()
    return {"token": token, "readings": readings(project)}


def record(home):
    home.mkdir(parents=True)
    os.environ.update(JURYBOX_SECRET_KEY=SECRET, LOGNAME="rule-1")
    with closing(Cluster()) as cluster, closing(Server(_respond)) as server:
        for kind, url in (("sqlite", ""), ("postgresql", cluster.new_database())):
            os.environ["JURYBOX_DATABASE_URL"] = url
            with TemporaryDirectory() as folder, chdir(folder):
                project = Project(Path(folder))
                expected = _fill(project, server)
                if url:
                    dump = subprocess.check_output(
                        [shutil.which("pg_dump", path=SEARCHED), "--no-owner", url], text=True
                    )
                else:
                    project("archive", home / "archive.zip")
                    with closing(sqlite3.connect(".jurybox/jurybox.db")) as connection:
                        dump = "\n".join(connection.iterdump())
                files = {name: Path(name).read_text() for name in ("jurybox.yaml", "cases.jsonl", "docs/hours.md")}
            (home / f"{kind}.json.gz").write_bytes(
                gzip.compress(json.dumps({"dump": dump, "files": files, **expected}).encode())
            )


if __name__ == "__main__":
    record(RELEASES / sys.argv[1])
