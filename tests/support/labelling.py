"""A run whose right labels are known, and reviewers who fill in its sheets."""

import csv
import io

from support.projects import TONE


def answer(number, rude=False, flagged=None):
    """Reviewers fail an answer that says "rude". The stand-in judge fails one that says "bad"."""
    words = ["rude" if rude else "kind", "bad" if (rude if flagged is None else flagged) else "good"]
    return {"id": str(number), "input": f"Q{number}", "output": f"Answer {number} is {' and '.join(words)}."}


def tone_of(row):
    return "rude" if "rude" in row["output"] else "polite"


def judged(project, server, cases, **settings):
    project.spec(**{"judges": {"j": server.as_judge()}, "rubrics": [TONE], **settings}).cases(cases)
    return project.run(status=None)


def write_sheet(project, rows, name="filled.csv", **form):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), **form)
    writer.writeheader()
    writer.writerows(rows)
    project.write(name, text.getvalue())
    return name


def sample_rows(project, size, *arguments):
    project("sample", "sample.csv", "--size", size, *arguments)
    return project.sheet("sample.csv")


def label(project, rows, *arguments, by=tone_of, rubric="tone"):
    """Fill in the rows and read them back. Gives the rubric's figures."""
    name = write_sheet(project, [{**row, rubric: by(row)} for row in rows])
    return project("label", name, "--json", *arguments).json["rubrics"][rubric]


def fill_in_workbook(name, by=tone_of, rubric="tone"):
    """As a reviewer does in Excel. Gives the rows as they were."""
    import openpyxl

    book = openpyxl.load_workbook(name)
    header, *cells = book.active.rows
    columns = [each.value for each in header]
    rows = [{column: cell.value for column, cell in zip(columns, row, strict=True)} for row in cells]
    for row, shown in zip(cells, rows, strict=True):
        row[columns.index(rubric)].value = by(shown)
    book.save(name)
    return rows
