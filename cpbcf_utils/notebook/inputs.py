"""The data that a study runs on, checked the same way by the command and by each notebook."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from contextrec.data.checks import require_context, require_something_to_predict
from contextrec.data.columns import CONTEXT
from contextrec.data.ratings import Ratings
from contextrec.data.splits import unseen_rows
from contextrec.data.synthetic import stand_in
from contextrec.errors import InputError, number
from contextrec.reading.dates import CUT_POINTS
from contextrec.reading.load import load_ratings

READING_OPTIONS = (
    "user_column",
    "item_column",
    "rating_column",
    "context",
    "missing",
    "timezone",
    "encoding",
    "sheet",
    "relevant",
)


def open_data(path: Path | None, test: str | Path | None, options: dict[str, Any]) -> tuple[Ratings, Ratings | None]:
    """The ratings (no path means the stand-in) and any test ratings, if a study can be made of them."""
    options = {name: value for name, value in options.items() if value is not None}
    if path is None:
        relevant = number("`relevant`", options.pop("relevant", 4))
        if given := [f"`{name}`" for name in [*options, *(["test"] if test else [])]]:
            raise InputError(f"{', '.join(given)}: there is no data file for this to apply to. Name one with `data`.")
        ratings = stand_in()
        ratings = replace(ratings, source=replace(ratings.source, relevant=relevant))
    else:
        ratings = load_ratings(path, **options)
    try:
        require_something_to_predict(ratings, splitting=not test)
        require_context(ratings)
    except InputError as error:
        raise InputError(f"{path or ratings.source.name}: {error}") from None
    return ratings, load_ratings(test, like=ratings) if test else None


def describe(ratings: Ratings, test: Ratings | None = None) -> list[str]:
    """How the file was read, in sentences."""
    source = ratings.source
    lines = [
        f"{source.name}: {len(ratings):,} ratings by {len(ratings.users):,} users of {len(ratings.items):,} items."
    ]
    lines.append(f"Context: {', '.join(ratings.context)}.")
    for role in dict.fromkeys(role for role in source.roles.values() if role != CONTEXT):
        names = [name for name in source.roles if source.roles[name] == role]
        lines.append(f"{role[0].upper()}{role[1:]}: {', '.join(names)}.")
    for attribute in ratings.attributes:
        if attribute.cuts:
            lines.append(f"{attribute.name} is cut into quartiles: {'; '.join(attribute.labels)}.")
        elif attribute.date_column:
            cuts = next(cuts for part, cuts in CUT_POINTS.items() if attribute.name.endswith(part))
            zone = source.options.get("timezone") or "times as written, or UTC for Unix timestamps"
            lines.append(f"{attribute.name} comes from {attribute.date_column} ({zone}): {cuts}.")
    if test:
        scored = unseen_rows(test, ratings).aligned_with(ratings)
        user, item = np.mean(scored.user < len(ratings.user_ids)), np.mean(scored.item < len(ratings.item_ids))
        lines.append(f"Test file: {len(scored):,} ratings, {user:.0%} by known users and {item:.0%} of known items.")
        if set_aside := len(test) - len(scored):
            lines.append(f"{set_aside:,} more test rows are set aside, since training has their (user, item) pair.")
    share = np.mean(ratings.rating >= source.relevant)
    return [*lines, f"A rating of {source.relevant:g} or more counts as relevant, or liked: {share:.1%} of the rows."]
