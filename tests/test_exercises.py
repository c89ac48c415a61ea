"""Every solution passes its check, and every likely wrong answer gets its own hint."""

import re

import nbformat
import numpy as np
import pandas as pd
import pytest

from cpbcf_utils import CPBCF, stand_in
from cpbcf_utils.reading.locations import notebooks
from cpbcf_utils.teaching.exercises import EXERCISES, judge

CELLS = [cell for path in notebooks().values() for cell in nbformat.read(path, 4).cells]
SOLUTIONS = {
    found[2]: found[1]
    for cell in CELLS
    if "solution" in cell.metadata.get("tags", [])
    if (found := re.search(r"```python\n(def (\w+).*?)```", cell.source, re.DOTALL))
}
STUBS = {
    found[2]: found[1]
    for cell in CELLS
    if cell.cell_type == "code" and (found := re.fullmatch(r'(.*)\ncheck\("(\w+)", \2\)', cell.source, re.DOTALL))
}
# Each is an edit of the printed solution, and a phrase of the hint that it should earn.
MISTAKES = [
    ("density", '.drop_duplicates(["user", "item"])', "", "twice"),
    ("density", "return cells", "return 1 - cells", "empty"),
    ("density", "return cells", "return 100 * cells", "percentage"),
    ("pick_attribute", "ddof=0", "", "ddof"),
    ("pick_attribute", "idxmin", "idxmax", "highest"),
    ("pick_attribute", "history.var", "history.fillna(-1).var", "missing"),
    ("pick_attribute", "(ddof=0)", "(ddof=0)[::-1]", "earlier"),
    ("similarity", "(matrix - matrix.mean())[[i, j]].dropna()", "(b := matrix[[i, j]].dropna()) - b.mean()", "corr()"),
    ("similarity", ".dropna()", "", "under the roots"),
    ("similarity", "(matrix - matrix.mean())", "(matrix.fillna(0) - matrix.fillna(0).mean())", "zero"),
    (
        "take_slice",
        "frame[frame[attribute] == usual]",
        'frame[(frame[attribute] == usual) & (frame["user"] == user)]',
        "everybody",
    ),
    ("take_slice", 'frame["user"] == user', ":", "whole table"),
    ("take_slice", "return frame[frame[attribute] == usual]", "return usual", "return the rows"),
    ("f1", ">=", ">", "exactly 4"),
    ("f1", "(relevant.sum() + recommended.sum())", "(2 * recommended.sum())", "the precision"),
    ("f1", "(relevant.sum() + recommended.sum())", "(2 * relevant.sum())", "the recall"),
    ("f1", "/ (relevant.sum() + recommended.sum())", "* (1 / relevant.sum() + 1 / recommended.sum()) / 4", "harmonic"),
    ("saving", "**2", "", "twice"),
    ("saving", "(m, n), (slice_m, slice_n)", "(n, m), (slice_n, slice_m)", "squared"),
    ("saving", "= whole, part", "= part, whole", "Divide the cost"),
    ("honest_mae", "np.abs(truth - predicted)[scored]", "np.abs(np.nan_to_num(truth) - predicted)", "every cell"),
    ("honest_mae", "held_out & ", "", "built from"),
    (
        "honest_mae",
        "np.abs(truth - predicted)[scored]",
        "np.abs(np.nan_to_num(truth) - predicted)[held_out]",
        "no rating",
    ),
    ("honest_mae", "np.abs", "", "absolute value"),
    ("p_value", "1 + ", "", "one of the draws"),
    ("p_value", ">=", ">", "equals"),
    ("p_value", ">=", "<=", "smaller"),
    ("position", " or low > most", "", "above"),
    ("position", "<=", "<", "themselves"),
    ("position", "high < least or low > most", "low < least or high > most", "no part"),
    ("most_loyal", "/ values.count()", "/ len(values)", "known values"),
    ("most_loyal", "idxmax", "idxmin", "lowest"),
    ("most_loyal", "by_user[name].apply(loyalty)", "by_user.size() * loyalty(ratings.frame[name])", "each user"),
    ("most_loyal", '.reset_index(name="attribute")', "", "Return a DataFrame"),
    ("adjustment", " + damping)", ")", "plain difference"),
    ("adjustment", ' - frame["rating"].mean()', "", "Subtract"),
    ("adjustment", "len(above)", "len(frame)", "only the rows"),
    ("adjustment", "above.sum()", "abov.sum()", "NameError"),
    ("reciprocal_rank", "1 / rank for", "1 / (rank - 1) for", "from 1"),
    ("reciprocal_rank", "1 / rank for", "rank for", "the rank"),
    ("leaked_share", "pair in seen", 'pair[0] in set(train["user"]) and pair[1] in set(train["item"])', "together"),
    ("leaked_share", 'zip(test["user"], test["item"])', 'set(zip(test["user"], test["item"]))', "distinct"),
    ("leaked_share", "return np.mean", "return len(test) / len(train) * np.mean", "number of test rows"),
]


def function(name, source):
    exec(source, namespace := {"np": np, "pd": pd})
    return namespace[name]


@pytest.mark.parametrize("name", EXERCISES)
def test_the_solution_passes_and_the_untouched_cell_waits(name):
    assert judge(name, function(name, SOLUTIONS[name]))[0] == "Correct."
    assert judge(name, function(name, STUBS[name]))[0] == "Your turn."
    for constant in EXERCISES[name].right[-1:] * (len(EXERCISES[name].calls) > 1) + [np.nan, [1, 2]]:
        assert judge(name, lambda *_, answer=constant: answer)[0] == "Not yet."


@pytest.mark.parametrize(("name", "right", "wrong", "hint"), MISTAKES)
def test_a_likely_mistake_gets_its_hint(name, right, wrong, hint):
    verdict, reason = judge(name, function(name, SOLUTIONS[name].replace(right, wrong)))
    assert verdict == "Not yet." and hint in reason


def test_the_selector_exercise_plugs_into_cpbcf():
    slices = CPBCF(selector=function("most_loyal", SOLUTIONS["most_loyal"])).fit(stand_in()).slices()
    assert sum(len(users) for name, users, _ in slices if name.startswith("location")) > 30
