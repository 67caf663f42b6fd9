"""Evidence from a search service, with the manual's recipes."""

import re
from collections import Counter
from itertools import count
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml
from support.interface import ROOT
from support.manual import follows
from support.projects import TONE
from support.servers import Response, word_judge

RECIPES = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/guides/search.md").read_text("utf-8"))
KEY = "an-elastic-key-0123456789"
PAGES = {"permit": "A permit costs $40 a year.", "library": "The library opens at nine."}


def elasticsearch(request, **more):
    words = request.json["query"]["multi_match"]["query"]
    hits = [{"_id": id, "_source": {"title": id.title(), "body": text}} for id, text in PAGES.items() if id in words]
    return {"timed_out": False, "_shards": {"failed": 0}, "hits": {"hits": hits}, **more}


def searxng(request):
    (words,) = parse_qs(urlsplit(request.path).query)["q"]
    results = [{"url": id, "title": id.title(), "content": text} for id, text in PAGES.items() if id in words]
    return {"results": results, "unresponsive_engines": [["one", "timeout"]] if results else []}


@pytest.fixture
def searching(project, serve, monkeypatch):
    monkeypatch.setenv("ELASTIC_API_KEY", KEY)

    def set_up(respond, *outputs, recipe=0, **changes):
        server, service = serve(respond), yaml.safe_load(RECIPES[recipe])["knowledge"]
        service |= {
            "url": re.sub("http://[^/]+", server.url, service["url"]),
            "requests_per_minute": None,
            "retries": 0,
        }
        project.outputs(*outputs).spec(knowledge=service | changes, judges=["builtin:overlap"], rubrics=["accuracy"])
        return server

    return set_up


@follows("docs/guides/search.md")
def test_the_recipes_work_word_for_word(reader, monkeypatch):
    monkeypatch.setenv("ELASTIC_API_KEY", KEY)
    for service in (elasticsearch, searxng):
        reader.connect(service)
        project = reader.spec(judges=["builtin:overlap"], rubrics=["accuracy"]).outputs(PAGES["permit"])
        assert project.run()["rubrics"]["accuracy"]["jury_score"] == 1


@pytest.mark.parametrize(("recipe", "respond"), [(0, elasticsearch), (1, searxng)])
def test_claims_are_judged_on_what_the_service_found_and_that_is_stored(project, searching, recipe, respond):
    outputs = "A permit costs $40 a year.", "A permit costs $99 a year.", '!images site:a.org "Dogs" are NOT allowed.'
    server = searching(respond, *outputs, recipe=recipe)
    project.run()
    assert [row["verdict"] for row in project.rows()] == ["Accurate", "Inaccurate", "Inaccurate"]
    sent = (each.text or parse_qs(each.path)["q"][0] for each in server.requests)
    assert any("images site a.org Dogs are not allowed" in each for each in sent)
    server.close()
    project("sample", "sample.csv")
    assert (
        sum(
            "A permit costs $40 a year." in "".join(row.values()) and "Permit" in "".join(row.values())
            for row in project.sheet("sample.csv")
        )
        == 2
    )


@pytest.mark.parametrize(
    ("broken", "said"),
    [
        (lambda request: Response(f"No such key: {KEY}", 401), "HTTP 401"),
        (lambda request: elasticsearch(request, timed_out=True, hits={"hits": []}), "is true of its reply"),
        (lambda request: {"error": "No such index"}, "No such index"),
        (
            lambda request: elasticsearch(request, hits={"hits": [{"_source": {"content": "Elsewhere"}}]}),
            "has a `text`",
        ),
        (lambda request: "<html>Sign in</html>", "not JSON. It replied: <html>Sign in"),
    ],
    ids=range(5),
)
def test_a_failed_search_is_an_error_that_a_resume_mends(project, searching, serve, broken, said):
    server = searching(
        lambda request: (broken if "library" in request.text else elasticsearch)(request), *PAGES.values()
    )
    judges = {"overlap": "builtin:overlap", "chat": serve(word_judge).as_judge(rubrics=["tone"])}
    summary = project.spec(judges=judges, rubrics=["accuracy", TONE]).run(status=3)
    accuracy, tone = (summary["rubrics"][name] for name in ("accuracy", "tone"))
    assert (accuracy["scored"], accuracy["jury_score"], tone["scored"]) == (1, 1, 2)
    ((failure),) = summary["failures"]
    assert (failure["cause"], failure["message"][:31]) == ("search", "The search for evidence failed.")
    assert said in failure["message"]
    assert KEY.encode() not in project.stored_bytes()
    server.respond = elasticsearch
    assert project.run("--resume")["rubrics"]["accuracy"]["scored"] == 2
    assert len(server.requests) == 3


def test_a_service_that_always_fails_is_stopped_and_a_written_key_is_not_stored(project, searching):
    outputs = (f"A permit costs ${n}." for n in range(300))
    server = searching(lambda request: Response("Who?", 403), *outputs, headers={"Authorization": f"ApiKey {KEY}x"})
    project.spec(knowledge=[project.settings["knowledge"]])
    summary = project.run(status=3)
    assert summary["stopped"][0].startswith("The search service stopped.") and len(server.requests) < 50
    assert (summary["rubrics"]["accuracy"]["scored"], KEY.encode() in project.stored_bytes()) == (0, False)


def test_the_services_best_hit_is_shown_though_others_share_more_words(project, searching, serve):
    best = "Residents pay forty dollars annually to park."
    texts = [best, *(f"A permit costs nothing in year {n}." for n in range(8)), "A permit costs $40 a year for vans."]
    searching(lambda request: {"texts": texts}, PAGES["permit"], results="texts", failed=None)
    judge = serve(lambda request: Response("Enough", 400))
    project.spec(judges={"j": judge.as_judge()}, rubrics=["accuracy", "answered"])
    project.cases([{"input": "What does a permit cost a year, for vans?", "output": PAGES["permit"]}]).run(status=3)
    assert [(best in each.prompt, texts[-1] in each.prompt) for each in judge.requests] == [(True, True)] * 2


def test_documents_stand_beside_it_and_a_mistake_is_named(project, searching, monkeypatch):
    searching(elasticsearch, "A permit costs $40 a year. Dogs are welcome.")
    project.write("dogs.md", "Dogs are welcome.")
    service = project.settings["knowledge"]
    summary = project.spec(knowledge=["dogs.md", service], rubrics=["accuracy", "answered"]).run()
    assert summary["rubrics"]["accuracy"]["jury_score"] == 1
    monkeypatch.delenv("ELASTIC_API_KEY")
    assert "ELASTIC_API_KEY is not set" in project.error()
    forecast = project.run("--dry-run")
    assert (forecast["searches"], forecast["notes"][0][:41]) == (3, "The search service cannot be called yet. ")
    assert "{{query}}" in project.spec(knowledge=service | {"body": {"q": "{{input}}"}}).error()


def test_a_probe_judges_the_unchanged_answers_on_what_the_service_finds(project, searching):
    searching(elasticsearch, "A permit costs $40 a year.", "The library opens at nine.", "A permit costs $99 a year.")
    project.run()
    (judge,) = project("probe", "--json").json["judges"]
    assert (judge["passed"], judge["failed"]) == (2, 1)
    assert [(each["tried"], each["wrong"]) for each in judge["faults"] if each["change"] == "number"] == [(1, 0)]


def test_a_probe_is_forecast_from_the_run_and_a_search_that_varies_is_not_blamed_on_the_judge(
    project, searching, serve
):
    server = searching(elasticsearch, *PAGES.values())
    judge = serve(word_judge)
    project.spec(judges={"j": judge.as_judge()}).run()
    forecast = project("probe", "--dry-run", "--json").json
    assert len(server.requests) == 2
    hits = ({"hits": [{"_source": {"body": f"{PAGES['permit']} Seen {n} times."}}]} for n in count())
    server.respond = lambda request: elasticsearch(request, hits=next(hits))
    judge.requests.clear()
    (probed,) = project("probe", "--json").json["judges"]
    # Each of the two answers is asked for twice, in the same words.
    assert list(Counter(each.prompt for each in judge.requests).values()).count(2) == 2
    assert [each["tried"] for each in probed["faults"] if each["change"] == "number"] == [1]
    server.respond = elasticsearch
    project.spec(knowledge=[project.write("pages.md", "\n\n".join(PAGES.values())).name], embeddings="none").run()
    assert forecast["verdicts"] == project("probe", "--dry-run", "--json").json["verdicts"]


def test_a_wrong_field_does_not_pass_for_a_search_that_found_nothing(project, searching):
    server = searching(elasticsearch, *PAGES.values(), results="hits.hits[]._source.content")
    assert project.run(status=3)["rubrics"]["accuracy"]["scored"] == 0
    project.spec(knowledge=project.settings["knowledge"] | {"results": "hits.hits[]._source.body"})
    assert project.run("--resume")["rubrics"]["accuracy"]["jury_score"] == 1
    server.respond = lambda request: elasticsearch(request, hits={"hits": []})
    assert any(each.startswith("The search service found nothing in 2 searches.") for each in project.run()["notes"])
    assert "other passages for 2 unchanged answers" in " ".join(project("compare", "--json").json["notes"])


def test_an_answer_whose_search_failed_is_not_judged_or_labelled_as_if_nothing_was_found(project, searching, request):
    server = searching(lambda request: {} if "library" in request.text else elasticsearch(request), *PAGES.values())
    project.run(status=3)
    assert project("sample", "sample.csv", "--json").json["unsearched"] == 1
    items = request.getfixturevalue("site").call("GET", "/runs/1/sample?rubric=accuracy")["items"]
    assert [each["output"] for each in items if each["unsearched"]] == [PAGES["library"]]
    rows = project.sheet("sample.csv")
    assert [row["output"] for row in rows if "sources failed" in row["source passages"]] == [PAGES["library"]]
    project.write("labels.csv", "case,accuracy\n" + "".join(f"{row['case']},Inaccurate\n" for row in rows))
    project("label", "labels.csv", "--random")

    service = project.settings["knowledge"]
    project.spec(knowledge=[project.write("dogs.md", "Dogs are welcome.").name])
    assert "still need evidence from its search service" in project.error("run", "--resume")
    server.respond = elasticsearch
    project.spec(knowledge=service).run("--resume")
    assert [row["human"] for row in project.rows()] == ["Inaccurate", None]
