"""Who may get in, which project a folder reaches, and where a key may go."""

import json
import os
import re
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from support.labelling import answer, judged
from support.projects import TONE, Project
from support.servers import word_judge
from support.team import PASSWORD, secret_in

import jurybox
from jurybox.project.project import open_project
from jurybox.project.settings import remove_judge, save_judge
from jurybox.spec.keys.saved import SavedKeys

pytestmark = pytest.mark.slow
MEMBERS = "/p/test/people"


def test_joining_acts_or_says_why_not_and_removal_ends_a_persons_links(project, team, both_stores):
    started = team()
    admin = started.admin
    admin.start_project("Test")
    group, bo = admin.link("reviewer", uses=5), started.stranger()
    bo.send(group, name="Bo", password=PASSWORD)
    viewer = admin.link("viewer")
    assert "a reviewer already" in bo.send(viewer)["said"]
    assert bo.send(admin.link("owner", name="bo"))["said"] == "You are now an owner."
    bo.get("/settings")

    unused, made, other = admin.link("owner", name="Bo"), bo.link("viewer"), admin.link("viewer", name="Cy")
    said = admin.post("/people/role", id=admin.id_of("Bo", MEMBERS), then="remove")["said"]
    assert re.search("reviewer link of .* no longer works, because Bo could have used it.* Make a new one", said)
    assert "because Bo made it" in said
    for link in (group, viewer, unused, made):
        bo.send(link, 404)
    assert "owner link for Bo no longer works" in admin.get("/record").text
    started.stranger().send(other, password=PASSWORD)

    member = urlsplit(secret_in(admin.send("/people/invite", standing="member"))).path
    assert bo.send(member)["said"] == "You are now a member."
    bo.start_project("His own")


def test_a_removed_account_stays_removed_and_its_projects_are_told(project, team):
    admin = (started := team()).admin
    admin.start_project("Test")
    admin.invite("viewer", "Bo")
    id, waiting = admin.id_of("Bo"), admin.link("owner", name="Bo")
    admin.send("/people/change", id=id, then="remove")
    assert "Bo was removed from the server" in admin.get("/record").text
    for stale in ({"standing": "admin"}, {"then": "reset"}):
        assert "has been removed" in admin.send("/people/change", 400, id=id, **stale)["error"]
    started.stranger().send(waiting, 404, name="Bo again", password=PASSWORD)
    reset = urlsplit(secret_in(admin.send("/people/change", id=id, then="restore"))).path
    started.stranger().send(reset, password=PASSWORD)
    started.signed_in("Bo").get(status=404)


def test_a_named_link_works_though_another_team_has_the_name(project, team):
    started = team()
    started.member("Sam")
    started.admin.start_project("Test")
    link, sam = started.admin.link("viewer", name="Sam"), started.stranger()
    assert "join under another name" in sam.request("GET", link).text
    assert sam.send(link, name="Sam Lee", password=PASSWORD)["go"] == "/p/test"
    started.signed_in("Sam").get(status=404)


def test_a_folder_reaches_only_its_own_project_in_a_shared_store(
    project, serve, postgres, team, monkeypatch, tmp_path_factory
):
    team().admin.start_project("Theirs")
    judge = serve(word_judge)
    judged(project, judge, [answer(1)])
    id = re.search(r"^id: (\S+)", (project.folder / "jurybox.yaml").read_text(), re.MULTILINE)[1]

    checkout = Project(shutil.copytree(project.folder, tmp_path_factory.mktemp("ci") / "checkout"))
    monkeypatch.chdir(checkout.folder)
    assert checkout.run()["run"] == "2"
    assert "belongs to the project `test`" in checkout.spec(name="Copied", id=id).error("export", "rows.csv")

    monkeypatch.chdir((other := Project(tmp_path_factory.mktemp("other"))).folder)
    other.cases([answer(2)]).spec(judges={"j": judge.as_judge()}, rubrics=[TONE])
    assert "may be another team's" in other.spec(name="Theirs").error("run")
    for command in (["run"], ["run", "--queue"], ["export", "rows.csv"]):
        refusal = " ".join(other.spec(name="test").error(*command).split())
        assert f'add `id: "{id}"`' in refusal
    assert other.spec(id=re.search(r"add `id: (p-\w+)`", refusal)[1]).run()["run"] == "1"
    assert [row["case"] for row in other.rows()] == ["2"]


def test_a_folder_keeps_its_own_runs_after_a_shared_store_gave_it_an_id(project, serve, monkeypatch):
    judged(project, serve(word_judge), [answer(1)])
    with monkeypatch.context() as shared:
        shared.setenv("JURYBOX_DATABASE_URL", f"sqlite:///{project.folder / 'shared.db'}")
        assert "Added an `id`" in project("run").err
        for _ in range(2):
            given = {"project": "notebook", "judges": ["builtin:overlap"]}
            found = jurybox.evaluate([{"input": "Q", "output": "A.", "context": "A."}], **given)
        assert found.summary.run == "2"
    assert project.run()["run"] == "2"

    renamed = project.spec(name="Renamed", id=None)
    for _ in range(2):
        hint = re.search(r"set `id: \"(.+)\"` in", " ".join(renamed.error("results").split()))
    assert project.spec(id=hint[1]).results()["run"] == "2"


def test_the_applications_key_goes_only_to_its_origin(project, site, serve):
    first, second = (serve(lambda request: "Fine.") for _ in range(2))
    project.inputs("Q").spec(judges={"j": serve(word_judge).as_judge()}, rubrics=[TONE])

    def tried(url, **fields):
        form = {"kind": "url", "url": url, "body": '{"q": "{{input}}"}', "then": "try", **fields}
        reply = site.post("/application", seen=site.seen("/application"), **form)
        site.finished({"id": reply["go"].rpartition("=")[2]})
        return reply["said"]

    shown = "Authorization: Bearer ${TARGET_AUTHORIZATION}\nX-Team: desk"
    tried(first.url, key="sk-for-the-first")
    assert tried(f"{first.url}/v2", headers=shown) == ""
    assert first.requests[-1].headers["Authorization"] == "Bearer sk-for-the-first"
    assert "is not sent to the new address" in tried(second.url, headers=shown)
    assert (second.requests[0].headers["Authorization"], second.requests[0].headers["X-Team"]) == (None, "desk")

    target = {"url": second.url, "body": {"q": "{{input}}", "key": "${TARGET_AUTHORIZATION}"}}
    assert "was not entered for" in project.spec(target=target).error()
    assert "to be entered again" in site.get("/settings").text
    assert len(second.requests) == 1

    project.spec(target={"url": first.url, "body": {"q": "{{input}}", "api_key": "sk-written-out"}})
    spec = site.call("GET", "/spec")
    moved = {**spec, "text": spec["text"].replace(first.url, second.url)}
    assert f"belongs to {first.url}" in site.call("PUT", "/spec", moved, 400)["error"]
    form = {"kind": "url", "url": second.url, "untouched": "body"}
    assert "belongs to" in site.post("/application", 400, seen=site.seen("/application"), **form)["error"]
    site.call("PUT", "/spec", {**moved, "text": moved["text"].replace("(hidden)", "sk-written-out")})


def test_a_judge_keeps_its_key_within_its_origin(project, site, serve):
    judge = serve(word_judge)
    project.outputs("Fine.").spec(judges={"j": judge.as_judge(base_url=judge.url, api_key="${K}")}, rubrics=[TONE])
    file = SavedKeys(project.folder).file
    assert file.is_relative_to(Path(os.environ["XDG_CONFIG_HOME"]))
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps({"K": "saved-by-the-first-release"}))
    form = {"judge": "j", "provider": "compatible", "model": "m", "rubrics": "tone", "votes": "yes"}
    site.post("/jury/save", seen=site.seen("/jury"), base_url=f"{judge.url}/v1", **form)
    project.run()
    assert judge.requests[0].headers["Authorization"] == "Bearer saved-by-the-first-release"
    moved = site.post("/jury/save", seen=site.seen("/jury"), base_url=serve(word_judge).url, **form)
    assert "is not sent to the new address" in moved["said"]


def test_a_written_out_key_follows_a_judge_to_another_origin_only_if_it_is_typed_again(project, site):
    project.outputs("Fine.").write(
        "jurybox.yaml",
        "name: test\ncases: cases.jsonl\nrubrics: [empathy]\njudges:\n"
        "  a: &first {model: 'openai:m', base_url: 'http://127.0.0.1:1/v1', api_key: 'sk-shared-by-two'}\n"
        "  b: {<<: *first}\n"
        "  j: {model: 'openai:m', base_url: 'http://ana:p&ss-word@127.0.0.1:1/v1', api_key: sk-written-out}\n",
    )
    with open_project() as opened:
        remove_judge(opened, "a", None)
    assert "p&ss-word" not in site.get("/jury").text.replace("&amp;", "&")
    with open_project() as opened:
        assert opened.spec.judges["b"].api_key == "sk-shared-by-two"
        assert "p&ss-word" in opened.spec.judges["j"].base_url
        save_judge(opened, "j", {"base_url": "http://127.0.0.1:2/v1", "api_key": "sk-written-out"}, None)
    with open_project() as opened:
        assert opened.spec.judges["j"].api_key == "sk-written-out"
