"""The in-sample protocols."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, random_table
from sklearn import metrics

from cpbcf_utils import IBCF, load_ratings
from cpbcf_utils.method import slow
from cpbcf_utils.published import dense, paper_numbers, readings, scoring, search, slices

TABLE = random_table(0, rows=150)
RATINGS = load_ratings(TABLE)
MATRIX = dense.rating_matrix(RATINGS)


def test_similarities_equal_the_engines_and_the_libraries():
    frame, model = pd.DataFrame(MATRIX), IBCF(negative=True).fit(RATINGS)
    engine = pd.DataFrame(
        {item: model.similar(item).set_index("item")["similarity"] for item in RATINGS.items}
    )
    expected = {
        "Equation 2": engine.reindex(RATINGS.items).fillna(0) + np.diag(frame.nunique() > 1),
        "co-raters' means": frame.corr().fillna(0),
        "empty cells are zeros": frame.fillna(0).corr(),
        "centred, then zeros": metrics.pairwise.cosine_similarity(
            (frame - frame.mean()).fillna(0).T
        ),
        "centred across, then zeros": metrics.pairwise.cosine_similarity(
            (frame.T - frame.T.mean()).fillna(0)
        ),
    }
    for kind in dense.CHOICES["similarity"]:
        np.testing.assert_allclose(dense.similarities(MATRIX, kind), expected[kind], atol=1e-8)


def looped_predictions(filled, k):
    similarity, expected = np.corrcoef(filled.T).round(9), np.zeros(filled.shape)
    for item in range(len(similarity)):
        near = sorted(
            set(range(len(similarity))) - {item}, key=lambda j: (-similarity[item, j], -j)
        )[:k]
        expected[:, item] = (
            filled[:, near] @ similarity[item, near] / np.abs(similarity[item, near]).sum()
        )
    return expected.round(9)


def decisions(truth, predicted, average):
    scores = metrics.precision_recall_fscore_support(
        truth >= 3, predicted >= 3, average=average, zero_division=0
    )
    return scores[:3]


@pytest.mark.parametrize(("all_users", "all_ratings"), list(product([False, True], repeat=2)))
def test_a_slice_under_the_default_protocol_equals_a_loop_scored_by_scikit_learn(
    all_users, all_ratings
):
    rows = (RATINGS.user > 1) & (RATINGS.item > 0) & (RATINGS.pair % 4 > 0)
    whole, part = (slow.rating_matrix(frame) for frame in (RATINGS.frame, RATINGS.frame[rows]))
    part = part.reindex(whole.index) if all_users else part
    truth = (whole.reindex_like(part) if all_ratings else part).fillna(0).to_numpy()
    predicted = looped_predictions(part.fillna(0).to_numpy(), 4)
    expected = [
        *np.mean([decisions(*row, "macro") for row in zip(truth, predicted)], axis=0),
        metrics.ndcg_score(truth, predicted, k=10),
        metrics.mean_absolute_error(truth, predicted),
        metrics.root_mean_squared_error(truth.T, predicted.T),
    ]
    protocol = dense.Predictor(), scoring.Scoring()
    scores = slices.in_sample(
        RATINGS, rows, protocol, [4], all_users=all_users, all_ratings=all_ratings
    )
    assert scores[:, 0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("cells", "average"), list(product(scoring.CHOICES["cells"], scoring.CHOICES["average"]))
)
def test_every_way_of_averaging_the_classes_equals_scikit_learns(cells, average):
    truth, predicted = MATRIX.copy(), np.random.default_rng(0).uniform(0, 5, MATRIX.shape)
    truth[0], predicted[0], truth[1], predicted[1], truth[2] = (
        1,
        0,
        5,
        5,
        np.nan,
    )  # rows of one class, or of none
    scored = np.isfinite(truth) | (cells == "all")
    user, item = scored.nonzero()
    table = pd.DataFrame({"truth": np.nan_to_num(truth)[scored], "predicted": predicted[scored]})
    groups = table.groupby({"pooled": 0 * user, "per user": user, "per item": item}[average])
    for classes, option in ("relevant", "binary"), ("both (macro)", "macro"):
        expected = np.mean(
            [decisions(rows["truth"], rows["predicted"], option) for _, rows in groups], axis=0
        )
        how = scoring.Scoring(cells=cells, average=average, classes=classes)
        assert scoring.score(truth, predicted[None], how, [1])[:3, 0] == pytest.approx(expected)


def test_the_pruned_search_finds_the_distinct_readings_that_a_full_one_does(monkeypatch):
    predictors = {name: options[:2] for name, options in dense.CHOICES.items()}
    varied = "cells", "recommended", "classes"
    few = {
        name: options[-2:] if name in varied else options[:1]
        for name, options in scoring.CHOICES.items()
    }
    monkeypatch.setattr(scoring, "CHOICES", few)
    target = pd.DataFrame([[0.6] * 2] * 4 + [[0.5] * 2, [1] * 2], scoring.MEASURES, [2, 5])
    distances = set()
    for predictor in product(*predictors.values()):
        predicted = dense.predict(MATRIX, dense.Predictor(*predictor), [2, 5])
        for how in product(*few.values()):
            values = scoring.score(MATRIX, predicted, scoring.Scoring(*how), [2, 5])
            distances.add(search.closeness(values, target)["distance"].round(9))
    expected = sorted(distance for distance in distances if distance <= 1.25 * min(distances))
    assert 1 < len(expected) < len(distances)
    assert search.search(MATRIX, target, 1.25, predictors)["distance"].tolist() == pytest.approx(
        expected
    )


def test_the_search_recovers_a_protocol_from_its_own_numbers():
    predictor = dense.Predictor("users", "Equation 2", "first", "lower id", "mean restored")
    how = scoring.Scoring(
        "rated", "pooled", 4, 3.5, "per item", "relevant", "per item", "exponential", "k"
    )
    values = scoring.score(MATRIX, dense.predict(MATRIX, predictor, [2, 5]), how, [2, 5])
    best = search.search(MATRIX, pd.DataFrame(values, scoring.MEASURES, [2, 5])).iloc[0]
    assert best.tolist() == [0, 12, *predictor, *how]


@pytest.mark.parametrize(
    ("reading", "attribute"),
    [
        ({}, "a"),
        ({"tie": "last"}, "b"),
        ({"missing": "a value"}, "b"),
        ({"variance": "shares"}, "c"),
    ],
)
def test_each_reading_of_algorithm_1_changes_the_pick_as_worked_by_hand(reading, attribute):
    history = {"a": [1, 1, 1, None], "b": [2, 2, 2, 2], "c": [1, 2, 1, 2]}
    someone_else = {"a": [1, 2, 1, 2], "b": [1, 2, 1, 2], "c": [1, 1, 1, 2]}
    table = pd.concat(
        [pd.DataFrame(history).assign(user=1), pd.DataFrame(someone_else).assign(user=2)]
    )
    ratings = load_ratings(
        table.assign(item=range(8), rating=[1, 5, 3, 4] * 2), context=list(history)
    )
    dataset, selector = readings.selection(ratings, **reading)
    assert selector(dataset)["attribute"][0] == attribute


def test_the_stored_protocol_and_slice_are_those_that_the_search_finds(real_file):
    paper = (
        paper_numbers()
        .query("method == 'IBCF'")
        .pivot(index="measure", columns="k", values="value")
    )
    close = search.search(
        dense.rating_matrix(load_ratings(real_file("LDOS-CoMoDa"))), paper.loc[scoring.MEASURES]
    )
    assert close.iloc[0, 2:].tolist() == [*dense.Predictor(), *scoring.Scoring()]
    closest = pd.read_csv(ROOT / "figures" / "07_slice_spread.csv").sort_values("distance").iloc[0]
    assert (closest["slice"], closest["form"]) == (
        " = ".join(slices.CLOSEST_SLICE),
        "all users, against all ratings",
    )
