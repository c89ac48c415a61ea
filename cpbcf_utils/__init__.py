"""Helpers for a reproduction study of contextual pre-filtering (CPBCF).

Names load on first use, so that the command line answers without importing pandas or numba.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "InputError": "errors",
    "Ratings": "data.ratings",
    "load_ratings": "reading.load",
    "split": "data.splits",
    "stand_in": "data.synthetic",
    "select_context": "selectors.variance",
    "IBCF": "models.ibcf",
    "CPBCF": "models.cpbcf",
    "PreFilter": "models.cpbcf",
    "Mean": "models.baselines",
    "Bias": "models.baselines",
    "Popularity": "models.baselines",
    "RequestFilter": "models.request_filter",
    "Splitting": "models.splitting",
    "PostFilter": "models.post_filter",
    "ContextModel": "models.context_model",
    "BiasedMF": "models.factorisation",
    "CAMF": "models.factorisation",
    "EASE": "models.ease",
    "RP3beta": "models.rp3beta",
    "UserKNN": "models.user_knn",
    "ContextRanker": "models.context_ranker",
    "Tuned": "evaluation.tuning",
    "to_latex": "evaluation.latex",
    "as_model": "models.plugin",
    "cross_validate": "evaluation.run",
    "evaluate": "evaluation.run",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
