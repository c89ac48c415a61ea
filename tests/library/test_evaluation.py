"""Folds, metrics and intervals, against scikit-learn and against simulation."""

import numpy as np
import pandas as pd
import pytest
from helpers import Slow, random_table
from scipy import stats
from sklearn import metrics

from contextrec.data.splits import assign_folds
from contextrec.evaluation.intervals import estimate
from cpbcf_utils import (
    CPBCF,
    IBCF,
    Bias,
    InputError,
    Mean,
    Popularity,
    cross_validate,
    evaluate,
    load_ratings,
    split,
)


def test_a_pair_stays_in_one_fold_whatever_the_order():
    table = random_table(0)
    orders = [
        rows.assign(fold=next(assign_folds(load_ratings(rows), 3))) for rows in (table, table[::-1])
    ]
    pd.testing.assert_frame_equal(orders[0], orders[1].sort_index())
    assert (orders[0].groupby(["user", "item"])["fold"].nunique() == 1).all()
    assert np.ptp(orders[0].drop_duplicates(["user", "item"])["fold"].value_counts()) <= 1
    assert (next(assign_folds(load_ratings(table), 4)) != orders[0]["fold"]).mean() > 0.5


@pytest.mark.parametrize("by", ["pairs", "rows"])
@pytest.mark.parametrize("seed", [3])
def test_cross_validation_equals_slow_predictions_scored_by_scikit_learn(seed, by):
    table = random_table(seed, users=40, items=30)
    ours = cross_validate({"CPBCF": CPBCF()}, load_ratings(table), k=[2, 6], seed=seed, split=by)
    fold = next(assign_folds(load_ratings(table), seed, by))
    for k in 2, 6:
        predicted, cases, gains = np.zeros(len(table)), np.zeros(len(table)), []
        for (at, user), rows in table.groupby([fold, "user"]):
            model = Slow.on_slice(table[fold != at], user, k)
            for row, item in rows["item"].items():
                predicted[row], _, cases[row] = model.predict(item)
            rated = table["item"][(fold != at) & (table["user"] == user)]
            if liked := set(rows["item"][rows["rating"] >= 4]) - set(rated):
                listed = [*model.top(10), *[None] * 10][:10]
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
        assert ours[ours["k"] == k].set_index("metric")["value"].to_dict() == pytest.approx(
            expected
        )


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
    assert (
        trial.scores(["Recall"], threshold=3)["value"][0]
        == (predicted[:, table["rating"] >= 4] >= 3 - 1e-9).mean()
    )
    levels, gap = trial.scores(["MAE"])["value"], trial.differences("IBCF", "Mean", ["MAE"]).iloc[0]
    assert gap["value"] == pytest.approx(levels[0] - levels[1])
    wider = trial.differences("IBCF", "Mean", ["MAE"], comparisons=30).iloc[0]
    assert wider["low"] < gap["low"] < gap["value"] < gap["high"] < wider["high"]


@pytest.mark.parametrize(
    ("by", "same"),
    [("pairs", ["user", "item"]), ("rows", ["user", "item", "time", "place", "mood"])],
)
def test_a_test_file_is_matched_by_label_and_scored_only_where_training_lacks_it(by, same):
    table = random_table(0, users=40)
    train, test = table[60:], pd.concat([table[:60], table[60:70]])
    unseen = test.merge(train[same].drop_duplicates(), how="left", indicator=True).query(
        "_merge == 'left_only'"
    )
    with pytest.warns(UserWarning, match=f"{70 - len(unseen)} of the 70 test rows are set aside"):
        trial = evaluate({"IBCF": IBCF(3)}, load_ratings(train), test=load_ratings(test), split=by)
    errors = [
        abs(Slow(train, user, 3).predict(item)[0] - rating)
        for user, item, rating in unseen.iloc[:, :3].to_numpy()
    ]
    assert trial.scores("MAE")["value"][0] == pytest.approx(np.mean(errors))
    assert trial.set_aside == 70 - len(unseen) >= 10
    assert trial.protocol == {"pairs": "test file", "rows": "test file, pairs may recur"}[by]
    with pytest.raises(InputError, match="none is held out"):
        cross_validate({"IBCF": IBCF()}, load_ratings(train), test=load_ratings(train), split=by)


@pytest.mark.parametrize("seed", range(3))
def test_a_split_keeps_pairs_whole_and_lists_only_its_own_ids(seed):
    table = random_table(seed, rows=900, users=300, items=20)
    train, test = split(ratings := load_ratings(table), seed=seed)
    pairs = [set(zip(side.frame["user"], side.frame["item"])) for side in (train, test)]
    assert not pairs[0] & pairs[1] and len(train) + len(test) == len(ratings)
    assert len(pairs[1]) == round(0.2 * len(pairs[0] | pairs[1]))
    assert set(test.items) <= set(train.items)
    assert test.users.tolist() == sorted(set(test.frame["user"])) != ratings.users.tolist()
    backwards = split(load_ratings(table[::-1]), seed=seed)[1].frame
    assert set(zip(backwards["user"], backwards["item"])) == pairs[1]


@pytest.mark.parametrize("folds", [2, 7, 150])
def test_any_number_of_folds(folds):
    table = random_table(0, items=60)
    fold = pd.Series(next(assign_folds(load_ratings(table), folds=folds)))
    others = (table["rating"].sum() - table["rating"].groupby(fold).transform("sum")) / (
        len(fold) - fold.map(fold.value_counts())
    )
    scores = evaluate({"Mean": Mean()}, load_ratings(table), folds=folds).scores("MAE")
    assert fold.nunique() == folds and scores["value"][0] == pytest.approx(
        (table["rating"] - others).abs().mean()
    )


@pytest.mark.parametrize("seed", range(3))
def test_splits_by_time_and_by_each_users_last_rating(seed):
    days = np.random.default_rng(seed).integers(300, size=260)
    table = random_table(seed, users=60, items=40).assign(
        date=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    )
    ratings = load_ratings(table)
    train, test = (side.frame for side in split(ratings, 0.3, by="time"))
    later = table[table["date"] > train["date"].max()]
    assert len(later) == pytest.approx(0.3 * len(table), abs=3) and len(train) + len(later) == len(
        table
    )
    assert (
        len(test)
        == len(later) - len(later.merge(train[["user", "item"]].drop_duplicates()))
        < len(later)
    )
    train, test = (side.frame for side in split(ratings, by="last"))
    last = (
        table.sort_values(["date", "item"])
        .groupby("user")["item"]
        .agg(["last", "nunique"])
        .query("nunique > 1")
    )
    assert set(zip(test["user"], test["item"])) == set(last["last"].items())
    assert train.merge(test, on=["user", "item"]).empty
    trial = evaluate({"Mean": Mean()}, ratings, split="last")
    assert trial.scores("MAE")["value"][0] == pytest.approx(
        (test["rating"] - train["rating"].mean()).abs().mean()
    )
    assert trial.protocol == "held-out, each user's last"


def test_the_first_folds_compiling_is_not_a_models_time():
    trial = evaluate({"Mean": Mean()}, load_ratings(random_table(0)))
    trial.runs["Mean"].fold_seconds[:] = [1000, 1, 2, 3, 4]
    assert trial.seconds().to_dict() == {"Mean": 3}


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
    once, often = (
        evaluate({"Mean": Mean()}, ratings, repeats=n).scores(["MAE"]).iloc[0] for n in (1, 25)
    )
    assert often["high"] - often["low"] == pytest.approx(once["high"] - once["low"], rel=0.1)


def test_the_baselines():
    table = random_table(0, rows=150)
    ratings = load_ratings(table)
    assert Mean().fit(ratings).predict(ratings)["prediction"].tolist() == pytest.approx(
        [table["rating"].mean()] * 150
    )
    raters = table.groupby("item")["user"].nunique().sort_values(ascending=False, kind="stable")
    lists = Popularity().fit(ratings).recommend(ratings.users, n=15)
    for user, rows in table.groupby("user"):
        assert lists["item"][lists["user"] == user].tolist() == list(
            raters.drop(rows["item"]).index[:15]
        )
    additive = load_ratings(table.assign(rating=table["user"] / 3 - table["item"] % 4))
    assert Bias().fit(additive).predict(additive)["prediction"].tolist() == pytest.approx(
        additive.rating, abs=0.02
    )
    scores = cross_validate({"Mean": Mean(), "Popularity": Popularity()}, ratings)
    assert scores["k"].isna().all() and scores["metric"][
        scores["model"] == "Popularity"
    ].tolist() == ["NDCG"]


def test_a_p_value_is_the_one_that_goes_with_its_interval():
    table = random_table(0, rows=400, items=40)
    models = {"IBCF": IBCF(), "CPBCF": CPBCF(), "Mean": Mean()}
    trial = evaluate(models, load_ratings(table), k=[1, 5])
    gaps = trial.differences(["IBCF", "CPBCF"], "Mean", ["MAE", "RMSE", "Recall"]).dropna()
    gaps = pd.concat([gaps, trial.differences("IBCF", "CPBCF")])
    significant = gaps["p"] < 0.05
    assert significant.tolist() == (gaps["low"] * gaps["high"] > 0).tolist()
    assert 0 < significant.mean() < 1

    plain = trial.differences("CPBCF", "Mean", "MAE", comparisons=1).iloc[0]
    rows = table["user"].value_counts()
    t = stats.t(rows.sum() ** 2 / (rows**2).sum() - 1)
    error = (plain["high"] - plain["value"]) / t.ppf(0.975)
    assert plain["p"] == pytest.approx(2 * t.sf(abs(plain["value"]) / error))
    corrected = trial.differences("CPBCF", "Mean", "MAE", comparisons=7).iloc[0]
    assert corrected["p"] == pytest.approx(min(1, 7 * plain["p"]))
