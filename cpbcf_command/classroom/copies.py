"""Clean copies of the notebooks: to execute, or for people to work on."""

import json
from pathlib import Path

from contextrec.errors import InputError
from cpbcf_utils.locations import notebooks

NOT_FOR_STUDENTS = {"solution", "spoiler"}


def clean_notebook(path: Path, student: bool = False) -> str:
    """Return a notebook without outputs and, for a student, without solutions and spoilers."""
    notebook = json.loads(path.read_bytes())
    cells = []
    for cell in notebook["cells"]:
        tags = set(cell["metadata"].get("tags", []))
        if student and tags & NOT_FOR_STUDENTS:
            continue
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
        cells.append(cell)
    notebook["cells"] = cells
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def copy_notebooks(folder: Path, student: bool, only: list[Path] | None = None) -> str:
    """Copy all our notebooks or `only` these, and say what was done.

    The start page comes with any choice. A file that is already there is never touched.
    """
    start_page = [path for name, path in notebooks().items() if name == "00_start_here"]
    chosen = only or notebooks().values()
    texts = {}
    for source in [*start_page, *chosen]:
        try:
            texts[source.name] = clean_notebook(source, student)
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{source} cannot be read as a notebook.") from None
    folder.mkdir(parents=True, exist_ok=True)
    copied = []
    kept = []
    for name, text in texts.items():
        try:
            with (folder / name).open("x", encoding="utf-8", newline="\n") as copy:
                copy.write(text)
            copied.append(name)
        except FileExistsError:
            kept.append(name)
    report = f"Copied {len(copied)} of {len(texts)} notebooks to {folder}."
    if copied:
        report += f" Start with {copied[0]}."
    if kept:
        report += f"\nAlready there, and left as they are: {', '.join(kept)}."
    return report
