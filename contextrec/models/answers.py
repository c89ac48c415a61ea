"""The kinds of answer that a model gives, in the form in which the library passes them around."""

from collections.abc import Mapping
from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

DEFAULT_K = 10


class Context(IntEnum):
    """How much of a request's situation a model uses."""

    NONE = 0
    BEFORE_CHOOSING = 1  # such as the weather
    BEFORE_VIEWING = 2  # also whether the user has seen the item before
    AFTER_VIEWING = 3  # also how they felt at its end

    @classmethod
    def up_to(cls, after_viewing: bool) -> "Context":
        return cls.AFTER_VIEWING if after_viewing else cls.BEFORE_VIEWING


class Abilities(NamedTuple):
    """What a model can answer. It follows from the model's arguments, so it needs no fit."""

    sources: tuple[str, ...] = ("model",)  # of its predictions; a model that only ranks has none
    rates: bool = True  # whether its predictions are worth scoring
    context: Context = Context.NONE
    k: int | None = None  # its number of neighbours, if it has any
    k_is_given: bool = False  # as opposed to a default, which an evaluation may replace
    settings: Mapping[str, Any] = {}  # its neighbour options and fallback, to label results with

    @property
    def ks(self) -> np.ndarray:
        return np.array([self.k or 1])

    def named_sources(self, codes: np.ndarray) -> pd.Categorical:
        return pd.Categorical.from_codes(codes, dtype=_categories(self.sources), validate=False)


@cache
def _categories(names: tuple[str, ...]) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(list(names))


class Predictions(NamedTuple):
    """Each array is k × row. A model with no k has one layer."""

    prediction: np.ndarray
    neighbours: np.ndarray
    source: np.ndarray  # a position among the model's sources; any but the first is a fallback

    @classmethod
    def of(cls, prediction: np.ndarray) -> "Predictions":
        prediction = np.atleast_2d(prediction)
        neighbours = np.zeros(prediction.shape, np.int32)
        source = np.zeros(prediction.shape, np.int8)
        return cls(prediction, neighbours, source)


class Lists(NamedTuple):
    """`item` and `score` are k × request × rank. A short list is padded with the item -1."""

    item: np.ndarray
    score: np.ndarray
    all_tied: np.ndarray  # k × request: all items scored the same, so the tie-break made the list

    @classmethod
    def empty(cls, layers: int, requests: int, n: int) -> "Lists":
        item = np.full((layers, requests, n), -1, np.int32)
        return cls(item, np.zeros(item.shape), np.zeros((layers, requests), bool))
