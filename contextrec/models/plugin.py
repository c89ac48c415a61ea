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
from .neighbours.ibcf import DEFAULT_K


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


def configured_copy(model: Model) -> Model:
    """A copy whose arguments have been checked, so that a wrong one is refused before any fitting."""
    fresh = _deep_copy(model)
    fresh._configure()
    return fresh


def fitted_copy(model: Model, train: Ratings, cut_from: Ratings | None = None) -> Model:
    fresh = _deep_copy(model)
    fresh._cut_from = cut_from
    return fresh.fit(train)


def _deep_copy(model: Model) -> Model:
    """Nothing that a model stores may carry ratings from one fold or slice to the next."""
    try:
        return deepcopy(model)
    except TypeError as error:
        name = getattr(model, "name", type(model).__name__)
        raise InputError(f"{name} cannot be copied ({error}). Make such things in fit, not in __init__.") from None


def honouring_predict(model: Model) -> Model:
    """A fitted built-in model whose subclass has changed `predict` must make its lists from that."""
    if not _own(model, "predict"):
        return model
    plugin = Plugin(model, type(model).__name__)
    plugin._describe_model()
    plugin._train, plugin._recommends, plugin.situated = model.train, False, model.situated
    return plugin


class Plugin(Model):
    situated = True

    def __init__(self, model: Any, name: str) -> None:
        self.model, self.name = model, name

    def _configure(self) -> None:
        if isinstance(self.model, Model):
            self.model._configure()
        self._describe_model()

    def _describe_model(self) -> None:
        model = self.model
        self._predicts = callable(getattr(model, "predict", None)) and getattr(model, "_predicts", True)
        self._recommends = _own(model, "recommend")
        self.rates = self._predicts and getattr(model, "rates", True)
        self.after_viewing = getattr(model, "after_viewing", False)
        self._takes_k = self._predicts and "k" in signature(model.predict).parameters

    @property
    def _k(self) -> int | None:
        if not self._takes_k:
            return None
        if isinstance(self.model, Model):
            return self.model._k
        return (self.model.k or DEFAULT_K) if hasattr(self.model, "k") else None

    @property
    def _k_is_given(self) -> bool:
        """A k counts as given if it is not the default of the model's constructor."""
        if self._k is None or isinstance(self.model, Model):
            return self._k is not None and self.model._k_is_given
        argument = signature(type(self.model)).parameters.get("k")
        return argument is not None and self.model.k not in (None, argument.default)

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
                answer = self.model.predict(hidden, **{"k": k} if self._k else {}) if len(test) else []
            except KeyError as error:
                error.add_note(f"{self.name}'s test rows have only the columns {', '.join(hidden.frame.columns)}.")
                raise
            layers.append(self._checked(self._in_row_order(answer, hidden), len(test)))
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

    def _in_row_order(self, answer: Any, test: Ratings) -> Any:
        """A pandas answer that kept the index of `test.frame` is aligned by it. Any other is taken in order."""
        if not isinstance(answer, pd.Series | pd.DataFrame) or len(answer) != len(test):
            return answer
        rows = answer.index.get_level_values(-1)  # groupby puts its keys in front
        if rows.name is None and rows.dtype.kind in "iu" and np.array_equal(np.sort(rows), np.arange(len(test))):
            return answer.iloc[rows.argsort()]
        for name in {"user", "item"}.intersection(answer.index.names):
            if answer.index.get_level_values(name).tolist() != test.frame[name].tolist():
                cause = f"{self.name}'s predictions are indexed by {name}, in another order than the test rows."
                raise InputError(f"{cause} Keep the rows' order, or the index of test.frame.")
        return answer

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
        lists = Lists.empty(len(ks), len(requests), n)
        entries = self._unrated_entries(requests, n)
        # The model may have listed items that the user has rated. Ask again for enough to make up for them.
        lengths = np.bincount(entries["request"], minlength=len(requests))
        short = np.flatnonzero(lengths < n)
        most_rated = np.diff(self._whole.history[0])[self._known(requests)[0][short]].max(initial=0)
        if most_rated:
            again = self._unrated_entries(requests.take(short), n + int(most_rated))
            again["request"] = short[again["request"]]
            entries = pd.concat([entries[~entries["request"].isin(short)], again])
        entries = entries.groupby("request").head(n)
        place = slice(None), entries["request"].to_numpy(), entries.groupby("request").cumcount().to_numpy()
        lists.item[place], lists.billionths[place] = entries["item"], entries["score"] * BILLION
        return lists

    def _unrated_entries(self, requests: Ratings, n: int) -> pd.DataFrame:
        asked = requests.before_choosing().frame.drop(columns="item")
        answer = self.model.recommend(asked.copy(), n=min(n, len(self.train.items)))
        entries = self._entries(answer, asked).drop_duplicates(["request", "item"])
        user = self._known(requests)[0][entries["request"]]
        pair = user.astype(np.int64) * len(self.train.item_ids) + entries["item"]
        return entries[~pair.isin(self._whole.pair)]

    def _entries(self, answer: Any, asked: pd.DataFrame) -> pd.DataFrame:
        """request, item as a position, and score, with each request's entries best first."""
        if isinstance(answer, pd.DataFrame) and not len(answer):
            answer = pd.DataFrame({"request": [], "item": []})
        if not isinstance(answer, pd.DataFrame) or not {"request", "item"} <= set(answer.columns):
            raise InputError(f"{self.name}'s recommend must return a DataFrame with the columns request and item.")
        if not answer["request"].isin(asked.index).all():
            raise InputError(f"{self.name}'s column request must hold positions among the {len(asked):,} requests.")
        answer = answer.dropna(subset="item")  # explode leaves NaN for an empty list
        answer = answer.sort_values("rank", kind="stable") if "rank" in answer else answer
        item = positions(self.train.item_ids, answer["item"])
        if (item < 0).any():
            raise InputError(f"{self.name} listed {answer['item'].iloc[item.argmin()]!r}, which is no training item.")
        columns = {"request": answer["request"].to_numpy(int), "item": item}
        return pd.DataFrame(columns | {"score": answer["score"].to_numpy(float) if "score" in answer else np.nan})
