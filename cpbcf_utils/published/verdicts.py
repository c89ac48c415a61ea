"""The rule that gives every verdict. A claim says that some quantities lie within bounds."""

import numpy as np

CONTRADICTED = "contradicted by the paper's own table"
NOT_REPRODUCED = "not reproduced"
IN_SAMPLE = "matched only by a fitted in-sample protocol"
INCONCLUSIVE = "inconclusive"
DIRECTION = "holds in direction only"
REPRODUCED = "reproduced"
# A claim with several quantities gets the worst of their verdicts.
WORST_TO_BEST = [CONTRADICTED, NOT_REPRODUCED, IN_SAMPLE, INCONCLUSIVE, DIRECTION, REPRODUCED]


def verdict(
    low: float,
    high: float,
    least: float,
    most: float,
    no_effect: float = np.nan,
    paper: float = np.nan,
    reconstruction: float = np.nan,
) -> str:
    """Judge the claim that a quantity lies between `least` and `most`.

    Our evidence puts it between `low` and `high`. `no_effect` is its value if nothing changed,
    `paper` its value in the paper's tables, and `reconstruction` its value in-sample. NaN stands
    for a figure that does not exist, and makes every comparison false.
    """
    if paper < least or paper > most:
        return CONTRADICTED
    within_claim = least <= low and high <= most
    may_be_no_effect = low <= no_effect <= high
    if within_claim and not may_be_no_effect:
        return REPRODUCED
    rises_as_claimed = least >= no_effect and low > no_effect
    falls_as_claimed = most <= no_effect and high < no_effect
    if rises_as_claimed or falls_as_claimed:
        return DIRECTION
    if high < least or low > most:
        return IN_SAMPLE if least <= reconstruction <= most else NOT_REPRODUCED
    return INCONCLUSIVE
