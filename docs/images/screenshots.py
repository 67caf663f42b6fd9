"""Make every screenshot in the docs from the demo project, and write them beside this file.

    python docs/images/screenshots.py

It needs the development dependencies, and Chromium on PATH.
"""

import csv
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, expect, sync_playwright

IMAGES = Path(__file__).parent
JURYBOX = [sys.executable, "-m", "jurybox"]
# The demo must use its own store, even where the shell names a team's database.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("JURYBOX_")}
LABELS = "sample-model-labelled.csv"
LABELLED_SO_FAR = 24  # The next answer is one whose sources are easy to follow.


def jurybox(folder: Path, *arguments: str) -> None:
    subprocess.run([*JURYBOX, *arguments], cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL, check=True)


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    """Start the web app on a free port, and give its address."""
    command = [*JURYBOX, "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://[\d.:]+", server.stdout.readline())
            if not address:
                sys.exit("The web app did not start.")
            yield address[0]
        finally:
            server.terminate()


def label_part_of_the_sample(folder: Path) -> None:
    with (folder / LABELS).open(encoding="utf-8", newline="") as whole:
        rows = list(csv.reader(whole))
    with (folder / "part.csv").open("w", encoding="utf-8", newline="") as part:
        csv.writer(part).writerows(rows[: 1 + LABELLED_SO_FAR])
    jurybox(folder, "label", "part.csv")


def take_screenshots(page: Page, folder: Path, address: str) -> None:
    run = f"{address}/p/{folder.name}/runs/1"
    page.context.add_cookies([{"name": "jurybox_reviewer", "value": "a%20model", "url": address}])

    label_part_of_the_sample(folder)
    page.goto(f"{run}/review")
    expect(page.get_by_text("Sources for claim")).to_be_visible()
    expect(page.locator("#margin")).not_to_be_empty()
    page.screenshot(path=IMAGES / "review.png")

    jurybox(folder, "label", LABELS)
    page.goto(run)
    expect(page.get_by_text("Your reviewers would pass").first).to_be_visible()
    page.screenshot(path=IMAGES / "results.png")


def main() -> None:
    chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if not chromium:
        sys.exit("Chromium is not on PATH. To get it: apt install chromium")
    with TemporaryDirectory() as temporary, sync_playwright() as playwright:
        folder = Path(temporary, "demo")
        jurybox(folder.parent, "demo", folder.name)
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        with serving(folder) as address:
            take_screenshots(browser.new_page(viewport={"width": 1280, "height": 720}), folder, address)


if __name__ == "__main__":
    main()
