"""The manual's examples. The tutorial, the spec's examples and the test for CI each run beside their own subject."""

import re
import shlex
from pathlib import Path

import pytest
from support.interface import COMMANDS, ROOT, commands, manual
from support.labelling import answer, tone_of
from support.projects import TONE, Project
from support.servers import word_judge
from support.writer import Writer

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(kind, *pages):
    return [
        text for page in pages or PAGES for text in re.findall(rf"```{kind}\n(.*?)```", page.read_text("utf-8"), re.S)
    ]


def command_lines(block):
    steps = (step for line in block.splitlines() for step in line.split("&&"))
    return [words for step in steps if (words := shlex.split(step, comments=True))[:1] in (["jurybox"], ["cd"])]


def test_the_page_of_commands_is_current():
    assert COMMANDS.read_text("utf-8") == manual(), "Run: python tests/support/interface.py"


def test_every_command_that_the_manual_names_has_those_flags():
    known, text = dict(commands()), "\n".join(page.read_text("utf-8") for page in PAGES)
    named = re.findall(r"(?m)(?:^|`)(jurybox [a-z]+)((?: [^`#\n]*)?)", text)
    assert len(named) > 40
    for name, rest in named:
        command = known.get(" ".join([name, *rest.split()[:1]])) or known[name]
        assert set(re.findall(r"--[a-z-]+", rest)) <= {
            "--help",
            *(flag for each in command.params for flag in each.opts),
        }, rest


def test_every_link_leads_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8")) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in titles], (
                page.name,
                anchor,
            )


@pytest.mark.parametrize("example", [each for each in blocks("python") if "def test_" not in each])
def test_the_python_examples_run(project, example, capsys):
    project.outputs("The fee is $40.", reference="The fee is $40.").spec(judges=["builtin:overlap"])
    exec(example, {"my_function": lambda question: "The fee is $40."})
    assert capsys.readouterr().out


def test_the_readme_leads_to_a_corrected_score(project, serve, monkeypatch):
    import openpyxl

    (block,) = (each for each in blocks("sh", PAGES[0]) if "jurybox init" in each)
    for program, *arguments in command_lines(block):
        if program == "cd":
            monkeypatch.chdir(arguments[0])
            here = Project(Path.cwd()).cases(answer(n, rude=n % 5 == 0) for n in range(80))
            here.spec(judges={"j": serve(word_judge).as_judge()}, rubrics=[TONE])
            continue
        if arguments[0] == "label":
            book = openpyxl.load_workbook(arguments[1])
            header, *rows = book.active.rows
            columns = [each.value for each in header]
            for row in rows:
                row[columns.index("tone")].value = tone_of({"output": row[columns.index("output")].value})
            book.save(arguments[1])
        shown = project(*arguments).out
    assert "reviewers would pass about" in shown


def test_the_steps_for_generating_cases_run(project, serve, monkeypatch):
    page, writer = ROOT / "docs/generation.md", serve(Writer())
    monkeypatch.setenv("OPENAI_BASE_URL", writer.url)
    monkeypatch.setenv("OPENAI_API_KEY", "for the stand-in")
    project.write("docs/codes.md", "# Codes\n\nA security code is sent by text message, and it lasts for ten minutes.")
    project.write("manual_app.py", "def reply(question, history):\n    return 'It lasts for ten minutes.'")
    project.write("jurybox.yaml", blocks("yaml", page)[0] + "target: manual_app:reply\njudges: [builtin:overlap]\n")
    for _, *arguments in command_lines(blocks("sh", page)[0].replace("--count 100", "--count 10")):
        if arguments == ["run"]:
            project("cases", "approve", "--all")
        shown = project(*arguments).out
    assert "10 answered" in shown
