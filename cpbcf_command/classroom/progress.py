"""Who passed which check, and what they wrote, read from saved notebooks."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from contextrec.errors import InputError
from contextrec.evaluation.tables import to_csv
from cpbcf_utils.notebook.hand_ins import HandIn, originals, read_hand_in

ABSENT = "not handed in"
ANSWER = " answer "  # in the name of a column of written answers
QUESTION = re.compile(
    r"^\*\*(?P<number>\d)\. (?P<kind>By hand|To think about|A project|In code)", re.MULTILINE
)
PROMPTS = re.compile(r"\*Your answer:\*|\(Double-click here to write it\.\)")
# These are the control codes, and what UTF-8 cannot hold.
UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def progress(folder: Path, out: Path | None) -> str:
    """Return the class's table as text, and write all of it to the new file `out`, if given."""
    table = class_table(folder).map(lambda text: UNPRINTABLE.sub("", text))
    if out:
        if out.exists():
            advice = "Give `out` another name."
            raise InputError(f"{out} is already there, and may hold your marks. {advice}")
        out.write_bytes(to_csv(table))
        ending = f"Wrote {out}, with the answers."
    else:
        ending = "To read the answers, add --out FILE.csv."
    notes = [f"{name}: {note}." for name, note in zip(table["student"], table["notes"]) if note]
    return "\n".join([_overview(table), *notes, ending])


def _overview(table: pd.DataFrame) -> str:
    """Show the checks of those who handed something in, with a count in place of the answers."""
    answers = table.filter(like=ANSWER)
    checks = table.drop(columns=["student", *answers, "notes"])
    answered = (answers != "").sum(axis=1)
    handed_in = (checks != ABSENT).any(axis=1)
    overview = table[["student", *checks]].assign(answers=answered)
    overview = overview[handed_in]
    if len(overview) == 1:
        return overview.iloc[0].to_string()
    return overview.to_string(index=False)


def class_table(folder: Path) -> pd.DataFrame:
    """Return a row for each student, with their checks, their answers and notes on odd files."""
    rows: dict[str, dict[str, str]] = defaultdict(dict)
    notes: dict[str, list[str]] = defaultdict(list)
    for file in _visible_files(folder):
        try:
            hand_in = read_hand_in(folder / file)
        except InputError as error:
            owner = file.parent.as_posix() if file.parent.name else file.stem
            notes[owner].append(f"{file.name} {error}")
            continue
        student = _student(file, hand_in.notebook) or folder.resolve().name
        entries = _entries(hand_in)
        if entries.keys() & rows[student].keys():
            notes[student].append(f"{file.as_posix()} is a second copy, and has a row of its own")
            student = file.as_posix()
        rows[student] |= entries
    if not any(rows.values()):
        cause = f"{folder} is not a folder that holds the course's notebooks."
        raise InputError(f"{cause} Unzip any archives first.")
    return _tabulate(rows, notes)


def _visible_files(folder: Path) -> Iterator[Path]:
    """Yield paths within the folder, except checkpoints, caches and what macOS adds."""
    for path in sorted(folder.rglob("*")):
        file = path.relative_to(folder)
        is_hidden = any(part.startswith((".", "__")) for part in file.parts)
        if path.is_file() and not is_hidden:
            yield file


def _student(file: Path, notebook: str) -> str:
    """Name a student by what is left of a file's path without the notebook's own name."""
    path = file.with_suffix("").as_posix()
    return path.replace(notebook, "").strip("/_- ")


def _entries(hand_in: HandIn) -> dict[str, str]:
    lesson = hand_in.notebook[:2]
    entries = {f"{lesson} {exercise}": state for exercise, state in hand_in.checks.items()}
    for number, text in _answers(hand_in).items():
        entries[f"{lesson}{ANSWER}{number}"] = text
    return entries


def _answers(hand_in: HandIn) -> dict[str, str]:
    """Collect what was added between a question in words and the next, in whichever cell."""
    original = originals()[hand_in.notebook]
    questions = {}  # the text of each question's cell, by its heading
    in_words = []
    for text in original:
        if heading := QUESTION.search(text):
            questions[heading.group()] = text
            if heading["kind"] != "In code":
                in_words.append(heading["number"])
    written = defaultdict(list)
    number = None
    for cell in hand_in.cells:
        text = cell.text
        heading = QUESTION.search(text)
        if heading and heading.group() in questions:
            number = heading["number"]
            text = text.removeprefix(questions[heading.group()])
        added = PROMPTS.sub("", text).strip()
        if number and added and text not in original:
            written[number].append(added)
    return {number: "\n\n".join(written[number]) for number in in_words}


def _tabulate(rows: dict[str, dict[str, str]], notes: dict[str, list[str]]) -> pd.DataFrame:
    columns = sorted(set[str]().union(*rows.values()))
    no_checks = {column: ABSENT for column in columns if ANSWER not in column}
    no_answers = {column: "" for column in columns if ANSWER in column}
    table = []
    for student in sorted({*rows, *notes}):
        entries = no_checks | no_answers | rows[student]
        table.append({"student": student, **entries, "notes": "; ".join(notes[student])})
    return pd.DataFrame(table, dtype=object)
