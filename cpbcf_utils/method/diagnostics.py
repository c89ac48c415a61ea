"""How much of a score comes from our own choices: the tie-break in lists, and the fallback."""

from typing import Any

import numpy as np
import pandas as pd

from contextrec.data.ratings import Ratings


def share_at_the_top(ratings: Ratings, *models: Any, users: int | None = 200) -> float:
    """The share of the models' top-10 entries that are predicted at the top of the scale.

    Such entries tie, so only the tie-break orders them. Each model is fitted on `ratings`, and
    makes lists for the first so many `users`.
    """
    _, highest = ratings.scale
    lists = [model.fit(ratings).recommend(ratings.users[:users], n=10) for model in models]
    predictions = pd.concat(lists)["prediction"]
    return float((predictions > highest - 1e-9).mean())


def with_ibcf_fallback(predictions: pd.DataFrame, ibcf: str = "IBCF") -> pd.DataFrame:
    """A trial's `predictions()`, as they would be under `fallback="IBCF"`, with no new fit.

    Wherever a model fell back on its slice's mean, it gets the prediction of the model `ibcf`.
    """
    unfiltered = predictions.loc[predictions["model"] == ibcf, "prediction"].to_numpy()
    for_every_model = np.tile(unfiltered, len(predictions) // len(unfiltered))
    fell_back = (predictions["source"] == "slice mean").to_numpy()
    borrowed = np.where(fell_back, for_every_model, predictions["prediction"])
    return predictions.assign(prediction=borrowed)
