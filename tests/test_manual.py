"""The manual's links, flags and paths, and that each of its examples has a test. Most of those are in docs/."""

import ast
import re

from support.interface import COMMANDS, ROOT, commands, manual
from support.manual import DOCS, anchor, examples

MANUAL = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md", *ROOT.glob("examples/*/README.md")]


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


def prose(page):
    """Without the blocks of code, where a comment looks like a heading."""
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)


def links(page):
    """The file and the anchor of each relative link."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / file if file else page).resolve(), place) for file, place in found]


def anchors(page):
    return [anchor(each) for each in re.findall(r"(?m)^#+ (.*)", prose(page))]


def test_every_relative_link_and_anchor_resolves():
    found = [(page, *link) for page in PAGES for link in links(page)]
    assert len(found) > 100
    assert [(page, file) for page, file, _ in found if not file.exists()] == []
    assert [(page, file, place) for page, file, place in found if place and place not in anchors(file)] == []


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    assert {each.resolve() for each in DOCS.rglob("*.md") if each != index} <= {file for file, _ in links(index)}


def test_every_source_path_in_the_architecture_exists():
    paths = set(re.findall(r"`([\w/]+(?:/|\.py|\.js|\.html))`", prose(DOCS / "architecture.md"))) - {"src/jurybox/"}
    assert len(paths) > 80
    assert sorted(each for each in paths if not (ROOT / "src/jurybox" / each).exists()) == []


def named_in_tests(call):
    """The texts that tests give to this function."""
    sources = (text for file in (ROOT / "tests").rglob("test_*.py") if f"{call}(" in (text := file.read_text("utf-8")))
    calls = (node for source in sources for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
    return {ast.literal_eval(each) for node in calls if ast.unparse(node.func) == call for each in node.args}


def test_every_example_has_a_test_that_follows_it():
    followed = named_in_tests("follows")
    found = [(page.relative_to(ROOT).as_posix(), each) for page in MANUAL for each in examples(page)]
    assert len(found) > 100
    assert [(page, each) for page, each in found if followed.isdisjoint([page, f"{page}#{each.section}"])] == []


def test_the_examples_that_are_not_run_are_listed_with_their_reasons():
    table = (DOCS / "development.md").read_text("utf-8").partition("| Not run |")[2].partition("\n\n")[0]
    assert {*re.findall(r"(?m)^\| `(.*?)`", table)} == named_in_tests("reader.not_run")
