"""The report in a browser, the summary in a terminal, and the command that opens a demo."""

import os
import re
import subprocess
import sys
from urllib.request import urlopen

import pytest
from support.manual import follows
from support.projects import TONE, Project
from support.servers import completion, word_judge
from support.web import until

MARKUP = "</p></details><img src=x onerror=document.title='ran'><script>document.title='ran'</script>"


def test_the_report_marks_claims_beside_their_sources_and_filters(project, page):
    project.write("docs/fees.md", "# Permits\n\nThe permit fee is $40 a year. Apply online.")
    project.outputs("Apply online.", "Apply online. The permit fee is $99 a year.", "")
    project.spec(knowledge="docs", judges={"o": "builtin:overlap"}, rubrics=["accuracy"]).run(status=3)
    project("export", "report.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((project.folder / "report.html").as_uri())
    assert len(requests) == 1
    assert page.inner_text(".headline").startswith("The judges pass 50% of 2 answers (uncorrected), probably")
    first = page.locator(".answer").first
    assert first.locator(".output mark.fail").text_content() == "The permit fee is $99 a year."
    claim = first.locator(".claim").last
    assert claim.locator("cite").text_content() == "fees.md, Permits"
    assert claim.locator("mark.quote").text_content() == "The permit fee is $40 a year."
    page.select_option("#show", "error")
    assert page.locator(".answer:visible .question").all_text_contents() == ["Q2"]
    page.select_option("#show", "")
    page.fill("#search", "$99")
    assert page.inner_text("#shown") == "1 of 3"


def test_users_text_stays_text_in_the_report(project, serve, page):
    judge = serve(lambda request: completion({"reason": MARKUP, "label": "rude"})).as_judge()
    project.cases([{"id": MARKUP, "input": MARKUP, "output": MARKUP, "reference": MARKUP, "<i>": MARKUP}])
    project.spec(name=MARKUP, about=MARKUP, judges={MARKUP: judge}, rubrics=[{**TONE, "name": MARKUP}]).run()
    project("export", "report.html")
    page.goto((project.folder / "report.html").as_uri())
    assert (page.title(), page.locator("img").count()) == (f"{MARKUP}, run 1", 0)
    assert page.text_content(".output") == MARKUP


def test_users_text_stays_text_in_the_terminal(project, serve):
    project.outputs("bad [/bold] :smile: \x1b[2J").spec(judges={"j": serve(word_judge).as_judge()}, rubrics=[TONE])
    printed = project("run").out
    assert "bad [/bold] :smile: " in printed and "\x1b" not in printed


@pytest.mark.slow
@follows("docs/guides/conversations.md#conversations-and-agents")
def test_the_agent_demo_finds_its_fault_and_mending_it_is_proved(project, monkeypatch, reader):
    assert "Your refund of £45 is on its way" in reader.run("jurybox demo --agent")
    demo = Project(project.folder / "jurybox-agent-demo")
    monkeypatch.chdir(demo.folder)
    rows = demo.rows()
    accuracy, tools = ([row["verdict"] in ("Inaccurate", "fail") for row in rows[at::2]] for at in (0, 1))
    assert accuracy == tools and sum(tools) == 22
    code = (demo.folder / "agent.py").read_text("utf-8")
    demo.write("agent.py", re.sub("ACTS_ON = .*", "ACTS_ON = AGREED", code))
    mended = demo.run("--compare")
    assert [each["jury_score"] for each in mended["rubrics"].values()] == [1, 1]
    assert mended["comparison"]["rubrics"]["tools"]["verdict"] == "better"


def test_the_demo_leaves_another_folder_alone(project):
    project.write("mine/notes.txt", "Mine")
    assert "holds other files" in project.error("demo", "mine")


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a pseudo-terminal.")
@pytest.mark.slow
def test_at_a_terminal_the_demo_offers_the_browser(project):
    project.write("demo/app.py", "")
    demo = Project(project.folder / "demo").outputs("It is $40.", reference="It is $40.")
    demo.spec(name="tumblewick", judges=["builtin:overlap"])
    browser = project.write("browser", '#!/bin/sh\necho "$1" > opened\n')
    browser.chmod(0o700)
    ours, theirs = os.openpty()
    command, opened = [sys.executable, "-m", "jurybox", "demo", "demo"], project.folder / "opened"
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env={**os.environ, "BROWSER": str(browser)}) as process:
        try:
            os.write(ours, b"\n")
            address = until(lambda: opened.exists() and opened.read_text().strip())
            assert b"tumblewick" in urlopen(address).read()
        finally:
            process.terminate()
