"""The variance rule, and the selectors that can replace it."""

import numpy as np
import pandas as pd
import pytest
from helpers import CONTEXT, random_table, with_gaps
from scipy import stats
from sklearn.metrics import mutual_info_score

from contextrec.data.synthetic import planted
from contextrec.evaluation import controls
from cpbcf_utils import CPBCF, InputError, load_ratings, select_context, selectors
from cpbcf_utils.method import slow
from cpbcf_utils.method.controls import RandomSlices


@pytest.mark.parametrize("seed", range(12))
def test_picks_equal_the_slow_ones(seed):
    table = random_table(seed, rows=120, users=40)
    picks = select_context(load_ratings(table, context=CONTEXT))
    assert list(picks) == ["user", "attribute", "value", "variance", "known", "tied"]
    assert picks["user"].tolist() == sorted(set(table["user"]))
    for user, attribute, value, variance, known, tied in picks.itertuples(index=False):
        if expected := slow.pick_context(with_gaps(table), user, CONTEXT):
            spread = with_gaps(table).loc[table["user"] == user, CONTEXT].apply(slow.variance)
            assert (attribute, value, tied) == (*expected, (spread == spread.min()).sum() > 1)
            assert variance == pytest.approx(spread.min(), abs=1e-9)
            assert known == ((table["user"] == user) & (table[attribute] != -1)).sum()
        else:
            assert attribute is None and known == 0


@pytest.mark.parametrize("step", [1, 10**9])
def test_rounding_does_not_break_a_tie(step):
    codes = np.array([1, 1, 2, 1, 1, 2, 2]) * step
    table = pd.DataFrame(
        {"user": 1, "item": range(7), "rating": 3, "a": codes + 5, "b": 3 * step - codes}
    )
    for order in ["a", "b"], ["b", "a"]:
        picks = select_context(load_ratings(table[["user", "item", "rating", *order]]))
        assert picks.loc[0, ["attribute", "tied"]].tolist() == [order[0], True]


def test_the_reference_picks(real_file):
    picks = select_context(load_ratings(real_file("LDOS-CoMoDa")))
    expected = {
        "time": 55,
        "physical": 18,
        "location": 12,
        "season": 9,
        "daytype": 8,
        "interaction": 7,
    }
    assert picks["attribute"].value_counts().to_dict() == expected | {
        "decision": 5,
        "mood": 4,
        "weather": 2,
        "endEmo": 1,
    }
    assert (picks["tied"].sum(), (picks["variance"] == 0).sum()) == (91, 103)
    assert len(picks.groupby(["attribute", "value"])) == 17


def test_a_plugged_in_selector_decides_the_slices():
    ratings = load_ratings(table := random_table(0))

    def slices(choices):
        model = CPBCF(selector=lambda _: pd.DataFrame(choices)).fit(ratings)
        return {name: (list(users), rows.sum()) for name, users, rows in model.slices()}

    named = slices({"user": [1, 2], "attribute": "Place", "value": 7})
    assert named["place = 7"] == ([1, 2], (table["place"] == 7).sum())
    assert named["all ratings"] == (list(ratings.users[2:]), len(table))
    assert list(slices({"user": [1], "attribute": "place"})) == ["all ratings", "place = 1"]
    for wrong, message in [
        ({"user": [1]}, "columns user and attribute"),
        ({"user": [1, 1], "attribute": "mood"}, "one row per user"),
        ({"user": [1], "attribute": "colour"}, "not a context attribute"),
        ({"user": [1], "attribute": "mood", "value": 9}, "no value of mood"),
    ]:
        with pytest.raises(InputError, match=message):
            slices(wrong)


def corrected_eta_squared(values, rating):
    groups = [group for _, group in rating.groupby(values)]
    f, between, within = (
        stats.f_oneway(*groups).statistic,
        len(groups) - 1,
        len(rating) - len(groups),
    )
    return between * (f - 1) / (between * f + within)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("selector", "merit"),
    [
        (selectors.lowest_entropy, lambda values, _: 10 - stats.entropy(values.value_counts())),
        (
            selectors.mutual_information,
            lambda values, rating: mutual_info_score(values, rating.astype(str)),
        ),
        (selectors.association, corrected_eta_squared),
    ],
)
def test_selectors_agree_with_scipy_and_scikit_learn(selector, merit, seed):
    table = random_table(seed, rows=900, users=10)
    picks = selector(load_ratings(table)).set_index("user")["attribute"]
    for user, rows in table.groupby("user"):
        merits = {
            name: merit(*(rows[rows[name] > 0][column] for column in (name, "rating")))
            for name in CONTEXT
        }
        best = max(merits, key=merits.get)
        assert picks[user] == (best if merits[best] > 0 else None)


@pytest.mark.parametrize(
    "name", [name for name in selectors.every_selector() if "random" not in name]
)
def test_each_selector_recovers_its_kind_of_effect(name):
    habit = name.startswith("entropy")
    data = planted(40, 150, 100, habit=0.6 * habit, shift=0.6 * (not habit), seed=5)
    assert (
        selectors.every_selector()[name](data)["attribute"] == ("location" if habit else "weather")
    ).mean() > 0.85


@pytest.mark.parametrize("name", selectors.every_selector())
def test_selectors_ignore_row_order_and_the_after_viewing_emotions(name):
    table = random_table(0).assign(endEmo=lambda rows: rows["rating"])
    both_ways = (load_ratings(rows, context=[*CONTEXT, "endEmo"]) for rows in (table, table[::-1]))
    first, second = map(selectors.every_selector()[name], both_ways)
    pd.testing.assert_frame_equal(first, second)
    assert "endEmo" not in set(first["attribute"])


def test_controls_change_what_they_should_and_nothing_else():
    ratings = load_ratings(random_table(0))
    shuffled = controls.shuffled_within_users(ratings, 1)
    assert (shuffled.codes != ratings.codes).mean() > 0.3
    pd.testing.assert_frame_equal(select_context(shuffled), select_context(ratings))
    for (_, users, real), (_, _, drawn) in zip(
        CPBCF().fit(ratings).slices(), RandomSlices().fit(ratings).slices()
    ):
        assert real.sum() == drawn.sum() and (real != drawn).any()
        assert all(
            real[ratings.frame["user"] == u].sum() == drawn[ratings.frame["user"] == u].sum()
            for u in users
        )
