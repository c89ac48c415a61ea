"""The coding exercises. Each draws a small input of its own, so it works whatever the study's data.

Each returns the arguments for the student's function, the right answer, and what each usual mistake gives, under its
hint. Its docstring is the hint for any other mistake.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from contextrec.reading.load import load_ratings

Example = tuple[tuple[Any, ...], Any, dict[str, Any]]


def _ratings(rng: Generator, rows: int = 24) -> pd.DataFrame:
    values: dict[str, Any] = {"user": list("abcd"), "item": list("pqrstuv"), "rating": [1, 2, 3, 4, 5]}
    values |= {"place": ["home", "cinema", "train"], "company": ["alone", "friends", None]}
    return pd.DataFrame({name: rng.choice(choices, rows) for name, choices in values.items()})


def _with_gaps(rng: Generator, columns: list[str], complete_rows: int) -> pd.DataFrame:
    table = pd.DataFrame(rng.integers(1, 6, (9, len(columns))), columns=columns)
    return table.mask((rng.random(table.shape) < rng.random(len(columns))) & (np.c_[:9] >= complete_rows))


def density(rng: Generator) -> Example:
    """Divide the number of distinct (user, item) pairs by users × items."""
    frame = _ratings(rng, int(rng.integers(8, 24)))
    counts = pd.crosstab(frame["user"], frame["item"]).to_numpy()
    filled = np.mean(counts > 0)
    mistakes = {
        "A user who rates a film twice still fills one cell.": counts.mean(),
        "That is the share of empty cells. Return the share of filled ones.": 1 - filled,
        "Return a share between 0 and 1, not a percentage.": 100 * filled,
    }
    return (frame,), filled, mistakes


def pick_attribute(rng: Generator) -> Example:
    """Leave out the missing values, take each column's population variance, and return the name of the smallest."""
    history = _with_gaps(rng, ["time", "mood", "season", "weather"], complete_rows=2)
    if rng.random() < 0.15:
        history[["time", "mood"]] = 2  # a tie that rounding cannot break
    variance = history.var(ddof=0)
    if variance.min() > 0 and np.isclose(*variance.nsmallest(2)):
        return pick_attribute(rng)
    squares = variance * history.count()
    mistakes = {
        "Equation 1 divides by N, and pandas' var() by N - 1. Pass ddof=0.": history.var().idxmin(),
        "That is the highest variance. The rule takes the lowest.": variance.idxmax(),
        "Filling in a missing value makes it count as a code. Leave it out.": history.fillna(0).var().idxmin(),
        "Divide each sum of squares by that column's own number of known values.": squares.idxmin(),
        "A tie goes to the earlier column.": variance[::-1].idxmin(),
    }
    return (history,), variance.idxmin(), mistakes


def similarity(rng: Generator) -> Example:
    """Subtract each film's mean first, then keep the users who rated both."""
    matrix, (i, j) = _with_gaps(rng, list("pqr"), complete_rows=4), rng.permutation(list("pqr"))[:2].tolist()
    if matrix.head(4).nunique().min() == 1:
        return similarity(rng)
    deviation = (matrix - matrix.mean())[[i, j]]
    products, squares = (deviation[i] * deviation[j]).sum(), deviation**2
    mistakes = {
        "Those means are over the co-raters, as in corr(). Use each film's own mean.": matrix[i].corr(matrix[j]),
        "The two sums under the roots also run over the co-raters only.": products / np.prod(squares.sum()) ** 0.5,
        "An empty cell is not a rating of zero. Leave it out.": matrix.fillna(0).corr()[i][j],
    }
    return (matrix, i, j), products / np.prod(squares.dropna().sum()) ** 0.5, mistakes


def take_slice(rng: Generator) -> Example:
    """Find the user's commonest value, then return the rows of `frame` that have it."""
    frame, user, attribute = _ratings(rng), str(rng.choice(list("abcd"))), str(rng.choice(["place", "company"]))
    values, own = frame[attribute], frame["user"] == user
    if len(usual := values[own].mode()) != 1:
        return take_slice(rng)
    mistakes = {
        "The slice holds everybody's rows with that value, not only this user's.": own & (values == usual[0]),
        "Take the commonest value in this user's rows, not in the whole table.": values == values.mode()[0],
        "That is the user's first value. Take their commonest.": values == values[own].iloc[0],
    }
    return (frame, user, attribute), frame[values == usual[0]], {hint: frame[rows] for hint, rows in mistakes.items()}


def f1(rng: Generator) -> Example:
    """F1 is 2 TP / (2 TP + FP + FN), from the true positives, false positives and false negatives."""
    rating, prediction = np.append(rng.integers(2, 6, 20), 5), np.append(rng.integers(5, 11, 20) / 2, 4.5)
    relevant, recommended = rating >= 4, prediction >= 4
    precision, recall = relevant[recommended].mean(), recommended[relevant].mean()
    above = np.array([rating, prediction]) > 4
    mistakes = {
        "F1 is the harmonic mean of precision and recall, not their ordinary mean.": (precision + recall) / 2,
        "That is the precision. Combine it with the recall.": precision,
        "That is the recall. Combine it with the precision.": recall,
        "That is the accuracy. F1 gives no credit for true negatives.": np.mean(relevant == recommended),
        "A rating or a prediction of exactly 4 counts.": 2 * above.all(axis=0).sum() / above.sum(),
    }
    return (rating, prediction), 2 / (1 / precision + 1 / recall), mistakes


def saving(rng: Generator) -> Example:
    """The cost of a matrix is items² × users."""
    whole, part = tuple(rng.integers(100, 400, 2).tolist()), tuple(rng.integers(20, 100, 2).tolist())
    users, items = np.divide(whole, part)
    mistakes = {
        "Every item is compared with every item, so the number of items counts twice.": items * users,
        "It is the items that are squared. A shape is (users, items).": items * users**2,
        "Divide the cost of the whole by the cost of the slice.": 1 / (items**2 * users),
    }
    return (whole, part), items**2 * users, mistakes


def honest_mae(rng: Generator) -> Example:
    """Keep the cells that are held out and are not NaN, then average the absolute errors."""
    truth = _with_gaps(rng, list("pqrs"), complete_rows=4).to_numpy(float, copy=True)
    predicted, held_out = rng.uniform(1, 5, truth.shape), rng.random(truth.shape) < 0.5
    errors, with_zeros = truth - predicted, abs(np.nan_to_num(truth) - predicted)
    mistakes = {
        "That scores every cell, even those that hold no rating.": with_zeros.mean(),
        "That also scores the ratings that the model was built from.": np.nanmean(abs(errors)),
        "A held-out cell with no rating has nothing to compare with. Leave it out.": with_zeros[held_out].mean(),
        "Take the absolute value of each error before the mean.": np.nanmean(errors[held_out]),
    }
    return (truth, predicted, held_out), np.nanmean(abs(errors[held_out])), mistakes


def p_value(rng: Generator) -> Example:
    """Divide 1 + the number of controls at or above the real gain by 1 + the number of controls."""
    real, controls = rng.integers(-2, 5) / 100, rng.integers(-5, 6, rng.integers(5, 20)) / 100
    runs = np.append(controls, real)
    mistakes = {
        "Count the real gain as one of the runs, above and below the line.": np.mean(controls >= real),
        "A control that equals the real gain counts too.": np.mean(runs > real) + 1 / len(runs),
        "Count the controls that are at least as large, not those that are smaller.": np.mean(runs <= real),
    }
    return (real, controls), np.mean(runs >= real), mistakes


def position(rng: Generator) -> Example:
    """Return "inside", "outside" or "across". Compare each end of the interval with each bound."""
    least = int(rng.integers(-3, 3))
    most, (low, high) = least + 3, sorted((least + rng.choice(8, 2, replace=False) - 2).tolist())
    right = "outside" if high < least or low > most else "across" if low < least or high > most else "inside"
    on_a_bound = low == least or high == most
    mistakes = {
        "An interval can also lie above `most`.": "across" if low > most else right,
        "The bounds themselves count as inside.": right.replace("inside", "across") if on_a_bound else right,
        "An interval that touches a bound is not outside.": "outside" if low == most or high == least else right,
        "It is outside only if no part of it lies between the bounds.": right.replace("across", "outside"),
    }
    return (low, high, least, most), right, mistakes


def most_loyal(rng: Generator) -> Example:
    """Return a DataFrame with the columns user and attribute, and one row for each user."""
    ratings = load_ratings(frame := _ratings(rng), context=(names := ["place", "company"]))
    commonest = pd.DataFrame({name: pd.crosstab(frame["user"], frame[name]).max(axis=1) for name in names})
    shares = (commonest / frame.groupby("user")[names].count()).fillna(0)
    overall = {name: frame[name].value_counts(normalize=True).max() for name in names}

    def picks(scores: pd.DataFrame) -> pd.DataFrame:
        return scores.idxmax(axis=1).reset_index(name="attribute")

    mistakes = {
        "Divide by the user's known values of the attribute, not by all rows.": picks(commonest),
        "That is the lowest share. Take the highest.": picks(-shares),
        "Work out the shares for each user, not for the whole table.": picks(shares.assign(**overall)),
        "A tie goes to the earlier column.": picks(shares[names[::-1]]),
    }
    return (ratings,), picks(shares), mistakes


def adjustment(rng: Generator) -> Example:
    """Sum (rating - mean of all ratings) over the rows with the value, and divide by their number + damping."""
    frame, attribute, damping = _ratings(rng), str(rng.choice(["place", "company"])), int(rng.integers(1, 9))
    value = frame[attribute].dropna().iloc[0]
    stars = frame.loc[frame[attribute] == value, "rating"]
    gap, rows = stars.mean() - frame["rating"].mean(), len(stars)
    mistakes = {
        "That is the plain difference of means. Add `damping` to the number of rows.": gap,
        "Subtract the mean of all ratings from each rating first.": stars.sum() / (rows + damping),
        "Count only the rows that have the value.": gap * rows / (len(frame) + damping),
    }
    return (frame, attribute, value, damping), gap * rows / (rows + damping), mistakes


def reciprocal_rank(rng: Generator) -> Example:
    """Go down the list, and return 1 / rank at the first item that is liked, or 0 at the end. Ranks count from 1."""
    listed, liked = (rng.permutation(list("pqrstuvwxy"))[:size].tolist() for size in (5, 2))
    ranks = 1 + np.flatnonzero(np.isin(listed, liked))
    mistakes = {
        "Only the first hit counts.": np.sum(1 / ranks),
        "That is the last hit. Stop at the first.": np.sum(1 / ranks[-1:]),
        "That is the rank. Return 1 divided by it.": np.sum(ranks[:1]),
    }
    return (listed, set(liked)), np.sum(1 / ranks[:1]), mistakes


def leaked_share(rng: Generator) -> Example:
    """Collect the training (user, item) pairs in a set, and look up each test row in it."""
    train, test = _ratings(rng, 20), _ratings(rng, 12)
    pairs = test["user"] + test["item"]
    leaked = pairs.isin(train["user"] + train["item"])
    known = test["user"].isin(train["user"]) & test["item"].isin(train["item"])
    mistakes = {
        "The user and the item must occur together in one training row.": known.mean(),
        "Count test rows, not distinct pairs.": leaked[~pairs.duplicated()].mean(),
        "Divide by the number of test rows.": leaked.sum() / len(train),
    }
    return (train, test), leaked.mean(), mistakes


_ALL = density, pick_attribute, similarity, take_slice, f1, saving, honest_mae, most_loyal, adjustment, leaked_share
EXERCISES = {exercise.__name__: exercise for exercise in (*_ALL, reciprocal_rank, p_value, position)}
