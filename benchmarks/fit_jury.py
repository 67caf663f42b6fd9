"""Fit the coefficients of `builtin:jury`, and cross-validate them.

    python benchmarks/fit_jury.py --data DIR [--cache FILE] [--write]

It uses the development half of RAGTruth (see grounding.py), and the short answers in help_desk_answers.jsonl, which
are model-written and model-labelled, on the demo's pages. It never reads the held-out half. After --write, raise
JuryJudge.VERSION.
"""

import argparse
import json
import sqlite3
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
from grounding import SETS, held_out, question_of, read
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import GroupKFold

import jurybox
from jurybox.files.documents import read_document
from jurybox.judges.base import Subject
from jurybox.judges.builtin.accuracy import NO_EVIDENCE, PASS_MARK, by_authority, judge_claims
from jurybox.judges.builtin.jury import signals
from jurybox.judges.builtin.jury.calibration import Calibration, Logistic, Signals, answer_signals
from jurybox.judges.claims import gather_evidence
from jurybox.knowledge.index import Index
from jurybox.knowledge.passages import pack
from jurybox.models.local.entailment import Entailment, entailment_model
from jurybox.records import Answer

COEFFICIENTS = Path(signals.__file__).with_name("coefficients.json")
DEMO_PAGES = Path(jurybox.__file__).parent / "demo/project/docs"
FOLDS = 6
SHORT, JOINED = "help desk, short", "help desk, joined"


@dataclass(frozen=True)
class Example:
    task: str
    group: str
    is_sound: bool
    claims: list[tuple[list[Signals], bool]]
    """For each claim, the signals of its items (a list has several), and whether it is sound."""


def remember_readings(path: str) -> None:
    """The entailment model takes nearly all of the time, so its readings are kept between runs."""
    store, model = sqlite3.connect(path, isolation_level=None), entailment_model()
    store.execute(
        "create table if not exists readings"
        " (premise, hypothesis, entailed, neutral, contradicted, primary key (premise, hypothesis))"
    )
    ask = model.check

    def check(*texts: str) -> Entailment:
        if found := store.execute("select * from readings where premise = ? and hypothesis = ?", texts).fetchone():
            return Entailment(*found[2:])
        reading = ask(*texts)
        store.execute("insert or ignore into readings values (?, ?, ?, ?, ?)", (*texts, *reading))
        return reading

    model.check = check


def example(task: str, answer: dict, knowledge: Index) -> Example:
    question, is_sound = question_of(answer), answer["label"] == "grounded"
    context = [answer["context"]] if "context" in answer else []
    evidence = gather_evidence(question, Answer(answer["answer"], context), None, knowledge)
    items: dict[tuple[int, int], list[Signals]] = {}

    def record(claim, *arguments):
        items.setdefault((claim.start, claim.end), []).append(signals.read(question, *arguments).signals)
        return NO_EVIDENCE

    subject = Subject(question, answer["answer"], evidence=evidence)
    judge_claims(subject, lambda text, claim, sources: by_authority(partial(record, claim), text, claim, sources))
    wrong = answer.get("spans", [] if is_sound else [{"start": 0, "end": len(answer["answer"])}])
    claims = [
        (found, not any(span["start"] < end and start < span["end"] for span in wrong))
        for (start, end), found in items.items()
    ]
    return Example(task, answer.get("group", question), is_sound, claims)


def examples(data: Path) -> Iterator[Example]:
    for task in SETS:
        answers = read(data / f"grounding/ragtruth_{task}.jsonl")
        yield from (example(task, answer, Index([])) for answer in answers if not held_out(answer))
    documents = {path.name: read_document(path.read_bytes(), path.name) for path in sorted(DEMO_PAGES.iterdir())}
    pages = Index([passage for name, document in documents.items() for passage in pack(document.blocks, name)])
    short = [example(SHORT, each, pages) for each in read(Path(__file__).with_name("help_desk_answers.jsonl"))]
    yield from short
    yield from joined(short)


def joined(short: list[Example]) -> Iterator[Example]:
    """A question's right answers as one answer, alone and with each wrong one. It shows whether an error can hide."""
    for group in dict.fromkeys(each.group for each in short):
        own = [each for each in short if each.group == group]
        right = [claim for each in own if each.is_sound for claim in each.claims]
        yield Example(JOINED, group, True, right)
        yield from (Example(JOINED, group, False, right + each.claims) for each in own if not each.is_sound)


def logistic(rows: list[tuple[Signals, bool]]) -> Logistic:
    columns = DictVectorizer(sparse=False)
    model = LogisticRegression(C=10, max_iter=1_000)
    model.fit(columns.fit_transform([row for row, _ in rows]), [is_sound for _, is_sound in rows])
    weights = dict(zip(columns.feature_names_, model.coef_[0].round(2).tolist(), strict=True))
    return Logistic(round(float(model.intercept_[0]), 2), weights)


def scores(model: Logistic, answer: Example) -> list[float]:
    return [min(map(model.probability, items)) for items, _ in answer.claims]


def fit(answers: list[Example]) -> Calibration:
    """A list's items are left out of the claims' model, since a label does not say which of them is wrong."""
    claims = (claim for each in answers if each.task != JOINED for claim in each.claims)
    claim = logistic([(items[0], is_sound) for items, is_sound in claims if len(items) == 1])
    whole = logistic([(answer_signals(scores(claim, each)), each.is_sound) for each in answers if each.claims])
    return Calibration(claim, whole)


def cross_validate(answers: list[Example]) -> None:
    risk = np.zeros(len(answers))
    for train, test in GroupKFold(FOLDS).split(answers, groups=[each.group for each in answers]):
        fitted = fit([answers[at] for at in train])
        risk[test] = [1 - fitted.passes(scores(fitted.claim, answers[at]) or [1.0]) for at in test]
    tasks, wrong = np.array([each.task for each in answers]), np.array([not each.is_sound for each in answers])
    parts = {task: tasks == task for task in (*SETS, SHORT, JOINED)} | {"RAGTruth together": np.isin(tasks, SETS)}
    print("| Development answers | Number | AUC | F1 | Wrong ones flagged | Sound ones flagged |\n" + "|---" * 6 + "|")
    for name, rows in parts.items():
        auc, f1 = roc_auc_score(wrong[rows], risk[rows]), f1_score(wrong[rows], risk[rows] > PASS_MARK)
        flagged = " | ".join(f"{(risk[rows & kind] > PASS_MARK).mean():.0%}" for kind in (wrong, ~wrong))
        print(f"| {name} | {rows.sum()} | {auc:.3f} | {f1:.3f} | {flagged} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--cache", default=":memory:", metavar="FILE", help="keep the model's readings here")
    parser.add_argument("--write", action="store_true", help="replace the judge's coefficients")
    options = parser.parse_args()
    remember_readings(options.cache)
    answers = list(examples(options.data))
    cross_validate(answers)
    coefficients = json.dumps(asdict(fit(answers)), indent=2)
    print(coefficients)
    if options.write:
        COEFFICIENTS.write_text(coefficients + "\n", "utf-8")


if __name__ == "__main__":
    main()
