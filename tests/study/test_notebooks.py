"""The notebooks as a whole: their form, their stored tables, the stand-in's run, and awkward data."""

import re
import subprocess
import symtable
import sys
from textwrap import dedent
from xml.etree import ElementTree

import nbformat
import numpy as np
import pandas as pd
import papermill
import pytest
from helpers import ENVIRONMENT, ROOT, cpbcf, random_table
from nbclient import NotebookClient

from cpbcf_utils import InputError
from cpbcf_utils.locations import notebooks
from cpbcf_utils.notebook.choices import checked_options

NAMES = list(notebooks())
WRITTEN_BY = {"reconstruction": "07", "claims": "13"}


def run_all(folder, *arguments):
    (folder := folder / "apart").mkdir()  # from any data/ beside the temporary folder
    done = cpbcf("run", *arguments, cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return {path.name: path for path in folder.glob("runs/*/*/seed-*/*")}


def shown(folder):
    """The text of every output of an executed notebook. None may be a warning."""
    outputs = [
        out
        for cell in nbformat.read(next(folder.glob("*.ipynb")), 4).cells
        for out in cell.get("outputs", [])
    ]
    assert [output for output in outputs if output.output_type != "display_data"] == []
    return "\n".join(output.data["text/plain"] for output in outputs)


def page(folder):
    batch = folder.parents[2]
    return (batch / "book.pages" / f"{folder.relative_to(batch)}.html").read_text("utf-8")


def assert_same_tables(made, stored):
    expected = {path.name for path in stored.glob(f"{made.name[:2]}_*.csv")}
    expected |= {
        path.name for path in stored.glob("[a-z]*.csv") if made.name[:2] == WRITTEN_BY[path.stem]
    }
    assert expected and {path.name for path in made.glob("*.csv")} == expected
    for name in expected:
        ours, theirs = (
            pd.read_csv(folder / name).filter(regex="^(?!.*seconds)") for folder in (made, stored)
        )
        pd.testing.assert_frame_equal(
            ours, theirs, rtol=0, atol=5e-4, obj=name
        )  # three decimals are shown


@pytest.fixture(scope="module")
def real_run(tmp_path_factory, real_file):
    return run_all(tmp_path_factory.mktemp("real"), "--data", real_file("LDOS-CoMoDa"))


@pytest.fixture(scope="module")
def stand_in_run(tmp_path_factory):
    return run_all(tmp_path_factory.mktemp("stand_in"))


@pytest.mark.parametrize("name", NAMES)
def test_the_committed_notebook_is_whole(name):
    cells = nbformat.read(notebooks()[name], 4).cells
    code = [cell for cell in cells if cell.cell_type == "code"]
    tags = [tag for cell in cells for tag in cell.metadata.get("tags", [])]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert tags.count("parameters") == 1 and set(tags) <= {
        "parameters",
        "solution",
        "spoiler",
        "answer",
    }
    assert tags.count("solution") in ((0,) if name == "00_start_here" else (2, 3))
    assert not any("nbval" in cell.source.lower() for cell in code)
    parameters = set(papermill.inspect_notebook(notebooks()[name]))
    assert parameters - {"k", "user"} == {"data", "seed", "options", "out"}
    assert "options=options" in code[1].source and f'notebook="{name}"' in code[1].source
    assert all(
        phrase in cells[0].source for phrase in ("The question here", "You will learn", "Time:")
    )
    assert code[1].outputs[0].data["text/plain"].startswith("Data: LDOS-CoMoDa.")


@pytest.mark.parametrize("name", NAMES)
def test_the_regenerated_tables_equal_those_in_figures(real_run, real_file, name):
    real_file(name[:2])
    assert_same_tables(real_run[name], ROOT / "figures")
    assert all((ROOT / "figures" / path.name).is_file() for path in real_run[name].glob("*.png"))


@pytest.mark.parametrize("name", NAMES)
def test_the_stand_ins_tables_equal_the_stored_ones_and_say_what_they_are(stand_in_run, name):
    assert_same_tables(stand_in_run[name], ROOT / "tests" / "stand_in")
    assert all(
        "synthetic stand-in" in path.read_text("utf-8") for path in stand_in_run[name].glob("*.csv")
    )
    text = shown(stand_in_run[name])
    assert text.startswith("Data: synthetic stand-in.")
    assert not re.search("in the paper|reproduced|inconclusive", text, re.IGNORECASE)


def test_nbval_repeats_the_stand_ins_run_twice_in_one_kernel_and_notices_an_edit(
    stand_in_run, tmp_path
):
    (folder := tmp_path / "apart" / "notebooks").mkdir(parents=True)
    for name in NAMES:
        notebook = nbformat.read(stand_in_run[name] / f"{name}.ipynb", 4)
        # The second pass does not set the parameters again, so it fails if the first has overwritten one.
        again = [
            cell
            for cell in notebook.cells
            if "parameters" not in "".join(cell.metadata.get("tags", []))
        ]
        notebook.cells += [nbformat.from_dict(cell | {"id": f"{cell.id}-again"}) for cell in again]
        nbformat.write(notebook, folder / f"{name}.ipynb")
    original = (folder / "02_variance_selection.ipynb").read_text("utf-8")
    (folder / "edited.ipynb").write_text(original.replace("0.139", "0.138"), "utf-8")
    options = [
        "--nbval",
        "--nbval-current-env",
        f"--nbval-sanitize-with={ROOT / 'tests' / 'sanitise.cfg'}",
    ]
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-n",
        "2",
        "--dist",
        "loadfile",
        "--junitxml=report.xml",
        *options,
    ]
    done = subprocess.run(
        command,
        cwd=folder,
        env=ENVIRONMENT | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    cells = list(ElementTree.parse(folder / "report.xml").iter("testcase"))
    failed = {cell.get("classname") for cell in cells if len(cell)}  # a pass has no child element
    assert len(cells) > 100 and failed == {"edited.ipynb"}, done.stdout[-4000:]


def test_every_notebook_runs_on_tiny_awkward_data_with_a_test_file(tmp_path):
    rng, labels = np.random.default_rng(0), ["<b>x</b>", r"$\frac$", "=1+1", "_日本"]
    table = pd.DataFrame(
        {
            "who": rng.choice(["007", "7", "*a*", "b|c", "e", "f"], 40),
            "item": rng.choice([*labels, "e"], 40),
        }
    )
    table = table.assign(
        stars=rng.integers(0, 21, 40) / 2, **{"cost $": rng.choice([*labels, "?"], 40)}
    )
    table[:30].to_csv(tmp_path / "train.csv", index=False)
    table[30:].drop(columns="cost $").to_csv(tmp_path / "test.csv", index=False)
    files = ["--data", tmp_path / "train.csv", "--test", tmp_path / "test.csv"]
    made = run_all(
        tmp_path,
        *files,
        "--user-column",
        "who",
        "--missing",
        "?",
        "--context",
        "cost $",
        "--k",
        "1",
    )
    assert set(made) == {name + "-k1" * (name[:2] in ("03", "04")) for name in NAMES}
    assert "<b>x</b>" in shown(made["01_eda"])
    assert 'alt="Counts of ratings by value' in page(made["01_eda"])
    for folder in made.values():
        assert not re.search("in the paper|reproduced", shown(folder), re.IGNORECASE)
        assert "<b>x</b>" not in page(folder)
        assert not any(
            re.search(r'(^|,)"?=', path.read_text("utf-8"), re.MULTILINE)
            for path in folder.glob("*.csv")
        )


@pytest.mark.parametrize(
    ("parameter", "value", "message"),
    [
        ("k", "0", "k must be"),
        ("k", "ten", "not 'ten'"),
        ("kk", "5", "Unknown parameter 'kk'. Did you mean 'k'?"),
        ("relevant", "3", '-y "options: {relevant: 3}"'),
        ("user", "0", "Unknown user 0"),
    ],
)
def test_a_notebook_checks_what_papermill_hands_it(tmp_path, parameter, value, message):
    command = [
        sys.executable,
        "-m",
        "papermill",
        notebooks()["04_cpbcf"],
        "out.ipynb",
        "-p",
        parameter,
        value,
    ]
    done = subprocess.run(
        [*command, "-p", "data", "stand-in"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode and message in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["out.ipynb"]


def test_papermill_sets_options_as_yaml(tmp_path):
    command = [sys.executable, "-m", "papermill", notebooks()["01_eda"], "out.ipynb"]
    command += ["-p", "data", "stand-in", "-y", "options: {relevant: 3}"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert "A rating of 3 or more" in (tmp_path / "out.ipynb").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_coraters": 3}, "Did you mean 'min_co_raters'"),
        ({"fallback": "IBCF"}, "would have no effect"),
        ({"means": "zero"}, "means must be one of"),
        ("relevant=3", "must be a dictionary"),
    ],
)
def test_a_wrong_option_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        checked_options(options, "03_ibcf_baseline")


@pytest.mark.parametrize("name", NAMES)
def test_a_widget_uses_no_variable_that_a_student_could_replace(name):
    cells = nbformat.read(notebooks()[name], 4).cells
    source = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    notebook = symtable.symtable(source, name, "exec")
    variables = {symbol.get_name() for symbol in notebook.get_symbols() if symbol.is_assigned()}
    drawing = re.findall(r"explore\(\w+, (\w+)", source)
    waiting = [scope for scope in notebook.get_children() if scope.get_name() in drawing]
    while waiting:
        scope = waiting.pop()
        assert not variables & set(scope.get_globals())
        waiting += scope.get_children()


def execute(folder, *cells):
    """Runs every cell in one kernel, whatever fails, and returns each one's outputs."""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    NotebookClient(notebook, allow_errors=True, resources={"metadata": {"path": folder}}).execute()
    return [cell.outputs for cell in notebook.cells]


def test_a_refused_set_up_stops_later_cells_from_reporting(tmp_path):
    cells = [
        cell.source
        for cell in nbformat.read(notebooks()["05_evaluation"], 4).cells
        if cell.cell_type == "code"
    ]
    parameters, set_up, *rest = cells
    first = [parameters, "data, k = 'stand-in', 7", set_up, *rest]
    outputs = execute(tmp_path, *first, "k = 0", set_up, *rest, "k = 7", set_up, *rest)
    good, refused, mended = (
        outputs[start : start + len(rest) + 1]
        for start in (2, len(first) + 1, len(outputs) - len(rest) - 1)
    )
    assert "At k = 7" in str(good) and "k must be" in str(refused[0])
    assert "k = 7" not in str([out.get("data") for cell in refused for out in cell])
    assert mended == good


STUDENT = {
    "set-up": """
        from pathlib import Path
        from cpbcf_utils import IBCF
        from cpbcf_utils.notebook import Report, open_study, say
        relevant, missing, folds = 2, 2, 0
        options = {"missing": "?,unknown", "context": "mood, time", "means": "zeros"}
        study = open_study("mine.csv", k="3,5", options=options)
        report = Report("mine", study, "made")
        print(study.ratings.source.relevant, [each.labels for each in study.ratings.attributes])
    """,
    "labels": """
        models = {"IBCF": IBCF(**study.ibcf), "Other": IBCF(means="co-raters")}
        scores = study.evaluate(models, k=study.ks, repeats=1, lists=False).scores("MAE")
        scores.attrs["settings"] = {"Other": {"means": "co-raters"}}
        report.record(scores)
    """,
    "typo": "work = 7\nopen_study('typo.csv')",
    "say": "say('old')",
    "save": "report.save(scores, 'old')",
    "report": "Report('mine', study)",
    "mended": "study = open_study('mine.csv')\nprint(work, study.choices)",
    "edits": """
        from joblib import Parallel, delayed
        Path("lib").mkdir()
        Path("mine.py").write_text(
            "from lib import helper\\nfrom cpbcf_utils import Mean\\n"
            "def value(): return helper.VALUE\\nMODELS = {'Mine': Mean()}"
        )
        for value in 1, 2:
            Path("lib/helper.py").write_text(f"VALUE = {value}")
            open_study("mine.csv", options={"models_file": "mine.py"})
            import mine
            assert mine.value() == value
            assert Parallel(n_jobs=2)(delayed(mine.value)() for _ in "ab") == [value, value]
    """,
    "widget": """
        import gc, ipywidgets, matplotlib.pyplot as plt
        from cpbcf_utils.notebook import explore
        explore(None, lambda n: plt.figure(figsize=(1 / (2 - n), 1)), "A figure.", n=range(1, 3))
        (box,) = [each for each in gc.get_objects() if type(each) is ipywidgets.VBox]
        box.children[0].children[0].value = 2
        print(box.children[1].value)
    """,
}


@pytest.fixture(scope="module")
def student(tmp_path_factory):
    """The folder, and each cell's outputs as text."""
    folder = tmp_path_factory.mktemp("student")
    table = random_table(0)
    moods = table["mood"].map({1: "?", 2: "up", -1: "unknown"}).mask(table.index % 3 == 0, "down")
    table.assign(mood=moods).to_csv(folder / "mine.csv", index=False)
    outputs = execute(folder, *map(dedent, STUDENT.values()))
    return folder, dict(zip(STUDENT, map(str, outputs)))


def test_a_study_takes_its_options_and_no_other_variable(student):
    _, shown = student
    assert "4.0 [(1, 2, 3, 4), ('down', 'up')]" in shown["set-up"]


def test_results_are_labelled_with_what_each_model_used(student):
    folder, _ = student
    results = pd.read_csv(folder / "made" / "mine_results.csv")
    assert set(results["k"]) == {3, 5}
    assert dict(zip(results["model"], results["means"])) == {"IBCF": "zeros", "Other": "co-raters"}


def test_a_failed_set_up_keeps_the_students_work_and_reports_nothing(student):
    folder, shown = student
    for cell in "say", "save", "report":
        assert "The last call of open_study failed" in shown[cell]
    assert not (folder / "made" / "old.csv").exists() and "7 {}" in shown["mended"]


def test_edits_to_a_models_modules_reach_the_kernel_and_its_workers(student):
    _, shown = student
    assert "ename" not in shown["edits"]


def test_a_widget_shows_its_error(student):
    _, shown = student
    assert "could not be drawn.</b> ZeroDivisionError" in shown["widget"]


def test_whole_number_ids_are_shown_whole(tmp_path):
    random_table(0, rows=400, items=60).to_csv(tmp_path / "mine.csv", index=False)
    made = run_all(tmp_path, "--data", tmp_path / "mine.csv", "--only", "09")
    entries = pd.read_csv(made["09_beyond_prefiltering"] / "09_lists.csv").to_numpy().ravel()
    assert len(entries) and all(re.fullmatch(r"\d+ \(\d\.\d\d\)", entry) for entry in entries)
