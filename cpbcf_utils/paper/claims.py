"""The paper's claims about accuracy, each as bounds on quantities that a trial measures."""

from typing import Any

import numpy as np
import pandas as pd

from ..evaluation.trial import Trial

ENDS = (5, 25)  # the paper's smallest and largest k
METHODS = ("IBCF", "CPBCF")
LEAST_GAIN = {"C3": ("Precision", 0.05), "C4": ("Recall", 0.07), "C5": ("F1", 0.07)}
SLIGHTLY = 0.1  # of IBCF's NDCG
SAME_LEVEL = 2  # times the paper's error
WITH_MORE_NEIGHBOURS = {"Precision": -1, "Recall": -1, "F1": -1, "MAE": 1, "RMSE": 1, "NDCG": 1}


def parts(trial: Trial, paper: pd.Series, fitted: pd.Series, **how: Any) -> pd.DataFrame:
    """One row for each thing that a claim asserts: that a quantity lies between `least` and `most`.

    `paper` and `fitted` are indexed by measure, method and k. `trial` holds IBCF, CPBCF and "random slices".
    The intervals of the differences are corrected for all the differences in the table.
    """
    family = 1 + len(ENDS) * 6 + len(METHODS) * 6
    levels: Any = trial.scores(**how).set_index(["metric", "model", "k"])
    gains = trial.differences("CPBCF", "IBCF", comparisons=family, **how).set_index(["metric", "k"])
    control = trial.differences("CPBCF", "random slices", comparisons=family, **how).iloc[0]
    rows = [_part("C2", f"MAE minus that of random slices, k={ENDS[0]}", control, np.nan, np.nan, most=0)]

    def gain(claim: str, measure: str, k: int, least: float) -> None:
        theirs = (table[measure, "CPBCF", k] - table[measure, "IBCF", k] for table in (paper, fitted))
        rows.append(_part(claim, f"{measure} minus IBCF's, k={k}", gains.loc[measure, k], *theirs, least=least))

    for k in ENDS:
        for claim, (measure, least) in LEAST_GAIN.items():
            gain(claim, measure, k, least)
        gain("C6", "NDCG", k, -SLIGHTLY * levels["value"]["NDCG", "IBCF", k])
        rows[-1]["fitted holds"] = rows[-1]["fitted"] >= -SLIGHTLY * fitted["NDCG", "IBCF", k]
        for measure in "MAE", "RMSE":
            gain("C8", measure, k, 0)
            for method in METHODS:
                at = measure, method, k
                name, most = f"{measure} of {method}, k={k}", SAME_LEVEL * paper[at]
                rows.append(_part("C7", name, levels.loc[at], paper[at], fitted[at], most=most))
    for method in METHODS:
        changes = trial.differences(method, method, baseline_k=ENDS[0], comparisons=family, **how)
        for _, change in changes[changes["k"] == ENDS[1]].iterrows():
            measure = change["metric"]
            before, after = ((measure, method, k) for k in ENDS)
            name = f"{measure} of {method}, k={ENDS[1]} minus k={ENDS[0]}"
            bound = {"least" if WITH_MORE_NEIGHBOURS[measure] > 0 else "most": 0.0}
            theirs = (table[after] - table[before] for table in (paper, fitted))
            rows.append(_part("C10" if measure == "NDCG" else "C9", name, change, *theirs, **bound))
    return pd.DataFrame(rows)


def _part(claim: str, quantity: str, ours: Any, *theirs: float, least: float = -np.inf, most: float = np.inf) -> Any:
    paper, fitted = theirs
    row = {"claim": claim, "quantity": quantity, "paper": paper, "fitted": fitted, "least": least, "most": most}
    return row | {name: ours[name] for name in ("value", "low", "high")} | {"fitted holds": least <= fitted <= most}
