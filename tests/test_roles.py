"""Context is found, and a column that gives the rating away is neither context nor a feature."""

import numpy as np
import pandas as pd
import pytest
from tables import with_columns

from cpbcf_utils import load_ratings
from cpbcf_utils.reading.inputs import describe


def test_roles():
    rng, steps = np.random.default_rng(0), np.arange(400)
    table = with_columns(400, age=steps % 5 + 20, genre=steps % 7 % 3, mood=rng.integers(1, 4, 400), one="x")
    table = table.assign(rare=np.where(steps < 3, steps, np.nan), review=[f"r{n}" for n in steps], ref=steps * 3)
    table = table.assign(day=pd.date_range("2020-01-01", periods=400), heat=rng.normal(size=400))
    table.loc[5, "age"] = 900
    ratings = load_ratings(table)
    assert ratings.source.roles == {
        "age": "describes the user",
        "genre": "describes the item",
        "mood": "context",
        "one": "left out: one value",
        "rare": "left out: known in under 1% of the rows",
        "review": "left out: over 100 values",
        "ref": "left out: over 100 values",
        "day": "date",
        "heat": "context",
    }
    assert np.bincount(ratings.codes[1]).tolist() == [100] * 4
    assert "Left out: over 100 values: review, ref." in describe(ratings)
    assert set(ratings.frame) == set(table)


def visits(effect=0.0, rows=1500):
    """Restaurant ratings, which `c1` moves up or down by `effect`."""
    rng = np.random.default_rng(0)
    user, item, situation = rng.integers(60, size=rows), rng.integers(40, size=rows), rng.integers(2, size=rows)
    score = 3 + rng.normal(0, 0.5, 40)[item] + effect * (2 * situation - 1) + rng.normal(0, 0.7, rows)
    table = pd.DataFrame({"user": user, "item": item, "rating": score.round().clip(1, 5)})
    return table.assign(c1=np.array(["a", "b"])[situation]), rng


VERDICTS = "food_rating ServiceScore rating_value foodrating Liked would_return visitAgain review_length helpful_votes"
VERDICTS += " review_scores_location wait_time_rating mood_after recommend"
SITUATIONS = "operating_system mood_score review_device recommended_by preview return_trip after_work service location"


@pytest.mark.parametrize("name", [*VERDICTS.split(), *SITUATIONS.split()])
def test_a_name_alone_can_show_a_verdict(name):
    table, rng = visits()
    table[name] = rng.integers(1, 6, len(table))
    ratings = load_ratings(table)
    verdict = name in VERDICTS.split()
    assert ratings.context == (["c1"] if verdict else ["c1", name])
    assert ratings.source.roles[name].startswith("left out: its name") == verdict
    assert load_ratings(table, context=name).context == [name]


def test_values_show_a_verdict_under_any_name():
    table, rng = visits()

    def felt(noise):
        return table["rating"] + rng.normal(0, noise, len(table))

    verdicts = {
        "q1": felt(0.9).round().clip(1, 5),
        "q2": table["rating"] >= 4,
        "q3": np.where(felt(0.6) > 3.2, "good", "bad"),
        "q4": (20 * felt(0.5)).round(1),
        "q5": 6 - felt(0.7).round().clip(1, 5),
        "location": felt(1.8).round().clip(1, 5),
    }
    ratings = load_ratings(table.assign(**verdicts))
    assert ratings.context == ["c1"]
    assert all("follows the rating" in ratings.source.roles[name] for name in verdicts)


@pytest.mark.parametrize("effect", [0.5, 1, 1.3])
def test_context_with_a_strong_effect_stays_context(effect):
    table, rng = visits(effect)
    table["mood"] = (table["rating"] + rng.normal(0, 1, len(table))).round().clip(1, 5)
    assert load_ratings(table).context == ["c1", "mood"]


def test_an_average_of_the_ratings_is_no_feature():
    table, rng = visits()
    item_mean, user_mean = (table.groupby(owner)["rating"].transform("mean") for owner in ("item", "user"))
    table = table.assign(average_rating=rng.random(40)[table["item"]], x1=item_mean.round(1), x2=user_mean)
    table = table.assign(price=rng.random(40)[table["item"]], content_rating=table["item"] % 3)
    assert list(load_ratings(table).without_answers().frame) == ["user", "item", "c1", "price", "content_rating"]


def test_features_of_a_large_table():
    table, _ = visits(rows=100_000)
    roles = load_ratings(table.assign(age=table["user"] % 7)).source.roles
    assert roles == {"c1": "context", "age": "describes the user"}
