"""Which checks a saved notebook has passed. None of its code is run."""

import json
import re
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from contextrec.errors import InputError

from ..locations import notebooks

PASSED = "passed"
STATES = {"Correct.": PASSED, "Not yet.": "not yet", "Your turn.": "not tried"}
CHECK = re.compile(r'^check\("(\w+)"', re.MULTILINE)


class Cell(NamedTuple):
    text: str
    is_code: bool
    outputs: list[Any]


class HandIn(NamedTuple):
    notebook: str  # the one of ours that it is a copy of
    cells: list[Cell]
    checks: dict[str, str]  # the state of each exercise


def _cells(path: Path) -> list[Cell]:
    cells = []
    for cell in json.loads(path.read_bytes())["cells"]:
        text = "".join(cell["source"]).strip()
        cells.append(Cell(text, cell["cell_type"] == "code", cell.get("outputs", [])))
    return cells


@cache
def originals() -> dict[str, list[str]]:
    """Return the text of each cell in each of our notebooks."""
    texts = {}
    for name, path in notebooks().items():
        texts[name] = [cell.text for cell in _cells(path)]
    return texts


def _recognise(cells: list[Cell]) -> str:
    """Tell a notebook by the cells that only one of ours has, since students rename files."""
    votes: Counter[str] = Counter()
    for cell in cells:
        owners = [name for name, texts in originals().items() if cell.text in texts]
        if len(owners) == 1:
            votes.update(owners)
    if not votes:
        raise InputError("is none of the course's notebooks")
    name, _ = votes.most_common(1)[0]
    return name


def _state(exercise: str, cells: list[Cell]) -> str:
    """Return what the last saved run of a check said, if the code is still what it judged."""
    code = [cell for cell in cells if cell.is_code]
    calls = [cell for cell in code if re.search(rf"""check\(\s*["']{exercise}["']""", cell.text)]
    for cell in reversed(calls):
        for output in reversed(cell.outputs):
            record = output.get("metadata", {}).get("cpbcf", {})
            if record.get("check") != exercise:
                continue
            same_cell = record["cell"].strip() == cell.text
            if same_cell and any(record["function"] in other.text for other in code):
                return STATES[record["verdict"]]
            return "edited since run"
        if any(output["output_type"] == "error" for output in cell.outputs):
            return "error"
    return "not run" if calls else "check removed"


def read_hand_in(path: Path) -> HandIn:
    """Read a saved notebook. An error's message is worded to follow the file's name."""
    try:
        cells = _cells(path)
        notebook = _recognise(cells)
        exercises = CHECK.findall("\n".join(originals()[notebook]))
        checks = {exercise: _state(exercise, cells) for exercise in exercises}
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError("cannot be read as a notebook") from None
    return HandIn(notebook, cells, checks)


def saved_checks(folder: Path) -> dict[str, str]:
    """Return the state of each check in the folder's notebooks. A pass in any copy counts."""
    states: dict[str, str] = {}
    for path in sorted(folder.glob("*.ipynb")):
        with suppress(InputError):
            for exercise, state in read_hand_in(path).checks.items():
                if states.get(exercise) != PASSED:
                    states[exercise] = state
    return states
