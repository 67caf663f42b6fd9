"""The rubrics and their prompts."""

from typing import Any

from fastapi import APIRouter, Response

from jurybox.errors import JuryboxError
from jurybox.judges.prompting import instructions, prompt_text
from jurybox.spec.presets import PRESETS
from jurybox.web.forms import Fields, Form
from jurybox.web.routes.jury import shown_model
from jurybox.web.visits import Visit, done
from jurybox.workflow.prompts import chat_judges
from jurybox.workflow.revising import parts

router = APIRouter()


@router.get("/rubrics")
def rubrics(visit: Visit) -> Response:
    used = {name for each in visit.project.spec.rubrics for name in (each.preset, each.name)}
    presets = {name: preset for name, preset in PRESETS.items() if name not in used}
    return visit.page("rubrics.html", presets=presets, blank=shown_model({}))


@router.post("/rubrics")
def add(visit: Visit, form: Form) -> Response:
    if form["preset"]:
        parts.add_rubric(visit.project, form["preset"])
        return done(f"Added {form['preset']}.")
    if form["match"] in ("exact", "json"):
        parts.add_rubric(visit.project, {"name": f"{form['match']} match", "match": form["match"]})
        return done(f"Added {form['match']} match. Every case now needs a reference.")
    parts.add_rubric(visit.project, {"name": form["name"], "criteria": form["criteria"], **_outcomes(form)})
    return done(f"Added {form['name']}. It works as it is, or you can give its judges a fuller prompt.")


@router.post("/rubrics/save")
def save(visit: Visit, form: Form) -> Response:
    rubric = visit.project.spec.rubric(form["rubric"])
    values = {
        **form.edited(form.texts("criteria")),
        **({} if rubric.preset or rubric.match else _outcomes(form, rubric.labels)),
    }
    saved = parts.save_rubric(visit.project, rubric.name, values, form.seen)
    reworded = saved.rubric(rubric.name).version != rubric.version and visit.project.runs.numbers()
    return done(
        f"Saved {rubric.name}." + " Its question has changed, so new runs need new labels for it." * bool(reworded)
    )


@router.post("/rubrics/remove")
def remove(visit: Visit, form: Form) -> Response:
    parts.remove_rubric(visit.project, form["rubric"], form.seen)
    return done(f"Removed {form['rubric']}. Earlier runs keep its scores.")


@router.post("/rubrics/suggest")
def suggest(visit: Visit) -> Response:
    return visit.started("rubrics")


@router.post("/rubrics/keep")
def keep(visit: Visit) -> Response:
    parts.keep_defaults(visit.project, "rubrics")
    return done(go=visit.url("/jury"))


@router.get("/prompt")
def prompt(visit: Visit, rubric: str, judge: str | None = None) -> Response:
    spec = visit.project.spec
    found = spec.rubric(rubric)
    judges = chat_judges(spec, found, judge)
    own = spec.judges[judge].prompt_for(found.name) if judge else None
    return visit.page(
        "prompt.html",
        rubric=found,
        judge=judge,
        text=prompt_text(found, own),
        whole=instructions(found, spec.about, spec.audience, own),
        is_own=bool(own if judge else found.prompt),
        unaffected=[name for name in judges if not judge and spec.judges[name].prompt_for(found.name)],
        parts=parts.prompt_parts(found.name, judge),
    )


@router.post("/prompt")
def save_prompt(visit: Visit, form: Form) -> Response:
    parts.save_prompt(visit.project, form["rubric"], form["judge"] or None, form["prompt"], form.seen)
    return done("Saved. The next run uses it." if form["prompt"] else "The standard prompt is back in use.")


@router.post("/prompt/draft")
def draft_prompt(visit: Visit, form: Form) -> Response:
    return visit.started("prompt_draft", rubric=form["rubric"])


@router.post("/prompt/try")
def try_prompt(visit: Visit, form: Form) -> Response:
    example = None if form["on"] == "run" else form.texts("input", "output")
    return visit.started("prompt_trial", **form.texts("rubric", "prompt"), judge=form["judge"] or None, example=example)


def _outcomes(form: Fields, known: list[str] | None = None) -> dict[str, Any]:
    none = dict.fromkeys(("labels", "passing", "scale", "pass_mark"))
    if form["kind"] == "scale":
        return none | {"scale": [form.number("low"), form.number("high")], "pass_mark": form.number("pass_mark")}
    passing, failing = form.lines("passing"), form.lines("failing")
    if not (passing and failing):
        raise JuryboxError("Give a label that passes and a label that fails.")
    labels = [*passing, *failing]
    return none | {"labels": known if known and sorted(known) == sorted(labels) else labels, "passing": passing}
