"""The data that a study runs on, checked the same way by the command and by each notebook."""

from collections.abc import Iterator, Mapping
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


def open_data(
    path: Path | None, test: str | Path | None, options: dict[str, Any]
) -> tuple[Ratings, Ratings | None]:
    """Return the ratings and any test ratings, if a study can be made of them.

    A `path` of None means the stand-in, and `options` are those of `load_ratings`.
    """
    options = {name: value for name, value in options.items() if value is not None}
    ratings = _stand_in(test, options) if path is None else load_ratings(path, **options)
    try:
        require_something_to_predict(ratings, splitting=not test)
        require_context(ratings)
    except InputError as error:
        raise InputError(f"{path or ratings.source.name}: {error}") from None
    test_ratings = load_ratings(test, like=ratings) if test else None
    return ratings, test_ratings


def _stand_in(test: str | Path | None, options: dict[str, Any]) -> Ratings:
    relevant = number("`relevant`", options.get("relevant", 4))
    need_a_file = [f"`{name}`" for name in options if name != "relevant"]
    if test:
        need_a_file.append("`test`")
    if need_a_file:
        cause = "there is no data file for this to apply to"
        raise InputError(f"{', '.join(need_a_file)}: {cause}. Name one with `data`.")
    ratings = stand_in()
    source = replace(ratings.source, relevant=relevant)
    return replace(ratings, source=source)


def size_in_words(ratings: Ratings) -> str:
    users = len(ratings.users)
    items = len(ratings.items)
    return f"{len(ratings):,} ratings by {users:,} users of {items:,} items"


def describe(ratings: Ratings, test: Ratings | None = None) -> list[str]:
    """Say in sentences how the files were read."""
    source = ratings.source
    lines = [f"{source.name}: {size_in_words(ratings)}.", f"Context: {', '.join(ratings.context)}."]
    lines += _describe_roles(source.roles)
    lines += _describe_cuts(ratings)
    if test:
        lines += _describe_test(test, ratings)
    share = np.mean(ratings.rating >= source.relevant)
    liked = f"A rating of {source.relevant:g} or more counts as relevant, or liked"
    lines.append(f"{liked}: {share:.1%} of the rows.")
    return lines


def _describe_roles(roles: Mapping[str, str]) -> Iterator[str]:
    for role in dict.fromkeys(roles.values()):
        if role != CONTEXT:
            columns = [column for column in roles if roles[column] == role]
            yield f"{role[0].upper()}{role[1:]}: {', '.join(columns)}."


def _describe_cuts(ratings: Ratings) -> Iterator[str]:
    timezone = ratings.source.options.get("timezone")
    zone = timezone or "times as written, or UTC for Unix timestamps"
    for attribute in ratings.attributes:
        if attribute.cuts:
            yield f"{attribute.name} is cut into quartiles: {'; '.join(attribute.labels)}."
        elif attribute.date_column:
            cuts = next(cuts for part, cuts in CUT_POINTS.items() if attribute.name.endswith(part))
            yield f"{attribute.name} comes from {attribute.date_column} ({zone}): {cuts}."


def _describe_test(test: Ratings, train: Ratings) -> Iterator[str]:
    scored = unseen_rows(test, train).aligned_with(train)
    known_users = np.mean(scored.user < len(train.user_ids))
    known_items = np.mean(scored.item < len(train.item_ids))
    known = f"{known_users:.0%} by known users and {known_items:.0%} of known items"
    yield f"Test file: {len(scored):,} ratings, {known}."
    set_aside = len(test) - len(scored)
    if set_aside:
        cause = "since training has their (user, item) pair"
        yield f"{set_aside:,} more test rows are set aside, {cause}."
