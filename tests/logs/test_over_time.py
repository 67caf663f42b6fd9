"""Samples of traffic, compared, averaged and checked over time."""

from datetime import UTC, datetime, timedelta

import pytest
from support.labelling import write_sheet
from support.projects import TONE

START = datetime(2027, 1, 4, tzinfo=UTC)
JUDGE = "def judge(output):\n    return 'flagged' not in output\n"


@pytest.fixture
def traffic(project):
    project.write("own.py", JUDGE)
    return project.spec(judges={"j": {"function": "own:judge"}}, rubrics=[TONE])


def night(project, day, flagged, size=100, missed=0, sample=100, **tags):
    """Of each hundred answers, `flagged` are rude and flagged, and `missed` more are rude."""
    kinds = ["rude flagged"] * flagged + ["rude"] * missed + ["fine"] * (100 - flagged - missed)
    when = (START + timedelta(day)).isoformat()
    rows = ({"input": f"Q{day}-{n}", "output": kinds[n % 100], "time": when} for n in range(size))
    project.cases(row | {tag: value(n) for tag, value in tags.items()} for n, row in enumerate(rows))
    return project.run("--sample", sample)


def label(project, size, *arguments):
    project("sample", "s.csv", "--size", size)
    rows = project.sheet("s.csv")[:size]
    write_sheet(project, [row | {"tone": "rude" if "rude" in row["output"] else "polite"} for row in rows])
    return project("label", "filled.csv", *arguments)


def test_runs_with_different_cases_are_compared_by_their_own_scores(traffic, site):
    night(traffic, 0, 14, topic=lambda n: ["fees", "hours"][n % 2], app=lambda n: ["web", "phone"][n % 2])
    night(traffic, 1, 44, topic=lambda n: ["fees", "hours"][n % 10 > 0], app=lambda n: ["web", "phone"][n % 2])
    found = traffic("compare", "--json").json
    tone = found["rubrics"]["tone"]
    # Newcombe's interval for 86 of 100 against 56 of 100 is -0.411 to -0.177.
    assert (tone["difference"], tone["low"], tone["high"]) == pytest.approx((-0.3, -0.411, -0.177), abs=0.002)
    assert (found["paired"], tone["verdict"], tone["answers"], tone["regressed"]) == (False, "worse", [100, 100], [])
    assert found["shifts"] == [{"tag": "topic", "value": "hours", "before": 0.5, "after": 0.9}]
    for shown in (traffic("compare").out, site.get("/compare", first=1, second=2).text):
        assert "On 100 answers in each run, their score fell by 30 points" in shown
        assert "The mix of topic has shifted: “hours” went from 50% to 90%" in shown
    assert "-30 points (-41 to -18)" in site.get("/history").text and "changed here" not in traffic("history").out


@pytest.mark.slow
def test_each_period_is_corrected_by_its_own_labels(traffic):
    night(traffic, 0, 10)
    assert label(traffic, 60, "--json").json["traffic"]["sampled"] == 100
    night(traffic, 1, 10, missed=50)
    assert traffic("compare", "--json").json["rubrics"]["tone"]["difference"] == 0
    said = " ".join(label(traffic, 60).out.split())
    assert "The judge j has drifted. It caught" in said and "do not go by the judges' score alone" in said
    first, second = (traffic.results(run)["rubrics"]["tone"] for run in (1, 2))
    traffic("export", "first.jsonl", "--run", 1)
    for baseline in (1, "first.jsonl"):
        tone = traffic("compare", baseline, 2, "--json").json["rubrics"]["tone"]
        assert (tone["corrected"], tone["verdict"]) == (True, "worse")
        assert tone["difference"] == pytest.approx(second["estimate"]["value"] - first["estimate"]["value"])
    assert (first["drift"], second["drift"][0]["on_passes"]) == ([], False)
    assert ", corrected by labels" in " ".join(traffic("history").out.split())


@pytest.mark.slow
def test_an_application_that_fails_more_is_no_drift(traffic):
    for day, flagged in enumerate((10, 60)):
        night(traffic, day, flagged)
        assert "drifted" not in label(traffic, 60).out


def test_the_average_weighs_each_week_by_its_traffic_and_starts_again_with_the_rubric(traffic, site):
    for week, (flagged, size) in enumerate([(100, 20), (0, 20), (0, 20), (100, 120), (0, 40)]):
        night(traffic, 7 * week, flagged, size, sample=20)
        label(traffic, 10)
    average = traffic.results()["rubrics"]["tone"]["average"]
    assert (average["runs"], average["score"]["labels"]) == (list("2345"), 40)
    assert average["score"]["value"] == pytest.approx(80 / 200)
    said = "Over the last four weeks, your reviewers would pass about 40%"
    assert said in traffic("history").out and said in site.get("/history").text and said in site.get("/runs/5").text
    assert traffic("history", "--json").json["rubrics"]["tone"][-1]["average"] == average

    assert night(traffic, 28, 0, 40, sample=20)["rubrics"]["tone"]["average"]["score"] == average["score"]
    night(traffic, 35, 100, 20)
    assert "That leaves out 1 week with no labels, the latest." in " ".join(traffic("results").out.split())
    night(traffic.spec(rubrics=[TONE | {"criteria": "Is it kind?"}]), 36, 0, 20)
    label(traffic, 10)
    assert traffic.results()["rubrics"]["tone"]["average"] is None


@pytest.mark.slow
def test_a_nightly_check_pools_a_small_lasting_drop_and_ends_when_it_is_mended(traffic):
    night(traffic, 0, 14)
    assert "the baseline has no sample of traffic" in " ".join(traffic.error("check", "--baseline", "8w").split())
    night(traffic, 1, 14, size=1_500, sample=1_500)
    statuses = []
    for day, flagged in enumerate([15, 13, 24, 24, 24, 24, 24, 24, 24, 14], start=2):
        night(traffic, day, flagged)
        statuses.append(traffic("check", "--baseline", "8w", status=None).status)
        if day == 10:
            assert "76% on the last 7 runs' 700 answers, against 86%" in traffic("check", "--baseline", 2, status=1).out
    assert statuses[:4] == [0] * 4 and statuses[-2:] == [1, 0]


@pytest.mark.slow
def test_a_night_that_is_run_again_counts_once(traffic):
    night(traffic, 0, 14, size=1_500, sample=1_500)
    night(traffic, 1, 14)
    for _ in range(4):
        night(traffic, 2, 25)
    for baseline in ("8w", 1):
        assert "within what chance gives" in traffic("check", "--baseline", baseline).out


def period(project, start, end, *flags, flagged=0, output="fine"):
    """A sample of the hours between, from one log that has a row every hour."""
    rows = [
        {"input": f"Q{n}", "output": output and ("rude flagged" if n % 100 < flagged else output)}
        | {"time": (START + timedelta(hours=n)).isoformat()}
        for n in range(start, end)
    ]
    return project.cases(rows).run("--sample", 2_000, *flags)


@pytest.mark.slow
def test_one_bad_night_in_the_baseline_hides_no_later_drop(traffic):
    night(traffic, 0, 14, size=500, sample=500)
    for day, flagged in enumerate([100, 14, 14, 14, 40], start=1):
        night(traffic, day, flagged)
    assert "against 86%" in traffic("check", "--baseline", "8w", status=1).out


@pytest.mark.slow
def test_a_trial_displaces_no_night_and_no_night_is_its_own_baseline(traffic):
    period(traffic, 0, 200)
    period(traffic, 0, 200, "--limit", 2)
    period(traffic, 200, 300, flagged=20)
    traffic("check", "--baseline", "8w", status=1)
    period(traffic, 200, 300, "--limit", 50, flagged=20)
    assert "samples of the same traffic" in " ".join(traffic.error("check", "--baseline", 3).split())


@pytest.mark.slow
def test_weeks_that_overlap_a_little_are_averaged_and_a_week_that_is_drawn_again_counts_once(traffic):
    for start in (0, 166):
        period(traffic, start, start + 168, "--limit", 160)
        label(traffic, 10)
    assert traffic.results()["rubrics"]["tone"]["average"]["runs"] == ["1", "2"]
    again = period(traffic, 166, 334, "--limit", 5, output="other")
    assert again["rubrics"]["tone"]["average"]["runs"] == ["1", "2"]


def test_a_label_on_another_days_identical_question_corrects_nothing(traffic):
    for day in (0, 7):
        when = (START + timedelta(day)).isoformat()
        rows = [{"id": f"{day}-{n}", "input": "Hi", "output": "fine", "time": when} for n in range(40)]
        rows += [{"id": f"{day}-r{n}", "input": f"Q{day}-{n}", "output": "rude", "time": when} for n in range(2)]
        tone = traffic.cases(rows).run("--sample", 100)["rubrics"]["tone"]
        if not day:
            label(traffic, 10)
    assert (tone["estimate"], tone["average"]) == (None, None)


def test_a_targets_answers_do_not_stand_in_for_a_night_that_logged_none(traffic):
    traffic.write("own.py", JUDGE + "def bot(question):\n    return 'fine'\n")
    period(traffic.spec(target={"function": "own:bot"}), 0, 50)
    period(traffic, 50, 100, output=None)
    assert "the baseline has no sample" in " ".join(traffic.error("check", "--baseline", "8w").split())


QUESTIONS = ["When are the bins collected in street {}?", "How much is a parking permit for zone {}?"]
SOLAR = "Hello, is there a grant for solar panels on a roof of {} square metres?"


def ask(project, day, questions, *flags):
    rows = [{"input": text.format(day * 100 + n), "output": "fine"} for n, text in enumerate(questions)]
    system = {"role": "system", "content": "Be brief."}
    turns = [
        {"role": "user", "content": "Can I rent an allotment? Ring 9123 4567."},
        {"role": "assistant", "content": "flagged"},
    ]
    project.cases([*rows, {"id": "rude", "messages": [system, *turns]}], "log.jsonl")
    return project.run("--cases", "log.jsonl", "--sample", 500, *flags)


def test_traffic_names_its_new_topics_and_its_failures_become_tests(traffic, site):
    traffic.write(
        "own.py", JUDGE + "def bot(question):\n    print(question, file=open('asked', 'a'))\n    return 'fine'\n"
    )
    traffic.inputs(*(each.format(1) for each in QUESTIONS)).spec(target={"function": "own:bot"}, redact=True, repeats=2)
    ask(traffic, 0, QUESTIONS * 30)
    assert ask(traffic, 1, [*QUESTIONS, SOLAR] * 20)["rubrics"]["tone"]["jury_score"] == pytest.approx(60 / 61)
    traffic.run("--resume")
    assert not (traffic.folder / "asked").exists()
    (shift,) = traffic("compare", "--json").json["shifts"]
    assert (shift["tag"], shift["before"], shift["after"]) == ("topic", 0, 20 / 61) and shift["value"] in SOLAR
    (missed,) = traffic("coverage", "--json").json["traffic"]["missed"]
    assert (missed["requests"], missed["topic"].split(", ")[0]) == (20, "grant")
    assert "solar panels" in traffic("coverage").out and "solar panels" in site.get("/coverage").text

    traffic("diagnose", "--save", "all", "--set", "real")
    assert ask(traffic, 2, QUESTIONS)["sets"] == {}
    assert traffic.run()["sets"]["real"]["rubrics"]["tone"]["jury_score"] == 1
    assert "Can I rent an allotment? Ring 9999" in (traffic.folder / "asked").read_text()
    assert ask(traffic, 3, QUESTIONS, "--compare")["comparison"]["first"] == "3"
    assert "Compare with run 3" in site.get("/runs/5").text
    replayed = ask(traffic, 3, QUESTIONS, "--replay", "--compare")
    assert (replayed["comparison"]["first"], replayed["comparison"]["paired"]) == ("5", True)
    assert (replayed["traffic"], replayed["answered"], replayed["rubrics"]["tone"]["jury_score"]) == (None, 6, 1)


def test_logs_that_are_the_main_set_do_not_cover_themselves(project):
    rows = [{"input": f"Solar grant for a{n}@b.org?", "output": "No, not at all."} for n in range(5)]
    project.spec(rubrics=[{"name": "short", "max_words": 1}], sample=9, redact=True).cases(rows).run()
    shown = project("coverage").out
    assert "grant, solar  " in shown and "No case for" not in shown
    assert "jurybox run --replay" in project("diagnose", "--save", "all").out
    assert project("coverage", "--json").json["traffic"]["missed"] == []
    project.write("own.py", "def bot(question):\n    return 'Yes.'\n")
    assert project.spec(target={"function": "own:bot"}).run("--replay")["sets"]["regressions"]["cases"] == 5


@pytest.mark.slow
def test_only_traffic_may_be_checked_unpaired(traffic):
    night(traffic, 0, 14)
    traffic("check", "--accept")
    night(traffic, 1, 60)
    checked = traffic("check", "--json", status=1).json
    assert "drop beyond chance" in checked["findings"][-1]["message"] and "spec has changed" not in str(
        checked["notes"]
    )
    traffic.outputs(*["fine"] * 50).run()
    assert "only 0 of the baseline's 100 cases can be compared" in " ".join(traffic.error("check").split())
    assert "is of a test set" in " ".join(traffic.error("check", "--baseline", "8w").split())
