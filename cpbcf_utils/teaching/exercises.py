"""The checks of the coding exercises. Each brings its own small input, so it works whatever the study's data.

An input is chosen so that every likely mistake gives a different answer, and so gets its own hint.
"""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..errors import one_of
from ..notebook.display import say
from ..reading.load import load_ratings

NAN = np.nan


class Exercise(NamedTuple):
    calls: list[tuple[Any, ...]]
    right: list[Any]
    mistakes: list[tuple[list[Any], str]]
    hint: str
    summary: Callable[[Any], Any] = lambda answer: answer


_ROWS = pd.DataFrame(
    {
        "user": list("aaaabbbccc"),
        "item": list("ppqrpqspqt"),
        "rating": [5, 4, 5, 1, 2, 3, 1, 4, 2, 3],
        "place": ["cinema", "cinema", "cinema", "home", "home", "home", "home", "home", "cinema", "home"],
        "company": ["alone", None, None, None, "alone", "friends", "alone", "friends", "friends", "friends"],
    }
)
_MATRIX = pd.DataFrame({"p": [5, 4, 2, NAN, 1], "q": [4, 5, 3, 1, NAN], "r": [1, NAN, 5, 3, 3]})
_HISTORIES = [
    pd.DataFrame({"time": [1, 2, 1, 3], "mood": [1, 2, NAN, NAN], "season": [1, 4, 2, 3]}),
    pd.DataFrame({"time": [1, 1, 2, 2, 2, 1], "mood": [3, 3, 2, NAN, NAN, NAN], "season": [1, 4, 2, 3, 1, 4]}),
    pd.DataFrame({"time": [2, 2, 2], "mood": [1, 1, 1], "season": [1, 2, 4]}),
]
_TRUTH = np.array([[5, NAN, 2, NAN], [NAN, 4, NAN, 1]])

EXERCISES = {
    "density": Exercise(
        [(_ROWS,), (_ROWS.head(7),)],
        [0.6, 0.75],
        [
            ([2 / 3, 0.875], "A user who rates a film twice still fills one cell."),
            ([0.4, 0.25], "That is the share of empty cells. Return the share of filled ones."),
            ([60, 75], "Return a share between 0 and 1, not a percentage."),
        ],
        "Divide the number of distinct (user, item) pairs by users × items.",
    ),
    "pick_attribute": Exercise(
        [(history,) for history in _HISTORIES],
        ["mood", "mood", "time"],
        [
            (["mood", "time", "time"], "Equation 1 divides by n, and pandas' var() by n - 1. Pass ddof=0."),
            (["season"] * 3, "That is the highest variance. The rule takes the lowest."),
            (["time"] * 3, "Leave the missing values out. Filling them in makes them count as a code."),
            (["mood"] * 3, "A tie goes to the earlier column."),
        ],
        "Take each column's population variance, and return the name of the smallest.",
    ),
    "similarity": Exercise(
        [(_MATRIX, "p", "q"), (_MATRIX, "p", "r")],
        [3.5 / np.sqrt(6 * 3.6875), -6 / np.sqrt(9 * 8)],
        [
            ([0.654654, -0.720577], "Those means are over the co-raters, as in corr(). Use each film's own mean."),
            ([0.374166, -0.670820], "The two sums under the roots also run over the co-raters only."),
            ([0.860465, -0.667940], "An empty cell is not a rating of zero. Leave it out."),
        ],
        "Subtract each film's mean first, then keep the users who rated both.",
    ),
    "take_slice": Exercise(
        [(_ROWS, "a", "place"), (_ROWS, "b", "place")],
        ["0 1 2 8", "3 4 5 6 7 9"],
        [
            (["0 1 2", "4 5 6"], "The slice holds everybody's rows with that value, not only this user's."),
            (["3 4 5 6 7 9"] * 2, "Take the commonest value in this user's rows, not in the whole table."),
        ],
        "Find the user's commonest value, then return the rows of `frame` that have it, index and all.",
        lambda rows: " ".join(map(str, sorted(rows.index))),
    ),
    "f1": Exercise(
        [(np.array([5, 4, 4, 5, 2, 1, 3, 5, 4]), np.array([4.5, 4.0, 3.0, 3.5, 4.2, 2.0, 3.0, 4.8, 4.6]))],
        [8 / 11],
        [
            ([11 / 15], "F1 is the harmonic mean of precision and recall, not their ordinary mean."),
            ([0.8], "That is the precision. Combine it with the recall."),
            ([2 / 3], "That is the recall. Combine it with the precision."),
        ],
        "A rating or a prediction of exactly 4 counts. F1 is 2 TP / (2 TP + FP + FN).",
    ),
    "saving": Exercise(
        [((100, 1000), (80, 250)), ((60, 90), (20, 45))],
        [20, 12],
        [
            ([5, 6], "Every item is compared with every item, so the number of items counts twice."),
            ([6.25, 18], "It is the items that are squared. A shape is (users, items)."),
            ([1 / 20, 1 / 12], "Divide the cost of the whole by the cost of the slice."),
        ],
        "The cost of a matrix is items² × users.",
    ),
    "honest_mae": Exercise(
        [(_TRUTH, np.array([[3, 0, 2, 0.5], [0, 5, 0, 1]]), np.array([[1, 1, 0, 0], [0, 1, 0, 0]], bool))],
        [1.5],
        [
            ([0.4375], "That scores every cell, and most of them hold no rating."),
            ([0.75], "That also scores the ratings that the model was built from."),
            ([1.0], "A held-out cell with no rating has nothing to compare with. Leave it out."),
            ([0.5], "Take the absolute value of each error before the mean."),
        ],
        "Keep the cells that are held out and are not NaN, then average the absolute errors.",
    ),
    "p_value": Exercise(
        [(0.02, np.array([0.03, 0.02, -0.05, 0.01, -0.01, 0.0, -0.03])), (0.1, np.array([0.03, -0.2, 0.05]))],
        [3 / 8, 1 / 4],
        [
            ([2 / 7, 0], "Count the real gain as one of the draws, above and below the line."),
            ([2 / 8, 1 / 4], "A control that equals the real gain counts too."),
            ([7 / 8, 1], "Count the controls that are at least as large, not those that are smaller."),
        ],
        "Divide 1 + the number of controls at or above the real gain by 1 + the number of controls.",
    ),
    "position": Exercise(
        [(2, 3, 1, 4), (0, 2, 1, 4), (0, 5, 1, 4), (5, 6, 1, 4), (-1, 0, 1, 4), (1, 4, 1, 4)],
        ["inside", "across", "across", "outside", "outside", "inside"],
        [
            (["inside", "across", "across", "across", "outside", "inside"], "An interval can also lie above `most`."),
            (["inside", "across", "across", "outside", "outside", "across"], "The bounds themselves count as inside."),
            (["inside", *["outside"] * 4, "inside"], "It is outside only if no part of it lies between the bounds."),
        ],
        'Return "inside", "outside" or "across". Compare each end of the interval with each bound.',
    ),
    "most_loyal": Exercise(
        [(load_ratings(_ROWS),)],
        ["a:company b:place c:company"],
        [
            (["a:place b:place c:company"], "Divide by the user's known values of the attribute, not by all rows."),
            (["a:place b:company c:place"], "That is the lowest share. Take the highest."),
            (["a:place b:place c:place"], "Work out the shares for each user, not for the whole table."),
        ],
        "Return a DataFrame with the columns user and attribute, and one row for each user.",
        lambda table: " ".join(sorted(f"{user}:{name}" for user, name in zip(table["user"], table["attribute"]))),
    ),
    "adjustment": Exercise(
        [(_ROWS, "place", "cinema", 4), (_ROWS, "place", "home", 2)],
        [0.5, -0.5],
        [
            ([1, -2 / 3], "That is the plain difference of means. Add `damping` to the number of rows."),
            ([2, 1.75], "Subtract the mean of all ratings from each rating first."),
            ([4 / 14, -4 / 12], "Count only the rows that have the value."),
        ],
        "Sum (rating - mean of all ratings) over the rows with the value, and divide by their number + damping.",
    ),
    "reciprocal_rank": Exercise(
        [(list("pqrst"), {"r", "t", "z"}), (list("pqrs"), {"q"}), (list("pq"), {"z"})],
        [1 / 3, 1 / 2, 0],
        [
            ([1 / 2, 1, 0], "Ranks count from 1, and Python's positions from 0."),
            ([8 / 15, 1 / 2, 0], "Only the first hit counts."),
            ([3, 2, 0], "That is the rank. Return 1 divided by it."),
        ],
        "Go down the list, and return 1 / rank at the first item that is liked, or 0 at the end.",
    ),
    "leaked_share": Exercise(
        [(_ROWS.iloc[[0, 4, 5, 7, 8, 9]], _ROWS.iloc[[1, 1, 2, 3, 6]])],
        [0.4],
        [
            ([0.6], "The user and the item must occur together in one training row."),
            ([0.25], "Count test rows, not distinct pairs."),
            ([1 / 3], "Divide by the number of test rows."),
        ],
        "Collect the training (user, item) pairs in a set, and look up each test row in it.",
    ),
}


def _same(answers: list[Any], expected: list[Any]) -> bool:
    def equal(answer: Any, value: Any) -> bool:
        if isinstance(value, str):
            return isinstance(answer, str) and answer == value
        return isinstance(answer, int | float | np.number) and bool(abs(answer - value) < 1e-4)

    return all(map(equal, answers, expected))


def judge(name: str, attempt: Callable[..., Any]) -> tuple[str, str]:
    """A verdict and its reason."""
    exercise = EXERCISES[one_of("The exercise", name, EXERCISES)]
    try:
        answers = [attempt(*deepcopy(arguments)) for arguments in exercise.calls]
    except Exception as error:
        return "Not yet.", f"Your function raised {type(error).__name__}: {error}. {exercise.hint}"
    if all(answer is None or answer is Ellipsis for answer in answers):
        return "Your turn.", "Make the function return its answer, then run this cell again."
    try:
        answers = [exercise.summary(answer) for answer in answers]
    except (AttributeError, IndexError, KeyError, TypeError):
        return "Not yet.", exercise.hint
    if _same(answers, exercise.right):
        return "Correct.", "Your function gives the right answer on the check's own examples."
    return "Not yet.", next((hint for wrong, hint in exercise.mistakes if _same(answers, wrong)), exercise.hint)


def check(name: str, attempt: Callable[..., Any]) -> None:
    """Says how an attempt did. It never raises on a wrong answer, so Run All gets past an unfinished exercise."""
    verdict, reason = judge(name, attempt)
    say(reason, lead=verdict)
