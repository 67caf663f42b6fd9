"""How long `jurybox compare` takes on two large runs, as a whole process. Their rows are made up."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pages import fill_store

ANSWERS = 100_000

with tempfile.TemporaryDirectory() as folder:
    for seed in range(2):
        fill_store(Path(folder), ANSWERS, seed)
    for _ in range(3):
        started = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "jurybox", "compare", "1", "2", "--json"],
            cwd=folder,
            check=True,
            stdout=subprocess.DEVNULL,
        )
        print(f"{time.perf_counter() - started:.1f} s")
