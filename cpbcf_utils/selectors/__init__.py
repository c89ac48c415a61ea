"""Rules that choose each user's context. A selector takes the training ratings and returns a table of picks."""

from .alternatives import (
    association,
    every_selector,
    explained_variance,
    lowest_entropy,
    mutual_information,
    permutation_importance,
    random_attribute,
)
from .picks import pick_lowest
from .variance import select_context, variances

__all__ = ["association", "every_selector", "explained_variance", "lowest_entropy", "mutual_information"]
__all__ += ["permutation_importance", "pick_lowest", "random_attribute", "select_context", "variances"]
