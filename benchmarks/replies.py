"""Send recorded judge replies through a run, and check how each is read."""

import argparse
import json
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.projects import Project
from support.servers import Server, completion


def read(example: dict, folder: Path) -> object:
    server = Server(lambda request: completion(example["reply"], example.get("finish_reason", "stop")))
    labels = example.get("labels")
    outcomes = {"labels": labels, "passing": labels[0]} if labels else {"scale": example["scale"]}
    project = Project(folder).outputs(example["name"])
    project.spec(judges={"j": server.as_judge()}, rubrics=[{"name": "r", "criteria": "Is it good?", **outcomes}])
    project("run", status=None)
    server.close()
    verdict = project.rows()[0]["judges"]["j"]
    return "error" if verdict["error"] else verdict["label"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="A folder that holds judge_replies.jsonl")
    lines = (parser.parse_args().data / "judge_replies.jsonl").read_text(encoding="utf-8").splitlines()
    exact = allowed = 0
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for example in map(json.loads, lines):
            found = read(example, Path(folder))
            if found == example["expect"]:
                exact += 1
            elif found == "error" and example.get("error_is_fine"):
                allowed += 1
            else:
                print(f"{example['name']}: expected {example['expect']!r}, read {found!r}")
    print(f"{len(lines)} replies: {exact} read as expected, and {allowed} errors where an error is acceptable")
    sys.exit(exact + allowed < len(lines))


if __name__ == "__main__":
    main()
