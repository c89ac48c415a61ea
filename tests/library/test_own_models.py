"""Anyone's model works wherever a built-in one does, and is kept from fooling its author."""

import threading

import numpy as np
import pandas as pd
import pytest
from helpers import CONTEXT, UserMean, random_table, with_gaps

from contextrec.data.splits import assign_folds
from cpbcf_utils import (
    CPBCF,
    IBCF,
    InputError,
    Popularity,
    PostFilter,
    PreFilter,
    Splitting,
    as_model,
    cross_validate,
    evaluate,
    load_ratings,
    split,
    stand_in,
)
from cpbcf_utils.method import slow
from cpbcf_utils.notebook import display, plots

TABLE = random_table(0, rows=500, users=40, items=40)
RATINGS = load_ratings(TABLE)


class Answering:
    def __init__(self, answer):
        self.answer = answer

    def fit(self, train):
        pass

    def predict(self, test):
        return self.answer(test)


class Delegate:
    """IBCF, reached only through its public calls."""

    def fit(self, train):
        self.inner = IBCF().fit(train)

    def predict(self, test):
        return self.inner.predict(test)


class MostRated:
    def fit(self, train):
        self.seen = train.frame.groupby("user")["item"].agg(set)
        self.order = (
            train.frame.groupby("item")["user"]
            .nunique()
            .sort_values(ascending=False, kind="stable")
            .index
        )

    def recommend(self, requests, n):
        lists = [
            [item for item in self.order if item not in self.seen.get(user, ())][:n]
            for user in requests["user"]
        ]
        return pd.DataFrame(
            [(at, item) for at, items in enumerate(lists) for item in items],
            columns=["request", "item"],
        )


def values(models, ratings=RATINGS, **options):
    return cross_validate(models, ratings, **options).pivot(
        index="metric", columns="model", values="value"
    )


def test_a_plain_model_and_its_filtered_form_score_as_they_do_by_hand():
    trial = evaluate({"Mine": UserMean(), "Filtered": PreFilter(UserMean())}, RATINGS)
    fold, errors = next(assign_folds(RATINGS)), {"Mine": [], "Filtered": []}
    for (at, user), rows in TABLE.groupby([fold, "user"]):
        train = with_gaps(TABLE[fold != at])
        for name, seen in ("Mine", train), ("Filtered", slow.take_slice(train, user, CONTEXT)):
            means = seen.groupby("user")["rating"].mean()
            errors[name] += list((rows["rating"] - means.get(user, means.mean())).abs())
    assert trial.scores("MAE")["value"].tolist() == pytest.approx(
        [np.mean(each) for each in errors.values()]
    )
    assert (
        trial.differences("Filtered", "Mine", ["MAE", "F1"])
        .notna()
        .drop(columns="k")
        .all(axis=None)
    )
    assert display.png(plots.measures_by_k(trial.scores(), ["MAE", "RMSE", "F1"])).startswith(
        b"\x89PNG"
    )


@pytest.mark.parametrize(
    "wrap",
    [lambda base: base, PostFilter, lambda base: Splitting(base, split="both", user_based=True)],
)
def test_the_public_calls_give_what_the_built_in_route_gives(wrap):
    scores = values({"own": wrap(Delegate()), "built in": wrap(IBCF())}).dropna()
    assert len(scores) == 6 and scores["own"].tolist() == pytest.approx(scores["built in"].tolist())


def test_cpbcf_is_prefilter_over_ibcf():
    for ours, theirs in ("slice", "slice mean"), ("unfiltered", "IBCF"):
        scores = values({"a": PreFilter(IBCF(3), fallback=ours), "b": CPBCF(3, fallback=theirs)})
        assert scores["a"].tolist() == scores["b"].tolist()


@pytest.mark.parametrize("wrap", [lambda base: base, PreFilter])
def test_a_model_that_only_ranks_gets_list_scores_only(wrap):
    scores = values({"own": wrap(MostRated()), "built in": wrap(Popularity())})
    assert list(scores.index) == ["NDCG"] and scores["own"].item() == scores["built in"].item() > 0
    with pytest.raises(InputError, match="only ranks"):
        PostFilter(MostRated()).fit(RATINGS)


@pytest.mark.parametrize("wrap", [lambda base: base, PreFilter, Splitting, PostFilter])
def test_test_rows_hold_no_answer_but_keep_their_features(wrap):
    frame = stand_in().frame[:400].assign(liked=lambda rows: rows["rating"] >= 4)
    ratings, seen = load_ratings(frame, context=stand_in().context), set()

    def look(test):
        seen.add(tuple(test.frame))
        with pytest.raises(InputError, match="without their ratings"):
            test.rating  # noqa: B018
        assert test.frame["genre1"].notna().mean() > 0.9
        return np.full(len(test), 3)

    evaluate({"Mine": wrap(Answering(look))}, ratings, lists=3)
    assert seen == {tuple(frame.drop(columns=["rating", "endEmo", "dominantEmo", "liked"]))}


def test_nothing_is_carried_from_fold_to_fold_or_from_model_to_model():
    class Memory:
        def __init__(self):
            self.ratings = {}

        def fit(self, train):
            self.ratings.update(train.frame.set_index(["user", "item"])["rating"].items())
            train.frame["rating"] = 0
            train.rating[:] = 0

        def predict(self, test):
            return [
                self.ratings.get(pair, 3) for pair in zip(test.frame["user"], test.frame["item"])
            ]

    scores = values(
        {"memory": (memory := Memory()), "sliced": PreFilter(memory), "next": UserMean()}
    )
    assert scores.loc["MAE", ["memory", "sliced"]].tolist() == pytest.approx(
        [(TABLE["rating"] - 3).abs().mean()] * 2
    )
    assert (
        scores["next"].dropna().equals(values({"next": UserMean()})["next"]) and not memory.ratings
    )


@pytest.mark.parametrize("wrap", [as_model, PreFilter, PostFilter, Splitting])
def test_new_users_and_items_keep_their_own_ids(wrap):
    test = load_ratings(
        pd.DataFrame({"user": [900, 901, 39], "item": [39, 700, 701], "rating": 1}), like=RATINGS
    )
    model = wrap(
        Answering(
            lambda rows: (rows.frame["user"].astype(int) + rows.frame["item"].astype(int)) / 500
        )
    )
    assert model.fit(RATINGS).predict(test)["prediction"].tolist() == pytest.approx(
        [1.878, 3.202, 1.48]
    )


def test_an_overridden_predict_is_used_for_scores_and_lists():
    class Contrary(IBCF):
        def predict(self, test, k=None):
            return 6 - super().predict(test, k)["prediction"]

    train, test = split(RATINGS)
    plain = IBCF().fit(train).predict(test, k=[2, 5])["prediction"].to_numpy()
    for model in Contrary(), Splitting(Contrary(), alpha=0):
        trial = evaluate({"Mine": model}, train, k=[2, 5], test=test)
        assert trial.runs["Mine"].prediction.ravel() == pytest.approx(6 - plain)
    worst = IBCF().fit(train).recommend([5], n=99)["prediction"].min()
    assert Contrary().fit(train).recommend([5], n=1)["prediction"].item() == pytest.approx(
        6 - worst
    )


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        list,
        lambda x: pd.Series(x, x.argsort() + 1),
        lambda x: pd.DataFrame({"prediction": x}),
    ],
)
def test_predictions_come_in_any_form_and_are_taken_in_order(form):
    model = Answering(lambda test: form(test.frame["item"].to_numpy() / 10))
    assert values({"Mine": model})["Mine"]["MAE"] == pytest.approx(
        (TABLE["item"] / 10 - TABLE["rating"]).abs().mean()
    )


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda test: np.ones(len(test) - 1), "Mine returned .* predictions for"),
        (lambda test: 3, "Mine returned 1 predictions"),
        (lambda test: None, "Mine returned nothing"),
        (lambda test: np.full(len(test), np.nan), "Mine returned NaN"),
        (lambda test: ["good"] * len(test), "Mine's predict must return numbers"),
        (lambda test: test.frame, "column named prediction"),
        (threading.Lock(), "Mine cannot be copied"),
    ],
)
def test_wrong_predictions_name_the_model(answer, message):
    with pytest.raises(InputError, match=message):
        evaluate({"IBCF": IBCF(), "Mine": Answering(answer)}, RATINGS)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ([1, 2], "columns request and item"),
        ({"request": [999], "item": 1}, "positions"),
        ({"request": [0], "item": "x"}, "'x'"),
    ],
)
def test_wrong_lists_name_the_model(answer, message):
    class Wrong(MostRated):
        def recommend(self, requests, n):
            return pd.DataFrame(answer)

    with pytest.raises(InputError, match=f"Mine.*{message}"):
        evaluate({"Mine": Wrong()}, RATINGS)
