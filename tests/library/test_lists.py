"""Lists scored per request, against trec_eval and against simulation."""

import numpy as np
import pandas as pd
import pytest
from helpers import CONTEXT, random_table, with_gaps

from contextrec.data.splits import assign_folds
from cpbcf_utils import CAMF, CPBCF, EASE, Popularity, evaluate, load_ratings, stand_in


def lists_by_hand(model, table):
    """For each fold: training rows, liked test rows with their request, and `recommend`'s lists."""
    fold = next(assign_folds(load_ratings(table)))
    for held_out in range(5):
        train, liked = (
            table[fold != held_out],
            with_gaps(table[fold == held_out]).query("rating >= 4"),
        )
        liked = liked.assign(request=liked.groupby(["user", *CONTEXT], dropna=False).ngroup())
        requests = liked.groupby("request")[["user", *CONTEXT]].first()
        yield train, liked, model.fit(load_ratings(train)).recommend(requests, n=7)


@pytest.mark.parametrize(
    "model", [EASE(), CAMF(), CPBCF(), Popularity()], ids=lambda model: type(model).__name__
)
def test_the_measures_equal_trec_evals(model):
    trec = pytest.importorskip("pytrec_eval")
    table, measured = random_table(0, rows=700, users=50, items=150), []
    trial = evaluate({"model": model}, load_ratings(table), lists=False, top_n=[3, 7])
    for train, liked, lists in lists_by_hand(model, table):
        relevant = {
            str(request): dict.fromkeys(rows["item"].astype(str), 1)
            for request, rows in liked.groupby("request")
        }
        for n in 3, 7:
            top = lists[lists["rank"] <= n]
            run = {
                str(r): dict(zip(rows["item"].astype(str), -1.0 * rows["rank"]))
                for r, rows in top.groupby("request")
            }
            names = {
                f"ndcg_cut_{n}": "NDCG",
                f"recall_{n}": "Recall",
                f"P_{n}": "Precision",
                "recip_rank": "MRR",
            }
            for scores in trec.RelevanceEvaluator(relevant, set(names)).evaluate(run).values():
                measured += [(f"{names[name]}@{n}", value) for name, value in scores.items()]
            measured.append((f"Coverage@{n}", top["item"].nunique() / train["item"].nunique()))
    expected = pd.DataFrame(measured).groupby(0)[1].mean()
    assert trial.scores().set_index("metric")["value"][expected.index].tolist() == pytest.approx(
        expected.tolist()
    )
    assert len(expected) == 10 and expected.min() > 0


def test_the_share_that_no_model_could_list():
    table = random_table(0, rows=400, items=300)
    absent = [
        ~liked.drop_duplicates(["request", "item"])["item"].isin(train["item"])
        for train, liked, _ in lists_by_hand(Popularity(), table)
    ]
    trial = evaluate({"model": Popularity()}, load_ratings(table), top_n=5)
    assert trial.unlistable == pytest.approx(pd.concat(absent).mean()) and trial.unlistable > 0.2


def test_a_request_holds_only_what_is_known_before_choosing():
    seen = set()

    class Listening:
        def fit(self, train):
            self.item = train.items[0]

        def recommend(self, requests, n):
            seen.update(requests.columns)
            return pd.DataFrame({"request": requests.index, "item": self.item})

    evaluate({"model": Listening()}, stand_in(), lists=False, top_n=1)
    assert seen == {
        "user",
        "time",
        "daytype",
        "season",
        "location",
        "weather",
        "social",
        "mood",
        "physical",
    }


def test_the_intervals_are_about_as_wide_as_new_samples_of_users_vary():
    scores = []
    for seed in range(60):
        table = random_table(3 * seed, rows=400, users=80, items=200)
        trial = evaluate(
            {"EASE": EASE(), "popular": Popularity()},
            load_ratings(table),
            lists=False,
            top_n=5,
            folds=2,
        )
        scores.append(trial.differences("EASE", "popular", comparisons=1))
    by_metric = pd.concat(scores).eval("error = (high - low) / 4").groupby("metric")
    ratio = by_metric["error"].mean() / by_metric["value"].std()
    assert ratio.between(0.7, 1.6).all(), ratio


@pytest.mark.parametrize(
    ("name", "expected"), [("LDOS-CoMoDa", 0.038), ("DePaulMovie", 0.233), ("STS", 0.446)]
)
def test_popularity_scores_what_a_separate_implementation_finds(real_file, name, expected):
    ratings = load_ratings(real_file(name))
    trials = [evaluate({"model": Popularity()}, ratings, seed=seed, top_n=10) for seed in range(3)]
    assert np.mean([trial.scores("NDCG@10")["value"] for trial in trials]) == pytest.approx(
        expected, abs=0.001
    )
