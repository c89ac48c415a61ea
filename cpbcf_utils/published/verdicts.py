"""The rule that gives every verdict. A claim says that some quantities lie within bounds."""

import numpy as np

# A claim with several quantities gets the worst of their verdicts.
WORST_TO_BEST = [
    CONTRADICTED := "contradicted by the paper's own table",
    NOT_REPRODUCED := "not reproduced",
    IN_SAMPLE := "matched only by a fitted in-sample protocol",
    INCONCLUSIVE := "inconclusive",
    DIRECTION := "holds in direction only",
    REPRODUCED := "reproduced",
]


def verdict(
    low: float,
    high: float,
    least: float,
    most: float,
    no_effect: float = np.nan,
    paper: float = np.nan,
    reconstruction: float = np.nan,
) -> str:
    """Our evidence puts a quantity between `low` and `high`, and the claim puts it between `least` and `most`.

    `no_effect` is its value if nothing changed, and the other two are its value in the paper's tables and
    in-sample. NaN stands for a figure that does not exist, and makes every comparison false.
    """
    if paper < least or paper > most:
        return CONTRADICTED
    if least <= low and high <= most and not low <= no_effect <= high:
        return REPRODUCED
    if (least >= no_effect and low > no_effect) or (most <= no_effect and high < no_effect):
        return DIRECTION
    if high < least or low > most:
        return IN_SAMPLE if least <= reconstruction <= most else NOT_REPRODUCED
    return INCONCLUSIVE
