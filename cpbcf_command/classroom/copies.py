"""Clean copies of the notebooks: to execute, or for people to work on."""

import json
from pathlib import Path

from contextrec.errors import InputError
from cpbcf_utils.locations import notebooks

NOT_FOR_STUDENTS = {"solution", "spoiler"}


def clean_notebook(path: Path, student: bool = False) -> str:
    """Without outputs, and for a student without the solutions and spoilers."""
    notebook = json.loads(path.read_bytes())
    left_out = NOT_FOR_STUDENTS if student else set()
    cells = [cell for cell in notebook["cells"] if left_out.isdisjoint(cell["metadata"].get("tags", []))]
    for cell in cells:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return json.dumps(notebook | {"cells": cells}, indent=1, ensure_ascii=False) + "\n"


def copy_notebooks(folder: Path, student: bool, only: list[Path] | None = None) -> str:
    """The start page comes with any choice of notebooks. A file that is already there is never touched."""
    start = [path for name, path in notebooks().items() if name == "00_start_here"]
    texts = {}
    for source in [*start, *(only or notebooks().values())]:
        try:
            texts[source.name] = clean_notebook(source, student)
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{source} cannot be read as a notebook.") from None
    folder.mkdir(parents=True, exist_ok=True)
    copied, kept = [], []
    for name, text in texts.items():
        try:
            with (folder / name).open("x", encoding="utf-8", newline="\n") as copy:
                copy.write(text)
            copied.append(name)
        except FileExistsError:
            kept.append(name)
    report = f"Copied {len(copied)} of {len(texts)} notebooks to {folder}."
    report += f" Start with {copied[0]}." if copied else ""
    return report + (f"\nAlready there, and left as they are: {', '.join(kept)}." if kept else "")
