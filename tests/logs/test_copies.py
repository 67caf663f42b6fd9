"""Logs in the browser, in stores and in archives: no raw row is kept, and no export or erasure goes astray."""

import gzip
import io
import json
import re
import zipfile
from dataclasses import replace
from operator import itemgetter
from pathlib import Path

import pandas as pd
import pytest
from support.conversations import said, used, user

from jurybox.errors import JuryboxError
from jurybox.files.cases import read_cases
from jurybox.files.reading import Reading
from jurybox.progress import Progress
from jurybox.project.case_sets import file_sets
from jurybox.project.deleting.erased_files import without_erased
from jurybox.project.logs import previews
from jurybox.project.project import open_project
from jurybox.spec.paths import STORED_FOLDER
from jurybox.store.deletion import erasure_key

EMAIL, PHONE = "ana.tan@gmail.com", "9123 4567"
SAYS = [{"name": "says", "contains": "call"}]
COLUMNS = {"input": "request.text", "output": "reply"}
ROWS = [
    {"request": {"text": f"Question number {n} about parking, from {EMAIL}"}, "reply": f"I will call {PHONE}"}
    | {"time": f"2027-01-{1 + n % 2:02}T12:00:00Z"}
    for n in range(40)
]


def lines(rows):
    return "".join(json.dumps(each) + "\n" for each in rows).encode()


def details_in(*held):
    return [each for each in (b"ana.tan", PHONE.encode()) if any(each in data for data in held)]


def files_in(folder):
    found = [each.read_bytes() for each in folder.rglob("*") if each.is_file()]
    return [gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data for data in found]


@pytest.mark.slow
def test_an_upload_leaves_only_masked_cases(project, request):
    project.settings = {"name": "test", "rubrics": SAYS}
    project.spec()
    web = request.getfixturevalue("site")
    form = {"columns": "input: request.text\noutput: reply", "sample": "10", "redact": "yes", "until": ""}
    assert "is not a time" in web.post("/cases/logs", 400, **form, since="soon", seen=web.seen("/cases"))["error"]
    web.post("/cases/logs", **form, since="2027-01-02", seen=web.seen("/cases"))
    parquet = pd.DataFrame(ROWS[20:]).to_parquet()
    sent = {"a.jsonl.gz": gzip.compress(lines([*ROWS[:20], {"reply": PHONE}])), "b.parquet": parquet}
    for _ in range(2):
        notes = web.upload("/drafts/case/upload", sent)["said"]
        sent["b.parquet"] = pd.DataFrame(ROWS[20:][::-1]).to_parquet()
    assert "a-and-1-more.masked.jsonl" in notes and "line 21 has no input" in notes
    assert "10 of 20 real requests" in web.get("/cases").text
    run = project.run()
    assert (run["traffic"]["rows"], run["traffic"]["unusable"], run["rubrics"]["says"]["jury_score"]) == (20, 1, 1)
    spec = (project.folder / "jurybox.yaml").read_text()
    project.write("jurybox.yaml", spec + "\ntargets: {old: {function: 'own:old'}, new: {function: 'own:new'}}\n")
    assert re.findall(r'<option value="(\w*)"', web.get("/runs").text) == ["", "old", "new"]
    project.write("jurybox.yaml", spec)
    assert "a name that ends in" in web.upload("/drafts/case/upload", {"jurybox.yaml": lines(ROWS)}, 400)["error"]

    web.post("/cases/logs", columns="", sample="", since="", until="", redact="yes", seen=web.seen("/cases"))
    web.post("/cases/source", then="drop")
    sheet = {"questions.csv": f"id,input\n{EMAIL},Call me on {PHONE}\n".encode()}
    assert ["new" in str(web.upload("/drafts/case/upload", sheet)) for _ in range(2)] == [True, False]
    web.call("POST", "/cases", [{"input": f"Write to {EMAIL}"}], 201)
    web.upload("/drafts/case/upload", {"answers.csv": f"input,output\nHello,{PHONE}\n".encode()})
    web.post("/cases/source", then="copy")
    assert web.call("GET", "/cases")["total"] == 3
    assert details_in(*files_in(project.folder), project.stored_bytes()) == []


@pytest.mark.slow
def test_uploaded_traces_are_masked_unasked_and_give_the_same_cases(project, request):
    raw = gzip.decompress(Path(__file__).with_name("traces").joinpath("pydantic.jsonl.gz").read_bytes())
    project.spec(cases=str(Path(__file__).with_name("traces") / "pydantic.jsonl.gz"))
    with open_project() as opened:
        direct = file_sets(opened, Progress())["main"]
    said = request.getfixturevalue("site").upload("/drafts/case/upload", {"day.jsonl": raw})["said"]
    assert "day.masked.jsonl" in said and not (project.folder / "day.jsonl").exists()
    with open_project() as opened:
        copied = file_sets(opened, Progress())["main"]
    assert [replace(each, group=each.group or each.id) for each in direct] == list(copied)
    assert (copied.traffic.format, copied.traffic.first) == (direct.traffic.format, direct.traffic.first)


@pytest.mark.slow
def test_an_archive_holds_the_masked_sample_in_place_of_the_logs(project, tmp_path_factory, monkeypatch):
    project.write("logs/a.jsonl.gz", gzip.compress(lines(ROWS)))
    talk = [user(f"I am {EMAIL}"), *used("find", {"phone": PHONE}), said("I will call.")]
    project.cases([{"id": "a", "messages": talk}] * 2, "more.jsonl")
    project.spec(cases="logs/*.gz", columns=COLUMNS, sample=5, redact=True, rubrics=SAYS)
    before, rows = project.run()["traffic"], project.rows()
    project.spec(sets={"more": "more.jsonl"})("archive", "all.zip")
    assert details_in(zipfile.ZipFile("all.zip").read("jurybox.db")) == []
    with open_project() as opened:
        original = file_sets(opened, Progress())["more"]
    project("restore", "all.zip", folder := tmp_path_factory.mktemp("restored"))
    monkeypatch.chdir(folder)
    project.folder = folder
    assert project.run()["traffic"] == before
    parts = itemgetter("case", "input", "output", "tags")
    assert list(map(parts, project.rows())) == list(map(parts, rows))
    with open_project() as opened:
        assert list(file_sets(opened, Progress())["more"]) == list(original)
    assert len((folder / "copied/main.jsonl").read_text().splitlines()) == 6


def test_workers_get_the_sample_that_the_flags_chose(project, workers):
    project.write("logs/a.jsonl", lines({"input": each["request"]["text"], "output": each["reply"]} for each in ROWS))
    project.write("own.py", "def bot(input):\n    return 'Asked again'\n")
    project.outputs("Other").spec(redact=True, rubrics=SAYS, target={"function": "own:bot"})
    workers()
    run = project.run("--queue", "--cases", "logs", "--sample", "5", "--replay")
    assert (run["answered"], {row["output"] for row in project.rows()}) == (5, {"Asked again"})
    run = project.run("--queue", "--cases", "logs", "--sample", "5")
    assert (run["answered"], run["traffic"]["rows"], run["traffic"]["source"]) == (5, 40, "logs")
    with open_project() as opened:
        assert details_in(*map(opened.snapshots.content, opened.snapshots.names())) == []


def test_a_shared_server_stores_no_raw_upload_and_erases_from_its_copy(project, team):
    project.spec()
    owner = team().member("Bo")
    owner.start_project("Mine")
    owner.put_spec(name="Mine", rubrics=SAYS, columns=COLUMNS, sample=50, redact=True)
    owner.upload("/drafts/case/upload", {"a.jsonl": lines(ROWS)})
    owner.run()
    case = owner.call("GET", "/runs/1/rows")["items"][0]["case"]
    owner.post("/delete", case=case)
    assert owner.call("GET", "/cases")["total"] == 39 and "39 of 39 real requests" in owner.get("/cases").text
    archive = zipfile.ZipFile(io.BytesIO(owner.get("/archive").data)).read("jurybox.db")
    assert details_in(project.stored_bytes(), archive) == []


@pytest.mark.parametrize("cases", ["logs", "logs/**/*.jsonl*", "**/*.jsonl*"])
def test_folders_and_patterns_take_no_export_and_are_searched_after_an_erasure(project, cases):
    project.write("logs/a.jsonl.gz", gzip.compress(lines(ROWS[:1])))
    project.write("logs/deep/b.jsonl", lines([{"request": {"text": "Something else altogether"}, "reply": "Yes"}]))
    project.write(".jurybox/removed/old.jsonl", lines(ROWS))
    assert project.spec(cases=cases, columns=COLUMNS, redact=True, rubrics=SAYS).run()["answered"] == 2
    for name in ("logs/new.jsonl", "logs/deep/b.jsonl", "logs/new/rows.jsonl"):
        assert "would be read as cases" in project.error("export", name)
    project("export", "logs/report.html")
    project("export", "rows.csv")
    case = next(row["case"] for row in project.sheet("rows.csv") if "parking" in row["input"])
    assert "logs/a.jsonl.gz" in (files := project("delete", "--case", case, "--yes", "--json").json["files"])
    assert "logs/deep/b.jsonl" not in files and project.run()["answered"] == 1


def test_a_case_that_only_a_later_variant_has_is_erased_from_a_stored_copy(project):
    rows = [{"id": id, "input": f"Ask {id}", "output": "A", "recorded variant": of} for of, id in ("ax", "bx", "by")]
    data = lines([{"jurybox_copy": "results"}, *rows])
    (_, case) = read_cases(project.write("copy.jsonl", data), reading=Reading(variant="b"))
    kept = without_erased(data, "copy.jsonl", [erasure_key(case.id, case.version)])
    assert (kept.count(b"Ask x"), kept.count(b"Ask y")) == (2, 0)


def test_a_confined_project_follows_no_link_out_of_its_folder(project):
    folder = project.outputs("Private").spec(cases="logs/*.jsonl").folder / STORED_FOLDER
    (folder / "logs").mkdir(parents=True)
    (folder / "logs/a.jsonl").symlink_to(project.folder / "cases.jsonl")
    with open_project() as opened, pytest.raises(JuryboxError, match="outside the project"):
        opened.confined = True
        file_sets(opened.with_spec(opened.spec, folder / "jurybox.yaml"), Progress())


def test_a_large_log_that_grows_is_read_once_for_pages(project, monkeypatch):
    def previewed(rows):
        project.write("cases.jsonl", lines(ROWS[:rows]))
        with open_project() as opened:
            return len(previews.previewed_sets(opened)["main"])

    project.spec(columns=COLUMNS)
    assert [previewed(2), previewed(3)] == [2, 3]
    monkeypatch.setattr(previews, "LARGE", 10)
    assert [previewed(4), previewed(5)] == [4, 4]
