"""Drafts, their edits, their sets and their sheets."""

import pytest
from support.labelling import write_sheet
from support.projects import TONE
from support.servers import word_judge
from support.writer import Writer


@pytest.fixture
def ids(project, serve):
    project.write("fees.md", "A permit costs $40 a year.")
    project.spec(
        cases=None,
        knowledge=["fees.md"],
        embeddings="none",
        writer=serve(Writer()).as_judge(),
        target={"url": serve(lambda request: "Fine.").url, "body": {"q": "{{input}}"}},
        judges={"j": serve(word_judge).as_judge()},
        rubrics=[TONE],
    )
    return [case["id"] for case in project("generate", "cases", "--count", 6, "--json").json["cases"]]


def stored(project):
    return project("cases", "--json").json["cases"]


def exported(project):
    project("cases", "export", "cases.csv")
    return project.sheet("cases.csv")


def test_only_approved_cases_are_run_and_sets_are_scored_apart(project, ids):
    assert "No case is approved" in project.error()
    project("cases", "reject", ids[0])
    project("cases", "approve", "--all")
    project("cases", "edit", ids[1], ids[2], "--add-to", "Hard ones")
    project("cases", "edit", ids[2], "--remove-from", "main")
    summary = project.run()
    assert (summary["cases"], summary["sets"]["hard ones"]["cases"]) == (4, 2)


def test_an_edit_is_a_new_version_and_leaves_earlier_runs_alone(project, ids):
    project("cases", "approve", ids[0])
    before = stored(project)[0]["input"]
    assert "awaiting approval: 5 cases" in project.run()["notes"][-1]
    project("cases", "edit", ids[0], "--input", "How much?", "--tag", "topic=fees")
    case = stored(project)[0]
    assert (case["input"], case["tags"]["topic"], case["version"]) == ("How much?", "fees", 3)
    assert project.rows()[0]["input"] == before
    assert "How much?" in project("cases", "list", ids[0]).out


@pytest.mark.parametrize("name", ["cases.csv", "cases.xlsx"])
def test_an_untouched_sheet_changes_nothing(project, ids, name):
    project("cases", "edit", ids[0], "--input", "=1+1\r\n你好 ", "--reference", "007")
    project("cases", "export", name)
    assert project("cases", "import", name, "--json").json == {"new": 0, "changed": 0, "unchanged": 6}


def test_a_sheets_edits_join_what_changed_since(project, ids):
    rows = exported(project)
    project("cases", "approve", "--all")
    rows[0]["reference"], rows[1]["tag: style"] = "Forty dollars.", ""
    name = write_sheet(project, [*rows, {"input": "Is it free?", "status": " Approved"}], delimiter=";")
    assert project("cases", "import", name, "--json").json == {"new": 1, "changed": 2, "unchanged": 4}
    cases = stored(project)
    assert (cases[0]["reference"], cases[1]["style"], cases[6]["sets"]) == ("Forty dollars.", None, ["main"])
    assert {case["status"] for case in cases} == {"approved"}
    project("cases", "reject", cases[6]["id"])
    assert project("cases", "import", name, "--json").json["unchanged"] == 7


@pytest.mark.parametrize(
    ("change", "message"),
    [({"status": "ok"}, "is no status"), ({"input": ""}, "has no input"), ({"reference": "Mine"}, "also been changed")],
)
def test_a_bad_row_is_named_and_nothing_is_read(project, ids, change, message):
    rows = exported(project)
    project("cases", "edit", ids[1], "--reference", "Theirs")
    error = project.error("cases", "import", write_sheet(project, [rows[0] | {"status": "approved"}, rows[1] | change]))
    assert "row 3" in error and message in error
    assert stored(project)[0]["status"] == "draft"


def test_approving_a_sheet_leaves_what_was_rejected(project, ids):
    rows = exported(project)
    project("cases", "reject", ids[0])
    for sheet in rows, [{"id": row["id"], "input": row["input"]} for row in rows], [{"input": "Is it free?"}]:
        project("cases", "import", write_sheet(project, sheet), "--approve")
    assert [case["status"] for case in stored(project)] == ["rejected"] + ["approved"] * 6


def test_a_new_line_break_is_an_edit(project, ids):
    row = exported(project)[0]
    row["input"] = row["input"].replace(" ", "\n", 1)
    project("cases", "import", write_sheet(project, [row]))
    assert stored(project)[0]["input"] == row["input"]


def test_a_clash_in_a_row_with_no_id_names_a_remedy_that_works(project, ids):
    def sheet(reference, id=""):
        return write_sheet(project, [{"id": id, "input": "Is it free?", "reference": reference}])

    for reference in "Yes.", "No.":
        project("cases", "import", sheet(reference))
    id = stored(project)[6]["id"]
    assert id in project.error("cases", "import", sheet("Never."))
    project("cases", "import", sheet("Never.", id))
    assert stored(project)[6]["reference"] == "Never."


def test_a_tag_is_one_tag_however_it_is_spelt(project, ids):
    project("cases", "edit", ids[0], "--tag", "Style=terse", "--tag", "Topic=fees")
    project("cases", "edit", ids[1], "--tag", "topic=hours")
    assert stored(project)[0]["style"] == "terse"
    assert [row["tag: Topic"] for row in exported(project)[:2]] == ["fees", "hours"]
    assert project("cases", "import", "cases.csv", "--json").json["unchanged"] == 6


def test_no_condition_or_id_is_passed_over(project, ids):
    assert "twice" in project.error("cases", "reject", "--where", "set=hard", "--where", "set=main")
    assert "has no case" in project.error("cases", "reject", "")
    project("cases", "reject", ids[0])
    assert "Changed 1 case." in project("cases", "approve", "--where", "Status=rejected").out


def test_unread_edits_are_not_written_over(project, ids):
    rows = exported(project)
    write_sheet(project, [rows[0] | {"status": "rejected"}], "cases.csv")
    assert "would be lost" in project.error("cases", "export", "cases.csv")
    project("cases", "import", "cases.csv")
    assert exported(project)[0]["status"] == "rejected"


def test_the_sheet_serves_as_a_case_file_with_only_its_approved_rows(project, ids):
    project("cases", "approve", *ids[:2])
    exported(project)
    project.spec(name="elsewhere", cases="cases.csv").run()
    assert [row["case"] for row in project.rows()] == ids[:2]


def test_drafts_work_on_postgresql(postgres, project, ids):
    project("cases", "approve", "--all")
    assert project.run()["answered"] == 6
