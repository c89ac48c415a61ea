"""Folds, metrics and intervals, against scikit-learn and against simulation."""

import numpy as np
import pandas as pd
import pytest
from helpers import random_table
from literal import Literal
from sklearn import metrics

from cpbcf_utils import CPBCF, IBCF, Bias, Mean, Popularity, cross_validate, evaluate, load_ratings
from cpbcf_utils.evaluation.folds import assign_folds
from cpbcf_utils.evaluation.intervals import estimate


def test_a_pair_stays_in_one_fold_whatever_the_order():
    table = random_table(0)
    orders = [rows.assign(fold=next(assign_folds(load_ratings(rows), 3))) for rows in (table, table[::-1])]
    pd.testing.assert_frame_equal(orders[0], orders[1].sort_index())
    assert (orders[0].groupby(["user", "item"])["fold"].nunique() == 1).all()
    assert np.ptp(orders[0].drop_duplicates(["user", "item"])["fold"].value_counts()) <= 1
    assert (next(assign_folds(load_ratings(table), 4)) != orders[0]["fold"]).mean() > 0.5


@pytest.mark.parametrize("split", ["pairs", "rows"])
@pytest.mark.parametrize("seed", [0, 3])
def test_cross_validation_equals_literal_predictions_scored_by_scikit_learn(seed, split):
    table = random_table(seed, users=40, items=30)
    ours = cross_validate({"CPBCF": CPBCF()}, load_ratings(table), k=[2, 6], seed=seed, split=split)
    fold = next(assign_folds(load_ratings(table), seed, split))
    for k in 2, 6:
        predicted, cases, gains = np.zeros(len(table)), np.zeros(len(table)), []
        for (at, user), rows in table.groupby([fold, "user"]):
            model = Literal.for_user(table[fold != at].to_dict("records"), user)
            for row, item in rows["item"].items():
                predicted[row], _, cases[row] = model.predict(user, item, k)
            if liked := set(rows["item"][rows["rating"] >= 4]):
                listed = [*model.top(user, 10, k), *[None] * 10][:10]
                relevance = [item in liked for item in listed] + [True] * len(liked - set(listed))
                gains.append(metrics.ndcg_score([relevance], [-np.arange(len(relevance))], k=10))
        decisions = table["rating"] >= 4, predicted >= 4 - 1e-9
        expected = {
            "MAE": metrics.mean_absolute_error(table["rating"], predicted),
            "RMSE": metrics.root_mean_squared_error(table["rating"], predicted),
            "Precision": metrics.precision_score(*decisions),
            "Recall": metrics.recall_score(*decisions),
            "F1": metrics.f1_score(*decisions),
            "NDCG": np.mean(gains),
            "Fallbacks": np.mean(cases > 0),
        }
        assert ours[ours["k"] == k].set_index("metric")["value"].to_dict() == pytest.approx(expected)


def test_per_user_scores_row_masks_and_thresholds():
    table = random_table(0)
    trial = evaluate({"IBCF": IBCF(), "Mean": Mean()}, load_ratings(table), repeats=2, lists=False)
    predicted = trial.runs["IBCF"].prediction[0]
    errors = pd.DataFrame(np.abs(predicted - table["rating"].to_numpy()).T).mean(axis=1)
    where = np.tile(table["item"] < 5, (2, 1))
    assert trial.scores(["MAE"], per_user=True)["value"][0] == pytest.approx(
        errors.groupby(table["user"]).mean().mean()
    )
    assert trial.scores(["MAE"], where=where)["value"][0] == pytest.approx(errors[where[0]].mean())
    assert trial.scores(["Recall"], threshold=3)["value"][0] == (predicted[:, table["rating"] >= 4] >= 3 - 1e-9).mean()
    levels, gap = trial.scores(["MAE"])["value"], trial.differences("IBCF", "Mean", ["MAE"]).iloc[0]
    assert gap["value"] == pytest.approx(levels[0] - levels[1])
    wider = trial.differences("IBCF", "Mean", ["MAE"], comparisons=30).iloc[0]
    assert wider["low"] < gap["low"] < gap["value"] < gap["high"] < wider["high"]


def test_a_test_file_is_matched_by_label():
    table = random_table(0, users=40)
    train, test = load_ratings(table[60:]), load_ratings(table[:60])
    scores = cross_validate({"IBCF": IBCF(3)}, train, test=test).set_index("metric")["value"]
    model = Literal(*[table[60:].to_dict("records")] * 2)
    errors = [abs(model.predict(user, item, 3)[0] - rating) for user, item, rating in table.iloc[:60, :3].to_numpy()]
    assert scores["MAE"] == pytest.approx(np.mean(errors))


def test_intervals_cover_and_detect_as_stated_when_a_few_users_hold_most_rows():
    rng, rows = np.random.default_rng(0), 1 + (270 * np.exp(-np.arange(121) / 9)).astype(int)
    covered, detected = [], []
    for _ in range(400):
        shared = rows * rng.normal(0.8, 0.3, len(rows))
        gap = rows * rng.normal(0, 0.05, len(rows)) + np.sqrt(rows) * rng.normal(0, 0.4, len(rows))
        found = estimate("MAE", (shared + gap, rows), (shared, rows), per_user=False, seed=0)
        covered.append(found["low"] <= 0 <= found["high"])
        detected.append((found["low"], found["detectable"]))
    lows, detectable = np.transpose(detected)
    assert 0.92 <= np.mean(covered) <= 0.98
    assert 0.7 <= np.mean(lows + detectable.mean() > 0) <= 0.9


def test_repeating_the_split_adds_no_users():
    ratings = load_ratings(random_table(0, rows=600))
    once, often = (evaluate({"Mean": Mean()}, ratings, repeats=n).scores(["MAE"]).iloc[0] for n in (1, 25))
    assert often["high"] - often["low"] == pytest.approx(once["high"] - once["low"], rel=0.1)


def test_the_baselines():
    table = random_table(0, rows=150)
    ratings = load_ratings(table)
    assert Mean().fit(ratings).predict(ratings)["prediction"].tolist() == pytest.approx([table["rating"].mean()] * 150)
    raters = table.groupby("item")["user"].nunique().sort_values(ascending=False, kind="stable")
    lists = Popularity().fit(ratings).recommend(ratings.users, n=15)
    for user, rows in table.groupby("user"):
        assert lists["item"][lists["user"] == user].tolist() == list(raters.drop(rows["item"]).index[:15])
    additive = load_ratings(table.assign(rating=table["user"] / 3 - table["item"] % 4))
    assert Bias().fit(additive).predict(additive)["prediction"].tolist() == pytest.approx(additive.rating, abs=0.02)
    scores = cross_validate({"Mean": Mean(), "Popularity": Popularity()}, ratings, k=[5, 10])
    assert scores["k"].isna().all() and scores["metric"][scores["model"] == "Popularity"].tolist() == ["NDCG"]
