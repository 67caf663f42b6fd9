"""Files that were copied, joined or converted on their way are read rightly, or the cause is named."""

import pytest

from jurybox.errors import JuryboxError
from jurybox.files.cases import read_cases
from jurybox.files.documents import read_document
from jurybox.knowledge.sentences import sentence_spans
from jurybox.review.label_files import read_outcome
from jurybox.spec.generation import read_personas
from jurybox.spec.loading import read_yaml
from jurybox.spec.rubrics import Rubric

LINES = '{"input": "NA"}\n{"input": "007"}\n'
ARRAY = '[\n{"input": "NA"},\n{"input": "007"}\n]'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", b"```csv\ninput\nNA\n007\n```\n\n"),
        ("a.csv", b"input\rNA\r007"),
        ("a.csv", "\ufeffinput\nNA\n007".encode("utf-16-be")),
        ("a.json", f"```json\n{ARRAY}\n```".encode()),
        ("a.json", LINES.encode("utf-8-sig")),
        ("a.jsonl", ARRAY.encode("utf-16")),
    ],
)
def test_the_same_cases_are_read(project, name, content):
    assert [case.input for case in read_cases(project.write(name, content))] == ["NA", "007"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", ("input\n" + "料金は、いくらですか。\n" * 9).encode("shift-jis"), "not text in UTF-8"),
        ("a.csv", "かinput,output、は\nいくら\n".encode("shift-jis"), "not text in UTF-8"),  # It also reads as UTF-16.
        ("a.csv", "input\ncafé\n".encode() + "It’s\n".encode("cp1252"), "line 3 has a character in another encoding"),
        ("a.jsonl", b'\xef\xbb\xbf{"input": "a"}\r\n{"input": "caf\xe9"}', "line 2 has a character"),
        ("a.csv", b"input\na\nb\x00", "is not text in UTF-8"),
        ("a.json", b'[{"input": "a"},]', "comma after the last item"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_cause_is_named(project, name, content, cause):
    with pytest.raises(JuryboxError, match=cause):
        read_cases(project.write(name, content))


def test_texts_that_numpy_lists_without_commas_stay_apart(project):
    (case,) = read_cases(project.write("a.csv", "input,contexts\nq,\"['One.'\n 'Two.']\""))
    assert case.recorded[0]["context"] == ["One.", "Two."]


def test_a_table_with_no_personas_is_refused(project):
    with pytest.raises(JuryboxError, match="no personas"):
        read_personas(project.write("a.csv", "name,background\n"))


def test_yaml_words_stay_text():
    assert read_yaml("labels: [no, NA, 007, null]", "a.yaml") == {"labels": ["no", "NA", "007", "null"]}


def test_a_decimal_comma_is_read_unless_it_could_mark_thousands():
    rubric = Rubric(name="worth", criteria="What is it worth?", scale=(0, 2_000))
    assert read_outcome(rubric, "3,5") == 3.5
    with pytest.raises(JuryboxError, match=r"could be 1\.5 or 1500"):
        read_outcome(rubric, "1,500")


def test_one_and_zero_are_a_pass_and_a_fail_unless_they_could_mean_the_opposite():
    def rubric(name, passing, *failing):
        return Rubric(name=name, criteria="Is it?", labels=[*failing, passing], passing=[passing])

    for labels in (["pass", "fail"], ["yes", "no"]):
        assert [read_outcome(rubric("tone", *labels), each) for each in ("1", "0", "TRUE", "false")] == labels * 2
    assert read_outcome(rubric("errors", "0", "1"), "1.0") == "1"
    for unclear in (["harm", "no", "yes"], ["toxicity", "safe", "toxic"], ["tone", "a", "b", "c"], ["tone", "2", "3"]):
        with pytest.raises(JuryboxError, match="is not allowed"):
            read_outcome(rubric(*unclear), "1")


@pytest.mark.parametrize(
    ("name", "content", "last"),
    [
        ("a.md", "".join(f"{'  ' * level}- Level {level}\n" for level in range(12)), "- Level 11"),
        ("a.html", "<table><tr><td rowspan=150>Adult<td>0" + "<tr><td>1" * 149, "Adult | 1"),
        ("a.html", f"<table><tr><td colspan={'9' * 5_000}></table>Text", "Text"),
    ],
    ids=["deep list", "tall cell", "long number"],
)
def test_a_document_is_read_to_its_end(name, content, last):
    assert read_document(content.encode(), name).blocks[-1].text == last


def test_a_long_run_of_punctuation_is_split():
    assert sentence_spans("-\n" * 20_000, 500)[-1][1] == 39_999
