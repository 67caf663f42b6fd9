import re

import pytest
from support import ROOT
from support.servers import always

from jurybox.project.spec_edits import shown_text
from jurybox.spec.base import Settings
from jurybox.spec.loading import load_spec

CHAT = "judges: {j: 'openai:m'}\n"
DOCS = ROOT / "docs"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rubric: [accuracy]", "line 2, `rubric`: There is no such setting. Did you mean `rubrics`?"),
        ("judges:\n  a: {model: 'openai:m', temprature: 1}", "line 3, `judges.a.temprature`: There is no such setting"),
        ("judges: {a: 'ollama:llama'}", "use `openai:MODEL` with a `base_url`"),
        ("judges: {a: gpt-5}", "`judges.a.model`: Write the provider and the model"),
        ("judges: {a: 'builtin:nil'}", "Did you mean `builtin:nli`?"),
        ("judges: {a: {model: 'openai:m', base_url: 'localhost:1'}}", "`judges.a.base_url`: Start the address"),
        ("judges: {a: {model: 'openai:m', rubrics: [acuracy]}}", "Did you mean `accuracy`?"),
        ("rubrics: [acuracy]", "`rubrics[0]`: `acuracy` is not a preset. Did you mean `accuracy`?"),
        ("rubrics: [empathy]", "No judge takes `empathy`"),
        (CHAT + "rubrics: [{name: a}]", "`rubrics[0].criteria`: This is needed"),
        (CHAT + "rubrics: [{name: a, criteria: b, labels: [x, y]}]", "Say which label passes"),
        (CHAT + "rubrics: [{name: a, criteria: b, labels: [x, X], passing: x}]", "two or more different labels"),
        (CHAT + "rubrics: [{name: a, criteria: b, labels: [x, y], passing: z}]", "`z` is not one of the labels"),
        (CHAT + "rubrics: [{name: a, criteria: b, scale: [5, 1]}]", "must be below the best"),
        (CHAT + "rubrics: [{name: a, criteria: b, scale: [1, 5], pass_mark: 7}]", "above 1 and at most 5"),
        (CHAT + "rubrics: [{name: a, criteria: Short, clear and kind}]", "put text with a comma in quotes"),
        (CHAT + "rubrics: [empathy, Empathy]", "Two rubrics are named"),
        (
            "target:\n  url: http://127.0.0.1\n  body:\n    q: {{input}}",
            "line 5, `target.body.q`: Put a placeholder in",
        ),
        ("target: {url: 'http://127.0.0.1', body: {q: '{{inptu}}'}}", "Did you mean `input`?"),
        ("target: {url: 'http://127.0.0.1', body: {q: hello}}", "never sends the input"),
        ("target: {url: 'http://127.0.0.1/{{input}}', output: 'a..b'}", "`target.output`: `a..b` is not a JMESPath"),
        ("target: {uri: x}", "Give `url` for an HTTP endpoint"),
        ("rubrics: [{name: a, max_steps: -1}]", "`rubrics[0].max_steps`: Enter 0 or more."),
        ("rubrics: [{name: a, contains: ' '}]", "`rubrics[0].contains[0]`: This cannot be blank."),
        ("repeats: many", "`repeats`: Write a whole number."),
        ("name: again", "This is given twice"),
        ("about: a: b", "line 2 is not valid YAML"),
        ("about: &a [*a]", "refers to itself"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "over the limit"),
        ("judges: {a: {model: 'openai:m', base_url: '${NOT_SET}'}}", "export NOT_SET="),
        ("judges: {a: {model: 'openai:m', base_url: 'http://127.0.0.1:port'}}", "address of openai:m is not valid"),
        ("", "There are no cases"),
    ],
)
def test_a_mistake_names_the_key_and_the_fix(project, text, message):
    project.write("jurybox.yaml", f"name: test\n{text}\n")
    assert message in (error := project.error()) and "pattern" not in error


def test_words_that_yaml_would_change_stay_as_typed(project, serve):
    server = serve(always("no"))
    project.outputs("a").write(
        "jurybox.yaml",
        "\ufeffname:\xa01.10\r\ncases: cases.jsonl\r\nabout:\r\n"
        f"judges: {{on: {{model: 'openai:m', base_url: '{server.url}', api_key: typed-in-key}}}}\r\n"
        "rubrics: [{name: safe, criteria: 'Safe?', labels: [yes, no], passing: Yes}]\r\n",
    )
    summary = project.run()
    assert (summary["project"], summary["rubrics"]["safe"]["judges"]["on"]["score"]) == ("1.10", 0)
    assert server.requests[0].headers["Authorization"] == "Bearer typed-in-key"
    assert b"typed-in-key" not in project.stored_bytes()


@pytest.mark.model
def test_init_writes_a_project_that_runs_and_never_overwrites(project):
    assert "jurybox init" in project.error()
    project("init")
    assert project.run()["rubrics"]["accuracy"]["jury_score"] == 0.5
    assert "already there" in project.error("init")


def test_the_settings_that_init_comments_out_are_valid(project):
    project("init")
    path = project.folder / "jurybox.yaml"
    path.write_text(re.sub(r"(?m)^( *)# (?= *(- )?[a-z_]+:)", r"\1", path.read_text()))
    spec = load_spec(path)
    assert (len(spec.rubrics), len(spec.judges), spec.target.output) == (4, 3, "reply.text")


def test_every_setting_is_documented():
    def settings(kind):
        return {*kind.model_fields}.union(*map(settings, kind.__subclasses__()))

    manual = "".join(page.read_text(encoding="utf-8") for page in DOCS.rglob("*.md"))
    assert [name for name in settings(Settings) if f"`{name}`" not in manual] == []


def test_a_settings_name_may_be_in_any_case_and_the_users_names_are_kept(project):
    judges = "Judges:\n  Model: {<<: &d {Model: 'openai:m', API Key: sk-typed}}\n  b: {<<: *d}\n"
    target = "Target: {URL: 'http://a', Body: {Name: '{{input}}'}}\n"
    path = project.write("jurybox.yaml", f"Name: x  # ours\n{judges}{target}")
    spec = load_spec(path)
    assert (list(spec.judges), spec.judges["Model"].api_key, list(spec.target.body)) == (
        ["Model", "b"],
        "sk-typed",
        ["Name"],
    )
    shown, _ = shown_text(path)
    assert ("sk-typed" in shown, "name: x  # ours" in shown) == (False, True)
