"""Several models and prompts, run together and ranked."""

import html
import re

import numpy as np
import pytest
from support.projects import TONE
from support.servers import completion
from support.web import until

import jurybox
from jurybox.analysis.change import direction_of
from jurybox.analysis.ranking import comparisons_among
from jurybox.stats.intervals import paired_change
from jurybox.stats.paired import allowing_for

RIGHT = {"name": "right", "contains": "yes"}


def model(request):
    """The small model with the terse prompt is wrong on half of the cases, and every other on one."""
    system, user = (each["content"] for each in request.json["messages"])
    number = int(user.split()[-1])
    is_poor = request.json["model"] == "small" and "terse" in system
    return completion("no" if number == 0 or (is_poor and number % 2) else "yes")


@pytest.fixture
def crossed(project, serve):
    server = serve(model)
    project.write("terse.md", "Be terse.")
    project.write("kind.md", "Be kind.")
    target = server.as_judge(model=["openai:small", "openai:large"], system_prompt=["terse.md", "kind.md"])
    target |= {"user_prompt": "{{Plan}} plan: {{question}}", "price": {"input": 0, "output": 5_000}, "max_tokens": 20}
    project.spec(target=target, rubrics=[RIGHT])
    project.cases({"id": n, "question": f"{{{{plan}}}} {n}", "plan": "Gold"} for n in range(40))
    return server


@pytest.mark.slow
def test_two_prompts_by_two_models_end_in_one_table(project, crossed, request):
    out = " ".join(project("run").out.split())
    assert "small+kind (run 2), large+terse (run 3), large+kind (run 4) share the highest score." in out
    assert "may be just as good" not in out
    assert "Clearly worse: small+terse (run 1)." in out and "48% (" in out
    assert {each.json["messages"][1]["content"] for each in crossed.requests} >= {"Gold plan: {{plan}} 7"}

    ranking = project("compare", "small+terse", 2, "LARGE+terse", 4, "--json").json
    assert [each["rubrics"]["right"]["standing"] for each in ranking["runs"]] == ["worse", "best", "tied", "tied"]
    assert all(each["target_cost"] > 0 and each["median_latency"] > 0 for each in ranking["runs"])
    assert [each["name"] for each in project("runs", "--json").json["runs"]] == [
        each["name"] for each in ranking["runs"]
    ]
    page = html.unescape(request.getfixturevalue("site").get("/variants").data.decode())
    assert "Clearly worse: small+terse (run 1)." in page and "openai:large, with prompt" in page


def test_every_result_says_which_model_and_prompt_even_after_the_spec_has_changed(project, crossed):
    found = project.run("--target", "large+kind", "--name", "v2", "--limit", 10)
    assert (found["name"], found["cases"], found["target"]["system_prompt"]) == ("v2", 10, "Be kind.")
    project.write("kind.md", "Be rude.")
    described = project.run("--resume", "v2")["target"]["description"]
    assert described == found["target"]["description"] and "openai:large" in described and "Be kind." in described
    project("export", "report.html")
    for text in (project("results").out, project("runs").out, (project.folder / "report.html").read_text("utf-8")):
        assert described in text
    assert {row["target"] for row in project.rows()} == {described}
    assert jurybox.run(target=lambda input: "yes")["target"]["description"] == "the function <lambda>"


@pytest.mark.slow
def test_a_variant_is_resumed_with_its_own_target_and_one_cap_covers_all(project, crossed):
    runs = project.run("--max-cost", 6, status=3)["runs"]
    assert 0 < sum(each["cost"] for each in runs) <= 6 and not runs[-1]["complete"]
    crossed.requests.clear()
    assert project.run("--resume", "large+terse", "--max-cost", 1_000)["complete"]
    assert {(each.json["model"], each.json["messages"][0]["content"]) for each in crossed.requests} == {
        ("large", "Be terse.")
    }


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"user_prompt": "{{plna}} {{input}}"}, "{{plna}}, which no case has. Did you mean `plan`?"),
        ({"user_prompt": "Hello"}, "the same message"),
        ({"api_key": "${NOT_SET}"}, "NOT_SET"),
    ],
)
def test_a_mistake_in_a_later_variant_costs_no_call(project, crossed, second, cause):
    project.spec(target=None, targets={"a": crossed.as_judge(), "b": crossed.as_judge(**second)})
    assert cause in project.error() and crossed.requests == []
    assert "no target `c`" in project.error("run", "--target", "c")


def test_another_spec_is_run_and_a_variants_key_is_not_stored(project, serve):
    target = {"url": serve(lambda request: "yes").url, "body": {"q": "{{input}}"}, "headers": {"X-Key": "typed-in-key"}}
    project.spec(targets={"a": target, "b": target}, rubrics=[RIGHT]).inputs("Q")
    (project.folder / "jurybox.yaml").rename(project.folder / "other.yaml")
    assert [each["name"] for each in project.run("--spec", "other.yaml", "--name", "may")["runs"]] == ["may+a", "may+b"]
    assert b"typed-in-key" not in project.stored_bytes()


@pytest.mark.slow
def test_labels_rank_the_runs_only_when_every_run_has_them_and_failing_wins_nothing(project):
    def fails_on_hard_cases(input):
        return ["fine"][int(input) % 2]

    targets = {
        "flatters": lambda input: f"bad but sweet {input}",
        "plain": lambda input: f"{'fine' if int(input) % 5 else 'curt'} {input}",
        "fails": fails_on_hard_cases,
    }
    judges = {"j": lambda output: "curt" not in output}
    found = jurybox.evaluate(list(map(str, range(60))), targets=targets, judges=judges, rubrics=[TONE])
    assert "flatters (run 1) scores highest with the judges" in repr(found)
    assert "Some answers or verdicts are missing in: fails" in repr(found)
    for name in targets:
        assert found.ranking().runs[0].rubrics["tone"].standing == "best"
        sample = found[name].sample(60)
        found[name].label(sample.assign(tone=~sample["output"].str.contains("bad")))
    assert [each.rubrics["tone"].standing for each in found.ranking().runs] == ["worse", "best", "tied"]
    assert "plain (run 2) scores highest with your reviewers. fails (run 3) may be just as good." in repr(found)


@pytest.mark.slow
def test_a_run_with_easier_cases_is_not_best_if_another_beats_it_on_those_they_share(project):
    def evaluate(cases, is_fine):
        settings = {"judges": {"j": lambda output: "fine" in output}, "rubrics": [TONE]}
        jurybox.evaluate(list(map(str, cases)), target=lambda input: ["curt", "fine"][is_fine(int(input))], **settings)

    evaluate(range(40), lambda n: n < 24)
    evaluate(range(41), lambda n: False)
    evaluate(range(100), lambda n: n < 40)
    ranking = project("compare", 1, 2, 3, "--json").json
    assert [each["rubrics"]["tone"]["standing"] for each in ranking["runs"]] == ["worse", "worse", "best"]


def test_a_rubric_whose_passing_labels_changed_is_not_ranked(project):
    judges = {"j": lambda output: "fair"}
    for passing in (["good"], ["good"], ["good", "fair"]):
        rubric = TONE | {"labels": ["good", "fair", "bad"], "passing": passing}
        rubrics = [rubric, {"name": "short", "max_words": 5}]
        jurybox.evaluate([{"input": "Q", "output": "A"}], judges=judges, rubrics=rubrics)
    ranking = project("compare", 1, 2, 3, "--json").json
    assert list(ranking["runs"][0]["rubrics"]) == ["short"] and "tone" in ranking["notes"][-1]


@pytest.mark.slow
def test_among_six_variants_a_false_alarm_is_rare_and_a_real_gap_is_found():
    chance, codes = np.random.default_rng(0), np.arange(200)

    def called_worse(rates):
        passes = (chance.random((6, 200)) < np.array(rates)[:, None]).astype(float)
        changes = (paired_change(each - passes[passes.mean(axis=1).argmax()], codes) for each in passes)
        return [direction_of(allowing_for(each, comparisons_among(6, 1))) == "worse" for each in changes]

    assert np.mean([any(called_worse([0.7] * 6)) for _ in range(600)]) <= 0.05
    assert np.mean([called_worse([0.55, *[0.7] * 5])[0] for _ in range(200)]) >= 0.8


def test_a_variant_is_run_from_the_browser(project, crossed, site):
    assert b"large+terse" in site.get("/runs").data
    forecast = site.panel(site.post("/runs/forecast", variant="large+terse"))
    site.post("/runs", **dict(re.findall(r'name="(basis|variant)" value="(.*?)"', forecast)))
    until(lambda: b"Complete" in site.get("/runs").data)
    assert "openai:large, with prompt" in site.get("/runs/1").text and project.results()["name"] == "large+terse"
