"""The paper's method in plain pandas: slow, and easy to check by eye. Read this first.

It shares no code with the fast models, and the tests hold them to it. The keyword options are
other readings of the paper, which `IBCF` explains. You can pass over them at first.
"""

from typing import Any

import pandas as pd

DECIMALS = 9  # rounding lets numbers that are equal on paper be equal here


def variance(values: pd.Series) -> float:
    """Equation 1: the mean squared distance of the known codes from their mean."""
    codes = values.dropna()
    if not pd.api.types.is_numeric_dtype(codes):
        # Words count in alphabetical order. For a codebook's order, use ratings.coded_frame.
        codes = codes.astype("category").cat.codes
    return round(codes.astype(float).var(ddof=0), DECIMALS)


def pick_context(frame: pd.DataFrame, user: Any, context: list[str]) -> tuple[str, Any] | None:
    """Step 1: the attribute that varies least in the user's history, and its commonest value."""
    history = frame[frame["user"] == user]
    variances = pd.Series({name: variance(history[name]) for name in context}).dropna()
    if variances.empty:  # nothing is known of this user's context
        return None
    attribute = str(variances.idxmin())
    commonest = history[attribute].mode().iloc[0]
    return attribute, commonest


def take_slice(frame: pd.DataFrame, user: Any, context: list[str]) -> pd.DataFrame:
    """Step 2: everybody's ratings under the user's pick."""
    pick = pick_context(frame, user, context)
    if pick is None:
        return frame
    attribute, value = pick
    return frame[frame[attribute].isin([value])]


def rating_matrix(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each user and a column for each item. Repeated ratings are averaged."""
    return frame.pivot_table(index="user", columns="item", values="rating")


def similarities(matrix: pd.DataFrame, means: str = "all raters") -> pd.DataFrame:
    """Equation 2 for every pair of items i (rows) and j (columns)."""
    if means == "zeros":
        return matrix.fillna(0).corr().fillna(0).round(DECIMALS)
    if means == "co-raters":
        return matrix.corr().fillna(0).round(DECIMALS)

    is_rated = matrix.notna().astype(float)
    deviation = (matrix - matrix.mean()).fillna(0)
    deviation = deviation.mask(deviation.abs() < 1e-9, 0)  # so little is only rounding error

    # a.T @ b has, for each i and j, the sum over all users of a[user, i] * b[user, j].
    # An empty cell is zero by now, so only those who rated both items add anything.
    products = deviation.T @ deviation
    squares_of_i = (deviation**2).T @ is_rated
    squares_of_j = squares_of_i.T  # the same sums, with the two items swapped
    similarity = products / (squares_of_i * squares_of_j) ** 0.5
    return similarity.fillna(0).round(DECIMALS)  # 0 / 0 counts as not similar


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
    own_items = ratings_of(matrix, user).dropna().index
    candidates = own_items if neighbours_from == "rated" else matrix.columns

    # A row for each item and each candidate.
    pairs = similarity[candidates].melt(
        var_name="neighbour", value_name="similarity", ignore_index=False
    )
    pairs = pairs.reset_index()
    is_rated = matrix.notna().astype(float)
    co_raters = is_rated[candidates].T @ is_rated
    pairs["co_raters"] = co_raters.to_numpy().ravel()

    is_alike = pairs["similarity"] != 0 if negative else pairs["similarity"] > 0
    has_co_raters = pairs["co_raters"] >= min_co_raters
    is_another = pairs["item"] != pairs["neighbour"]
    pairs = pairs[is_alike & has_co_raters & is_another]

    # A tie goes to more co-raters, and then to the lower id.
    order = ["similarity", "co_raters", "neighbour"]
    nearest_first = pairs.sort_values(order, ascending=[False, False, True])
    nearest = nearest_first.groupby("item").head(k)
    return nearest[nearest["neighbour"].isin(own_items)]


def predictions(
    matrix: pd.DataFrame, nearest: pd.DataFrame, user: Any, centred: bool = True
) -> pd.Series:
    """Equation 3 for every item, before clipping. An item with no neighbour gets its mean."""
    item_mean = matrix.mean()
    baseline = item_mean if centred else 0
    deviation = ratings_of(matrix, user) - baseline

    # Each neighbour votes with the user's deviation on it, weighted by its similarity.
    votes = nearest["similarity"] * nearest["neighbour"].map(deviation).astype(float)
    total_vote = votes.groupby(nearest["item"]).sum()
    total_weight = nearest["similarity"].abs().groupby(nearest["item"]).sum()
    prediction = baseline + total_vote / total_weight
    return prediction.reindex(item_mean.index).fillna(item_mean)


def top_n(
    frame: pd.DataFrame, matrix: pd.DataFrame, predicted: pd.Series, user: Any, n: int
) -> pd.DataFrame:
    """The best n items that the user has rated nowhere in `frame`."""
    clipped = predicted.clip(frame["rating"].min(), frame["rating"].max())
    table = pd.DataFrame({"prediction": clipped.round(DECIMALS), "raters": matrix.count()})
    already_rated = frame.loc[frame["user"] == user, "item"]
    table = table[~table.index.isin(already_rated)]
    # A tie goes to more raters, and then to the lower id.
    best_first = table.sort_values(["prediction", "raters", "item"], ascending=[False, False, True])
    return best_first.head(n)


def ratings_of(matrix: pd.DataFrame, user: Any) -> pd.Series:
    """The user's row of the matrix, which is all empty if the user has none."""
    return matrix.reindex([user]).iloc[0]
