"""What the writer is shown. All of it comes from the development rows."""

from jurybox.alignment import wording
from jurybox.alignment.showing import grid_lines
from jurybox.generate.locales import Locale
from jurybox.generate.setting import Setting
from jurybox.generate.tuning import Example, tuning_request
from jurybox.generate.writer import Request
from jurybox.store.tunings import BASELINE, Cycle, TuningRow
from jurybox.tuning.bench import Bench
from jurybox.tuning.scores import judge_section
from jurybox.workflow.wording import outcome_text

_MISSES, _NOTED = 12, 4


def brief_writer(bench: Bench, cycle: Cycle, number: int) -> Request:
    said, section = cycle.opinions(BASELINE, "development") or {}, judge_section(bench, cycle, BASELINE, "development")
    lines = ["Figures are on a scale of 0 to 1."]
    if section:
        lines += [wording.headline(section), *(f"{each.finding} {each.evidence}" for each in section.findings)]
        for grid in (wording.metrics(section), wording.confusion_matrix(section), wording.ranges(section)):
            lines += grid_lines(grid)

    def miss(row: TuningRow) -> float:
        return float(abs(said[row.id]["score"] - row.label))

    scored = sorted(
        (row for row in cycle.rows("development") if "score" in said.get(row.id, {})), key=miss, reverse=True
    )
    worst = [row for row in scored[:_MISSES] if miss(row)]
    noted = [row for row in scored[len(worst) :] if bench.texts(row).notes][:_NOTED]
    examples = []
    for row in (*worst, *noted):
        texts, opinion = bench.texts(row), said[row.id]
        verdict = outcome_text(opinion["outcome"])
        examples.append(
            Example(texts.input, texts.output, texts.reference, texts.label, verdict, opinion["reason"], texts.notes)
        )
    setting = Setting(bench.project.spec, Locale(), [], [])
    return tuning_request(setting, bench.rubric, cycle.plan.baseline.prompt, "\n".join(lines), examples, number)
