"""Choose a model's settings on the training rows alone, so that the test rows stay unseen."""

from dataclasses import KW_ONLY, dataclass
from inspect import Parameter, signature
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import ParameterGrid

from ..data.checks import require_something_to_predict
from ..data.ratings import Ratings
from ..errors import InputError, checked_seed, one_or_more, whole_number
from ..models.base import Model
from ..models.plugin import Plugin, as_model, configured_copy, fitted_copy
from ..models.wrapper import AtOwnK
from .lists import AT_N
from .metrics import ERRORS
from .run import evaluate


@dataclass(eq=False, repr=False)
class Tuned(AtOwnK):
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
    sample: int | None = None

    def _new_base(self) -> Model:
        return self._candidates[0]

    def _configure(self) -> None:
        if not isinstance(self.grid, dict) or not self.grid:
            raise InputError('grid must be a dictionary of settings, such as {"penalty": [10, 100]}.')
        whole_number("folds", self.folds, least=2)
        checked_seed(self.seed)
        as_model(self.model)
        grid = {name: one_or_more(name, values) for name, values in self.grid.items()}
        self._settings = list(ParameterGrid(grid))
        built = [with_settings(self.model, settings) for settings in self._settings]
        self._candidates = [configured_copy(as_model(model)) for model in built]
        super()._configure()
        self.situated = any(candidate.situated for candidate in self._candidates)

    def _fit(self, train: Ratings) -> None:
        metric = self.metric or ("RMSE" if self.rates else "NDCG@10")
        scores = pd.Series(self._scores_within(train, metric), name=metric)
        loss = scores if metric.casefold() in map(str.casefold, (*ERRORS, "Fallbacks")) else -scores
        winner = int(loss.round(9).fillna(np.inf).argmin())
        self.tried = pd.DataFrame(self._settings, columns=list(self.grid)).join(scores)
        self.chosen = {name: self._settings[winner][name] for name in self.grid}
        self._fitted = fitted_copy(self._candidates[winner], train, self._cut_from)
        self.sources, self.after_viewing = self._fitted.sources, self._fitted.after_viewing

    @property
    def best(self) -> Any:
        _ = self.train  # says so if the model has not been fitted
        adapted = isinstance(self._fitted, Plugin) and not isinstance(self.model, Plugin)
        return self._fitted.model if adapted else self._fitted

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
        # Two settings can print alike, so the number keeps their candidates apart.
        names = [f"Candidate {number}, {settings}," for number, settings in enumerate(self._settings, 1)]
        candidates = dict(zip(names, self._candidates))
        trial = evaluate(candidates, train, seed=self.seed, folds=self.folds, sample=self.sample, **options)
        values = trial.scores(metric, intervals=False).set_index("model")["value"]
        return values.reindex(names).to_numpy()


def with_settings(model: Any, settings: dict[str, Any]) -> Any:
    """A new model, built by its constructor, since that may derive other values from a setting.

    As in scikit-learn, `base__k` is the setting `k` of the argument `base`.
    """
    if isinstance(model, Plugin):
        return Plugin(with_settings(model.model, settings), model.name)
    kind, arguments = type(model).__name__, _arguments(model, replaced=settings)
    inner_settings: dict[str, dict[str, Any]] = {}
    for setting, value in settings.items():
        name, _, inner = setting.partition("__")
        if name not in arguments and isinstance(model, Model) and "base" in arguments:
            name, inner = "base", setting
        if name not in arguments:
            choices = ", ".join(arguments) or "none"
            raise InputError(f"{kind}'s constructor has no setting {name!r}. Its settings: {choices}.")
        if inner:
            inner_settings.setdefault(name, {})[inner] = value
        else:
            arguments[name] = value
    for name, inner_values in inner_settings.items():
        arguments[name] = with_settings(arguments[name], inner_values)
    arguments = {name: _unfitted(value) for name, value in arguments.items()}
    rebuilt = type(model)(**arguments)
    for name in arguments.keys() - settings.keys():
        if repr(getattr(rebuilt, name)) != repr(arguments[name]):
            raise _not_kept(kind, name)
    if getattr(model, "after_viewing", False) and "after_viewing" not in arguments:
        rebuilt.after_viewing = True
    return rebuilt


def _unfitted(value: Any) -> Any:
    if isinstance(value, BaseEstimator):
        _arguments(value, replaced={})  # clone would silently drop any **options
    return clone(value, safe=False)


def _arguments(model: Any, replaced: dict[str, Any]) -> dict[str, Any]:
    """What the model's constructor was given. Only those to be `replaced` need not have been kept."""
    kind, arguments = type(model).__name__, {}
    for name, parameter in signature(type(model)).parameters.items():
        if parameter.kind in (Parameter.VAR_KEYWORD, Parameter.VAR_POSITIONAL):
            raise InputError(f"{kind} cannot be tuned: its constructor takes {parameter}. Name each argument.")
        if name not in replaced and not hasattr(model, name):
            raise _not_kept(kind, name)
        arguments[name] = getattr(model, name, None)
    return arguments


def _not_kept(kind: str, name: str) -> InputError:
    cause = f"{kind} cannot be tuned: its constructor does not keep the argument {name} as it was given."
    return InputError(f"{cause} Write self.{name} = {name}.")
