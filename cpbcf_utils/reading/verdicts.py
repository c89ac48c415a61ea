"""Columns that would give the rating away: a second verdict on the item, or what exists only afterwards."""

import re

import numpy as np
import pandas as pd

from ..data.columns import Column

# These match the words of a header, so "operating system" and "preview" are none of them.
VERDICT = re.compile(
    r"(?<!ope)(?<!celeb)ratings?\b|scores?\b|\b(stars?|rated|grade|overall|verdict|nps|(dis)?like[ds]?|loved|again)\b"
    r"|\b(would|recommend|(dis)?satisf|enjoy|sentiment|thumb|favou?rite)"
)
AFTERWARDS = re.compile(
    r"\b(review(?!er)|comment|feedback|helpful|(up|down)?votes?\b|useful\b|funny\b|cool\b|refund|complain|returned\b"
    r"|tip(ped)?\b|finished\b|complet(ed|ion)\b|after$)"
)
# What a rating, score or review can be "of" without judging the item: mood_score, content_rating, review_device.
NO_VERDICT = re.compile(
    r"\b(mood|stress|energy|hunger|fatigue|weather|mpaa|content|age|credit|feels)\b(?!.*after)"
    r"|\b(time|date|day|weekday|hour|month|year|season|device|platform|channel|source|language|context|by)$"
)
ASPECT = re.compile(r"\b(food|service|value|clean\w*|location|rooms?|staff|ambi[ae]nce|atmosphere|quality|comfort)\b")
SITUATION = re.compile(r"time|day|week|season|weather|temp|mood|compan|social|location|place|device|occasion|purpose")
BY_NAME = "left out: its name suggests another verdict on the item"
BY_VALUES = "left out: it follows the rating too closely to be context"
SAMPLE = 50_000  # rows


def _words(header: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header))).lower()


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else 0.0


def _group_means(group: np.ndarray, rating: np.ndarray) -> np.ndarray:
    return np.bincount(group, rating)[group] / np.bincount(group)[group]


def verdict_by_name(header: str) -> str | None:
    words = _words(header)
    if NO_VERDICT.search(words):
        return None
    if VERDICT.search(words):
        return BY_NAME
    return "left out: its name suggests that it is known only afterwards" if AFTERWARDS.search(words) else None


def averages_the_ratings(column: Column, owner: np.ndarray, rating: np.ndarray) -> bool:
    """Whether a feature is its user's or item's mean rating, which holds the ratings that are to be predicted."""
    if not column.numeric or len(column.values) < 5 or owner.max() < 9:
        return False
    known = column.codes >= 0
    return _correlation(column.values[column.codes[known]], _group_means(owner, rating)[known]) >= 0.95


def follows_the_rating(column: Column, item: np.ndarray, rating: np.ndarray) -> bool:
    """Context can move ratings a long way too, so a close link needs a second sign, or has to be near perfect."""
    rows = np.flatnonzero(column.codes >= 0)
    rows = rows[:: len(rows) // SAMPLE + 1]
    codes, item, rating, words = column.codes[rows], item[rows], rating[rows], _words(column.name)
    graded = column.numeric and len(column.values) > 2
    if len(rows) < (20 if graded else 10 * len(column.values) + 30):  # chance alone could explain a link
        return False
    estimate = column.values[codes].astype(float) if graded else _group_means(codes, rating)
    link = _correlation(estimate, rating)
    same_scale = graded and rating.min() - 1 <= column.values[0] and abs(column.values[-1] - rating.max()) < 1
    if same_scale and ASPECT.search(words) and link >= 0.25:
        return True
    if abs(link) < 0.5 or SITUATION.search(words):
        return False
    if (same_scale and link > 0) or abs(link) >= (0.8 if graded else 0.9):
        return True
    if not graded and len(pd.unique(rating)) <= 24 and pd.crosstab(rating, codes).max(axis=1).sum() >= 0.98 * len(rows):
        return True  # the rating settles it, as it settles "liked"
    # A verdict is better for items that others rate well. The situation has no such reason to be.
    others = np.bincount(item)[item] - 1
    by_others = (np.bincount(item, rating - rating.mean())[item] - (rating - rating.mean())) / np.maximum(others, 1)
    shared = _correlation(estimate, by_others) * np.sign(link)
    return shared > max(4 / np.sqrt(len(rows)), 0.6 * abs(link) * _correlation(rating, by_others))
