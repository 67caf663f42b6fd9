"""Improving the application's prompt in the browser."""

import os

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from support.improving import improvable, models
from support.labelling import label, sample_rows

from jurybox.project.project import open_project
from jurybox.store.jobs import JobRequest


def test_an_owner_searches_has_the_gain_labelled_and_adopts(project, site, page, serve):
    improvable(project, serve(models("<b>Be KIND and CALM.</b>")), 45).run()
    page.goto(site.url())
    page.get_by_role("link", name="Improve", exact=True).click()
    page.get_by_role("button", name="See the budget").click()
    expect(page.get_by_text("The budget is 8 rounds and at most 308 answers")).to_be_visible(timeout=60_000)
    page.get_by_role("button", name="Search, and test the winner").click()
    expect(page.locator(".headline")).to_contain_text("Not yet proven: the judges prefer", timeout=60_000)
    expect(page.locator("ins")).to_have_text("+ <b>Be KIND and CALM.</b>")
    # Runs 2 and 3 are only the final test, so they do not follow run 1.
    with open_project() as opened:
        opened.jobs.update(job := opened.jobs.add(JobRequest("run", {}, "Ana", 2)).id, state="stopped")
    assert "not the latest" not in site.get("/runs/1").text and "Compare with" not in site.get(f"/jobs/{job}").text
    assert page.get_by_role("link", name="Label run 3").get_attribute("href").endswith("/runs/3/review")
    assert [
        each["id"] for each in Axe().run(page).response["violations"] if each["impact"] in ("serious", "critical")
    ] == []
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/improve.png", full_page=True)

    for run in (2, 3):
        label(project, sample_rows(project, 15, "--run", run))
    page.reload()
    expect(page.locator(".headline")).to_contain_text("Better: your reviewers prefer the new prompt")
    page.get_by_role("button", name="Adopt the new prompt", exact=True).click()
    expect(page.get_by_text("Start a new run, to score the new prompt")).to_be_visible()
    assert "Be KIND and CALM." in (project.folder / "system.md").read_text()
