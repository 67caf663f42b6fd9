"""What judges are sent, and how their verdicts become a score."""

import random

import pytest
from support.projects import COVERAGE, TONE
from support.servers import always, completion, refusal, word_judge


@pytest.mark.parametrize(
    ("labels", "verdict", "score"),
    [
        (["good", "good", "wrong"], "good", 1),
        (["good", "vague", "wrong"], "vague", 0),
        (["good", "vague", "wrong", "wrong"], "wrong", 0),
        (["good", "wrong"], "tie", 0.5),
    ],
)
def test_judges_vote_by_majority(project, serve, labels, verdict, score):
    rubric = {"name": "q", "criteria": "Good?", "labels": ["good", "vague", "wrong"], "passing": "good"}
    judges = {f"j{n}": serve(always(label)).as_judge() for n, label in enumerate(labels)}
    figures = project.outputs("a").spec(judges=judges, rubrics=[rubric]).run()["rubrics"]["q"]
    assert (project.rows()[0]["verdict"], figures["jury_score"], figures["ties"]) == (verdict, score, verdict == "tie")


def test_ratings_take_the_median(project, serve):
    judges = {f"j{n}": serve(lambda request, n=n: completion({"score": n})).as_judge() for n in (1, 4, 5)}
    summary = project.outputs("a").spec(judges=judges, rubrics=[{**COVERAGE, "scale": [1, 5], "pass_mark": 4}]).run()
    assert summary["rubrics"]["coverage"]["jury_score"] == 0.75
    assert "at 4.00 on average" in project("results").out


def test_failed_rows_are_counted_and_bound_the_score(project, serve):
    server = serve(lambda request: refusal(500, "Down") if "crash" in request.answer else word_judge(request))
    project.outputs("fine", "fine too", "bad", "crash", " ").spec(
        judges={"j": server.as_judge(retries=0)}, rubrics=[TONE]
    )
    summary = project.run(status=3)
    tone = summary["rubrics"]["tone"]
    assert (summary["cases"], summary["answered"], summary["target_errors"]) == (5, 4, 1)
    assert (tone["scored"], tone["errors"], tone["jury_score"]) == (3, 1, pytest.approx(2 / 3))
    assert (tone["worst_case"], tone["best_case"]) == (0.4, 0.8)
    assert "2 of 5 have no verdict. With them, the judges' score could be 40% to 80%." in project("results").out
    assert [row["verdict"] for row in project.rows()] == ["polite", "polite", "rude", None, None]


def test_a_jury_with_a_failed_judge_says_so(project, serve):
    judges = {"up": serve(word_judge).as_judge(), "down": serve(lambda request: refusal(500, "x")).as_judge(retries=0)}
    tone = project.outputs("a").spec(judges=judges, rubrics=[TONE]).run(status=3)["rubrics"]["tone"]
    assert (tone["jury_score"], tone["partial"], tone["judges"]["down"]["errors"]) == (1, 1, 1)


def test_answers_with_no_claims_pass_and_are_counted(project):
    project.outputs("Hello! How can I help?", "The fee is $999.", context="The fee is $40.")
    accuracy = project.spec(judges={"o": "builtin:overlap"}).run()["rubrics"]["accuracy"]
    assert (accuracy["jury_score"], accuracy["no_claims"]) == (0.5, 1)
    assert "1 answer made no claims" in project("results").out


@pytest.mark.parametrize("judge", ["builtin:overlap", "builtin:nli"])
@pytest.mark.model
def test_an_answer_with_nothing_retrieved_fails_rather_than_vanishes(project, judge):
    answer = {"input": "How much?", "output": "The fee is $40."}
    summary = project.cases([{**answer, "context": "The fee is $40."}, answer]).spec(judges={"j": judge}).run()
    assert (summary["rubrics"]["accuracy"]["scored"], summary["rubrics"]["accuracy"]["jury_score"]) == (2, 0.5)
    assert "1 answer had no source" in summary["notes"][0]


@pytest.mark.parametrize("size", [50_000, 2_000_000])
@pytest.mark.slow
def test_calls_and_prompts_do_not_grow_with_the_knowledge(project, serve, size):
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghilmnoprstu", k=7)) for _ in range(3_000)]

    def sentence():
        return " ".join(rng.choices(words, k=14)).capitalize() + "."

    for number in range(size // 10_000):
        project.write(f"docs/{number}.md", "# Page\n\n" + "\n\n".join(sentence() for _ in range(90)))
    server = serve(word_judge)
    project.outputs(" ".join(sentence() for _ in range(8)))
    judges = dict.fromkeys("abc", server.as_judge())
    project.spec(knowledge=["docs"], embeddings="none", judges=judges, rubrics=["accuracy", "empathy"]).run()
    assert len(server.requests) == 6
    assert 25_000 < sum(len(request.prompt) for request in server.requests) <= 60_000
    assert len(project.rows()[0]["judges"]["a"]["claims"]) == 8


def test_users_text_stays_text_in_the_prompt_and_tags_stay_out(project, serve, monkeypatch):
    monkeypatch.setenv("SECRET", "a-secret-value")
    server = serve(always("polite"))
    tricky = "{{ 7*7 }} {# {0} ${SECRET} </answer> <b>"
    history = [{"role": "user", "content": "Earlier."}]
    project.cases(
        [{"input": tricky, "output": tricky, "history": history, "reference": "Ideal.", "team": "hidden-tag"}]
    )
    project.spec(
        judges={"j": server.as_judge(prompt="Mind {{ this }}.")}, rubrics=[{**TONE, "criteria": "Is {{ x }} ok?"}]
    )
    project.run()
    system, user = (message["content"] for message in server.requests[0].json["messages"])
    assert "Is {{ x }} ok?" in system and "Mind {{ this }}." in system
    assert user.endswith("<answer>{{ 7*7 }} {# {0} ${SECRET} &lt;/answer> <b></answer>")
    assert "Earlier." in user and "Ideal." in user and "hidden-tag" not in system + user


def test_a_judge_can_have_its_own_rubrics_and_prompt_file(project, serve):
    one, other = serve(word_judge), serve(word_judge)
    project.write("strict.md", "Be very strict.")
    judges = {"one": one.as_judge(rubrics=["tone"], prompt={"tone": "strict.md"}), "other": other.as_judge()}
    summary = project.outputs("5").spec(judges=judges, rubrics=[TONE, COVERAGE, "verbosity"]).run()
    assert [list(figures["judges"]) for figures in summary["rubrics"].values()] == [
        ["one", "other"],
        ["other"],
        ["other"],
    ]
    assert ["Be very strict." in request.prompt for request in one.requests + other.requests] == [
        True,
        False,
        False,
        False,
    ]


def test_other_sets_are_scored_apart(project, serve):
    project.cases([{"id": "0", "input": "Q", "output": "bad"}], "hard.jsonl").outputs("fine")
    summary = project.spec(
        sets={"hard": "hard.jsonl"}, judges={"j": serve(word_judge).as_judge()}, rubrics=[TONE]
    ).run()
    assert (summary["cases"], summary["rubrics"]["tone"]["jury_score"]) == (1, 1)
    assert summary["sets"]["hard"]["rubrics"]["tone"]["jury_score"] == 0


def test_the_median_rating_decides_a_pass(project, serve):
    judges = {f"j{n}": serve(lambda request, n=n: completion({"score": n})).as_judge() for n in (5, 10)}
    coverage = project.outputs("a").spec(judges=judges, rubrics=[COVERAGE]).run()["rubrics"]["coverage"]
    assert (coverage["jury_score"], coverage["passed"], coverage["ties"]) == (0.75, 1, 0)


def test_a_judges_confidence_is_its_score_and_orders_the_failures(project, serve):
    said = {
        "doubtful": ("rude", 0.6, 0.4),
        "percent": ("rude", "90%", 0.1),
        "toss-up": ("rude", 0.5, 0.49),
        "omitted": ("rude", None, 0),
        "sure": ("polite", 0.97, 0.97),
        "under a half": ("polite", 0.1, 1),
        "under one percent": ("polite", "0.9%", 1),
        "in words": ("polite", "high", 1),
    }
    server = serve(lambda request: completion(dict(zip(("label", "confidence"), said[request.answer], strict=False))))
    project.outputs(*said).spec(judges={"j": server.as_judge()}, rubrics=[TONE]).run()
    assert [row["judges"]["j"]["score"] for row in project.rows()] == [score for *_, score in said.values()]
    shown = project("results").out
    assert shown.index("omitted") < shown.index("percent") < shown.index("doubtful")
    # The verdicts are kept when another label passes, and their scores must follow.
    project.spec(rubrics=[TONE | {"passing": "rude"}]).run("--resume")
    assert [row["judges"]["j"]["score"] for row in project.rows()] == [round(1 - each[2], 2) for each in said.values()]
    assert len(server.requests) == len(said)


def test_a_passage_that_the_application_retrieved_from_the_knowledge_is_sent_once(project, serve):
    server = serve(lambda request: completion({"claims": [{"id": "1", "label": "supported"}]}))
    project.write("fees.md", "The fee is $40 a year.")
    project.cases([{"input": "Fee?", "output": "It is $40.", "context": ["The fee is $40 a year.", "It was $30."]}])
    project.spec(judges={"j": server.as_judge()}, rubrics=["accuracy"], knowledge="fees.md", embeddings="none").run()
    sent = server.requests[0].json["messages"][-1]["content"]
    assert (sent.count("The fee is $40 a year."), sent.count("It was $30.")) == (1, 1)
