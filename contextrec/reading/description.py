"""How a file was read, in sentences."""

from collections.abc import Iterator, Mapping

import numpy as np

from ..data.columns import CONTEXT
from ..data.ratings import Ratings
from ..data.splits import unseen_rows
from .dates import CUT_POINTS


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
