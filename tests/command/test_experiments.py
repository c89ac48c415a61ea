"""A researcher's own experiment: models, notebooks, varied parameters, typeset tables, and comparing batches."""

import json
import shutil
import subprocess
from dataclasses import replace
from zipfile import ZipFile

import nbformat
import pandas as pd
import pytest
from helpers import UserMean, cpbcf, random_table
from scipy import stats

from cpbcf_command.batch.compare import compare
from cpbcf_command.batch.plan import plan
from cpbcf_command.batch.worker import run_notebook
from cpbcf_command.command import main, parser
from cpbcf_utils import (
    CPBCF,
    IBCF,
    InputError,
    Mean,
    cross_validate,
    evaluate,
    load_ratings,
    to_latex,
)
from cpbcf_utils.notebook.choices import apply_choices
from cpbcf_utils.notebook.formats import RESULT_COLUMNS
from cpbcf_utils.published.readings import variance_of_shares

TABLE = random_table(0, rows=400, items=40)
MODELS = """
from cpbcf_utils import EASE, IBCF
from parts import UserMean

MODELS = {"Mine & co": UserMean(), "Three": IBCF(k=3), "Ranker": EASE()}
"""
PARTS = """
class UserMean:
    def fit(self, train):
        self.means = train.frame.groupby("user")["rating"].mean()

    def predict(self, test):
        return test.frame["user"].map(self.means).fillna(self.means.mean())
"""


def write_notebook(path, *cells):
    cells = [nbformat.v4.new_code_cell(cell) for cell in cells]
    cells[0].metadata["tags"] = ["parameters"]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), path)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CPBCF_DATA", raising=False)
    TABLE.to_csv("a.csv", index=False)
    (tmp_path / "mine.py").write_text(MODELS, "utf-8")
    (tmp_path / "parts.py").write_text(PARTS, "utf-8")
    (tmp_path / "broken.py").write_text("MODELS = {'x': 1 / 0}", "utf-8")
    (tmp_path / "leaves.py").write_text("raise SystemExit", "utf-8")
    write_notebook("plain.ipynb", "data = None")
    write_notebook(
        "own.ipynb",
        "alpha = 1.0\nlabel = 'x'",
        "import parts, pathlib\npathlib.Path('sub').mkdir()",
        "pathlib.Path('sub/note.txt').write_text(repr([alpha, label]))",
    )
    return tmp_path


def planned(arguments):
    return plan(parser().parse_args(["run", *arguments.split()]))


def test_own_models_and_varied_choices_score_as_they_do_in_python(folder):
    arguments = (
        "--data a.csv --models mine.py --only 05 --k 5 --set relevant 3 --set split pairs rows"
    )
    arguments += " --set fallback IBCF --set negative true --set variance shares"
    done = cpbcf("run", *arguments.split(), cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    results = pd.read_csv(next(folder.glob("runs/*/results.csv")))
    assert list(results)[: len(RESULT_COLUMNS)] == RESULT_COLUMNS and set(results["relevant"]) == {
        3
    }
    ratings, filtered = (
        load_ratings(TABLE, relevant=3),
        CPBCF(5, variance_of_shares, fallback="IBCF", negative=True),
    )
    for split, protocol in ("pairs", "held-out"), ("rows", "held-out, pairs may recur"):
        models = {"CPBCF": filtered, "Mine & co": UserMean(), "Three": IBCF(k=3)}
        expected = cross_validate(models, ratings, repeats=10, split=split).query(
            "metric != 'Fallbacks'"
        )
        ours = results[(results["split"] == split) & (results["protocol"] == protocol)]
        ours = ours.merge(expected, on=["model", "metric"])
        assert len(ours) == 18 and ours["value_x"].tolist() == pytest.approx(
            ours["value_y"].tolist()
        )
    assert set(results.query("model == 'Ranker'")["metric"]) == {"NDCG"}
    made = next(folder.glob("runs/*/*/*/*split=rows*"))
    assert (
        {path.stem for path in made.glob("*.png")}
        == {path.stem for path in made.glob("*.svg")}
        != set()
    )
    assert r"Mine \& co" in (made / "05_scores.tex").read_text("utf-8")


def test_a_notebook_of_ones_own_is_varied_kept_whole_and_run_again(folder):
    arguments = [
        "run",
        "--only",
        "own.ipynb",
        "--set",
        "alpha",
        "0.1",
        "1",
        "--set",
        "label",
        "007",
    ]
    assert cpbcf(*arguments, cwd=folder).returncode == 0
    notes = sorted(path.read_text("utf-8") for path in folder.glob("runs/*/*/*/own*/sub/note.txt"))
    assert notes == ["[0.1, '007']", "[1, '007']"]
    again = cpbcf(*arguments, cwd=folder).stdout
    assert "2 of 2 notebook runs start afresh" in again and "Reusing" not in again
    assert len(list(folder.glob("runs/*/*/*/own*.earlier-1/sub/note.txt"))) == 2


SET_UP = "from cpbcf_utils.notebook import Report, open_study\n"
SCORING = """
report = Report("mine", study, out)
report.record(study.evaluate(study.own_models, repeats=1, lists=False).scores("MAE"))
"""
CONSTANT = """
import os; import parts
from pathlib import Path

class Constant:
    def fit(self, train):
        {}

    def predict(self, test):
        return [self.value] * len(test)

MODELS = {{"Constant": Constant()}}
"""


def only_run(arguments):
    (task,) = planned(arguments)
    return run_notebook(task, "test", 1)


def test_a_parameters_cell_is_read_as_python_and_its_options_are_kept(folder):
    cell = "data: str | None = None  # a = b\nk, seed = [1], 0\noptions = {'folds': 2}"
    write_notebook("typed.ipynb", cell)
    (task,) = planned("--only typed.ipynb --data a.csv --k 3 4 --relevant 3")
    options = {"folds": 2, "relevant": 3}
    assert task.parameters == {"data": "data/a.csv", "seed": 0, "k": [3, 4], "options": options}


def test_a_study_that_ignores_what_was_asked_for_is_a_failure(folder):
    write_notebook("deaf.ipynb", "data = None\noptions = {}", SET_UP + "open_study('stand-in')")
    outcome = only_run("--only deaf.ipynb --data a.csv --set means zeros")
    assert "did not use the data, means asked for" in outcome.error


def test_a_model_finds_its_files_and_may_print_much_but_not_exit(folder):
    (folder / "sub").mkdir()
    (folder / "sub" / "parts.py").touch()
    (folder / "sub" / "value.txt").write_text("3", "utf-8")
    reads = 'assert Path("value.txt").samefile(Path(__file__).with_name("value.txt"))'
    prints = 'print("first", *["line"] * 20_000, "last", sep="\\n")'
    model = CONSTANT.format(f"{reads}; {prints}; raise SystemExit")
    (folder / "sub" / "model.py").write_text(model, "utf-8")
    outcome = only_run("--only 05 --k 5 --data a.csv --models sub/model.py")
    assert "sys.exit() stopped the notebook early" in outcome.error
    cells = nbformat.reads(outcome.files["05_evaluation.ipynb"].decode(), 4).cells
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    (printed,) = (output.text for output in outputs if output.get("name") == "stdout")
    assert printed.startswith("first") and printed.endswith("last\n") and len(printed) < 21_000
    assert not any(str(folder) in cell.source for cell in cells)


def test_a_worker_without_the_folder_gets_the_imported_modules_and_nothing_else(folder):
    (folder / "kit").mkdir()
    files = {"kit/one.py": "from . import two", "kit/two.py": "", "kit/unused.py": ""}
    files["model.py"] = CONSTANT.format("self.value = 3")
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")
    set_up = SET_UP + "from kit import one\nstudy = open_study(data, options=options)"
    write_notebook("far.ipynb", "data = out = None\noptions = {}", set_up, SCORING)
    (task,) = planned("--only far.ipynb --data a.csv --models model.py")
    assert set(task.code["notebook"].modules) == {"kit/one.py", "kit/two.py"}
    assert set(task.code["models"].modules) == {"model.py", "parts.py"}
    far = {kind: code._replace(folder=folder / "absent") for kind, code in task.code.items()}
    outcome = run_notebook(replace(task, code=far), "test", 1)
    assert outcome.error is None and b"Constant" in outcome.results[0]


def test_a_batch_shows_no_id_but_that_of_the_user_who_was_named(folder):
    emails = TABLE["user"].map("person{}@example.org".format)
    TABLE.assign(user=emails).to_csv("mail.csv", index=False)
    chosen = ["--only", "01", "02", "04", "09", "11", "--set", "means", "zeros"]
    done = cpbcf("run", "--data", "mail.csv", *chosen, cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    contents = [path.read_bytes() for path in folder.glob("runs/**/*") if path.is_file()]
    with ZipFile(next(folder.glob("runs/*/book.zip"))) as book:
        contents += map(book.read, book.namelist())
    assert not any(b"@example.org" in content for content in contents)
    assert any(b"For user no. " in content for content in contents)
    named = only_run("--only 02 --data mail.csv --set user person3@example.org")
    assert b"For user person3@example.org" in named.files["02_variance_selection.ipynb"]

    results = pd.read_csv(next(folder.glob("runs/*/results.csv")))
    ours = results.query("notebook.str.startswith('09') and model == 'IBCF' and metric == 'MAE'")
    trial = evaluate({"IBCF": IBCF(means="zeros")}, load_ratings("mail.csv"), repeats=2)
    assert ours["value"].item() == pytest.approx(trial.scores("MAE")["value"].item())


def test_an_edit_changes_only_the_tasks_that_depend_on_it(folder):
    def keys():
        return {
            task.notebook[:2]: task.key
            for task in planned("--data a.csv --models mine.py --only 03 05 own.ipynb")
        }

    for file, dependent in ("mine.py", {"05"}), ("parts.py", {"05", "ow"}), ("broken.py", set()):
        before = keys()
        (folder / file).write_text((folder / file).read_text("utf-8") + "\n# edited", "utf-8")
        assert {name for name, key in keys().items() if key != before[name]} == dependent


def test_a_value_goes_only_to_the_notebooks_that_take_it(folder):
    tasks = planned(
        "--data a.csv --only 01 03 04 --k 2 3 --set fallback IBCF --set user 1 2 --set context mood,time Place"
    )
    counts = pd.Series([task.notebook[:2] for task in tasks]).value_counts().to_dict()
    assert counts == {"01": 2, "03": 2 * 2, "04": 2 * 2 * 2}
    assert len({task.folder.casefold() for task in tasks}) == len(tasks)
    contexts = [task.parameters["options"]["context"] for task in tasks[:2]]
    assert contexts == [["mood", "time"], ["Place"]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--only 05 --set alpha 1", "None of the chosen notebooks has the parameter 'alpha'"),
        ("--only 01 --set means zeros", "parameter 'means'"),
        ("--only 01 --k 5", "parameter 'k'"),
        ("--only 03 --models mine.py", "parameter 'models_file'"),
        ("--only own.ipynb --data a.csv", "parameter 'data'"),
        ("--only plain.ipynb --models mine.py", "Put options = {} in its parameters cell"),
        ("--only 01 plain.ipynb --relevant 3", "'relevant' cannot reach plain"),
        ("--set min_coraters 3", "Did you mean 'min_co_raters'?"),
        ("--models leaves.py", "SystemExit"),
        ("--set means zero", "means must be one of"),
        ("--set negative maybe", "negative must be True or False"),
        ("--set split", "at least one value"),
        ("--set split time", "needs a column of dates"),
        ("--set relevant 9", "0.0% of the ratings"),
        ("--set relevant high", "must be a number"),
        ("--set k 5", "with --k alone"),
        ("--data a.csv --relevant 3 --set relevant 4", "with --relevant alone"),
        ("--models absent.py", "no such Python file"),
        ("--models broken.py", "ZeroDivisionError"),
        ("--models parts.py", "must define a dictionary"),
        ("--only elsewhere/05_evaluation.ipynb", "there is no notebook"),
    ],
)
def test_wrong_experiments_are_refused_before_anything_runs(folder, capsys, arguments, cause):
    try:
        status = main(["run", *arguments.split()])
    except SystemExit as stop:
        status = stop.code
    assert status == 2 and cause in capsys.readouterr().err and not (folder / "runs").exists()


def test_the_choices_that_change_the_data():
    ratings, _ = apply_choices(
        load_ratings(TABLE), {"repeated": "last", "tie": "last", "minus_one": "a value"}
    )
    last = TABLE.drop_duplicates(["user", "item"], keep="last")
    assert ratings.rating.tolist() == last["rating"].tolist() and ratings.context == [
        "mood",
        "place",
        "time",
    ]
    assert (
        ratings.frame["mood"].astype(str).replace("(missing)", "-1").tolist()
        == last["mood"].astype(str).tolist()
    )


def batch(folder, parameters, numpy, rows, **settings):
    """A batch's folder as format 1 lays it out. The first release wrote no settings into results.csv."""
    (task := folder / "a-csv" / "seed-0" / "05_evaluation").mkdir(parents=True)
    record = {
        "format": 1,
        "notebook": task.name,
        "parameters": parameters,
        "versions": {"numpy": numpy, "numba": "1"},
    }
    (task / "record.json").write_text(
        json.dumps(record | {"sha256": {"notebook": "ab", "package": numpy}}), "utf-8"
    )
    results = [
        ("a.csv", parameters["seed"], task.name, "held-out", *row, None, None) for row in rows
    ]
    pd.DataFrame(results, columns=RESULT_COLUMNS).assign(**settings).to_csv(
        folder / "results.csv", index=False
    )
    return folder


def test_compare_names_the_settings_versions_and_results_that_differ(tmp_path):
    rows = [("IBCF", "5", "MAE", 0.8), ("Mean", "", "MAE", 0.9), ("Mean", "", "Precision", None)]
    old = batch(tmp_path / "old" / "a-1", {"seed": 0}, "2.1", [*rows, ("Bias", "", "MAE", 0.7)])
    new = batch(
        tmp_path / "new",
        {"seed": 1, "relevant": 3},
        "2.4",
        [("IBCF", "5", "MAE", 0.75), *rows[1:]],
        relevant=3,
    )
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*") if path.is_file()}
    text = " ".join(compare(old.parent, new).split())
    for part in (
        "seed: 0 -> 1",
        "relevant: (not set) -> 3",
        "numpy: 2.1 -> 2.4",
        "Of the 3 results that both have, 1 differ",
    ):
        assert part in text
    assert (
        "1 are only in the first" in text
        and "IBCF 5 MAE 0.8000 0.7500 -0.0500" in text
        and "numba" not in text
    )
    assert "0 differ" in compare(new, new) and all(
        path.read_bytes() == content for path, content in before.items()
    )
    (book := tmp_path / "book").mkdir()
    shutil.copy(new / "results.csv", book)
    assert "The second batch records no versions" in compare(new, book)
    assert "Neither batch records settings" in compare(book, book)
    shutil.copytree(old, old.with_name("a-2"))
    (old / "results.csv").write_bytes("data;modèle".encode("cp1252"))
    for wrong, message in (
        (old, "not as its batch wrote it"),
        (old.parent, "several batches"),
        (tmp_path / "absent", "no results.csv"),
    ):
        with pytest.raises(InputError, match=message):
            compare(wrong, new)


def test_a_p_value_is_the_one_that_goes_with_its_interval():
    trial = evaluate(
        {"IBCF": IBCF(), "CPBCF": CPBCF(), "Mean": Mean()}, load_ratings(TABLE), k=[1, 5]
    )
    gaps = trial.differences(["IBCF", "CPBCF"], "Mean", ["MAE", "RMSE", "Recall"]).dropna()
    gaps = pd.concat([gaps, trial.differences("IBCF", "CPBCF")])
    assert ((gaps["p"] < 0.05) == (gaps["low"] * gaps["high"] > 0)).all() and 0 < (
        gaps["p"] < 0.05
    ).mean() < 1
    plain = trial.differences("CPBCF", "Mean", "MAE", comparisons=1).iloc[0]
    rows = TABLE["user"].value_counts()
    t = stats.t(rows.sum() ** 2 / (rows**2).sum() - 1)
    error = (plain["high"] - plain["value"]) / t.ppf(0.975)
    assert plain["p"] == pytest.approx(2 * t.sf(abs(plain["value"]) / error))
    assert trial.differences("CPBCF", "Mean", "MAE", comparisons=7)["p"][0] == pytest.approx(
        min(1, 7 * plain["p"])
    )


def test_a_typeset_table_keeps_names_as_text():
    table = pd.DataFrame(
        {
            "model": [r"[a]_b & \input{x} 5% ~RP3β", "*c"],
            "k": pd.array([5, None], "Int64"),
            "metric": "F1",
        }
    )
    text = to_latex(
        table.assign(
            value=[-0.01234, None], low=[-0.1, None], high=[-0.0001, None], p=[0.0004, None]
        )
    )
    assert text.splitlines()[4:6] == [
        r"{[}a{]}\_b \& \textbackslash{}input\{x\} 5\% \textasciitilde{}RP3$\beta$ & 5 & F1 & $-0.012$"
        r" & {[}$-0.100$, $-0.000$] & $<0.001$ \\",
        r"{*}c &  & F1 & -- & {[}--, --] & -- \\",
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("rows", [40, 120])
def test_a_typeset_table_compiles_and_fits_its_pages(tmp_path, rows):
    text = to_latex(
        pd.DataFrame(
            {"model": [r"[a]_b & \x 5% ~β"] * rows, "value": 0.5, "low": 0, "high": 1, "p": 0}
        )
    )
    document = rf"\documentclass{{article}}\usepackage{{booktabs,longtable}}\begin{{document}}{text}\end{{document}}"
    (tmp_path / "table.tex").write_text(document, "utf-8")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "table.tex"], cwd=tmp_path, input=b"", capture_output=True
    )
    assert done.returncode == 0 and b"too high" not in done.stdout
