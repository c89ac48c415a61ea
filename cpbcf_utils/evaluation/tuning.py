"""Choose a model's settings on the training rows alone, so that the test rows stay unseen."""

from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from inspect import signature
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..data.checks import require_something_to_predict
from ..data.ratings import Ratings
from ..errors import InputError, checked_seed, one_or_more, whole_number
from ..models.base import Lists, Model, Predictions
from ..models.plugin import as_model, fitted_copy
from .lists import AT_N
from .metrics import ERRORS
from .run import evaluate


@dataclass(eq=False)
class Tuned(Model):
    """`model` under the combination from `grid` that scores best in a cross-validation of the training rows.

    The metric is RMSE for a model that predicts ratings, and NDCG@10 for one that only ranks. After fitting,
    `chosen` holds the settings, `tried` the score of each combination, and `best` the fitted model.
    """

    model: Any
    grid: dict[str, Any]
    _: KW_ONLY
    metric: str | None = None
    folds: int = 3
    seed: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.grid, dict) or not self.grid:
            raise InputError('grid must be a dictionary of settings, such as {"penalty": [10, 100]}.')
        whole_number("folds", self.folds, least=2)
        checked_seed(self.seed)
        options = [one_or_more(name, values) for name, values in self.grid.items()]
        self._settings = [dict(zip(self.grid, values)) for values in product(*options)]
        self._candidates = [as_model(with_settings(self.model, settings)) for settings in self._settings]
        self._act_as(self._candidates[0])
        self.situated = any(candidate.situated for candidate in self._candidates)

    def _act_as(self, model: Model) -> None:
        self._answer_like(model)
        self.after_viewing = model.after_viewing

    def _fit(self, train: Ratings) -> None:
        metric = self.metric or ("RMSE" if self.rates else "NDCG@10")
        scores = pd.Series(self._scores_within(train, metric), name=metric)
        loss = scores if metric.casefold() in map(str.casefold, (*ERRORS, "Fallbacks")) else -scores
        winner = int(loss.round(9).fillna(np.inf).argmin())
        self.tried, self.chosen = pd.DataFrame(self._settings).join(scores), self._settings[winner]
        self._fitted = fitted_copy(self._candidates[winner], train, self._cut_from)
        self._act_as(self._fitted)

    @property
    def best(self) -> Any:
        _ = self.train  # says so if the model has not been fitted
        return self._fitted if isinstance(self.model, type(self._fitted)) else self._fitted.model  # type: ignore

    def explain(self, *request: Any, **situation: Any) -> pd.DataFrame:
        if not hasattr(self.best, "explain"):
            raise InputError(f"{type(self.best).__name__} has no explanation to give.")
        return self.best.explain(*request, **situation)

    def _scores_within(self, train: Ratings, metric: str) -> np.ndarray:
        try:
            require_something_to_predict(train, splitting=True)
        except InputError:
            if self._cut_from is None:
                raise
            return np.full(len(self._settings), np.nan)  # a slice this small gets the first combination
        at_n = AT_N.fullmatch(metric)
        options: dict[str, Any] = {"lists": metric.upper() == "NDCG", "top_n": int(at_n[2]) if at_n else None}
        models = {str(settings): model for settings, model in zip(self._settings, self._candidates)}
        trial = evaluate(models, train, seed=self.seed, folds=self.folds, **options)
        values = trial.scores(metric, intervals=False).set_index("model")["value"]
        return values.reindex([str(settings) for settings in self._settings]).to_numpy()

    def _fold_in(self, rows: Ratings) -> None:
        self._fitted = self._fitted._with_users(rows)

    def _predict(self, test: Ratings, ks: np.ndarray, for_ranking: bool = False) -> Predictions:
        return self._fitted._predict(test, np.array([self._fitted.k or 1]), for_ranking)

    def _top(self, requests: Ratings, n: int, ks: np.ndarray) -> Lists:
        return self._fitted._top(requests, n, np.array([self._fitted.k or 1]))

    def _raters(self, entries: Ratings) -> np.ndarray:
        return self._fitted._raters(entries)


def with_settings(model: Any, settings: dict[str, Any]) -> Any:
    """A copy with other settings. A setting that a built-in wrapper lacks goes to its base."""
    as_model(model)
    model, arguments = deepcopy(model), signature(type(model)).parameters
    built_in = getattr(type(model).__init__, "__module__", "").startswith("cpbcf_utils.")
    rebuildable = all(name in settings or hasattr(model, name) for name in arguments)
    if not built_in and rebuildable and set(settings) <= set(arguments):  # its constructor may derive more from them
        return type(model)(**{name: settings[name] if name in settings else getattr(model, name) for name in arguments})
    own = [name for name in vars(model) if name[0] != "_" and (name in arguments or not built_in)]
    if others := {name: value for name, value in settings.items() if name not in own}:
        if not (built_in and hasattr(model, "base")):
            choices = ", ".join(own) or "none"
            raise InputError(f"{type(model).__name__} has no setting {next(iter(others))!r}. Its settings: {choices}.")
        model.base = with_settings(model.base, others)
    vars(model).update({name: value for name, value in settings.items() if name in own})
    getattr(model, "__post_init__", lambda: None)()
    return model
