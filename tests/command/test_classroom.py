"""Handing notebooks out, and reading what comes back."""

import re
from copy import deepcopy
from itertools import pairwise

import nbformat
import pandas as pd
import pytest
from helpers import cpbcf, kernel
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from cpbcf_command.classroom import copies
from cpbcf_command.classroom.progress import class_table, progress
from cpbcf_command.command import main
from cpbcf_utils import InputError, evaluate, stand_in
from cpbcf_utils.locations import notebooks
from cpbcf_utils.notebook.own_models import load_models

LESSONS = [name for name in notebooks() if name != "00_start_here"]
RIGHT = 'len(set(zip(frame["user"], frame["item"])))'
RIGHT += ' / frame["user"].nunique() / frame["item"].nunique()'
ATTEMPTS = {"right": RIGHT, "wrong": "0.5", "untouched": "...", "broken": "("}


def student_copy(name="01_eda"):
    return nbformat.reads(copies.clean_notebook(notebooks()[name], student=True), 4)


def cell_with(notebook, text):
    return next(cell for cell in notebook.cells if text in cell.source)


def hand_in(path, notebook):
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)


@pytest.fixture(scope="module")
def attempted(tmp_path_factory):
    """Notebook 1 as it is saved after an attempt, with the outputs of a real kernel."""
    stub = cell_with(student_copy(), 'check("density"').source
    sources = {attempt: stub.replace("...", body) for attempt, body in ATTEMPTS.items()}
    with kernel(tmp_path_factory.mktemp("empty")) as execute:
        assert not execute("from cpbcf_utils.notebook import check")
        outputs = {attempt: execute(source) for attempt, source in sources.items()}

    def saved(attempt):
        notebook = student_copy()
        cell = cell_with(notebook, stub)
        cell.update(source=sources[attempt], outputs=deepcopy(outputs[attempt]))
        return notebook

    return saved


@pytest.fixture
def init(tmp_path, monkeypatch, capsys):
    """Calls `cpbcf init`, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def call(arguments, status=0):
        try:
            returned = main(["init", *arguments.split()])
        except SystemExit as stop:
            returned = stop.code
        assert returned == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return call


def test_init_leaves_out_solutions_for_students_and_overwrites_nothing(tmp_path, init):
    def solved(paths):
        return sum("<summary>Solution" in path.read_text("utf-8") for path in paths)

    init("lecturer")
    init("student --student")
    assert solved(tmp_path.glob("lecturer/*")) == solved(notebooks().values()) > 0
    assert solved(tmp_path.glob("student/*")) == 0

    mine, lost = tmp_path / "student/01_eda.ipynb", tmp_path / "student/04_cpbcf.ipynb"
    mine.write_text("my work", "utf-8")
    lost.unlink()
    assert "01_eda.ipynb" in init("student")
    assert mine.read_text("utf-8") == "my work" and lost.is_file()


def test_a_later_week_adds_notebooks_and_leaves_the_students_work(tmp_path, init):
    def held():
        return {path.stem for path in tmp_path.glob("course/*")} - {"00_start_here"}

    init("course --student --only 01 3")
    assert held() == {"01_eda", "03_ibcf_baseline"}
    mine = tmp_path / "course" / "01_eda.ipynb"
    mine.write_text("my work", "utf-8")
    assert "Start with 05_" in init("course --student --only 01 05")
    init("course --only 06 99", status=2)
    assert "cannot be read" in init("course --only 06 course/01_eda.ipynb", status=2)
    assert held() == {"01_eda", "03_ibcf_baseline", "05_evaluation"}
    assert mine.read_text("utf-8") == "my work"


@pytest.mark.parametrize(
    ("student", "kept"), [(True, ["answer"]), (False, ["answer", "spoiler", "solution"])]
)
def test_the_start_page_always_comes_and_students_get_no_spoilers(
    tmp_path, monkeypatch, student, kept
):
    cells = [
        new_markdown_cell(tag, metadata={"tags": [tag]})
        for tag in ("answer", "spoiler", "solution")
    ]
    hand_in(start := tmp_path / "00_start_here.ipynb", new_notebook(cells=cells))
    monkeypatch.setattr(copies, "notebooks", lambda: notebooks() | {start.stem: start})
    copies.copy_notebooks(tmp_path / "course", student, [notebooks()["04_cpbcf"]])
    assert [
        cell.source for cell in nbformat.read(tmp_path / "course" / start.name, 4).cells
    ] == kept


@pytest.mark.parametrize(("name", "following"), list(pairwise([*LESSONS, "00_start_here"])))
def test_every_question_in_words_has_a_cell_that_reaches_the_teacher(tmp_path, name, following):
    notebook, expected = student_copy(name), {}
    assert f"]({following}.ipynb)" in notebook.cells[-1].source
    exercises = notebook.cells[notebook.cells.index(cell_with(notebook, "## Exercises")) :]
    for question, cell in pairwise(exercises):
        if number := re.search(r"\*\*(\d)\. (?!In code)", question.source):
            assert cell.metadata["tags"] == ["answer"]
            cell.source += f" Mine is {number[1]}."
            expected[f"{name[:2]} answer {number[1]}"] = f"Mine is {number[1]}."
    hand_in(tmp_path / "a.ipynb", notebook)
    assert expected and class_table(tmp_path).filter(like="answer").iloc[0].to_dict() == expected


def test_the_table_says_what_became_of_each_check_and_names_odd_files(tmp_path, attempted):
    hand_in(tmp_path / "a" / "01_eda.ipynb", attempted("right"))
    hand_in(tmp_path / "a" / "03_ibcf_baseline.ipynb", student_copy("03_ibcf_baseline"))
    hand_in(tmp_path / "a" / ".ipynb_checkpoints" / "01_eda-checkpoint.ipynb", attempted("wrong"))
    hand_in(tmp_path / "a_01_eda.ipynb", attempted("wrong"))
    hand_in(tmp_path / "b_01_eda.ipynb", attempted("wrong"))
    hand_in(tmp_path / "late" / "c final.ipynb", attempted("untouched"))
    hand_in(tmp_path / "d.ipynb", attempted("broken"))
    cell_with(
        edited := attempted("right"), RIGHT
    ).source += f"\nopen({str(tmp_path / 'ran')!r}, 'w')"
    hand_in(tmp_path / "e.ipynb", edited)
    (removed := attempted("right")).cells.remove(cell_with(removed, RIGHT))
    hand_in(tmp_path / "f.ipynb", removed)
    hand_in(tmp_path / "g.ipynb", new_notebook(cells=[new_markdown_cell("## Answer")]))
    for name, content in {
        "h.ipynb": b'{"cells": [1]}',
        "i.ipynb": b"",
        "j/work.pdf": b"%PDF\xff",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    table = class_table(tmp_path).set_index("student")
    assert table["01 density"].to_dict() == {
        "a": "passed",
        "a_01_eda.ipynb": "not yet",
        "b": "not yet",
        "late/c final": "not tried",
        "d": "error",
        "e": "edited since run",
        "f": "check removed",
    } | dict.fromkeys("ghij", "not handed in")
    assert table["03 similarity"][["a", "b"]].tolist() == ["not run", "not handed in"]
    phrases = {
        "a": "second copy",
        "g": "none of the course's",
        "h": "cannot be",
        "i": "cannot be",
        "j": "work.pdf",
    }
    assert all(phrase in table["notes"][student] for student, phrase in phrases.items())
    assert not (tmp_path / "ran").exists() and (table.filter(like="answer") == "").all(axis=None)


def test_answers_are_found_where_they_were_typed_and_stay_text(tmp_path):
    notebook = student_copy()
    cell_with(notebook, "*Your answer:*").source = '=1+1, "naïve"\x1b\n日本'
    cell_with(notebook, "**3. ").source += "\n\nIt comes too late."
    notebook.cells.insert(-1, new_code_cell("20 / 2000"))
    hand_in(tmp_path / "in" / "@a.ipynb", notebook)
    (saved := tmp_path / "in" / "@a.ipynb").write_bytes(
        saved.read_bytes().replace(b"late.", rb"late.\ud83d")
    )
    done = cpbcf("progress", "in", "--out", "class.csv", cwd=tmp_path)
    assert re.search(r"01 density +not run\nanswers +2", done.stdout), done.stderr
    row = pd.read_csv(tmp_path / "class.csv").iloc[0]
    assert (row["student"], row["01 answer 1"]) == ("'@a", '\'=1+1, "naïve"\n日本')
    assert row["01 answer 3"] == "It comes too late.\n\n20 / 2000"
    with pytest.raises(InputError, match="already there"):
        progress(tmp_path / "in", tmp_path / "class.csv")
    with pytest.raises(InputError, match="not a folder that holds"):
        progress(tmp_path / "absent", None)


def test_the_projects_first_model_can_be_scored(tmp_path):
    question = cell_with(student_copy("09_beyond_prefiltering"), "A project").source
    program = re.search(r"```python\n(.*?)```", question, re.DOTALL)[1]
    (tmp_path / "mine.py").write_text(program, "utf-8")
    ratings = stand_in()
    train, test = ratings.take(ratings.item % 2 == 0), ratings.take(ratings.item % 2 == 1)
    means = train.frame.groupby("user")["rating"].mean()
    rows = test.frame.itertuples()
    errors = [abs(row.rating - means.get(row.user, means.mean())) for row in rows]
    trial = evaluate(load_models(tmp_path / "mine.py"), train, test=test, lists=False)
    assert trial.scores("MAE")["value"][0] == pytest.approx(sum(errors) / len(errors))
