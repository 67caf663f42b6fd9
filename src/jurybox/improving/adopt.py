"""Make a tested winner the application's prompt."""

from jurybox.errors import JuryboxError
from jurybox.files.writing import write_text
from jurybox.improving.application import Application
from jurybox.improving.cycles import last_cycle
from jurybox.improving.report import ImprovementReport
from jurybox.improving.wording import TARGET_CHANGED, headline, is_proven
from jurybox.project.prompt_files import write_prompt_file
from jurybox.spec.editing import edit_spec, long_text
from jurybox.spec.paths import PROMPT_FILE


def why_not_adopt(report: ImprovementReport) -> str | None:
    if any(run.deleted for run in report.runs):
        return "A run of the final test has been deleted, so its result is gone, and the prompt is not adopted."
    if not (report.winner and report.change):
        return "No prompt has finished the final test, so there is nothing to adopt."
    if report.cycle.all("adopted"):
        return "The new prompt has been adopted already."
    if report.verdict == "worse":
        return f"The new prompt did worse on {' and '.join(report.fallen)} in the final test, so it is not adopted."
    if report.application.prompt != report.cycle.plan.baseline.prompt:
        return "The application's prompt has been edited since the search, and adopting would undo that edit."
    return None


def adopt_winner(application: Application) -> tuple[ImprovementReport, list[str]]:
    """Write the winner where the prompt is now, and keep the old one in a file. Also returns what was written where."""
    project, report = application.project, ImprovementReport(application, last_cycle(application))
    if reason := why_not_adopt(report):
        raise JuryboxError(reason)
    assert report.winner
    kept = write_prompt_file(project, "application", application.prompt) if application.prompt else None
    with edit_spec(project.spec_file) as edit:
        if isinstance(edit.settings["target"], str):
            edit.settings["target"] = {"model": edit.settings["target"]}
        place = str(edit.settings["target"].get(application.setting))
        if PROMPT_FILE.fullmatch(place):  # The application itself may read that file, or one that it links to.
            write_text(project.path(place).resolve(), [report.winner.prompt])
        else:
            place, edit.settings["target"][application.setting] = (
                project.spec_file.name,
                long_text(report.winner.prompt),
            )
    cycle = project.tunings.add(report.cycle, ("adopted", {}))
    said = [f"The new prompt is in {place}.", *[f"The old one is kept in {kept}."] * bool(kept)]
    if not is_proven(report):
        said.append(f"Its gain is not proven. {headline(report)}")
    if report.target_has_changed:
        said.append(TARGET_CHANGED)
    return ImprovementReport(application, cycle), said
