"""A notebook's parameters, its set-up cell, and what follows when that cell fails."""

import subprocess
import sys

import pandas as pd
import pytest
from helpers import code_of, kernel, plain_text, random_table
from papermill.translators import PythonTranslator

from cpbcf_utils import InputError, load_ratings
from cpbcf_utils.locations import notebooks
from cpbcf_utils.notebook.choices import apply_choices, checked_options

SET_UP = """
    from cpbcf_utils import IBCF
    from cpbcf_utils.notebook import Report, open_study, say

    relevant, missing, folds = 2, 2, 0
    options = {"missing": "?,unknown", "context": "mood, time", "means": "zeros"}
    study = open_study("mine.csv", k="3,5", options=options)
    report = Report("mine", study, "made")
"""
SCORING = """
    models = {"IBCF": IBCF(**study.ibcf), "Other": IBCF(means="co-raters")}
    scores = study.evaluate(models, k=study.ks, repeats=1, lists=False).scores("MAE")
"""
EDITING = """
    from pathlib import Path
    from joblib import Parallel, delayed

    Path("lib").mkdir()
    Path("mine.py").write_text(
        "from lib import helper\\nfrom cpbcf_utils import Mean\\n"
        "def value(): return helper.VALUE\\nMODELS = {'Mine': Mean()}"
    )
    seen = []
    for value in 1, 2:
        Path("lib/helper.py").write_text(f"VALUE = {value}")
        open_study("mine.csv", options={"models_file": "mine.py"})
        import mine
        seen += [mine.value(), *Parallel(n_jobs=2)(delayed(mine.value)() for _ in "ab")]
"""
BROKEN_WIDGET = """
    import gc, ipywidgets, matplotlib.pyplot as plt
    from cpbcf_utils.notebook import explore

    def boxes():
        return {each for each in gc.get_objects() if type(each) is ipywidgets.VBox}

    earlier = boxes()
    explore(None, lambda n: plt.figure(figsize=(1 / (2 - n), 1)), "A figure.", n=range(1, 3))
    (box,) = boxes() - earlier
    box.children[0].children[0].value = 2
    print(box.children[1].value)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("student")
    table = random_table(0)
    moods = table["mood"].map({1: "?", 2: "up", -1: "unknown"})
    moods[table.index % 3 == 0] = "down"
    table.assign(mood=moods).to_csv(folder / "mine.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def shared_kernel(folder):
    with kernel(folder) as execute:
        yield execute


@pytest.fixture
def execute(shared_kernel):
    """Runs cells in a kernel that has forgotten the variables and cells of earlier tests."""
    shared_kernel("%reset -f", "%reset -f in")
    return shared_kernel


def papermill(name, *arguments, cwd):
    command = [sys.executable, "-m", "papermill", notebooks()[name], "out.ipynb"]
    command += ["-p", "data", "stand-in", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def test_a_parameter_that_papermill_only_warns_of_stops_the_notebook(tmp_path):
    done = papermill("04_cpbcf", "-p", "kk", "5", cwd=tmp_path)
    assert done.returncode and "Unknown parameter 'kk'. Did you mean 'k'?" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["out.ipynb"]


def test_papermill_sets_options_as_yaml(tmp_path):
    done = papermill("01_eda", "-y", "options: {relevant: 3}", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "A rating of 3 or more" in (tmp_path / "out.ipynb").read_text("utf-8")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"k": 0}, "k must be"),
        ({"k": "ten"}, "not 'ten'"),
        ({"relevant": 3}, '-y "options: {relevant: 3}"'),
        ({"user": 0}, "Unknown user 0"),
    ],
)
def test_a_notebook_checks_what_papermill_hands_it(execute, given, message):
    parameters, set_up, *_ = code_of(notebooks()["04_cpbcf"])
    injected = PythonTranslator.codify(given | {"data": "stand-in"})
    (error,) = execute(parameters, injected, set_up)
    assert error.ename == "InputError" and message in error.evalue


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


def test_the_choices_that_change_the_data():
    table = random_table(0, rows=400, items=40)
    choices = {"repeated": "last", "tie": "last", "minus_one": "a value"}
    ratings, _ = apply_choices(load_ratings(table), choices)
    last = table.drop_duplicates(["user", "item"], keep="last")
    assert ratings.rating.tolist() == last["rating"].tolist()
    assert ratings.context == ["mood", "place", "time"]
    moods = ratings.frame["mood"].astype(str).replace("(missing)", "-1")
    assert moods.tolist() == last["mood"].astype(str).tolist()


def test_a_refused_set_up_reports_nothing_and_a_second_run_all_repeats_the_first(execute):
    parameters, *cells = code_of(notebooks()["03_ibcf_baseline"])
    first = plain_text(execute(parameters, "data, k = 'stand-in', 7", *cells))
    refused = execute("k = 0", *cells)
    second = plain_text(execute("k = 7", *cells))
    assert "k must be" in refused[0].evalue
    assert "k = 7" in first and "k = 7" not in str([output.get("data") for output in refused])
    assert second == first


def test_a_failed_set_up_keeps_the_students_work_and_reports_nothing(execute, folder):
    execute(SET_UP, SCORING, "work = 7", "open_study('typo.csv')")
    for cell in "say('old')", "report.save(scores, 'old')", "Report('mine', study)":
        (error,) = execute(cell)
        assert "The last call of open_study failed" in error.evalue
    assert not (folder / "made" / "old.csv").exists()
    mended = execute("study = open_study('mine.csv')", "print(work, study.choices)")
    assert mended[-1].text == "7 {}\n"


def test_a_study_takes_its_options_and_no_other_variable(execute):
    labels = "[attribute.labels for attribute in study.ratings.attributes]"
    outputs = execute(SET_UP, f"print(study.ratings.source.relevant, {labels})")
    assert outputs[-1].text == "4.0 [(1, 2, 3, 4), ('down', 'up')]\n"


def test_results_are_labelled_with_what_each_model_used(execute, folder):
    settings = 'scores.attrs["settings"] = {"Other": {"means": "co-raters"}}'
    execute(SET_UP, SCORING, settings, "report.record(scores)")
    results = pd.read_csv(folder / "made" / "mine_results.csv")
    assert set(results["k"]) == {3, 5}
    assert dict(zip(results["model"], results["means"])) == {"IBCF": "zeros", "Other": "co-raters"}


def test_edits_to_a_models_modules_reach_the_kernel_and_its_workers(execute):
    assert execute(SET_UP, EDITING, "print(seen)")[-1].text == "[1, 1, 1, 2, 2, 2]\n"


def test_a_widget_shows_its_error(execute):
    assert "could not be drawn.</b> ZeroDivisionError" in execute(SET_UP, BROKEN_WIDGET)[-1].text
