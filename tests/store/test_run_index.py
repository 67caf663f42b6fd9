"""An index that is brought up to date, or comes from the store, equals one that is read from every row."""

import random
import time
from contextlib import chdir
from dataclasses import astuple

import pytest
from sqlalchemy import delete, func, insert, select, update
from support.labelling import answer, judged, label, sample_rows
from support.projects import TONE
from support.servers import refusal, word_judge

from jurybox.calls.usage import Usage
from jurybox.errors import Cause
from jurybox.judges.claims import Evidence
from jurybox.knowledge.passages import Passage
from jurybox.project.project import open_project
from jurybox.records import Answer, Case, Failure, Verdict
from jurybox.store import tables
from jurybox.store.renaming import RubricNames
from jurybox.store.rows import reading, run_indexes, stored_index
from jurybox.store.rows.changes import count_change
from jurybox.store.rows.trials import Answered, Judged
from jurybox.store.runs import Pins


@pytest.fixture(autouse=True)
def small_runs_as_large(monkeypatch):
    monkeypatch.setattr(run_indexes, "_STORED_FROM", 1)
    monkeypatch.setattr(reading, "_IDS_READ_AGAIN", 3)


@pytest.fixture
def whole_readings(monkeypatch):
    """Has an item for each time that a run was read from its first row."""
    made, cases = [], reading._cases
    monkeypatch.setattr(reading, "_cases", lambda *given: made.append(1) or cases(*given))
    return made


def content(index):
    verdicts = {version: list(each) for version, each in index.verdicts.items()}
    return list(map(astuple, index.entries)), verdicts, index.spending


def stored(opened):
    """The text of the stored indexes."""
    return b"".join(map(stored_index.zstd.decompress, opened.database.scalars(select(tables.stored_indexes.c.data))))


def test_an_index_that_follows_a_run_equals_one_that_is_read_anew(project, both_stores, whole_readings):
    chance = random.Random(0)
    with open_project(project.spec(judges=["builtin:overlap"]).folder) as opened:
        rows, database = opened.rows, opened.database
        judges = [rows.judge_version_id(name, {}) for name in ("a", "b", "another run's")]
        pins = Pins(opened.spec, "", 2, [], {"accuracy": {"a": "a", "b": "b", "idle": "idle"}})
        run = opened.runs.create(pins, {"main": [Case(str(n), f"Q{n}", tags={"t": "é\n"[n % 2]}) for n in range(7)]})
        (*trials, last), returned = rows.load(run), []

        def check():
            """Returns how many of this process and a new one had to read the whole run."""
            with database.reading() as connection:
                anew = content(reading.read(connection, opened.id, run).run_index)
            whole_readings.clear()
            for indexes in (run_indexes.RunIndexes(database, opened.id), opened.run_indexes):
                returned.append((indexes.load(run), anew))
                assert content(returned[-1][0]) == anew
            assert opened.run_indexes.spending(run) == anew[-1]
            return len(whole_readings)

        rows.add_answers([Answered(last, Answer("Late"), Usage(1))])
        for step in range(90):
            trial, failure = chance.choice(trials), Failure(Cause.STOPPED, str(step)) if chance.random() < 0.5 else None
            used = Usage(1, step, 2, chance.random() / 1000, chance.random())
            if not trial.answer:
                rows.add_answers([Answered(trial, failure or Answer(f"A{step}", latency=chance.random()), used)])
            elif chance.random() < 0.3:
                rows.add_evidence([(trial, "", Evidence([], [Passage(f"P{step}", "a.md")]).to_json())])
            else:
                verdict = Verdict(chance.choice(["Accurate", "Inaccurate"]), "", chance.choice([None, 0.25]))
                rows.add_verdicts([Judged(trial, chance.choice(judges), "", failure or verdict, used, step % 7 == 0)])
            if step % 4 == 1:
                assert check() == (step == 1)

        def commit_late(table, which, whole):
            """Make a row one that readers have not seen, and then commit it as a slow worker would."""
            (row,) = database.fetch(select(table).where(which))
            database.execute(delete(table).where(which))
            database.execute(delete(tables.stored_indexes))
            opened.run_indexes = run_indexes.RunIndexes(database, opened.id)
            check()
            with database.writing() as connection:
                connection.execute(insert(table).values(row._asdict()))
                count_change(connection, [run.id], rows=1)
            if table is tables.answers:
                rows.add_verdicts([Judged(last, judges[0], "", Verdict("Accurate", ""), Usage(1))])
            assert check() == whole

        ids = tables.verdicts.c.id
        commit_late(tables.verdicts, ids == database.scalar(select(func.max(ids))) - 1, whole=0)
        commit_late(tables.verdicts, ids == database.scalar(select(func.min(ids)).filter_by(cause=None)), whole=2)
        commit_late(tables.answers, tables.answers.c.id == last.answer_id, whole=2)

        for spoilt in ({"data": b"damaged"}, {"version": "of another release"}):
            database.execute(update(tables.stored_indexes).values(spoilt))
            assert check() == 1 and check() == 0

        with database.reading() as connection:
            before = reading.read(connection, opened.id, run)
        opened.deletions.erase_case("0", [], [], [run], "Ann")
        stored_index.store_reading(database, opened.id, before)  # A reader that `delete` has overtaken.
        assert not stored(opened)
        check()
        assert len(returned[-1][0].entries) == 12
        assert all(content(index) == then for index, then in returned)


def test_results_are_the_same_with_a_stored_index_and_without(project, serve, whole_readings, tmp_path_factory):
    def check():
        whole_readings.clear()
        with_it = project.results(1)
        assert not whole_readings
        with open_project() as opened:
            opened.database.execute(delete(tables.stored_indexes))
        assert project.results(1) == with_it and whole_readings
        return with_it

    def holds(text):
        with open_project() as opened:
            return text in stored(opened)

    down = ["Answer 3 "]
    judge = serve(lambda request: refusal(400, "No.") if down and down[0] in request.answer else word_judge(request))
    judged(project, judge, [answer(n, rude=n % 3 == 0) | {"topic": "ab"[n % 2]} for n in range(14)])
    assert check()["failures"]
    down.clear()
    project.run("--resume")
    label(project, sample_rows(project, 12))
    assert check()["complete"]
    project.spec(judges={"k": judge.as_judge(seed=2)}).run("--resume")
    assert list(check()["rubrics"]["tone"]["judges"]) == ["k"]
    with open_project() as opened:
        RubricNames(opened.database, opened.id).rename("tone", "manners", "Bo")
    project.spec(rubrics=[TONE | {"name": "manners"}])
    before = check()

    project("archive", archive := project.folder / "all.zip")
    project("restore", archive, folder := tmp_path_factory.mktemp("restored"))
    with chdir(folder):
        assert not holds(b"Answer") and project.results(1) == before

    assert holds(b"Answer 5 ")
    project("delete", "--case", 5, "--yes")
    assert not holds(b"Answer 5 ") and project.results()["cases"] == check()["cases"] == 13
    project.run()
    project("delete", "--run", 1, "--run", 2, "--yes")
    assert not holds(b"Answer")
    project.run()
    assert holds(b"Answer")
    with open_project() as opened:
        project("delete", "--project", "--yes")
        assert not stored(opened)


def test_a_run_stores_its_index_while_it_is_under_way(project, serve, monkeypatch):
    monkeypatch.setattr("jurybox.runner.run._SECONDS_BETWEEN_INDEXES", 0.01)
    seen = []

    def waits_for_the_index(request):
        with open_project(project.folder) as opened:
            deadline = time.monotonic() + 10
            while b"Answer" not in stored(opened) and time.monotonic() < deadline:
                time.sleep(0.01)
            seen.append(b"Answer" in stored(opened))
        return word_judge(request)

    judged(project, serve(waits_for_the_index), [answer(1)])
    assert seen == [True]
