"""Anyone's model: an object with `fit(train)`, and with `predict(test)`, `recommend(requests, n)` or both.

`Plugin` stands between such a model and the rest of the package. It hides the answers, and checks what comes back.
"""

from copy import deepcopy
from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from ..data.columns import DATE, ITEM_FEATURE, USER_FEATURE
from ..data.counts import commonest
from ..data.labels import positions
from ..data.ratings import Ratings
from ..errors import InputError
from ..kernels.neighbours import BILLION
from .base import Lists, Model, Predictions
from .ibcf import DEFAULT_K


def _own(model: Any, method: str) -> bool:
    """Whether the model has this method, other than by inheriting the built-in one."""
    function = getattr(model, method, None)
    return callable(function) and getattr(function, "__func__", None) is not getattr(Model, method)


def as_model(model: Any, name: str | None = None) -> Model:
    """Gives any model the built-in ones' methods. One that has only `predict` gets `recommend` from it."""
    if isinstance(model, Model) and not _own(model, "predict") and not _own(model, "recommend"):
        return model
    if isinstance(model, type):
        raise InputError(f"{model.__name__} is a class. Make a model of it with brackets: {model.__name__}().")
    if not callable(getattr(model, "fit", None)) or not (_own(model, "predict") or _own(model, "recommend")):
        needs = "A model needs fit(train), and predict(test) or recommend(requests, n)."
        raise InputError(f"{name or type(model).__name__} is not a model. {needs}")
    return Plugin(model, name or type(model).__name__)


def fitted_copy(model: Model, train: Ratings, cut_from: Ratings | None = None) -> Model:
    """The copy is deep, so that nothing a model stores can carry ratings from one fold or slice to the next."""
    try:
        fresh = deepcopy(model)
    except TypeError as error:
        name = getattr(model, "name", type(model).__name__)
        raise InputError(f"{name} cannot be copied ({error}). Make such things in fit, not in __init__.") from None
    fresh._cut_from = cut_from
    return fresh.fit(train)


def keeping_its_k(model: Model, name: str) -> Model:
    """A model that was given a k of its own is scored at that k, whatever the others are scored at."""
    if model.k in (None, DEFAULT_K):
        return model
    plugin = model if isinstance(model, Plugin) else Plugin(model, name)
    plugin.k, plugin._recommends = None, plugin._recommends or plugin is not model
    return plugin


def honouring_predict(model: Model) -> Model:
    """A fitted built-in model whose subclass has changed `predict` must make its lists from that."""
    if not _own(model, "predict"):
        return model
    plugin = Plugin(model, type(model).__name__)
    plugin._train, plugin._recommends, plugin.situated = model.train, False, model.situated
    return plugin


class Plugin(Model):
    situated = True

    def __init__(self, model: Any, name: str) -> None:
        self.model, self.name = model, name
        self._predicts = callable(getattr(model, "predict", None)) and getattr(model, "_predicts", True)
        self._recommends = _own(model, "recommend")
        self.rates = self._predicts and getattr(model, "rates", True)
        self.after_viewing = getattr(model, "after_viewing", False)
        if self._predicts and "k" in signature(model.predict).parameters:
            self.k = getattr(model, "k", None)

    def _fit(self, train: Ratings) -> None:
        self.model.fit(train.take(np.arange(len(train))))  # rows of its own, which it is free to change

    def _fold_in(self, rows: Ratings) -> None:
        if not callable(getattr(self.model, "fold_in", None)):
            raise InputError(f"{self.name} has no method fold_in(ratings) to take a new user. Fit it again.")
        if len(rows):
            self.model = deepcopy(self.model)
            self.model = self.model.fold_in(rows) or self.model

    def _predict(self, test: Ratings, ks: np.ndarray, for_ranking: bool = False) -> Predictions:
        if not self._predicts:
            raise InputError(f"{self.name} has no method predict(test), which is needed here.")
        layers = []
        for k in ks.tolist():
            hidden = self._with_features(test).without_answers(self.after_viewing)
            try:
                answer = self.model.predict(hidden, **{"k": k} if self.k else {}) if len(test) else []
            except KeyError as error:
                error.add_note(f"{self.name}'s test rows have only the columns {', '.join(hidden.frame.columns)}.")
                raise
            layers.append(self._checked(answer, len(test)))
        return Predictions.of(np.array(layers))

    def _with_features(self, rows: Ratings) -> Ratings:
        """Requests lack the columns that describe users and items, so they get the training rows' values."""
        train, columns = self.train, {name: rows.column(name) for name in rows.source.columns}
        owners = dict(zip([USER_FEATURE, ITEM_FEATURE], zip([train.user, train.item], self._known(rows))))
        for name in set(train.columns_with_role(USER_FEATURE, ITEM_FEATURE, DATE)) - set(columns):
            column, codes = train.column(name), np.full(len(rows), -1)
            if train.source.roles[name] != DATE:
                owner, asked = owners[train.source.roles[name]]
                codes = commonest(owner, column.codes, max(owner.max(), asked.max(initial=0)) + 1)[asked]
            columns[name] = column._replace(codes=codes)
        return replace(rows, source=replace(train.source, columns=columns), source_rows=None)

    def _checked(self, answer: Any, rows: int) -> np.ndarray:
        try:
            numbers = np.asarray(answer["prediction"] if isinstance(answer, pd.DataFrame) else answer, float)
        except (KeyError, TypeError, ValueError):
            forms = "an array, a list, a Series, or a DataFrame with a column named prediction"
            raise InputError(f"{self.name}'s predict must return numbers with none missing, as {forms}.") from None
        if numbers.shape not in ((rows,), (rows, 1)):
            got = "nothing" if answer is None else f"{numbers.size:,} predictions"
            raise InputError(f"{self.name} returned {got} for {rows:,} test rows. Return one for each row, in order.")
        if wrong := np.count_nonzero(~np.isfinite(numbers)):
            cause = f"{self.name} returned NaN or infinity for {wrong:,} of {rows:,} test rows."
            raise InputError(f"{cause} Give it a fallback, such as the mean, for new users and items.")
        return numbers.ravel()

    def _top(self, requests: Ratings, n: int, ks: np.ndarray) -> Lists:
        if not self._recommends:
            return super()._top(requests, n, ks)
        (users, _), (start, rated) = self._known(requests), self._whole.history
        # A model that saw only a slice cannot know what the user rated outside it, so it is asked for more.
        unseen = (np.diff(start) - np.diff(self.train.history[0]))[users].max(initial=0)
        asked = requests.before_choosing().frame.drop(columns="item")
        entries = self._entries(self.model.recommend(asked.copy(), n=n + int(unseen)), asked)
        items = len(self.train.item_ids)
        seen = np.repeat(np.arange(len(start) - 1), np.diff(start)) * items + rated
        entries = entries[~np.isin(users[entries["request"]].astype(np.int64) * items + entries["item"], seen)]
        entries = entries.drop_duplicates(["request", "item"]).groupby("request").head(n)
        place = slice(None), entries["request"].to_numpy(), entries.groupby("request").cumcount().to_numpy()
        lists = Lists.empty(len(ks), len(requests), n)
        lists.item[place], lists.billionths[place] = entries["item"], entries["score"] * BILLION
        return lists

    def _entries(self, answer: Any, asked: pd.DataFrame) -> pd.DataFrame:
        """request, item as a position, and score, with each request's entries best first."""
        if not isinstance(answer, pd.DataFrame) or not {"request", "item"} <= set(answer.columns):
            raise InputError(f"{self.name}'s recommend must return a DataFrame with the columns request and item.")
        if not answer["request"].isin(asked.index).all():
            raise InputError(f"{self.name}'s column request must hold positions among the {len(asked):,} requests.")
        answer = answer.sort_values("rank", kind="stable") if "rank" in answer else answer
        item = positions(self.train.item_ids, answer["item"])
        if (item < 0).any():
            raise InputError(f"{self.name} listed {answer['item'].iloc[item.argmin()]!r}, which is no training item.")
        columns = {"request": answer["request"].to_numpy(int), "item": item}
        return pd.DataFrame(columns | {"score": answer["score"].to_numpy(float) if "score" in answer else np.nan})
