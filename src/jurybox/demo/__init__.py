"""The bundled example: a fictional council's help pages, and an application that answers from them."""

import shutil
from pathlib import Path

from jurybox.errors import JuryboxError
from jurybox.spec.loading import SPEC_FILE

_PROJECT = Path(__file__).parent / "project"


def lay_out_demo(folder: Path) -> None:
    """Copy the example into the folder. An earlier copy is kept as it is, with the user's changes."""
    if (folder / SPEC_FILE).exists() and (folder / "app.py").exists() and _mentions_demo(folder / SPEC_FILE):
        return
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise JuryboxError(f"{folder} holds other files. Name a new folder: jurybox demo FOLDER")
    try:
        shutil.copytree(_PROJECT, folder, ignore=shutil.ignore_patterns("__pycache__", ".*"), dirs_exist_ok=True)
    except OSError as error:
        raise JuryboxError(f"Cannot write {folder}: {error.strerror}.") from error


def _mentions_demo(spec: Path) -> bool:
    return b"tumblewick" in spec.read_bytes().lower()
