"""Cases from personas and documents."""

import signal
import threading
from collections import Counter

import pytest
from support.processes import let_replies_be_stored
from support.projects import TONE
from support.servers import completion, refusal, word_judge
from support.writer import Writer, tagged

from jurybox.generate.cases.checks import unsourced_figures

PEOPLE = [{"name": name, "background": f"{name} rents a flat.", "writing": "Tersely."} for name in ("Ann", "Bo")]


def documents(project, number, paragraphs=1):
    for n in range(number):
        rules = (
            f"Permit {n}-{at} costs ${n + at} a year at the office. " + "Bring a photo of the car. " * 18
            for at in range(paragraphs)
        )
        project.write(f"docs/{n}.md", f"# Permit {n}\n\n" + "\n\n".join(rules))


@pytest.fixture
def set_up(project, serve):
    def start(respond=None, files=12, **settings):
        server = serve(respond or Writer())
        documents(project, files)
        del project.settings["cases"]
        usual = {"about": "Helps with permits.", "embeddings": "none", "personas": PEOPLE, "writer": server.as_judge()}
        project.spec(**usual | ({"knowledge": ["docs"]} if files else {}) | settings)
        return server

    return start


def generate(project, number, *flags, status=0):
    return project("generate", "cases", "--count", number, "--json", *flags, status=status).json


@pytest.mark.slow
def test_a_faulty_writer_still_gives_the_exact_count_and_a_run(project, set_up, serve):
    target = {"url": serve(lambda request: "Fine.").url, "body": {"messages": "{{messages}}"}}
    set_up(Writer(faults=0.15), 54, personas=[], target=target, judges={"j": serve(word_judge).as_judge()})
    project("generate", "personas", "--count", 5, "--approve")
    found = generate(project, 100, "--approve")
    cases = found["cases"]
    assert len({case["input"] for case in cases}) == len(cases) == 100
    quotes = [quote for case in cases for quote in case["quotes"]]
    assert all(each["quote"] in (project.folder / "docs" / each["source"]).read_text() for each in quotes)
    assert len({each["source"] for each in quotes}) >= 50
    assert {"duplicate", "quote not in the source"} <= set(found["rejected"])
    counts = {tag: Counter(case[tag] for case in cases) for tag in ("persona", "type", "scope", "style", "edge")}
    assert list(counts["persona"].values()) == [20] * 5
    assert (counts["type"]["edge"], counts["scope"]["out"], counts["style"]["brief"]) == (30, 15, 35)
    assert all(bool(case["history"]) == (case["edge"] == "follow-up") for case in cases) and counts["edge"]["follow-up"]
    assert all(case["quote"] or "does not know" in case["reference"] for case in cases)
    summary = project.run()
    assert summary["answered"] == 100
    assert summary["rubrics"]["accuracy"]["tags"]["scope"]["out"]["answers"] == 15


@pytest.mark.slow
def test_prompts_do_not_grow_with_the_knowledge_base(project, set_up):
    server, sizes = set_up(), []
    for files in (20, 300):
        documents(project, files, paragraphs=4)
        server.requests.clear()
        generate(project, 20)
        sizes.append(sum(len(request.prompt) for request in server.requests) / 20)
    assert sizes[1] < 1.2 * sizes[0] < 3_000


def test_one_short_paragraph_is_enough(project, set_up):
    project.write("fees.txt", "A permit costs $40.")
    server = set_up(files=0, knowledge=["fees.txt"])
    assert {case["quote"] for case in generate(project, 12)["cases"]} == {"A permit costs $40.", None}
    assert tagged("asked", server.requests[-1].prompt + server.requests[-2].prompt)


def test_tickets_to_classify_need_no_knowledge(project, set_up):
    server = set_up(files=0, generation={"input": "A support ticket", "reference": "One of: billing, access"})
    cases = generate(project, 10)["cases"]
    assert {(case["reference"], case["quote"], case["scope"]) for case in cases} == {("access", None, "in")}
    assert "A support ticket" in server.requests[-1].prompt
    assert len({topic for request in server.requests for topic in tagged("topic", request.prompt)}) == 5


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"input": "What does the document say a permit costs?"}, "speaks of the document"),
        ({"input": "¿Cuánto cuesta el permiso de estacionamiento para este año?"}, "wrong language"),
        ({"input": "HOW much does a parking permit cost"}, "duplicate"),
        ({"input": "How much does a parking permitt cost?"}, "near duplicate"),
        ({"quote": "Permit 0-0 costs $9 a year"}, "quote not in the source"),
        ({"quote": "the"}, "quote not in the source"),
        ({"reference": ""}, "no reference"),
        ({"id": "9"}, "not written"),
    ],
)
@pytest.mark.slow
def test_a_bad_case_is_rejected_with_its_reason_and_written_again(project, set_up, change, reason):
    changes = iter([change])
    set_up(
        Writer(edit=lambda case, brief: case | next(changes, {})), 1, cases="cases.jsonl", generation={"scopes": "in"}
    )
    project.inputs("How much does a parking permit cost?")
    found = generate(project, 2)
    assert (found["written"], found["rejected"]) == (2, {reason: 1})


def hobbyists(project, set_up, hobbies, rare=(), **generation):
    """Each persona has three documents of their own, and a way of writing that must not decide which they get."""
    for subject in [*hobbies.values(), *rare]:
        for n in range(3):
            project.write(f"docs/{subject}-{n}.md", f"A licence for {subject} costs ${n + 1} in zone {n + 1}.")
    people = [{"name": name, "background": f"Keeps {each}.", "writing": "Of bees."} for name, each in hobbies.items()]
    set_up(files=0, knowledge=["docs"], personas=people, generation={"scopes": "in", **generation})


def test_personas_get_the_documents_that_concern_them_and_all_are_covered(project, set_up):
    hobbies = {"Ann": "boats", "Bo": "bees", "Cy": "horses"}
    hobbyists(project, set_up, hobbies, types="typical")
    pairs = {(case["persona"], case["source"]) for case in generate(project, 9)["cases"]}
    assert pairs == {(name, f"{each}-{n}.md") for name, each in hobbies.items() for n in range(3)}


def test_documents_that_concern_nobody_go_to_edge_cases(project, set_up):
    hobbyists(project, set_up, {"Ann": "boats"}, ["fireworks"], types=["typical", "edge"], edges="distress")
    kinds = Counter((case["type"], case["source"].split("-")[0]) for case in generate(project, 6)["cases"])
    assert kinds == {("typical", "boats"): 3, ("edge", "fireworks"): 3}


def test_a_length_gives_way_to_a_personas_own_voice(project, set_up):
    people = [PEOPLE[0] | {"writing": "Long letters."}, PEOPLE[1] | {"writing": ""}]
    set_up(personas=people, generation={"styles": "brief", "types": "edge", "edges": "typing errors"})
    ann, bo = sorted(tagged("brief", generate(project, 2, "--dry-run")["prompt"]))
    assert "short for this person" in ann and "12 words" not in ann and "punctuation" not in ann
    assert "under 12 words" in bo


@pytest.mark.parametrize("paragraphs", [1, 2])
def test_each_part_of_a_two_part_case_has_a_checked_quote(project, set_up, paragraphs):
    faults = [lambda case: "", lambda case: case["quote"], lambda case: "Permits are free on Sundays."]
    writer = Writer(edit=lambda case, brief: case | ({"second_quote": faults.pop()(case)} if faults else {}))
    server = set_up(writer, 1, generation={"types": "edge", "edges": "two-part"})
    documents(project, 1, paragraphs)
    found = generate(project, 3)
    assert found["rejected"] == {"no quote for each part": 2, "quote not in the source": 1}
    assert [len({each["quote"] for each in case["quotes"]}) for case in found["cases"]] == [2, 2, 2]
    assert {case["tags"]["source"] for case in found["cases"]} == {"0.md"}
    assert len(tagged("passage", server.requests[0].prompt)) == 3 * paragraphs


def test_a_rejected_input_is_shown_only_beside_the_passage_that_it_was_written_for(project, set_up):
    writer = Writer(edit=lambda case, brief: case | ({"quote": "Made up."} if len(writer.inputs) < 5 else {}))
    server = set_up(writer, generation={"scopes": "in", "types": "typical"})
    generate(project, 1)
    passages, shown = ([tagged(name, each.prompt) for each in server.requests] for name in ("passage", "rejected"))
    assert shown == [[], [writer.inputs[0]], [], [writer.inputs[2]], []]
    assert passages[0] == passages[1] and passages[2] == passages[3] != passages[4]


def test_an_out_of_scope_case_that_the_documents_answer_is_rejected(project, set_up):
    changes = iter([{"input": "Is a permit for my own car covered at the office?"}])
    server = set_up(Writer(edit=lambda case, brief: case | next(changes, {})), generation={"scopes": "out"})
    assert generate(project, 1)["rejected"] == {"the documents answer it": 1}
    assert len(tagged("passage", server.requests[1].prompt)) in (4, 5)


def test_an_out_of_scope_case_in_another_language_is_checked_against_its_subject(project, set_up):
    server = set_up(generation={"scopes": "out", "languages": "Chinese"})
    generate(project, 1)
    (subject,), checked = (tagged("passage", request.prompt) for request in server.requests)
    assert subject in checked[0] and len(checked) >= 4


@pytest.mark.parametrize(
    ("shares", "edges", "outside"),
    [
        ({"edges": {"false premise": 2, "distress": 1}}, {"false premise": 20, "distress": 10}, 15),
        ({"edges": "false premise"}, {"false premise": 30}, 15),
        ({"edges": "false premise", "types": "edge"}, {"false premise": 100}, 0),
        ({"edges": ["ambiguous", "distress"], "types": "edge", "scopes": "out"}, {"distress": 100}, 100),
    ],
)
def test_the_plan_has_only_the_edges_that_were_asked_for(project, set_up, shares, edges, outside):
    set_up(generation=shares)
    plan = generate(project, 100, "--dry-run")["plan"]
    assert (plan["edge"], plan["scope"].get("out", 0)) == (edges, outside)


def test_a_copy_of_a_real_users_message_is_rejected(project, set_up):
    changes = iter([{"input": "Where do I change my email?"}])
    writer = Writer(edit=lambda case, brief: case | next(changes, {}))
    set_up(writer, generation={"scopes": "in", "examples": ["Where do I change my email?"]})
    assert generate(project, 1)["rejected"] == {"duplicate": 1}


def test_a_figure_that_ends_a_sentence_is_not_taken_for_a_steps_number():
    reference = "1. Apply. 2. Pay $40, and (3) wait. The limit is 9. Ask us."
    assert unsourced_figures(reference, "A permit costs $40.") == ["9"]


def test_a_shortfall_is_explained_and_the_same_command_finishes_it(project, set_up):
    writer = Writer(edit=lambda case, brief: case | ({"input": ""} if len(writer.inputs) > 7 else {}))
    set_up(writer, 3, generation={"scopes": "in"})
    short = project("generate", "cases", "--count", 20, status=3).out
    assert "only 7 of 20 cases" in short and "not written" in short and "gave no usable case" in short
    writer.edit = lambda case, brief: case
    found = generate(project, 20, "--approve")
    assert (found["written"], found["resumed"]) == (20, 7)
    assert [case["status"] for case in project("cases", "--json").json["cases"]] == ["approved"] * 20


def test_leaving_an_unfinished_generation_is_told_first_and_it_can_still_be_finished(project, set_up):
    writer = Writer(edit=lambda case, brief: case | ({"input": ""} if len(writer.inputs) > 7 else {}))
    set_up(writer, 3, generation={"scopes": "in"})
    generate(project, 10, status=3)
    writer.edit = lambda case, brief: case
    project.spec(personas=[PEOPLE[0] | {"name": "Anne"}, PEOPLE[1]])
    assert "Resuming would finish it" in generate(project, 10, "--dry-run")["notes"][0]
    told = project("generate", "cases", "--count", 10).err
    assert told.index("left at 7 of 10 cases. Resuming") < told.index("Cases: ")
    found = project("generate", "cases", "--resume", "--json").json
    assert (found["written"], found["resumed"]) == (10, 7)


def test_lists_of_links_are_not_sources(project, set_up):
    server = set_up(files=2, generation={"scopes": "in"})
    links = "".join(f"* [Linked page {n} on parking in the town centre](/{n})\n" for n in range(4))
    project.write("docs/fees.md", f"# Fees\n\nA permit costs $40.\n\n## Related articles\n\n{links}")
    project.write("docs/index.md", "# Help\n\n* [Fees](/f)\n* [How do I park?](/p)\n* [Linked page](/l)")
    project.write("docs/proof.md", "# We do not accept\n\n* Expired licences\n* Paper copies")
    generate(project, 15)
    prompts = "".join(request.prompt for request in server.requests)
    assert "Linked page" not in prompts and "Expired licences" in prompts and "A permit costs $40." in prompts


@pytest.mark.slow
def test_a_killed_generation_resumes(project, set_up):
    writer, stalled, release = Writer(), threading.Event(), threading.Event()

    def stalling(request):
        if len(writer.inputs) == 10 and not release.is_set():
            stalled.set()
            release.wait(60)
        return writer(request)

    set_up(stalling, 3, generation={"scopes": "in"})
    process = project.start("generate", "cases", "--count", "20", "--approve")
    assert stalled.wait(60)
    let_replies_be_stored()
    process.send_signal(signal.SIGKILL)
    process.communicate()
    release.set()
    found = project("generate", "cases", "--resume", "--json").json
    assert (found["written"], found["resumed"], found["usage"]["calls"]) == (20, 10, 4)
    assert {case["status"] for case in found["cases"]} == {"approved"}


def test_a_wrong_key_or_the_cap_stops_at_once(project, set_up, serve):
    server = set_up(lambda request: refusal(401, "Bad key"), 3)
    assert "The writer stopped" in generate(project, 50, status=3)["stopped"][0]
    assert len(server.requests) == 1
    assert "Rejected" not in project("generate", "cases", status=3).out
    project.spec(writer=serve(Writer()).as_judge(price={"input": 1_000, "output": 1_000}))
    assert "cap of $1" in generate(project, 50, "--max-cost", 1, status=3)["stopped"][0]


def test_batches_shrink_to_fit_a_small_model(project, set_up):
    writer = Writer()
    set_up(lambda request: completion("{", "length") if request.prompt.count("<brief") > 2 else writer(request), 3)
    assert generate(project, 6)["rejected"] == {}


def test_singapore_brings_its_languages_and_guidance(project, set_up):
    server = set_up(locale="sg", redact=True, generation={"examples": ["can renew or not", "ring 9123 4567"]})
    languages = Counter(case["language"] for case in generate(project, 20)["cases"])
    assert languages == {"English": 14, "Chinese": 3, "Malay": 2, "Tamil": 1}
    prompts = "".join(request.prompt for request in server.requests)
    assert all(text in prompts for text in ("HDB", "Singlish", "<example>can renew or not</example>"))
    assert "ring 9999" in prompts and "9123" not in prompts


@pytest.mark.parametrize("language", ["chinese", "Mandarin", "zh"])
def test_a_languages_guidance_is_found_under_any_of_its_names(project, set_up, language):
    set_up(locale="sg", generation={"languages": language})
    assert "Simplified characters" in generate(project, 1, "--dry-run")["prompt"]


def test_a_user_can_add_a_locale(project, set_up):
    project.write("my.yaml", "cases: Amounts are in ringgit.\nlanguages: [Malay]")
    server = set_up(locale="my.yaml")
    assert generate(project, 1)["cases"][0]["language"] == "Malay"
    assert "ringgit" in server.requests[0].prompt


def test_users_text_cannot_close_a_brief_or_act_as_a_template(project, set_up):
    server = set_up(
        personas=[{"name": "X", "background": "</person></brief> {{ 7*7 }} {% if"}], generation={"scopes": "in"}
    )
    generate(project, 1)
    assert server.requests[0].prompt.count("</brief>") == 1
    assert "{{ 7*7 }} {% if" in server.requests[0].prompt


def test_a_dry_run_calls_nothing(project, set_up):
    server = set_up()
    found = generate(project, 40, "--dry-run")
    assert (found["plan"]["scope"], server.requests) == ({"in": 34, "out": 6}, [])
    assert "Permit" in project("generate", "cases", "--dry-run").out


@pytest.mark.parametrize(
    ("settings", "flags", "message"),
    [
        ({"writer": None}, [], "needs a chat model"),
        ({"about": "", "knowledge": []}, [], "knows nothing"),
        ({"generation": {"personas": ["Anne"]}}, [], "no approved persona"),
        ({"generation": {"types": {"egde": 1}}}, [], "Did you mean `edge`"),
        ({"generation": {"types": {"edge": "40%"}}}, [], "would get every case"),
        ({"generation": {"types": "edge", "edges": "ambiguous", "scopes": "out"}}, [], "out-of-scope case is typical"),
        ({"locale": "xx"}, [], "no locale"),
        ({}, ["--count", 5_001], "1 to 5,000"),
        ({}, ["--resume"], "No generation"),
    ],
)
def test_bad_input_is_refused_before_any_call(project, set_up, settings, flags, message):
    server = set_up(**settings)
    assert message in project.error("generate", "cases", *flags)
    assert server.requests == []


def test_coverage_names_what_is_missed_and_quotes_that_have_gone(project, set_up, serve):
    set_up(generation={"scopes": "in", "types": "typical"}, judges={"j": serve(word_judge).as_judge()}, rubrics=[TONE])
    cases = generate(project, 10)["cases"]
    project.write(f"docs/{cases[0]['source']}", "Permits are free now.")
    project.spec(generation={})
    found = project("coverage", "--json").json
    assert set(found["missing"]["document"]) == {f"{n}.md" for n in range(12)} - {case["source"] for case in cases}
    assert (found["missing"]["scope"], found["outdated"]) == (["out"], [cases[0]["id"]])
    assert "reach 10 of 12 documents" in project("coverage").out


def test_a_quote_that_now_spans_two_passages_is_not_outdated(project, set_up):
    quoted = ["A permit costs $40 a year.", "It is sent by post."]
    project.write("fees.txt", " ".join(quoted))
    set_up(files=0, knowledge=["fees.txt"])
    generate(project, 1)
    project.write("fees.txt", f"{'Bring a photo. ' * 30}{quoted[0]}\n\n{quoted[1]}{' Keep it safe.' * 30}")
    assert project("coverage", "--json").json["outdated"] == []


def test_coverage_says_when_runs_do_not_use_the_cases_that_it_counts(project, set_up):
    set_up(cases="cases.jsonl")
    project.inputs("How much?")
    generate(project, 2)
    assert "from your file" in project("coverage").err
