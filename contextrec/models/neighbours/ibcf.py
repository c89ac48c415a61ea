"""Item-based collaborative filtering: the paper's Equations 2 and 3.

`explain` works one prediction out in the open. For many at once, `predict` and `recommend` call compiled loops.
"""

from dataclasses import KW_ONLY, dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from ...data.labels import positions
from ...data.ratings import Ratings
from ...errors import InputError, one_of, true_or_false, whole_number
from ...kernels import matrix, neighbours, threads
from ..base import Lists, Model, Predictions

DEFAULT_K = 10
MEANS = {"all raters": neighbours.ALL_RATERS, "co-raters": neighbours.CO_RATERS, "zeros": neighbours.ZEROS}
DAMPING = {"prediction": 0.0, "shrunk": 10.0}  # imagined ratings at the mean, added to each item's own


@dataclass(eq=False, repr=False)
class NeighbourOptions(Model):
    """The options of Equations 2 and 3. The keywords are other readings of the paper (docs/open-questions.md).

    Without a `k`, the model uses 10 neighbours, or as many as an evaluation asks for.
    """

    k: int | None = None
    _: KW_ONLY
    means: str = "all raters"
    negative: bool = False
    min_co_raters: int = 1
    centred: bool = True
    neighbours_from: str = "rated"
    ranking: str = "prediction"

    @property
    def _k(self) -> int:
        return DEFAULT_K if self.k is None else self.k

    @property
    def _k_is_given(self) -> bool:
        return self.k is not None

    def _new_base(self) -> "IBCF":
        return IBCF(**{option.name: getattr(self, option.name) for option in fields(IBCF)})


class IBCF(NeighbourOptions):
    """With the deviation d(u, i) = r(u, i) - mean(i):

    sim(i, j) = Σ d(u, i) d(u, j) / √(Σ d(u, i)² Σ d(u, j)²)            Equation 2, over the co-raters u
    prediction(u, i) = mean(i) + Σ sim(i, j) d(u, j) / Σ |sim(i, j)|    Equation 3, over the k nearest j
    """

    sources = pd.CategoricalDtype(["neighbours", "item mean", "overall mean"])
    _weights = np.empty(0, np.float32)  # of the training rows, where `RequestFilter` gives them any

    def _configure(self) -> None:
        whole_number("k", self._k)
        whole_number("min_co_raters", self.min_co_raters)
        true_or_false(negative=self.negative, centred=self.centred)
        one_of("means", self.means, MEANS)
        one_of("neighbours_from", self.neighbours_from, ["rated", "all"])
        one_of("ranking", self.ranking, DAMPING)

    def similar(self, item: Any) -> pd.DataFrame:
        """Equation 2: an item's candidate neighbours, nearest first."""
        if positions(self.train.items, [item])[0] < 0:
            raise InputError(f"Unknown item {item}: it is not in the training rows.")
        return self._similar(positions(self.train.item_ids, [item])[0]).reset_index(drop=True)

    def explain(self, user: Any, item: Any) -> pd.DataFrame:
        """One row per term of the prediction: the baseline, each neighbour, and any clipping. They add up to it."""
        table = self._explain(self._one_request(user, item))
        table.insert(0, "slice", "all ratings")
        return table

    def _explain(self, request: Ratings, in_slice: bool = False) -> pd.DataFrame:
        (user,), (item,) = self._known(request)
        mean = self._matrix.mean
        if np.isnan(mean[item]):  # nobody has rated it
            terms = [{"term": "slice mean" if in_slice else "overall mean", "contribution": self._matrix.overall}]
        else:
            # Equation 3: the k nearest of the items that the user has rated, each weighted by its similarity.
            nearest = self._similar(item).join(self._deviations(user), how="inner").head(self._k)
            weights = nearest["similarity"] / nearest["similarity"].abs().sum()
            values = nearest["deviation"] if self.centred else nearest["deviation"] + mean[nearest.index]
            terms = nearest.assign(term="neighbour", contribution=weights * values).to_dict("records")  # type: ignore
            if self.centred or not terms:
                terms.insert(0, {"term": "item mean", "item": self.train.item_ids[item], "contribution": mean[item]})
        columns = ["term", "item", "similarity", "co_raters", "deviation", "contribution"]
        table = self._with_clipping(pd.DataFrame(terms, columns=columns, dtype=object))
        table = table.astype(dict.fromkeys(columns[2:], float) | {"co_raters": "Int64"})
        titles = self.train.source.titles
        return table.assign(title=table["item"].map(titles)) if titles else table

    def _deviations(self, user: int) -> pd.Series:
        start, item, deviation = self._matrix.by_user
        own = slice(start[user], start[user + 1])
        return pd.Series(deviation[own], item[own], name="deviation")

    def _similar(self, item: int) -> pd.DataFrame:
        items, similarity, co_raters = neighbours.similar(self._matrix, self._options(self._k), int(item))
        table = {"item": self.train.item_ids[items], "similarity": similarity, "co_raters": co_raters}
        return pd.DataFrame(table, items)

    def _fit(self, train: Ratings) -> None:
        """Take each item's mean, and each rating's deviation. Similarities are computed when they are needed."""
        size = len(train.user_ids) + 1, len(train.item_ids) + 1
        self._matrix = matrix.build(train.user, train.item, train.rating, self._weights, *size)

    def _fold_in(self, rows: Ratings) -> None:
        cells = pd.Series(rows.rating).groupby([rows.user, rows.item]).mean()
        user, item = (cells.index.get_level_values(level).to_numpy() for level in (0, 1))
        self._matrix = matrix.with_users(self._matrix, user, item, cells.to_numpy(), len(rows.user_ids) + 1)

    def _options(self, k: int, for_ranking: bool = False) -> neighbours.Options:
        reading = MEANS[self.means], bool(self.negative), int(self.min_co_raters), bool(self.centred)
        nearest = int(k) if self.neighbours_from == "all" else 0
        return neighbours.Options(*reading, nearest, DAMPING[self.ranking] * for_ranking, *self._whole.scale)

    def _for_each_k(self, kernel: Any, ks: np.ndarray, for_ranking: bool, *arguments: Any) -> Any:
        """One pass serves every k, unless the candidates themselves depend on k."""
        ks = np.minimum(ks, len(self.train.item_ids))
        passes = [ks] if self.neighbours_from == "rated" else ks[:, None]
        parts = [kernel(self._matrix, self._options(each[-1], for_ranking), *arguments, each) for each in passes]
        return parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts))

    def _predict(self, test: Ratings, ks: np.ndarray, for_ranking: bool = False) -> Predictions:
        return Predictions(*self._for_each_k(threads.predict, ks, for_ranking, *self._known(test)))

    def _top(self, requests: Ratings, n: int, ks: np.ndarray) -> Lists:
        items, billionths = self._for_each_k(threads.top, ks, True, self._whole.history, self._known(requests)[0], n)
        return Lists(items, billionths, np.zeros(items.shape[:2], bool))
