"""The verdict rule, on invented cases and on the rows that are published."""

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT

from cpbcf_utils.published import verdicts
from cpbcf_utils.published.verdicts import verdict

GAIN = {"least": 4, "most": 8, "no_effect": 0}
CASES = [
    (5, 7, {}, verdicts.REPRODUCED),
    (4, 8, {"paper": 8, "reconstruction": 20}, verdicts.REPRODUCED),
    (5, 7, {"paper": 2}, verdicts.CONTRADICTED),
    (-2, 2, {"paper": 9, "reconstruction": 6}, verdicts.CONTRADICTED),
    (1, 3, {"reconstruction": 6}, verdicts.DIRECTION),
    (1, 20, {}, verdicts.DIRECTION),
    (9, 20, {}, verdicts.DIRECTION),
    (-2, 2, {"reconstruction": 6}, verdicts.IN_SAMPLE),
    (-2, 2, {"reconstruction": 12}, verdicts.NOT_REPRODUCED),  # the right sign is no match
    (0, 3, {}, verdicts.NOT_REPRODUCED),
    (-7, -5, {}, verdicts.NOT_REPRODUCED),
    (-1, 4, {"reconstruction": 6}, verdicts.INCONCLUSIVE),
    (np.nan, np.nan, {"paper": 6}, verdicts.INCONCLUSIVE),
]


@pytest.mark.parametrize(("low", "high", "others", "expected"), CASES)
def test_a_claimed_gain_and_its_mirror_image(low, high, others, expected):
    assert verdict(low, high, **GAIN, **others) == expected
    assert (
        verdict(-high, -low, -8, -4, 0, **{name: -value for name, value in others.items()})
        == expected
    )


def test_a_claim_of_sign_alone_needs_an_interval_clear_of_no_effect():
    outcomes = [
        verdict(low, high, 1, np.inf, no_effect=1)
        for low, high in [(2, 3), (1, 1), (0.5, 2), (0.2, 0.5)]
    ]
    assert outcomes == [
        verdicts.REPRODUCED,
        verdicts.INCONCLUSIVE,
        verdicts.INCONCLUSIVE,
        verdicts.NOT_REPRODUCED,
    ]


def test_a_level_has_no_direction():
    assert verdict(20, 30, 4, 8) == verdicts.NOT_REPRODUCED
    assert verdict(20, 30, 4, 8, reconstruction=5) == verdicts.IN_SAMPLE
    assert verdict(5, 5, 5, 5) == verdicts.REPRODUCED


def test_each_published_verdict_follows_from_its_row_and_is_the_worst_of_its_parts():
    claims, parts = (
        pd.read_csv(ROOT / "figures" / name) for name in ("claims.csv", "13_parts.csv")
    )
    evidence = ["low", "high", "least", "most", "no_effect", "paper", "reconstruction"]
    assert claims["claim"].tolist() == [f"C{number}" for number in range(1, 14)]
    for table in claims, parts:
        assert [verdict(**row) for row in table[evidence].to_dict("records")] == table[
            "verdict"
        ].tolist()
    for claim, given in zip(claims["claim"], claims["verdict"]):
        assert given == min(
            parts.loc[parts["claim"] == claim, "verdict"], key=verdicts.WORST_TO_BEST.index
        )


def test_the_verdicts_use_the_reconstruction_that_the_search_found():
    parts = pd.read_csv(ROOT / "figures" / "13_parts.csv", index_col="quantity")["reconstruction"]
    cells = pd.read_csv(
        ROOT / "figures" / "reconstruction.csv", index_col=["measure", "method", "k"]
    )["reconstruction"]
    assert parts["RMSE of CPBCF, k=25"] == pytest.approx(cells["RMSE", "CPBCF", 25])
    assert parts["F1 minus IBCF's, k=5"] == pytest.approx(
        cells["F1", "CPBCF", 5] - cells["F1", "IBCF", 5]
    )
