"""A score is the model's own: it owes nothing to row order, our tie-break, a cap or a sample."""

import numpy as np
import pandas as pd
import pytest
from helpers import UserMean, random_table

from contextrec.errors import Caveat
from cpbcf_utils import (
    EASE,
    IBCF,
    Bias,
    InputError,
    Mean,
    Popularity,
    PostFilter,
    PreFilter,
    Tuned,
    as_model,
    cross_validate,
    evaluate,
    load_ratings,
    select_context,
    split,
    stand_in,
)
from cpbcf_utils.method import slow

TABLE = random_table(0, rows=500, users=40, items=60)
RATINGS = load_ratings(TABLE)


def values(model, ratings=RATINGS, **options):
    return (
        cross_validate({"model": model}, ratings, **options)
        .set_index("metric")["value"]
        .dropna()
        .to_dict()
    )


class Rearranged(UserMean):
    def __init__(self, rearrange):
        self.rearrange = rearrange

    def predict(self, test):
        return self.rearrange(super().predict(test), test.frame["user"])


@pytest.mark.parametrize(
    "rearrange",
    [
        lambda answer, user: pd.concat(part for _, part in answer.groupby(user)),
        lambda answer, user: answer.groupby(user).apply(lambda part: part),
        lambda answer, user: answer[::-1].to_frame("prediction"),
        lambda answer, user: answer.set_axis(user),
        lambda answer, user: answer.rename_axis("row").sort_values(),
    ],
)
def test_predictions_are_aligned_by_their_index(rearrange):
    assert values(Rearranged(rearrange)) == values(UserMean())


def test_predictions_sorted_by_user_that_lost_the_rows_index_are_refused():
    with pytest.raises(InputError, match="indexed by user, in another order"):
        values(Rearranged(lambda answer, user: answer.set_axis(user).sort_index()))


@pytest.mark.parametrize(
    ("ratings", "name"), [(stand_in(), "mood"), (stand_in(), "genre1"), (RATINGS, "mood")]
)
def test_the_manuals_pattern_works_on_any_column(ratings, name):
    train, test = split(ratings)
    means = train.frame.groupby(name)["rating"].mean()
    predictions = test.frame[name].map(means).fillna(3.3)
    known = means.to_dict()
    assert predictions.tolist() == [
        3.3 if pd.isna(value) else known[value] for value in test.frame[name]
    ]


def test_the_coded_frame_gives_the_slow_version_the_codebooks_numbers():
    ratings = stand_in()
    picks = select_context(ratings).dropna().head(30)
    frame = ratings.coded_frame
    assert [slow.pick_context(frame, user, ratings.context)[0] for user in picks["user"]] == list(
        picks["attribute"]
    )


@pytest.mark.parametrize(
    "model",
    [UserMean(), PreFilter(UserMean()), Tuned(PreFilter(UserMean()), {"fallback": "slice"})],
)
def test_a_model_that_ties_all_items_has_the_scores_that_mean_has(model):
    models = {"model": model, "Mean": Mean(), "Bias": PostFilter(IBCF())}
    metrics = cross_validate(models, RATINGS, top_n=10).groupby("model")["metric"].agg(set)
    assert metrics["model"] == metrics["Mean"] and {"NDCG", "NDCG@10"} <= metrics["Bias"]


class Ordered:
    """Lists the most rated items, whoever asks. `users` limits who gets a list at all."""

    def __init__(self, users=None):
        self.users = users

    def fit(self, train):
        raters = train.frame.groupby("item")["user"].nunique()
        self.order = raters.sort_values(ascending=False, kind="stable").index

    def recommend(self, requests, n):
        assert n <= len(self.order)
        served = [self.users is None or user in self.users for user in requests["user"]]
        lists = [self.order[: n * is_served] for is_served in served]
        return pd.DataFrame({"request": range(len(lists)), "item": lists}).explode("item")


@pytest.mark.parametrize("wrap", [lambda base: base, PreFilter])
def test_a_ranker_that_lists_rated_items_is_asked_for_enough(wrap):
    assert values(wrap(Ordered()), top_n=10) == values(wrap(Popularity()), top_n=10)


def test_an_empty_list_is_no_error():
    assert set(as_model(Ordered(users=[2])).fit(RATINGS).recommend([1, 2, 3])["user"]) == {2}
    assert values(Ordered(users=[])) == {"NDCG": 0}


def test_a_repeat_of_a_training_pair_is_not_relevant_to_a_list():
    train = load_ratings(TABLE.assign(time=np.where(TABLE["user"] == 20, 1, 2)), context="time")
    first = Popularity().fit(train).recommend([20], n=1)["item"].item()
    repeats = TABLE[TABLE["user"] == 20].assign(rating=5, time=2)
    test = load_ratings(pd.concat([repeats, repeats[:1].assign(item=first)]), like=train)
    with pytest.warns(Caveat, match=f"{len(repeats)} relevant test rows are set aside for lists"):
        trial = evaluate({"Popularity": Popularity()}, train, test=test, split="rows", top_n=10)
    assert trial.already_rated == len(repeats)
    assert trial.scores(["NDCG", "Recall@10"], intervals=False)["value"].tolist() == [1, 1]


def test_an_attribute_that_is_usually_unknown_stays_unknown_in_a_request():
    class Listening(Ordered):
        def recommend(self, requests, n):
            self.asked = requests.iloc[0].dropna().to_dict()
            return super().recommend(requests, n)

    table = pd.DataFrame(
        {"user": 1, "item": range(5), "rating": 3, "weather": ["rainy", "sunny", None, None, None]}
    )
    table = table.assign(
        mood=["low", None, None, None, None], place=["home", "home", "bar", None, None]
    )
    ratings = load_ratings(table, context=["weather", "mood", "place"])
    as_model(model := Listening()).fit(ratings).recommend([1], context={"weather": "rainy"})
    assert model.asked == {"user": 1, "weather": "rainy", "place": "home"}


def test_ease_serves_a_niche_beyond_its_cap_about_as_well_as_without_a_cap():
    rng = np.random.default_rng(0)
    crowd = pd.DataFrame(
        {"user": np.repeat(range(600), 20), "item": rng.integers(100, size=12_000)}
    )
    niche = pd.DataFrame({"user": np.repeat(range(600, 660), 8)})
    niche["item"] = 100 + 20 * (niche["user"] % 3) + rng.integers(20, size=len(niche))
    table = pd.concat([crowd, niche]).assign(rating=lambda rows: rng.integers(3, 6, len(rows)))
    train, test = split(load_ratings(table))
    test = test.take(test.frame["user"] >= 600)
    capped, whole = (values(EASE(max_items=cap), train, test=test)["NDCG"] for cap in (100, 160))
    assert whole > 0.25 and capped > 0.9 * whole


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.filterwarnings("ignore::contextrec.errors.Caveat")
def test_intervals_stay_within_what_is_possible(seed):
    ratings = load_ratings(random_table(seed, rows=70, users=8, items=15))
    trial = evaluate({"IBCF": IBCF(), "Bias": Bias()}, ratings)
    shares = ["Precision", "Recall", "F1"]
    gaps = trial.differences("IBCF", "Bias", shares, comparisons=1000).dropna(subset="low")
    assert len(gaps) and gaps["low"].min() >= -1 and gaps["high"].max() <= 1


def test_too_few_users_get_no_interval_and_are_told_so():
    trial = evaluate({"IBCF": IBCF(), "Mean": Mean()}, load_ratings(TABLE[TABLE["user"] <= 4]))
    with pytest.warns(Caveat, match="too few users for an interval of MAE"):
        gap = trial.differences("IBCF", "Mean", "MAE").iloc[0]
    assert np.isfinite(gap["value"]) and gap[["low", "high", "p"]].isna().all()


@pytest.mark.parametrize("sample", [30, 230])
def test_a_sample_scores_fewer_rows_with_the_very_predictions_of_a_full_run(sample):
    def predictions(trial):
        rows = trial.test.frame[["user", "item"]].assign(
            prediction=trial.runs["IBCF"].prediction.ravel()
        )
        return rows.drop_duplicates()

    full, part = (evaluate({"IBCF": IBCF()}, RATINGS, sample=size) for size in (None, sample))
    assert sample <= len(part.test) < sample + 20 and part.protocol == "held-out, on a sample"
    assert len(predictions(part).merge(predictions(full))) == len(predictions(part))


def test_a_fallback_for_a_few_new_users_earns_a_tied_model_no_list_score():
    class WithFallback(UserMean):
        def predict(self, test):
            return test.frame["user"].map(self.means).fillna(test.frame["item"] / 20)

    newcomer = pd.DataFrame({"user": [999], "item": 1, "rating": 5})
    ratings = load_ratings(pd.concat([TABLE[["user", "item", "rating"]], newcomer]))
    assert values(WithFallback(), ratings).keys() == values(UserMean(), ratings).keys()


def test_a_ranking_that_a_subclasss_predict_would_undo_is_refused():
    class Same(IBCF):
        def predict(self, test, k=None):
            return super().predict(test, k)

    with pytest.raises(InputError, match="would have no effect"):
        values(Same(ranking="shrunk"))
