import re
import sqlite3
from contextlib import closing

import pytest
from fastapi.testclient import TestClient

from jurybox.web.app import create_app
from jurybox.web.server import open_server


@pytest.mark.slow
def test_a_label_records_sources_that_arrived_after_the_page_was_opened(project, monkeypatch):
    monkeypatch.setattr("jurybox.store.rows.run_indexes._TIMES_AS_LONG", 1e6)
    project.write("docs/fees.md", "The fee is $40.")
    project.outputs("The fee is $40.").spec(knowledge="docs", judges=["builtin:overlap"]).run()
    with closing(sqlite3.connect(project.folder / ".jurybox/jurybox.db")) as connection:
        connection.executescript("DELETE FROM evidence; DELETE FROM verdicts")

    server, review = open_server(project.folder), f"/p/{project.folder.name}/runs/1/review"
    with closing(server.workspace), TestClient(create_app(server), "http://127.0.0.1") as browser:
        browser.get(review).raise_for_status()
        project.run("--resume")
        item = f"{review}/0?rubric=accuracy&queue=sample&reviewer=Ann"
        seen = re.search(r"[0-9a-f]{12}-\d+", browser.get(item).text)[0]
        browser.post(item, json={"reviewer": "Ann", "value": "Accurate", "seen": seen}).raise_for_status()

    project.write("docs/fees.md", "The fee is $55.")
    sample = project.run()["rubrics"]["accuracy"]["sample"]
    assert (sample["measured"], sample["outdated"]) == (0, 1)
