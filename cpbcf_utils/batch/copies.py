"""Clean copies of the notebooks: to execute, or for people to work on."""

import json
from pathlib import Path

from ..reading.locations import notebooks


def clean_notebook(path: Path, student: bool = False) -> str:
    """Without outputs, and for a student without the solutions."""
    notebook = json.loads(path.read_bytes())
    cells = [cell for cell in notebook["cells"] if not (student and "solution" in cell["metadata"].get("tags", []))]
    for cell in cells:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return json.dumps(notebook | {"cells": cells}, indent=1, ensure_ascii=False) + "\n"


def copy_notebooks(folder: Path, student: bool) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    kept = []
    for source in notebooks().values():
        text = clean_notebook(source, student)
        try:
            with (folder / source.name).open("x", encoding="utf-8", newline="\n") as copy:
                copy.write(text)
        except FileExistsError:
            kept.append(source.name)
    report = f"Copied {len(notebooks()) - len(kept)} notebooks to {folder}. Start with {next(iter(notebooks()))}."
    return report + (f"\nAlready there, and left as they are: {', '.join(kept)}." if kept else "")
