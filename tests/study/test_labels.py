"""A result is labelled with what ran, whatever the study was asked for."""

import pandas as pd
import pytest
from helpers import random_table

from contextrec.models.wrapper import keeping_its_k
from cpbcf_utils import IBCF, Mean, PostFilter, PreFilter, Tuned, evaluate
from cpbcf_utils.notebook import Report, open_study


class Renamed(IBCF):
    """Its constructor keeps no argument under its own name."""

    def __init__(self, whose="co-raters"):
        super().__init__(means=whose)


@pytest.fixture
def recorded(tmp_path):
    random_table(0).to_csv(tmp_path / "mine.csv", index=False)
    study = open_study(tmp_path / "mine.csv", options={"means": "zeros", "folds": 2})

    def record(model, **options):
        trial = evaluate({"model": model}, study.ratings, lists=False, **options)
        Report("own", study, tmp_path).record(trial.scores("MAE"))
        return pd.read_csv(tmp_path / "own_results.csv").iloc[0]

    return record


@pytest.mark.parametrize(
    ("model", "means"),
    [
        (IBCF(), "all raters"),
        (PostFilter(PreFilter(IBCF())), "all raters"),
        (Tuned(IBCF(), {"k": [1, 5]}), "all raters"),
        (Tuned(IBCF(), {"means": ["all raters", "co-raters"]}), "tuned"),
        (Renamed(), "co-raters"),
        (Mean(), "zeros"),
    ],
    ids=range(6),
)
def test_a_models_own_setting_is_its_label(recorded, model, means):
    assert recorded(model)["means"] == means


def test_the_trials_own_seed_and_folds_and_the_models_own_k_are_its_labels(recorded):
    row = recorded(keeping_its_k(IBCF(k=10)), seed=7, folds=3)
    assert row[["seed", "folds", "k"]].tolist() == [7, 3, 10]
