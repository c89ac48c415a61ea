"""The paper's two models. IBCF is the case in which every user's slice is the whole data."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..data.ratings import Ratings
from ..data.labels import positions
from ..errors import InputError, one_of, whole_number
from ..selectors.variance import picks_of, select_context
from ..kernels import neighbours as engine
from . import matrix
from .base import Model, Predictions

UNFILTERED = -1
MEANS = {"all raters": engine.ALL_RATERS, "co-raters": engine.CO_RATERS, "zeros": engine.ZEROS}
DAMPING = {"prediction": 0.0, "shrunk": 10.0}  # imagined ratings at the mean, added to each item's own


@dataclass(eq=False)
class IBCF(Model):
    """Item-based collaborative filtering. With d(u, i) = r(u, i) - mean(i):

        sim(i, j) = Σ d(u, i) d(u, j) / √(Σ d(u, i)² Σ d(u, j)²)        over the co-raters u
        prediction(u, i) = mean(i) + Σ sim(i, j) d(u, j) / Σ |sim(i, j)|   over the k nearest j that u rated

    The keyword options are other readings of the paper; docs/open-questions.md describes them.
    """

    k: int = 10
    _: KW_ONLY
    means: str = "all raters"
    negative: bool = False
    min_co_raters: int = 1
    centred: bool = True
    neighbours_from: str = "rated"
    ranking: str = "prediction"

    sources = pd.CategoricalDtype(["neighbours", "item mean", "overall mean"])

    def __post_init__(self) -> None:
        whole_number("k", self.k)
        whole_number("min_co_raters", self.min_co_raters)
        one_of("means", self.means, MEANS)
        one_of("neighbours_from", self.neighbours_from, ["rated", "all"])
        one_of("ranking", self.ranking, DAMPING)

    def explain(self, user: Any, item: Any) -> pd.DataFrame:
        """One row per term of the prediction: the baseline, each neighbour, and any clipping.

        The contributions add up to the prediction.
        """
        train, (who,) = self.train, self._known_users([user])
        request = self._requests(np.array([who]), self._item(item), self._situation(np.array([who]), None))
        prediction, _, ((source,),) = self._predict(request, np.array([self.k]))
        part = UNFILTERED if source == engine.BORROWED else int(self._slices(request)[0])
        cells, target = self._matrix(part), int(request.item[0])
        if target < 0 or not matrix.raters(cells)[target]:
            term = "overall mean" if part == UNFILTERED else "slice mean"
            terms: list[dict[Any, Any]] = [{"term": term, "contribution": cells.overall}]
        else:
            mine = slice(cells.by_user.start[who], cells.by_user.start[who + 1])
            rated = pd.Series(cells.by_user.deviation[mine], cells.by_user.member[mine], name="deviation")
            near = self._nearest(cells, target).join(rated, how="inner").head(self.k)
            values = near["deviation"] + (0 if self.centred else cells.mean[near.index])
            contribution = near["similarity"] * values / near["similarity"].abs().sum()
            terms = near.assign(term="neighbour", contribution=contribution).to_dict("records")
            if self.centred or not terms:
                terms.insert(0, {"term": "item mean", "item": train.item_ids[target], "contribution": cells.mean[target]})
        if abs(clipped := prediction[0, 0] - sum(term["contribution"] for term in terms)) > 1e-9:
            terms.append({"term": "clipped to the scale", "contribution": clipped})
        columns = ["slice", "term", "item", "similarity", "co_raters", "deviation", "contribution"]
        table = pd.DataFrame(terms, columns=columns, dtype=object).assign(slice=self._describe(part))
        table = table.astype(dict.fromkeys(columns[3:], float) | {"co_raters": "Int64"})
        return table.assign(title=table["item"].map(train.source.titles)) if train.source.titles else table

    def similar(self, item: Any) -> pd.DataFrame:
        """An item's candidate neighbours on all training rows, nearest first."""
        (target,) = self._item(item)
        if target < 0:
            raise InputError(f"Unknown item {item}: it is not in the training rows.")
        return self._nearest(self._matrix(UNFILTERED), int(target)).reset_index(drop=True)

    def _item(self, item: Any) -> np.ndarray:
        return positions(self.train.item_ids, [item])

    def _nearest(self, cells: engine.Matrix, target: int) -> pd.DataFrame:
        reading = self._reading(self.k)
        items, similarity, co_raters = engine.ranked(cells, reading, target, engine.new_row(cells, reading))
        return pd.DataFrame({"item": self.train.item_ids[items], "similarity": similarity, "co_raters": co_raters}, items)

    def _fit(self, train: Ratings) -> None:
        self._order = matrix.rows_by_pair(train)
        self._built: dict[int, engine.Matrix] = {}

    def _slices(self, requests: Ratings) -> np.ndarray:
        """The slice that answers each request."""
        return np.full(len(requests), UNFILTERED, np.int8)

    def _weights(self, part: int) -> np.ndarray:
        """Each training row's weight in a slice."""
        raise NotImplementedError

    def _conditions(self, part: int) -> list[tuple[int, int]]:
        """The attributes and values that make a slice."""
        raise NotImplementedError

    def _describe(self, part: int) -> str:
        conditions = [] if part == UNFILTERED else self._conditions(part)
        named = ((self.train.attributes[at], code) for at, code in conditions)
        return ", ".join(f"{attribute.name} = {attribute.labels[code]}" for attribute, code in named) or "all ratings"

    def _matrix(self, part: int) -> engine.Matrix:
        if (cells := self._built.get(part)) is None:
            train, rows, weights = self.train, self._order, np.zeros(0, np.float32)
            if part != UNFILTERED:
                own = self._weights(part).take(rows)
                rows = rows.compress(own > 0)
                weights = weights if own.dtype == bool else own[own > 0]
            columns = train.user, train.item, train.rating
            cells = engine.build(columns, rows, weights, len(train.user_ids), len(train.item_ids))
            # Slices overlap, and together they can be many times the data, so large ones are not kept.
            if part == UNFILTERED or (len(self._built) + 1) * len(train) < 5_000_000:
                self._built[part] = cells
        return cells

    def _reading(self, k: int) -> engine.Reading:
        nearest = int(k) if self.neighbours_from == "all" else 0
        options = MEANS[self.means], bool(self.negative), int(self.min_co_raters), bool(self.centred)
        return engine.Reading(*options, nearest, *self._scale)

    def _each_slice(self, requests: Ratings) -> Iterator[tuple[engine.Matrix, np.ndarray]]:
        parts = self._slices(requests)
        if len(parts) and (parts == parts[0]).all():
            yield self._matrix(int(parts[0])), np.arange(len(parts))
        elif len(parts):
            order = np.argsort(parts, kind="stable")
            for rows in np.split(order, np.flatnonzero(np.diff(parts[order])) + 1):
                yield self._matrix(int(parts[rows[0]])), rows

    def _passes(self, ks: np.ndarray) -> list[tuple[slice, engine.Reading, np.ndarray]]:
        """One pass serves every k, unless the candidates themselves depend on k."""
        ks = np.minimum(ks, len(self.train.item_ids))
        if self.neighbours_from == "rated":
            return [(slice(None), self._reading(ks[-1]), ks)]
        return [(slice(at, at + 1), self._reading(k), ks[at : at + 1]) for at, k in enumerate(ks)]

    def _predict(self, test: Ratings, ks: np.ndarray) -> Predictions:
        shape = len(self._passes(ks)), len(test)
        out = Predictions(np.empty((len(ks), len(test))), np.empty(shape, np.int32), np.empty(shape, np.int8))
        self._answer(self._each_slice(test), test, ks, out)
        return out

    def _answer(
        self,
        parts: Iterable[tuple[engine.Matrix, np.ndarray]],
        test: Ratings,
        ks: np.ndarray,
        out: Predictions,
    ) -> None:
        passes = self._passes(ks)
        for cells, rows in parts:
            for at, (slots, reading, some) in enumerate(passes):
                matrix.predict(cells, reading, test, rows, some, (out.prediction[slots], out.found[at], out.source[at]))

    def _top(self, users: np.ndarray, situation: np.ndarray, n: int, ks: np.ndarray) -> np.ndarray:
        best, whole = np.empty((len(ks), len(users), n), np.int32), self._matrix(UNFILTERED)
        for cells, rows in self._each_slice(self._requests(users, np.zeros_like(users), situation)):
            for slots, reading, some in self._passes(ks):
                best[slots, rows] = matrix.top(cells, whole, reading, users[rows], n, some, DAMPING[self.ranking])
        return best

    def _raters(self, entries: Ratings) -> np.ndarray:
        counts = np.zeros(len(entries), np.int64)
        for cells, rows in self._each_slice(entries):
            counts[rows] = matrix.raters(cells)[entries.item[rows]]
        return counts


@dataclass(eq=False)
class Prefilter(IBCF):
    """IBCF on a slice. An item outside the slice gets the slice's mean, or with `fallback="IBCF"` its prediction."""

    _: KW_ONLY
    fallback: str = "slice mean"

    sources = pd.CategoricalDtype(["neighbours", "item mean", "slice mean", "IBCF"])

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of("fallback", self.fallback, ["slice mean", "IBCF"])

    def _predict(self, test: Ratings, ks: np.ndarray) -> Predictions:
        out = super()._predict(test, ks)
        if self.fallback == "IBCF":
            outside = np.flatnonzero(out.source[0] == engine.OVERALL_MEAN)
            self._answer([(self._matrix(UNFILTERED), outside)], test, ks, out)
            out.source[:, outside] = engine.BORROWED
        return out


@dataclass(eq=False)
class CPBCF(Prefilter):
    """IBCF on each user's slice: the training rows, of any user, with the value that `selector` picks.

    A selector takes the training ratings and returns a table with the columns user, attribute and,
    optionally, value (by default the user's commonest). A user whom it leaves out gets all the ratings.
    """

    selector: Callable[[Ratings], pd.DataFrame] = select_context

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.selector):
            raise InputError(f"selector must be a function of the training ratings, not {self.selector!r}.")

    def slices(self) -> Iterator[tuple[str, pd.Index, np.ndarray]]:
        """Each distinct slice: its description, the users who get it, and a mask of its training rows."""
        users = np.unique(self.train.user)
        for part in np.unique(self._slice_of[users]).tolist():
            rows = np.ones(len(self.train), bool) if part == UNFILTERED else self._weights(part)
            yield self._describe(part), self.train.user_ids[users[self._slice_of[users] == part]], rows

    def _fit(self, train: Ratings) -> None:
        super()._fit(train)
        if not train.attributes:
            raise InputError("CPBCF needs context, and these ratings have none. Name it with context=.")
        attribute, value = picks_of(self.selector, train)
        # The last entry serves users with no training row.
        self._slice_of = np.append(np.where(attribute < 0, UNFILTERED, attribute << 16 | value), UNFILTERED)

    def _slices(self, requests: Ratings) -> np.ndarray:
        return self._slice_of[requests.user]

    def _weights(self, part: int) -> np.ndarray:
        return self.train.codes[part >> 16] == part & 0xFFFF

    def _conditions(self, part: int) -> list[tuple[int, int]]:
        return [(part >> 16, part & 0xFFFF)]
