"""Every argument of a public call takes effect, or is refused with the choices."""

import numpy as np
import pandas as pd
import pytest
from helpers import UserMean, random_table

import cpbcf_utils as study
from cpbcf_utils import (
    CPBCF,
    IBCF,
    ContextModel,
    InputError,
    Mean,
    evaluate,
    load_ratings,
    selectors,
)

TABLE = random_table(0)
RATINGS = load_ratings(TABLE)
TRAIN, TEST = study.split(RATINGS)
ONE = {"IBCF": IBCF()}

OF_A_MODEL = {
    "Unknown user 999": lambda model: model.recommend([999]),
    "Unknown user 01": lambda model: model.explain("01", 1),
    "Unknown item": lambda model: model.similar(999),
    "n must be": lambda model: model.recommend([1], n=0),
    "does not use the situation": lambda model: model.recommend([1], context={"mood": 1}),
    "column named user": lambda model: model.recommend(pd.DataFrame({"mood": [1]})),
    "'mod' is not a context attribute": lambda model: model.recommend(
        pd.DataFrame({"user": [1], "mod": 1})
    ),
    "9 is not a value of mood": lambda model: model.recommend(
        pd.DataFrame({"user": [1], "mood": 9})
    ),
    "k is empty": lambda model: model.predict(TEST, k=[]),
    "k must be": lambda model: model.predict(TEST, k=2.5),
    "load_ratings": lambda model: model.predict(TEST.frame),
    "no context": lambda model: model.fit(TRAIN.with_context([])),
    "User 1 is not new": lambda model: model.fold_in(TRAIN),
}
OF_A_TRIAL = {
    "MAE, RMSE, Precision.*not .*'MSE'": lambda trial: trial.scores(["MSE"]),
    "NDCG needs lists": lambda trial: trial.scores("NDCG"),
    "need top_n": lambda trial: trial.scores("NDCG@10"),
    "no requests": lambda trial: trial.unlistable,
    "metrics is empty": lambda trial: trial.scores([]),
    "one of 'IBCF', 'Mean', not 'ibcf '": lambda trial: trial.differences("ibcf ", "Mean"),
    "baseline must be one of": lambda trial: trial.differences("IBCF", "Bias"),
    "not .*'Fallbacks'": lambda trial: trial.differences("IBCF", "Mean", ["Fallbacks"]),
    "baseline_k must be one of 10": lambda trial: trial.differences("Mean", "IBCF", baseline_k=5),
    "comparisons must be": lambda trial: trial.differences("IBCF", "Mean", comparisons=0),
    "threshold applies only": lambda trial: trial.scores("MAE", threshold=3),
    "threshold must be a number": lambda trial: trial.scores(threshold="3"),
    "Boolean mask": lambda trial: trial.scores(where=np.arange(5)),
    "per_user must be True or False": lambda trial: trial.scores(per_user="no"),
    "not 'peruser'": lambda trial: trial.scores(peruser=True),
}
OTHERS = {
    "a has k=3, b has k=30": lambda: evaluate({"a": IBCF(k=3), "b": IBCF(k=30)}, RATINGS, k=[10]),
    "a has k=3, b has k=10": lambda: evaluate({"a": IBCF(k=3), "b": IBCF()}, RATINGS, k=[3, 10]),
    "a has k=3": lambda: evaluate({"a": study.PostFilter(CPBCF(3))}, RATINGS, k=5),
    "none of Mean, Mine has": lambda: evaluate({"Mean": Mean(), "Mine": UserMean()}, RATINGS, k=5),
    "a test set has none": lambda: evaluate(ONE, TRAIN, test=TEST, repeats=3),
    "split must be one of": lambda: evaluate(ONE, TRAIN, test=TEST, split="users"),
    "like=train": lambda: evaluate(ONE, TRAIN, test=load_ratings(TABLE, relevant=3)),
    "lists must be": lambda: evaluate(ONE, RATINGS, lists="no"),
    "seed must be": lambda: evaluate(ONE, TRAIN, test=TEST, seed=-1),
    "with brackets": lambda: evaluate({"IBCF": IBCF}, RATINGS),
    "x is not a model": lambda: evaluate({"x": "IBCF"}, RATINGS),
    "are all equal": lambda: evaluate(ONE, load_ratings(TABLE.assign(rating=3))),
    "too few rows": lambda: evaluate(ONE, load_ratings(TABLE[:6])),
    "0.0% of the ratings": lambda: evaluate(ONE, load_ratings(TABLE, relevant=6)),
    "there is no context": lambda: evaluate(
        {"post": study.PostFilter()}, load_ratings(TABLE.iloc[:, :3])
    ),
    "no neighbours to count": lambda: Mean().fit(TRAIN).predict(TEST, k=5),
    "does not use the situation": lambda: (
        ContextModel(context=False).fit(TRAIN).recommend([1], context={"mood": 1})
    ),
    "must be a dictionary": lambda: study.PostFilter().fit(TRAIN).recommend([1], context="mood"),
    "not been fitted": lambda: IBCF().predict(TEST),
    "k must be a whole number of 1 or more, not 'ten'": lambda: IBCF(k="ten").fit(TRAIN),
    "k must be a whole number of 1 or more, not True": lambda: IBCF(k=True).fit(TRAIN),
    "negative must be True or False": lambda: IBCF(negative="false").fit(TRAIN),
    "fallback must be one of": lambda: CPBCF(fallback="mean").fit(TRAIN),
    "a has k=10": lambda: evaluate({"a": IBCF(k=10)}, RATINGS, k=5),
    "scored once": lambda: evaluate(ONE, RATINGS, sample=9, repeats=2),
    "UserMean's constructor has no setting 'x'": lambda: study.Tuned(UserMean(), {"x": [1]}).fit(
        TRAIN
    ),
    "selector must be": lambda: study.PreFilter(IBCF(), "variance").fit(TRAIN),
    "others must lie between": lambda: study.RequestFilter(others=2).fit(TRAIN),
    "alpha must lie between": lambda: study.Splitting(alpha=5).fit(TRAIN),
    "least must be": lambda: study.Splitting(least=1).fit(TRAIN),
    "context must be True or False": lambda: ContextModel(context=["mood"]).fit(TRAIN),
    "sweeps must be": lambda: ContextModel(sweeps=3).fit(TRAIN),
    "per_user must be": lambda: selectors.association(RATINGS, per_user="no"),
    "Expected ratings": lambda: study.select_context(TABLE),
    "needs a column of dates": lambda: evaluate(ONE, RATINGS, split="time"),
    "no room for a seed": lambda: study.split(RATINGS, seed=1, by="last"),
    "folds must be a whole number of 2": lambda: evaluate(ONE, RATINGS, folds=1),
    "folds must be at most": lambda: evaluate(ONE, RATINGS, folds=9999),
    "top_n must be": lambda: evaluate(ONE, RATINGS, top_n=0),
    "penalty must lie": lambda: study.EASE(penalty=0).fit(TRAIN),
    "diverged": lambda: study.BiasedMF(learning_rate=1).fit(RATINGS),
    "no setting 'lambda'. Its settings: penalty": lambda: study.Tuned(
        study.EASE(), {"lambda": [1]}
    ).fit(TRAIN),
    "penalty must be a number": lambda: study.Tuned(study.EASE(), {"penalty": ["big"]}).fit(TRAIN),
    "grid must be": lambda: study.Tuned(IBCF(), [5, 10]).fit(TRAIN),
    "not 'RMSE'": lambda: study.Tuned(study.EASE(), {"penalty": [1]}, metric="RMSE").fit(RATINGS),
    "one side empty": lambda: study.split(RATINGS, test_share=1),
    "by must be one of": lambda: study.split(RATINGS, by="items"),
    "mask with one entry": lambda: RATINGS.take([True, False]),
}


@pytest.fixture(scope="module")
def trial():
    return evaluate({"IBCF": IBCF(), "Mean": Mean()}, RATINGS, lists=False)


@pytest.mark.parametrize("message", OF_A_MODEL)
def test_wrong_calls_of_a_model_are_named(message):
    with pytest.raises(InputError, match=message):
        OF_A_MODEL[message](CPBCF().fit(TRAIN))


@pytest.mark.parametrize("message", OF_A_TRIAL)
def test_wrong_questions_to_a_trial_are_named(trial, message):
    with pytest.raises(InputError, match=message):
        OF_A_TRIAL[message](trial)


@pytest.mark.parametrize("message", OTHERS)
def test_other_wrong_calls_are_named(message):
    with pytest.raises(InputError, match=message):
        OTHERS[message]()


def test_a_metric_can_be_named_alone_and_in_any_case(trial):
    for spelling in "MAE", ["mae"], iter(["Mae"]):
        pd.testing.assert_frame_equal(
            trial.scores(spelling), trial.scores().query("metric == 'MAE'").reset_index(drop=True)
        )


def test_models_keep_their_own_k():
    scores = study.cross_validate({"a": IBCF(k=1), "b": IBCF(k=30)}, RATINGS).query(
        "metric == 'MAE'"
    )
    swept = study.cross_validate(ONE, RATINGS, k=[1, 30]).query("metric == 'MAE'")
    assert scores[["k", "value"]].to_numpy().tolist() == swept[["k", "value"]].to_numpy().tolist()
