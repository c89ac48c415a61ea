"""The programs in the manual run, and the models that it plugs in do what their libraries do."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT

from cpbcf_utils import Mean, Popularity, PostFilter, PreFilter, cross_validate, evaluate

BLOCKS = re.findall(
    r"```python\n(.*?)```", (ROOT / "docs" / "package.md").read_text("utf-8"), re.DOTALL
)


@pytest.fixture(scope="module")
def manual():
    exec("\n".join(block for block in BLOCKS if "import surprise" not in block), namespace := {})
    return namespace


def test_the_first_model_is_scored_alone_and_filtered(manual):
    assert manual["trial"].differences("Mine, filtered", "Mine")["metric"].tolist()[::4] == [
        "MAE",
        "F1",
    ]


def test_the_regressor_learns_the_planted_context(manual):
    models = {
        "ridge": manual["Regression"](),
        "post": PostFilter(manual["Regression"]()),
        "Mean": Mean(),
    }
    gaps = evaluate(models, manual["ratings"], lists=5).differences(
        ["ridge", "post"], "Mean", "RMSE"
    )
    assert gaps["high"][0] < -0.05 and len(gaps) == 2


def test_the_ranker_lists_about_as_well_as_popularity(manual):
    models = {
        "liked": manual["BestLiked"](),
        "sliced": PreFilter(manual["BestLiked"]()),
        "popular": Popularity(),
    }
    liked, sliced, popular = cross_validate(models, manual["ratings"])["value"]
    assert liked == pytest.approx(popular, rel=0.5) and sliced > 0


def test_surprise_scores_what_it_scores_by_itself(manual):
    surprise = pytest.importorskip("surprise")
    exec(next(block for block in BLOCKS if "import surprise" in block), manual)
    train, test = manual["train"], manual["test"]
    trial = evaluate({"SVD": manual["SurpriseSVD"]()}, train, test=test, lists=5)
    (model := manual["SurpriseSVD"]()).fit(train)
    predictions = model.svd.test(test.frame[["user", "item", "rating"]].itertuples(index=False))
    assert trial.scores("RMSE")["value"][0] == pytest.approx(
        surprise.accuracy.rmse(predictions, verbose=False)
    )
    assert np.std(pd.DataFrame(predictions)["est"]) > 0.1
