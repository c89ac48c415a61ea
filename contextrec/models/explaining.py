"""What the explanations of predicted ratings share."""

import numpy as np
import pandas as pd


def with_clipping(terms: pd.DataFrame, scale: tuple[float, float]) -> pd.DataFrame:
    """An explanation gets one more term if its contributions add up to more than the scale has."""
    total = terms["contribution"].sum()
    clipped = np.clip(total, *scale) - total
    if abs(clipped) > 1e-9:
        terms.loc[len(terms), ["term", "contribution"]] = "clipped to the scale", clipped
    return terms
