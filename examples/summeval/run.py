"""Does an additive rubric follow SummEval's experts more closely than a two-sentence one? See README.md."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from drawing import Summary, draw, fetch, read

from jurybox import JuryboxError

HERE = Path(__file__).parent
STAGES = ("draw", "diagnose", "select", "freeze", "test")
RECORDED = ["relevance_judge_gpt-3.5-0301-rts", "relevance_judge_gpt-3.5-0301-mcq"]
FAILED_ROWS = 3


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="A local copy: the parquet file, or a folder. Default: download it.")
    parser.add_argument("--out", type=Path, default=Path("summeval-results"))
    parser.add_argument("--stage", choices=STAGES, default="test", help="The last stage to run.")
    parser.add_argument("--size", type=int, default=72, help="Summaries in all.")
    parser.add_argument("--seed", type=int, default=20260731)
    parser.add_argument("--model", default="gemini:gemini-3.1-flash-lite", help="Or its settings, as JSON.")
    parser.add_argument("--base-url", help="For a server of your own, with --model openai:NAME.")
    parser.add_argument("--dry-run", action="store_true", help="Show the likely cost.")
    parser.add_argument("--recorded", nargs="*", metavar="COLUMN", help="Compare two columns of scores from 1 to 5.")
    given = parser.parse_args()
    given.recorded = [] if given.recorded is None else given.recorded or RECORDED
    if len(given.recorded) not in (0, 2):
        parser.error("--recorded takes two columns, the baseline's first, or none.")
    return given


def write_sample(path: Path, splits: dict[str, list[Summary]]) -> None:
    rows = [
        {"id": each.id, "group": each.article, "split": split, "input": each.text, "output": each.summary}
        | {"relevance": each.relevance, **each.recorded}
        for split, summaries in splits.items()
        for each in summaries
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def tune_command(given: argparse.Namespace, sample: Path) -> tuple[list[str], str]:
    """With the candidate's name."""
    command = [sys.executable, "-m", "jurybox", "tune", "relevance", "--table", str(sample), "--out", str(given.out)]
    command += ["--human", "relevance", "--human-scale", "0-1", "--split", "split", "--metric", "mae"]
    command += ["--threshold", "0.3", "--threshold", "0.7"]
    if given.recorded:
        return [
            *command,
            "--judge",
            given.recorded[0],
            "--judge",
            given.recorded[1],
            "--judge-scale",
            "1-5",
        ], given.recorded[1]
    settings = json.loads(given.model) if given.model.startswith("{") else {"model": given.model}
    model = json.dumps({"temperature": 0, "seed": 123, "base_url": given.base_url, **settings})
    command += ["--model", model, "--judge-scale", "0-10", "--criteria", "How relevant is the summary to the article?"]
    return [*command, "--prompt", str(HERE / "baseline.md"), "--candidate", str(HERE / "additive.md")], "additive"


def main() -> int:
    given = arguments()
    sample = given.out / "sample.jsonl"
    write_sample(sample, draw(read(given.data or fetch(), given.recorded), given.size, given.seed))
    print(f"Drew {given.size} summaries into {sample}. The draw is balanced, so it estimates no pass rate.", flush=True)
    command, candidate = tune_command(given, sample)
    if given.dry_run:
        return subprocess.call([*command, "--dry-run"])
    status = 0
    for stage in STAGES[1 : STAGES.index(given.stage) + 1]:
        print(f"Stage: {stage}", flush=True)
        # With one candidate, the question is how it fares, so it is tested even if validation does not favour it.
        shown = None if stage == given.stage else subprocess.DEVNULL
        status = subprocess.call([*command, "--stage", stage, "--winner", candidate], stdout=shown)
        if status not in (0, FAILED_ROWS):
            break
        if stopped := json.loads((given.out / "results.json").read_text(encoding="utf-8"))["stopped"]:
            raise JuryboxError(" ".join([*stopped, "The same command goes on from here."]))
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except JuryboxError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
