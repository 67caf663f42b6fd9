"""`diagnose`, and the loop from a failure to its fix."""

import re

import pytest
from support.manual import follows
from support.servers import completion
from support.writer import Writer

PERMIT, POOL = "A parking permit costs $40 a year.", "The swimming pool opens at 9 on Sunday."
OUTDATED = {"q17", "q20", "q21", "q25", "q36", "q50", "q55", "q56", "q57", "q58", "q62"}
PLANTED = {
    "not_in_knowledge": ("How do I get a fishing licence?", "A fishing licence takes 5 days.", POOL),
    "made_up": ("How do I get a parking permit?", f"{PERMIT} This takes 45 business days.", PERMIT),
    "not_retrieved": ("What does a parking permit cost?", "A parking permit costs $10 a year.", POOL),
    "not_followed": ("How much is a parking permit?", "A parking permit costs $20 a year.", PERMIT),
    "conflicting_source": ("Parking permit price?", "A parking permit costs $30 a year.", PERMIT.replace("40", "30")),
}


def planted(project, with_context=True):
    project.write("docs/parking.md", PERMIT)
    project.write("docs/pool.md", POOL)
    rows = [(cause, *case) for cause, case in PLANTED.items()] + [("sound", "When does the pool open?", POOL, POOL)]
    project.cases(
        {"id": id, "input": asked, "output": said, "context": [found] * with_context} for id, asked, said, found in rows
    )
    project.spec(knowledge="docs", judges=["builtin:overlap"]).run()


def causes(project):
    found = project("diagnose", "--json").json["rubrics"]["accuracy"]
    return {case: group["id"].partition(":")[2] for group in found["causes"] for case in group["cases"]}, found


def test_each_cause_is_told_from_the_evidence(project):
    planted(project)
    by_case, found = causes(project)
    assert by_case == {cause: cause for cause in PLANTED}
    assert sum(each["cost"] for each in found["causes"]) == pytest.approx(
        1 - project.results()["rubrics"]["accuracy"]["jury_score"]
    )
    assert [(each["id"], each["answers"]) for each in found["documents"]] == [("document:parking.md", 3)]


def test_without_context_it_says_what_cannot_be_told(project):
    planted(project, with_context=False)
    by_case, found = causes(project)
    assert sorted(by_case.values()) == [*["in_knowledge"] * 3, "made_up", "not_in_knowledge"]
    assert "cannot tell" in found["notes"][0]


def test_a_link_to_a_page_is_no_evidence_and_a_theme_is_a_subject(project):
    project.write("docs/pool.md", f"# Pool\n\n{POOL}\n\n## See also\n\n* [Fishing licence](/a)\n* [Postal vote](/b)")
    asked = [f"I don't know at all, I only want a fishing licence {n}" for n in range(3)] + ["Postal vote?"]
    cases = [{"input": each, "output": "It takes 45 business days.", "context": [POOL]} for each in asked]
    project.spec(knowledge="docs", judges=["builtin:overlap"]).cases(cases).run()
    by_case, found = causes(project)
    assert list(by_case.values()) == ["not_in_knowledge"] * 4
    assert [each["id"] for each in found["themes"]] == ["theme:fishing"]


def test_advice_must_cite_its_groups_own_cases(project, serve):
    def writer(request):
        groups = re.findall(r"(?s)# Group (\d+).*?Id: (\w+)", request.prompt)
        said = {"name": "Wrong fees", "where": "prompt", "suggestion": "Quote the page."}
        return completion(
            {"groups": [{"id": id, **said, "cases": [case if id == "1" else "invented"]} for id, case in groups]}
        )

    planted(project)
    project.spec(writer=serve(writer).as_judge())
    _, found = causes(project)
    advised = [each for each in [*found["causes"], *found["documents"], *found["themes"]] if each["advice"]]
    assert [set(each["advice"]["cases"]) <= set(each["cases"]) for each in advised] == [True]

    # A call may cost $0.02 and does cost $0.01, so a cap that covers both rubrics allows only one.
    dear = serve(writer).as_judge(price={"input": 0, "output": 1_000}, max_tokens=20)
    project.spec(writer=dear, rubrics=["accuracy", {"name": "short", "max_words": 1}]).run()
    capped = project("diagnose", "--json", "--max-cost", 0.025).json
    assert capped["usage"]["calls"] == 1 and "cap" in capped["rubrics"]["short"]["notes"][-1]


@pytest.mark.slow
def test_cases_like_a_group_stay_out_of_the_headline(project, serve):
    planted(project)
    project("diagnose", "--save", "not_followed")
    project.cases([{"id": "not_followed", "input": PLANTED["not_followed"][0], "output": PERMIT}])
    assert project.run()["sets"]["regressions"]["rubrics"]["accuracy"]["jury_score"] == 1
    writer = serve(Writer())
    project.spec(writer=writer.as_judge(), target={"url": serve(lambda request: POOL).url, "body": {"q": "{{input}}"}})
    drafted = project("diagnose", 1, "--like", "not_followed", "--count", 3, "--json").json["cases"]
    assert [each["sets"] for each in drafted] == [["regressions"]] * 3
    assert PLANTED["not_followed"][0] in writer.requests[0].prompt
    project("cases", "approve", "--all")
    assert (project.run()["cases"], project.results()["sets"]["regressions"]["cases"]) == (1, 4)


def check_the_demo(demo, shown):
    """It finds its planted faults, and its labels show what the judges miss."""
    assert "Answered: The judges pass 98%" in shown
    assert "On `answered`, its labeller would pass about 7" in shown
    assert (demo.folder / "report.html").exists() and (demo.folder / "sample.xlsx").exists()
    rows = [row for row in demo.rows() if row["rubric"] == "accuracy"]
    faulty = {row["case"] for row in rows if row["case"] in OUTDATED or "application online" in row["output"]}
    flagged = {row["case"] for row in rows if row["verdict"] != "Accurate"}
    assert (len(rows), len(faulty)) == (120, 25)
    assert len(flagged & OUTDATED) >= 8 and len(flagged & faulty) >= 22 and len(flagged - faulty) <= 4


@pytest.mark.model
@follows("docs/start/tutorial.md")
def test_the_tutorial_works_as_it_is_written(reader):
    shown = reader.run("jurybox demo")
    reader.run("cd jurybox-demo")
    check_the_demo(demo := reader.project, shown)
    assert causes(demo)[0]["q21"] == "conflicting_source"  # The old page has a price where the new one says "free".
    for command in ("jurybox diagnose", "jurybox run --compare", "jurybox check"):
        reader.run(command)
        reader.quotes()
    by_case, _ = causes(demo)
    assert (by_case["q32"], by_case["q59"]) == ("not_in_knowledge",) * 2  # The fishing licence and the postal vote.

    demo.write("app.py", (demo.folder / "app.py").read_text("utf-8").replace("UNSURE = True", "UNSURE = False"))
    mended = demo.run()["rubrics"]
    assert mended["accuracy"]["jury_score"] > 0.9 and mended["answered"]["jury_score"] > 0.9
    assert "not that of case" in demo.error("label", "sample-model-labelled.csv")
