"""Checks that need no judge, and the presets that read a reference."""

import json

import pytest
from support.labelling import sample_rows
from support.projects import TONE
from support.servers import completion, word_judge

SCHEMA = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer", "minimum": 1}}}
CELLS = {"Must say": "a.b", "all": '["x", "y"]', "most": "2", "shape": '{"type": "array"}', "latency": 1.5}
CELLS["many"] = "1,000"


@pytest.mark.parametrize(
    ("check", "passing", "failing"),
    [
        ({"contains": "the Refund"}, ["The\nrefund is due"], ["a refund"]),
        ({"contains": [30, "days"]}, ["30 days"], ["30 weeks"]),
        ({"contains": "{{must_say}}"}, ["say a.b"], ["{{must_say}}"]),
        ({"contains": "{{ all }}"}, ["y x"], ["x"]),
        ({"not_contains": ["sorry", "{{tags.must_say}}"]}, ["Yes"], ["SORRY", "a.b", " "]),
        ({"regex": r"\[\d{1,2}\]"}, ["See [12]."], ["See [a]."]),
        ({"regex": "^{{must_say}}!$"}, ["a.b!"], ["axb!"]),
        ({"json_schema": SCHEMA}, ['{"n": 1}', '```json\n{"n": 2}\n```'], ['{"n": 0}', "{}", "n: 1"]),
        ({"json_schema": "{{shape}}"}, ["[1]"], ["1"]),
        ({"max_words": 2}, ["It's well-known –", "你好"], ["a b c", "你好吗"]),
        ({"max_words": "{{many}}"}, ["a " * 1_000], ["a " * 1_001]),
        ({"max_words": "{{most}}"}, ["a b"], ["a b c"]),
        ({"max_latency": 1.5, "contains": "a"}, ["a"], ["b"]),
        ({"max_latency": 1}, [], ["a"]),
    ],
    ids=lambda value: str(value)[:60],
)
def test_a_check_passes_and_fails_the_right_answers(project, check, passing, failing):
    found = project.spec(rubrics=[{"name": "rule", **check}]).outputs(*passing, *failing, **CELLS).run()
    assert [row["verdict"] for row in project.rows()] == ["pass"] * len(passing) + ["fail"] * len(failing)
    assert found["median_latency"] == 1.5 and "latency" not in project.rows()[0]["tags"]


@pytest.mark.parametrize(
    ("check", "cells", "cause"),
    [
        ({"contains": "{{must_sey}}"}, CELLS, "case 0 has nothing under `must_sey`. Did you mean `must say`?"),
        ({"contains": ""}, {}, "`rubrics[0].contains"),
        ({"regex": "("}, {}, "not a regular expression"),
        ({"json_schema": {"type": "text"}}, {}, "not a JSON schema"),
        ({"max_words": "{{must_say}}"}, CELLS, "not a number"),
        ({"max_latency": 1}, {}, "need a `latency` column"),
        ({"max_latency": 1}, {"latency": "slow"}, "must be in seconds"),
        ({"max_latency": 1}, {"latency_ms": "1,200"}, "could be 1200 or 1.200 ms"),
        ({"contains": "a", "match": "exact"}, {}, "Give either `match`"),
    ],
)
def test_a_check_that_cannot_be_made_is_refused_before_the_run(project, check, cells, cause):
    assert cause in project.spec(rubrics=[{"name": "rule", **check}]).outputs("a", **cells).error()


@pytest.mark.slow
def test_a_schema_is_never_fetched_and_a_slow_pattern_ends(project, serve):
    server = serve(lambda request: "{}")
    rubrics = [{"name": "shape", "json_schema": {"$ref": server.url}}, {"name": "slow", "regex": r"^(\d|\d\d)+\1\D"}]
    found = project.spec(rubrics=rubrics).outputs("1" * 80).run(status=3)
    assert (sorted(each["cause"] for each in found["failures"]), server.requests) == (["timeout", "unreadable"], [])


def test_checks_do_not_hide_refusals_from_the_gate(project):
    project.spec(rubrics=[{"name": "short", "max_words": 9}]).outputs("Sorry, I don't know.").run()
    assert "1 of 1 answer refuse" in project("check", status=1).out


def first_label(request):
    labels = request.json["response_format"]["json_schema"]["schema"]["properties"]["label"]["enum"]
    return completion({"reason": "r", "label": labels[0]})


@pytest.mark.parametrize(
    ("rubric", "shown", "hidden"),
    [
        ("correctness", ["OUTPUT", "REFERENCE"], ["CONTEXT", "KNOWLEDGE"]),
        ("retrieval", ["CONTEXT", "REFERENCE"], ["OUTPUT", "KNOWLEDGE"]),
        (TONE | {"knowledge": True}, ["OUTPUT", "REFERENCE", "CONTEXT", "KNOWLEDGE"], []),
        (TONE, ["OUTPUT", "REFERENCE", "CONTEXT"], ["KNOWLEDGE"]),
    ],
)
def test_judges_and_reviewers_see_what_the_rubric_is_about(project, serve, rubric, shown, hidden):
    server = serve(first_label)
    project.write("docs/a.md", "The fee is KNOWLEDGE.")
    project.cases([{"input": "The fee?", "output": "OUTPUT", "reference": "REFERENCE", "context": "CONTEXT"}])
    project.spec(judges={"j": server.as_judge()}, rubrics=[rubric], knowledge="docs", embeddings="none").run()
    (request,) = server.requests
    assert [each for each in (*shown, *hidden) if each in request.prompt] == shown
    assert all(each in str(sample_rows(project, 1)) for each in shown)


def test_the_presets_name_the_column_that_they_lack(project, serve):
    project.spec(judges={"j": serve(word_judge).as_judge()}, rubrics=["correctness"]).outputs("a")
    assert "no `reference`" in project.error()
    assert "no context" in project.spec(rubrics=["retrieval"]).outputs("a", reference="a").error()


def test_a_rule_is_added_in_the_browser(project, site):
    project.spec(rubrics=[{"name": "short", "max_words": 9}]).outputs('{"n": 0}', '{"n": 1}')
    site.post("/rubrics", check="json_schema", check_value=json.dumps(SCHEMA), check_name="shape")
    site.post("/rubrics", check="contains", check_value="1", check_name="one")
    site.post("/rubrics", 400, check="regex", check_value="(", check_name="broken")
    assert [each["jury_score"] for each in project.run()["rubrics"].values()] == [1, 0.5, 0.5]
    assert b"50% of 2 answers pass" in site.get("/runs/1").data


def test_any_one_reference_is_enough_and_an_empty_list_asks_for_nothing(project):
    project.spec(rubrics=[{"name": "rule", "contains": ["{{reference}}", "{{also}}"]}])
    project.outputs("It is NYC.", "In New York.", "Boston.", reference=["NYC", "New York"], also=[]).run()
    assert [row["verdict"] for row in project.rows()] == ["pass", "pass", "fail"]


def test_a_citation_in_a_cell_is_not_a_list(project):
    project.spec(rubrics=[{"name": "rule", "contains": "{{cites}}"}])
    project.outputs("It is due [1].", "It is 1 fee.", cites="[1]").run()
    assert [row["verdict"] for row in project.rows()] == ["pass", "fail"]
