"""The choices that the paper leaves open, as optional parameters of a notebook. Each is listed with its default."""

from typing import Any

from ..data.ratings import Ratings
from ..data.splits import FOLDS, SPLITS
from ..errors import one_of, whole_number
from ..models.cpbcf import CPBCF
from ..paper.readings import SELECTION, selection
from ..selectors import select_context

PROTOCOL = {"split": "pairs", "folds": FOLDS, "repeated": "averaged"}
NEIGHBOURS = {"means": "all raters", "negative": False, "min_co_raters": 1, "centred": True, "neighbours_from": "rated"}
FILTER = {"fallback": "slice mean", "tie": "first", "minus_one": "left out", "variance": "codes"}
DEFAULTS: dict[str, Any] = PROTOCOL | NEIGHBOURS | FILTER | {"ranking": "prediction"}


def checked_choices(given: dict[str, Any]) -> dict[str, Any]:
    """Those that differ from the defaults. papermill hands over true and false as text."""
    given = {name: {"true": True, "false": False}.get(str(value).lower(), value) for name, value in given.items()}
    choices = DEFAULTS | given
    CPBCF(fallback=choices["fallback"], **neighbour_options(given))
    whole_number("folds", choices["folds"], least=2)
    allowed = {"split": SPLITS, "repeated": ["averaged", "last"], "minus_one": SELECTION["missing"]}
    for name in *allowed, "tie", "variance":
        one_of(name, choices[name], allowed.get(name) or SELECTION[name])
    return {name: value for name, value in given.items() if value != DEFAULTS[name]}


def neighbour_options(choices: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in choices.items() if name in NEIGHBOURS or name == "ranking"}


def apply_choices(ratings: Ratings, choices: dict[str, Any]) -> tuple[Ratings, Any]:
    """The ratings as these choices read them, and the selector that goes with them."""
    if not choices:
        return ratings, select_context
    choices = DEFAULTS | choices
    if choices["repeated"] == "last":
        ratings = ratings.take(~ratings.frame.duplicated(["user", "item"], keep="last")).compact()
    return selection(ratings, choices["tie"], choices["minus_one"], choices["variance"])
