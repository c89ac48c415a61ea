"""The paper's method in plain pandas: slow, and easy to check by eye.

It shares no code with the fast models, and the tests hold them to it. The keyword options are those of `IBCF`.
"""

from typing import Any

import pandas as pd


def variance(values: pd.Series) -> float:
    """Equation 1, over the known codes. Words count in alphabetical order; `ratings.coded_frame` has a codebook's."""
    if not pd.api.types.is_numeric_dtype(values):
        values = values.astype("category").cat.codes.where(values.notna())
    return round(values.astype(float).var(ddof=0), 9)


def pick_context(frame: pd.DataFrame, user: Any, context: list[str]) -> tuple[str, Any] | None:
    """Algorithm 1: the attribute that varies least in the user's history, and its commonest value."""
    history = frame[frame["user"] == user]
    variances = pd.Series({name: variance(history[name]) for name in context}).dropna()
    if variances.empty:
        return None
    attribute = str(variances.idxmin())
    return attribute, history[attribute].mode().iloc[0]


def take_slice(frame: pd.DataFrame, user: Any, context: list[str]) -> pd.DataFrame:
    """Everybody's ratings under the user's pick."""
    pick = pick_context(frame, user, context)
    return frame if pick is None else frame[frame[pick[0]].isin([pick[1]])]


def rating_matrix(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each user and a column for each item. Repeated ratings are averaged."""
    return frame.pivot_table(index="user", columns="item", values="rating")


def similarities(matrix: pd.DataFrame, means: str = "all raters") -> pd.DataFrame:
    """Equation 2 for every pair of items. Empty cells become zeros, so a product sums over the co-raters only."""
    if means != "all raters":
        return (matrix.fillna(0) if means == "zeros" else matrix).corr().fillna(0).round(9)
    deviation = matrix - matrix.mean()
    deviation = deviation.where(deviation.abs() >= 1e-9, 0)
    squares = (deviation**2).T @ matrix.notna().astype(float)
    return (deviation.T @ deviation / (squares * squares.T) ** 0.5).fillna(0).round(9)


def neighbours(
    matrix: pd.DataFrame,
    similarity: pd.DataFrame,
    user: Any,
    k: int,
    negative: bool = False,
    min_co_raters: int = 1,
    neighbours_from: str = "rated",
) -> pd.DataFrame:
    """For every item, the k most similar of the items that the user has rated."""
    rated = matrix.notna().astype(float)
    own = matrix.columns[matrix.reindex([user]).notna().any()]
    pool = own if neighbours_from == "rated" else matrix.columns
    pairs = similarity[pool].melt(var_name="neighbour", value_name="similarity", ignore_index=False).reset_index()
    pairs["co_raters"] = (rated[pool].T @ rated).to_numpy().ravel()
    alike = pairs["similarity"] != 0 if negative else pairs["similarity"] > 0
    pairs = pairs[alike & (pairs["co_raters"] >= min_co_raters) & (pairs["item"] != pairs["neighbour"])]
    pairs = pairs.sort_values(["similarity", "co_raters", "neighbour"], ascending=[False, False, True])
    nearest = pairs.groupby("item").head(k)
    return nearest[nearest["neighbour"].isin(own)]


def predictions(matrix: pd.DataFrame, nearest: pd.DataFrame, user: Any, centred: bool = True) -> pd.Series:
    """Equation 3 for every item, before clipping. An item with no neighbour gets its mean."""
    mean = matrix.mean()
    deviation = matrix.reindex([user]).iloc[0] - mean * centred
    weighted = (nearest["similarity"] * nearest["neighbour"].map(deviation)).groupby(nearest["item"]).sum()
    weights = nearest["similarity"].abs().groupby(nearest["item"]).sum()
    return (mean * centred + weighted / weights).fillna(mean)


def top_n(frame: pd.DataFrame, matrix: pd.DataFrame, predicted: pd.Series, user: Any, n: int) -> pd.DataFrame:
    """The best n items that the user has rated nowhere in `frame`. A tie goes to more raters, then the lower id."""
    clipped = predicted.clip(frame["rating"].min(), frame["rating"].max())
    table = pd.DataFrame({"prediction": clipped.round(9), "raters": matrix.count()})
    table = table[~table.index.isin(frame.loc[frame["user"] == user, "item"])]
    return table.sort_values(["prediction", "raters", "item"], ascending=[False, False, True]).head(n)
