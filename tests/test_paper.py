"""The in-sample protocols."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from helpers import random_table
from sklearn import metrics

from cpbcf_utils import IBCF, load_ratings
from cpbcf_utils.paper import dense, paper_numbers, scoring, search, slices

TABLE = random_table(0, rows=150)
RATINGS = load_ratings(TABLE)
MATRIX = dense.rating_matrix(RATINGS)
FILLED = np.nan_to_num(MATRIX)


def test_similarities_equal_the_engines_and_the_libraries():
    frame, model = pd.DataFrame(MATRIX), IBCF(negative=True).fit(RATINGS)
    engine = pd.DataFrame({item: model.similar(item).set_index("item")["similarity"] for item in RATINGS.items})
    expected = {
        "Equation 2": engine.reindex(RATINGS.items).fillna(0) + np.diag(frame.nunique() > 1),
        "co-raters' means": frame.corr().fillna(0),
        "empty cells are zeros": frame.fillna(0).corr(),
        "centred, then zeros": metrics.pairwise.cosine_similarity((frame - frame.mean()).fillna(0).T),
        "centred across, then zeros": metrics.pairwise.cosine_similarity((frame.T - frame.T.mean()).fillna(0)),
    }
    for kind in dense.CHOICES["similarity"]:
        np.testing.assert_allclose(dense.similarities(MATRIX, kind), expected[kind], atol=1e-8)


def test_the_default_protocol_equals_a_loop_scored_by_scikit_learn():
    similarity, expected = np.corrcoef(FILLED.T).round(9), np.zeros(MATRIX.shape)
    for item in range(len(similarity)):
        near = sorted(set(range(len(similarity))) - {item}, key=lambda j: (-similarity[item, j], -j))[:4]
        expected[:, item] = FILLED[:, near] @ similarity[item, near] / np.abs(similarity[item, near]).sum()
    np.testing.assert_allclose(dense.predict(MATRIX, dense.Predictor(), [4])[0], expected, atol=1e-8)
    decisions = FILLED >= 3, expected >= 3 - 1e-9
    scores = [
        *metrics.precision_recall_fscore_support(*decisions, average="macro", zero_division=0)[:3],
        metrics.ndcg_score(FILLED, expected.round(9), k=10),
        metrics.mean_absolute_error(FILLED, expected),
        metrics.root_mean_squared_error(FILLED.T, expected.T),
    ]
    assert slices.in_sample(RATINGS, (dense.Predictor(), scoring.Scoring()), [4])[:, 0] == pytest.approx(scores)


def test_a_hidden_rating_does_not_reach_its_own_prediction():
    fold, predictor = RATINGS.pair % 5, dense.Predictor(itself="first")
    changed = load_ratings(TABLE.assign(rating=np.where(fold == 2, 1, TABLE["rating"])))
    cells = 0, RATINGS.user[fold == 2], RATINGS.item[fold == 2]
    before, after = (dense.predict_held_out(data, predictor, [4], fold)[cells] for data in (RATINGS, changed))
    assert before.tolist() == after.tolist()


def test_the_pruned_search_finds_what_a_full_one_does(monkeypatch):
    monkeypatch.setattr(dense, "CHOICES", {name: options[:2] for name, options in dense.CHOICES.items()})
    few = {
        name: options[:1] if name in ("undefined", "ranked", "gain", "cutoff", "relevant", "errors") else options[:2]
        for name, options in scoring.CHOICES.items()
    }
    monkeypatch.setattr(scoring, "CHOICES", few)
    target = pd.DataFrame([[0.6] * 2] * 4 + [[0.5] * 2, [1] * 2], scoring.MEASURES, [2, 5])
    distances = []
    for predictor in product(*dense.CHOICES.values()):
        predicted = dense.predict(MATRIX, dense.Predictor(*predictor), [2, 5])
        for how in product(*few.values()):
            distances.append(search.distance(scoring.score(MATRIX, predicted, scoring.Scoring(*how), [2, 5]), target))
    found = search.search(MATRIX, target)
    assert found.tried == len(distances)
    assert found.close["distance"].tolist() == pytest.approx(sorted(d for d in distances if d <= 1.25 * min(distances)))


def test_the_protocol_for_other_data_is_the_one_that_the_search_finds(real_file):
    paper = paper_numbers().query("method == 'IBCF'").pivot(index="measure", columns="k", values="value")
    found = search.search(dense.rating_matrix(load_ratings(real_file("LDOS-CoMoDa"))), paper.loc[scoring.MEASURES])
    assert (found.predictor, found.scoring) == (dense.Predictor(), scoring.Scoring())
