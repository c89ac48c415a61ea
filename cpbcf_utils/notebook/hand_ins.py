"""Who passed which check, and what they wrote, read from saved notebooks. None of their code is run."""

import json
import re
from collections import Counter, defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from contextrec.errors import InputError

from ..locations import notebooks
from .formats import to_csv

PASSED, ABSENT = "passed", "not handed in"
STATES = {"Correct.": PASSED, "Not yet.": "not yet", "Your turn.": "not tried"}
QUESTION = re.compile(r"^\*\*(\d)\. (By hand|To think about|A project|In code)", re.MULTILINE)
PROMPTS = re.compile(r"\*Your answer:\*|\(Double-click here to write it\.\)")
UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")  # control codes, and what UTF-8 cannot hold


class Cell(NamedTuple):
    text: str
    is_code: bool
    outputs: list[Any]


def _cells(path: Path) -> list[Cell]:
    cells = json.loads(path.read_bytes())["cells"]
    return [
        Cell("".join(cell["source"]).strip(), cell["cell_type"] == "code", cell.get("outputs", [])) for cell in cells
    ]


@cache
def _originals() -> dict[str, list[str]]:
    return {name: [cell.text for cell in _cells(path)] for name, path in notebooks().items()}


def _recognise(cells: list[Cell]) -> str:
    """By the cells that only one of our notebooks has, since students rename files."""
    owners = [[name for name, texts in _originals().items() if cell.text in texts] for cell in cells]
    votes = Counter(names[0] for names in owners if len(names) == 1)
    if not votes:
        raise InputError("is none of the course's notebooks")
    return votes.most_common(1)[0][0]


def _state(exercise: str, cells: list[Cell]) -> str:
    """What the last saved run of a check said, provided that the code is still the code that it judged."""
    code = [cell for cell in cells if cell.is_code]
    calls = [cell for cell in code if re.search(rf"""check\(\s*["']{exercise}["']""", cell.text)]
    for cell in reversed(calls):
        for output in reversed(cell.outputs):
            record = output.get("metadata", {}).get("cpbcf", {})
            if record.get("check") == exercise:
                same = record["cell"].strip() == cell.text and any(record["function"] in each.text for each in code)
                return STATES[record["verdict"]] if same else "edited since run"
        if any(output["output_type"] == "error" for output in cell.outputs):
            return "error"
    return "not run" if calls else "check removed"


def _answers(cells: list[Cell], original: list[str]) -> dict[str, str]:
    """Whatever was added between a question in words and the next, in whichever cell it was typed."""
    questions = {match[0]: (match, text) for text in original if (match := QUESTION.search(text))}
    written: dict[str, list[str]] = {match[1]: [] for match, _ in questions.values()}
    number = None
    for cell in cells:
        text = cell.text
        if (heading := QUESTION.search(text)) and heading[0] in questions:
            number, text = heading[1], text.removeprefix(questions[heading[0]][1])
        if number and text not in original:
            written[number].append(PROMPTS.sub("", text).strip())
    in_words = [match[1] for match, _ in questions.values() if match[2] != "In code"]
    return {number: "\n\n".join(filter(None, written[number])) for number in in_words}


def _read(path: Path) -> tuple[str, dict[str, str], dict[str, str]]:
    """Which of our notebooks a file is, the state of its checks, and its written answers."""
    try:
        name = _recognise(cells := _cells(path))
        exercises = re.findall(r'^check\("(\w+)"', "\n".join(_originals()[name]), re.MULTILINE)
        return name, {exercise: _state(exercise, cells) for exercise in exercises}, _answers(cells, _originals()[name])
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError("cannot be read as a notebook") from None


def saved_checks(folder: Path) -> dict[str, str]:
    states: dict[str, str] = {}
    for path in sorted(folder.glob("*.ipynb")):
        with suppress(InputError):
            states |= {name: state for name, state in _read(path)[1].items() if states.get(name) != PASSED}
    return states


def class_table(folder: Path) -> pd.DataFrame:
    """A row for each student, who is named by what is left of a file's path without the notebook's own name."""
    rows: dict[str, dict[str, str]] = defaultdict(dict)
    notes = defaultdict(list)
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        file = path.relative_to(folder)
        if any(part.startswith((".", "__")) for part in file.parts):  # checkpoints, caches and what macOS adds
            continue
        try:
            name, checks, answers = _read(path)
        except InputError as error:
            notes[file.parent.as_posix() if file.parent.name else file.stem].append(f"{file.name} {error}")
            continue
        student = file.with_suffix("").as_posix().replace(name, "").strip("/_- ") or folder.resolve().name
        entries = {f"{name[:2]} {exercise}": state for exercise, state in checks.items()}
        entries |= {f"{name[:2]} answer {number}": text for number, text in answers.items()}
        if entries.keys() & rows[student].keys():
            notes[student].append(f"{file.as_posix()} is a second copy, and has a row of its own")
            student = file.as_posix()
        rows[student] |= entries
    if not any(rows.values()):
        raise InputError(f"{folder} is not a folder that holds the course's notebooks. Unzip any archives first.")
    columns = sorted({column for row in rows.values() for column in row}, key=lambda name: (" answer " in name, name))
    absent = {column: "" if " answer " in column else ABSENT for column in columns}
    students = sorted({*rows, *notes})
    return pd.DataFrame(
        [{"student": name} | absent | rows[name] | {"notes": "; ".join(notes[name])} for name in students], dtype=object
    )


def progress(folder: Path, out: Path | None) -> str:
    """The table as text, with a count in place of the answers. The file `out` gets all of it."""
    table = class_table(folder).map(lambda text: UNPRINTABLE.sub("", text))
    if out and out.exists():
        raise InputError(f"{out} is already there, and may hold your marks. Give `out` another name.")
    if out:
        out.write_bytes(to_csv(table))
    answers = table.filter(like=" answer ")
    checks = table.drop(columns=["student", *answers, "notes"])
    brief = table[["student", *checks]].assign(answers=(answers != "").sum(axis=1))[(checks != ABSENT).any(axis=1)]
    notes = [f"{student}: {note}." for student, note in zip(table["student"], table["notes"]) if note]
    ending = f"Wrote {out}, with the answers." if out else "To read the answers, add --out FILE.csv."
    text = brief.iloc[0].to_string() if len(brief) == 1 else brief.to_string(index=False)
    return "\n".join([text, *notes, ending])
