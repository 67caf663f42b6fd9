"""Start, stop and resume runs, and follow any job."""

from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from jurybox.errors import JuryboxError
from jurybox.probing.examples import hide_examples
from jurybox.probing.schema import Probe
from jurybox.project.case_sets import draws_traffic
from jurybox.project.drafts.edits import listing_version
from jurybox.project.logs.previews import file_states, previewed_variants
from jurybox.project.project import Project
from jurybox.text import digest
from jurybox.web.access import OWN, VIEW
from jurybox.web.forms import Form
from jurybox.web.project_request import Current, ProjectRequest, form_reply

router = APIRouter(prefix="/p/{slug}")
_RUNS_LISTED = 30


@router.get("/runs", dependencies=[OWN])
def runs(current: Current, resume: str | None = None) -> Response:
    project = current.project
    return current.page(
        "runs.html",
        runs=[project.runs.get(number) for number in project.runs.every_number()[::-1][:_RUNS_LISTED]],
        resumed=project.find_run(resume) if resume else None,
        job=project.jobs.latest("run"),
        variants=_variants(project),
    )


@router.post("/runs/forecast", dependencies=[OWN])
def forecast(current: Current, form: Form) -> Response:
    return current.started(
        "forecast", resume=form["resume"] or None, variant=form["variant"] or None, basis=_basis(current)
    )


@router.post("/runs", dependencies=[OWN])
def start(current: Current, form: Form) -> Response:
    if form["basis"] != _basis(current):
        raise JuryboxError(
            "The project has changed since this cost was worked out. Reload the page to see the new one."
        )
    resumed = current.project.find_run(form["resume"]).number if form["resume"] else None
    current.start("run", resumed, max_cost=form.number("max_cost"), resume=resumed, variant=form["variant"] or None)
    return form_reply(go=current.url("/runs"))


@router.get("/jobs/{id}", dependencies=[VIEW])
def job(current: Current, id: int) -> Response:
    found = current.job(id)
    probe = _shown_probe(current, found.result) if found.kind == "probe" and found.result else None
    return current.page("jobs/job.html", job=found, probe=probe)


@router.post("/jobs/{id}/stop", dependencies=[OWN])
def stop(current: Current, id: int) -> Response:
    current.stop(id)
    return JSONResponse({"job": current.url(f"/jobs/{id}")})


def _variants(project: Project) -> dict[str, str]:
    """Choosing a target sends it real users' requests again, so for traffic the first choice is to ask none."""
    variants = {name: name for name in project.spec.targets or previewed_variants(project)}
    with suppress(JuryboxError):  # The forecast says what is wrong.
        if project.spec.targets and draws_traffic(project):
            return {"": "None: judge the logged answers", **variants}
    return variants


def _shown_probe(current: ProjectRequest, result: dict[str, Any]) -> Probe:
    probe = Probe.model_validate(result)
    blindness = current.blindness(current.project.runs.get(probe.run))
    blindness.note_seen(hide_examples(probe, blindness))
    return probe


def _basis(current: ProjectRequest) -> str:
    """A hash of everything that a run's cost depends on, which tells whether a forecast is still valid."""
    project, spec = current.project, current.project.spec
    written = None if spec.sample else file_states(project)  # A log that grows does not make a sample cost more.
    return digest(
        spec.model_dump(mode="json"),
        listing_version(project.drafts.load("case")),
        current.stored.snapshot if current.account else written,
    )
