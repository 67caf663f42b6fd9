"""The gate for CI."""

import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.stats import binomtest
from support.labelling import answer, judged, label, sample_rows
from support.manual import follows
from support.projects import TONE
from support.servers import always, refusal, word_judge

from jurybox.stats.paired import chance_of_rise


def cases(rude):
    return [answer(n, n in rude) for n in range(60)]


def failed(project, *arguments, status=1):
    return [
        each["rule"]
        for each in project("check", "--json", *arguments, status=status).json["findings"]
        if not each["passed"]
    ]


def test_minimums_name_their_score(project, serve):
    judged(project, serve(always("polite")), cases(range(30)))
    assert failed(project, "--min", "Tone=100%", status=0) == []
    assert "no corrected score" in project.error("check", "--min-corrected", "tone=0.8")
    assert "from 0 to 1" in project.error("check", "--min", "tone=80")
    assert "Did you mean `tone`" in project.error("check", "--min", "tnoe=0.8")
    label(project, sample_rows(project, 60))
    assert failed(project.spec(check={"min_corrected": {"tone": 0.51}})) == ["corrected minimum"]
    assert failed(project, "--min-corrected", "tone=0.5", status=0) == []
    assert "no jury's score" in project.error("check", "--min", "tone=0.1")


@pytest.mark.slow
def test_failed_rows_have_a_ceiling_and_nothing_scored_never_passes(project, serve):
    server = serve(lambda request: refusal(400, "No.") if "rude" in request.answer else word_judge(request))
    judged(project, server, cases(range(3)))
    assert failed(project, "--min", "tone=0.9") == ["failed rows"]
    assert failed(project, "--max-failed", "5%", status=0) == []
    assert failed(project, "--max-failed", "5%", "--min", "tone=0.96") == ["minimum"]
    assert "cannot be the baseline" in project.error("check", "--accept")
    assert failed(project, "--max-failed", "1", "--always", "2") == ["must always pass"]
    assert "no case or set" in project.error("check", "--always", "99")
    project.cases([answer(n, True) for n in range(3)]).run(status=3)
    assert failed(project, "--max-failed", "1", "--baseline", "1") == ["scored"]


@pytest.mark.slow
def test_small_drops_add_up_against_a_baseline_that_travels_as_a_file(project, serve):
    judged(project, serve(word_judge), cases([]))
    assert "its own baseline" in project.error("check", "--baseline", "latest")
    project("check", "--accept")
    for broken, status in ((3, 0), (6, 1)):
        shutil.rmtree(project.folder / ".jurybox")
        project.cases(cases(range(broken))).run()
        assert failed(project, "--junit", "out.xml", "--markdown", "out.md", status=status) == ["no drop"] * status
    (failure,) = ElementTree.parse(project.folder / "out.xml").iter("failure")
    assert "fell by 10 points (on inputs like these, probably between -18 and -2)" in failure.get("message")
    assert "**failed** | tone | no drop" in (project.folder / "out.md").read_text()
    project.spec(rubrics=[{**TONE, "criteria": "Is it kind?"}]).run()
    assert "--accept" in project.error("check", "--baseline", "baseline.jsonl")


@pytest.mark.slow
def test_trust_travels_with_the_export(project, serve):
    judges = {"good": serve(word_judge).as_judge(), "soft": serve(always("polite")).as_judge()}
    judged(project, serve(word_judge), cases(range(30)), judges=judges)
    label(project, sample_rows(project, 60))
    project("export", "labelled.jsonl")
    shutil.rmtree(project.folder / ".jurybox")
    project.run()
    assert failed(project, "--min", "tone=0.7", status=0) == []
    assert failed(project, "--min", "tone=0.7", "--trust", "labelled.jsonl") == ["minimum"]


def test_an_application_that_starts_refusing_fails(project):
    project.spec(judges=["builtin:overlap"], rubrics=["accuracy"]).outputs(
        *["It costs $40."] * 12, reference="It costs $40."
    ).run()
    refusing = project.outputs(*["Sorry, I don't know."] * 12, reference="It costs $40.").run()
    assert refusing["rubrics"]["accuracy"]["jury_score"] == 1
    assert failed(project, "--baseline", "1") == ["empty answers", "no rise in empty answers"]
    project.outputs(*["It costs $99."] * 12, reference="It costs $40.").run()
    assert "Unclear: the score rose by 100 points" in project("compare", 3, 2).out


def test_users_text_stays_text_in_the_summaries(project, serve):
    judged(project, serve(word_judge), [{**answer(0, True), "id": "a|<b>@all\x07"}])
    project("check", "--always", "main", "--junit", "out.xml", "--markdown", "out.md", status=1)
    assert "a|<b>@all" in next(ElementTree.parse(project.folder / "out.xml").iter("failure")).get("message")
    assert "a\\|\\<b\\>@\u200ball" in (project.folder / "out.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(("rises", "falls"), [(5, 0), (19, 7), (2, 9)])
def test_the_test_of_a_drop_is_the_exact_one(rises, falls):
    changes = np.array([1.0] * rises + [-1.0] * falls + [0.0] * 50)
    exact = binomtest(rises, rises + falls, alternative="greater").pvalue
    assert chance_of_rise(changes, np.arange(len(changes))) == pytest.approx(exact)
    changes[0] += 1e-6  # Unequal changes are simulated.
    assert exact / 2 - 0.005 <= chance_of_rise(changes, np.arange(len(changes))) <= exact + 0.005


@pytest.mark.slow
@follows("docs/guides/ci.md#pytest")
def test_the_documented_pytest_test_can_pass_and_fail(project, serve, reader):
    names = reader.python()
    judged(project, serve(word_judge), cases(range(6)), check={"min": {"tone": 0.9}})
    names["test_the_application_is_still_good"]()
    project.cases(cases(range(7)))
    with pytest.raises(AssertionError, match="the minimum is"):
        names["test_the_application_is_still_good"]()


@pytest.mark.slow
def test_a_judges_outage_is_no_improvement(project, serve):
    strict = serve(word_judge)
    judged(
        project,
        strict,
        cases(range(10)),
        judges={"strict": strict.as_judge(), "soft": serve(always("polite")).as_judge()},
    )
    strict.respond = lambda request: refusal(400, "No.")
    project.cases({**each, "output": each["output"] + "!"} for each in cases(range(50))).run(status=3)
    assert failed(project) == ["failed rows"]
    assert "can be compared" in project.error("check", "--baseline", "1", "--max-failed", "1", "--junit", "out.xml")
    assert 'failures="1"' in (project.folder / "out.xml").read_text()
    assert project("compare", "--json").json["rubrics"]["tone"]["verdict"] == "unclear"


@pytest.mark.slow
def test_a_baseline_that_could_never_fail_is_an_error(project, serve):
    other = {**TONE, "name": "manner", "criteria": "Is it mannerly?"}
    judged(
        project,
        serve(word_judge),
        [{**each, "group": int(each["id"]) % 4} for each in cases([])],
        rubrics=[TONE, other],
    )
    project.run()
    assert "could ever be significant" in project.error("check", "--baseline", "1")
    project.spec(rubrics=[TONE]).cases(cases([])).run()
    assert "has manner" in project.error("check", "--baseline", "1")
