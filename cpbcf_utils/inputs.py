"""The data that a study runs on, checked the same way by the command and by each notebook."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .data import roles
from .data.dates import CUT_POINTS
from .data.load import load_ratings
from .data.ratings import Ratings
from .data.synthetic import stand_in
from .errors import InputError
from .evaluation.folds import FOLDS
from .locations import HOME

READING_OPTIONS = (
    "user_column",
    "item_column",
    "rating_column",
    "context",
    "missing",
    "timezone",
    "encoding",
    "relevant",
)


def open_data(path: Path | None, test: str | Path | None, options: dict[str, Any]) -> tuple[Ratings, Ratings | None]:
    """The ratings (no path means the stand-in) and any test ratings, if a study can be made of them."""
    options = {name: value for name, value in options.items() if value is not None}
    if path is None:
        if given := [*options, *(["test"] if test else [])]:
            raise InputError(f"{', '.join(given)}: there is no data file for this to apply to. Name one with --data.")
        return stand_in(), None
    ratings = load_ratings(path, **options)
    if cause := _unfit(ratings, splitting=not test):
        raise InputError(f"{path}: {cause}")
    return ratings, load_ratings(test, like=ratings) if test else None


def _unfit(ratings: Ratings, splitting: bool) -> str | None:
    column, relevant = ratings.source.options["named"]["rating"], ratings.source.relevant
    if splitting and (pairs := len(pd.unique(ratings.pair))) < 2 * FOLDS:
        return f"{pairs} (user, item) pairs are too few rows to split into {FOLDS} folds. Give at least {2 * FOLDS}."
    if np.ptp(ratings.rating) == 0:
        cause = (
            f"the ratings in column {column!r} are all equal ({ratings.rating[0]:g}), so there is nothing to predict."
        )
        return f"{cause} Name another with --rating-column."
    if not (ratings.codes >= 0).any():
        others = "; ".join(f"{name!r} ({role})" for name, role in ratings.source.roles.items()) or "none"
        return (
            f"there is no context. The other columns are: {others}. Add a context column, or name one with --context."
        )
    if not 0.01 <= (share := float(np.mean(ratings.rating >= relevant))) <= 0.99:
        cause = f"{share:.1%} of the ratings in column {column!r} are relevant ({relevant:g} or more)"
        return f"{cause}, so precision and recall would mean nothing. Set the threshold with --relevant."
    return None


def describe(ratings: Ratings, test: Ratings | None = None) -> list[str]:
    """How the file was read, in sentences."""
    source = ratings.source
    lines = [
        f"{source.name}: {len(ratings):,} ratings by {len(ratings.users):,} users of {len(ratings.items):,} items."
    ]
    lines.append(f"Context: {', '.join(ratings.context)}.")
    for role in dict.fromkeys(role for role in source.roles.values() if role != roles.CONTEXT):
        names = [name for name in source.roles if source.roles[name] == role]
        lines.append(f"{role[0].upper()}{role[1:]}: {', '.join(names)}.")
    for attribute in ratings.attributes:
        if attribute.cuts:
            lines.append(f"{attribute.name} is cut into quartiles: {'; '.join(attribute.labels)}.")
        elif attribute.date_column:
            cuts = next(cuts for part, cuts in CUT_POINTS.items() if attribute.name.endswith(part))
            zone = source.options["timezone"] or "times as written, or UTC for Unix timestamps"
            lines.append(f"{attribute.name} comes from {attribute.date_column} ({zone}): {cuts}.")
    if test:
        known = test.aligned_with(ratings)
        user, item = np.mean(known.user >= 0), np.mean(known.item >= 0)
        lines.append(f"Test file: {len(test):,} ratings, {user:.0%} by known users and {item:.0%} of known items.")
    share = np.mean(ratings.rating >= source.relevant)
    return [*lines, f"A rating of {source.relevant:g} or more counts as relevant, or liked: {share:.1%} of the rows."]


def paper_numbers() -> pd.DataFrame:
    """Tables 5, 6 and 7 of Hameed and Hassan (2025): measure, method, k, value."""
    return pd.read_csv(HOME / "data" / "paper.csv", encoding="utf-8")
