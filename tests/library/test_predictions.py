"""A trial's table of predictions, and scoring a changed one."""

import numpy as np
import pandas as pd
import pytest
from helpers import random_table

from contextrec.data.splits import assign_folds
from cpbcf_utils import CPBCF, EASE, IBCF, InputError, Mean, evaluate, load_ratings
from cpbcf_utils.method.diagnostics import with_ibcf_fallback

RATINGS = load_ratings(random_table(0, rows=300, items=60))
MODELS = {"IBCF": IBCF(), "CPBCF": CPBCF()}


@pytest.fixture(scope="module")
def trial():
    return evaluate(MODELS, RATINGS, k=[1, 5], repeats=2, lists=False)


def test_the_table_holds_what_each_folds_own_model_predicts(trial):
    table = trial.predictions()
    assert list(table) == ["model", "k", "user", "item", "rating", "prediction", "source"]
    second_repeat = table.query("model == 'CPBCF' and k == 5").tail(len(RATINGS))
    _, fold = assign_folds(RATINGS, repeats=2)
    test = RATINGS.take(fold == 3)
    answers = CPBCF(k=5).fit(RATINGS.take(fold != 3)).predict(test)
    expected = pd.concat([test.frame, answers], axis=1)
    for column in "user", "item", "rating", "prediction", "source":
        assert second_repeat[column][fold == 3].tolist() == expected[column].tolist()


def test_a_baseline_has_no_k_and_a_ranker_no_rows():
    table = evaluate({"Mean": Mean(), "EASE": EASE()}, RATINGS).predictions()
    assert set(table["model"]) == {"Mean"}
    assert table["k"].isna().all()


def test_a_models_rows_serve_as_a_mask(trial):
    rows = trial.predictions().query("model == 'IBCF' and k == 1")
    has_neighbour = rows["source"] == "neighbours"
    errors = (rows["prediction"] - rows["rating"]).abs()
    scores = trial.scores("MAE", where=has_neighbour)
    assert scores["value"][0] == pytest.approx(errors[has_neighbour].mean())


def test_borrowed_predictions_score_as_a_new_fit_with_that_fallback_does(trial):
    borrowing = trial.with_predictions(with_ibcf_fallback(trial.predictions()))
    models = MODELS | {"CPBCF": CPBCF(fallback="IBCF")}
    direct = evaluate(models, RATINGS, k=[1, 5], repeats=2, lists=False)
    expected = direct.differences("CPBCF", "IBCF")
    pd.testing.assert_frame_equal(borrowing.differences("CPBCF", "IBCF"), expected)
    assert not expected.equals(trial.differences("CPBCF", "IBCF"))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda table: table[1:],
        lambda table: table.sort_values("user"),
        lambda table: table.assign(prediction=np.nan),
    ],
)
def test_a_table_of_other_rows_is_refused(trial, spoil):
    with pytest.raises(InputError, match="IBCF"):
        trial.with_predictions(spoil(trial.predictions().query("model == 'IBCF'")))
