"""Context is found, and a column that may give the rating away stops the run with a question."""

import ast
import re

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT
from tables import load, with_columns

from contextrec.reading.description import describe
from cpbcf_utils import InputError, load_ratings


def test_roles():
    rng, steps = np.random.default_rng(0), np.arange(400)
    table = with_columns(
        400, age=steps % 5 + 20, genre=steps % 7 % 3, mood=rng.integers(1, 4, 400), one="x"
    )
    table = table.assign(
        rare=np.where(steps < 3, steps, np.nan), review=[f"r{n}" for n in steps], ref=steps * 3
    )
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


def visits(seed=0, rows=1500):
    """Restaurant ratings, with the harmless context `company`."""
    rng = np.random.default_rng(seed)
    user, item = rng.integers(60, size=rows), rng.integers(40, size=rows)
    score = 3 + rng.normal(0, 0.5, 40)[item] + rng.normal(0, 1, rows)
    table = pd.DataFrame({"user": user, "item": item, "rating": score.round().clip(1, 5)})
    return table.assign(company=rng.choice(["alone", "family"], rows)), rng


def question(table):
    with pytest.raises(InputError, match="at a correlation of") as stop:
        load_ratings(table)
    return str(stop.value)


def figure(table):
    return float(re.search(r"correlation of (\d\.\d\d)", question(table))[1])


def felt(table, rng, noise):
    return table["rating"] + rng.normal(0, noise, len(table))


@pytest.mark.parametrize("name", ["school_grade", "overall_traffic", "operating", "liked"])
def test_no_name_drops_a_column(name):
    table, rng = visits()
    table[name] = rng.integers(1, 6, len(table))
    assert load_ratings(table).context == ["company", name]


@pytest.mark.parametrize("name", ["watch_time", "mood", "weather", "q1"])
@pytest.mark.parametrize("noise", [0.15, 1.4])
def test_no_name_exempts_a_column_and_the_figure_is_its_correlation(name, noise):
    table, rng = visits()
    table[name] = 20 * felt(table, rng, noise)
    assert figure(table) == pytest.approx(table[name].corr(table["rating"]), abs=0.015)


def test_the_figure_for_labels_is_the_correlation_with_each_labels_mean():
    table, rng = visits()
    table["word"] = pd.cut(felt(table, rng, 0.8), [-9, 2, 4, 19], labels=["poor", "so-so", "good"])
    means = table.groupby("word", observed=True)["rating"].transform("mean")
    assert figure(table) == pytest.approx(means.corr(table["rating"]), abs=0.01)


LEAKS = {
    "reversed": lambda table, rng: 6 - felt(table, rng, 0.7).round(),
    "yes or no": lambda table, rng: table["rating"] >= 4,
    "shuffled codes": lambda table, rng: table["rating"].map({1: 2, 2: 5, 3: 1, 4: 4, 5: 3}),
    "high at both ends": lambda table, rng: (felt(table, rng, 0.3) - 3) ** 2,
    "heavy tail": lambda table, rng: np.exp(4 * felt(table, rng, 0.5)),
    "seldom known": lambda table, rng: felt(table, rng, 0.5).where(table.index % 50 == 0),
    "known if bad": lambda table, rng: table["company"].where(table["rating"] < 3),
    "like a clock": lambda table, rng: [f"{stars:.0f}:30" for stars in table["rating"]],
    "item's mean": lambda table, rng: table.groupby("item")["rating"].transform("mean").round(1),
    "user's mean": lambda table, rng: table.groupby("user")["rating"].transform("mean"),
    "badge": lambda table, rng: LEAKS["item's mean"](table, rng).map("tier {:.1f}".format),
}


@pytest.mark.parametrize("leak", LEAKS)
def test_either_answer_to_the_question_settles_it(leak):
    table, rng = visits()
    table["x"] = LEAKS[leak](table, rng)
    without, including = map(ast.literal_eval, re.findall(r"`context`=(\S+)", question(table)))
    ratings = load_ratings(table, context=without)
    assert ratings.source.roles["x"].startswith("left out: it follows")
    for rows in ratings, load_ratings(table[:9], like=ratings):
        assert list(rows.without_answers().frame) == ["user", "item", "company"]
    assert load_ratings(table, context=including).context == ["company", "x"]


@pytest.mark.parametrize("seed", range(20))
def test_a_sub_rating_is_never_silent_context(seed):
    table, rng = visits(seed, rows=400)
    table["food"] = felt(table, rng, 1.25).round().clip(1, 5)
    assert 0.5 < figure(table) < 0.72


@pytest.mark.parametrize("rows", [12, 30, 100])
def test_chance_seldom_raises_the_question(rows):
    questions = 0
    for seed in range(100):
        table, rng = visits(seed, rows)
        table = table.assign(place=rng.choice(list("abcdefgh"), rows), heat=rng.normal(size=rows))
        try:
            load_ratings(table)
        except InputError:
            questions += 1
    assert questions <= 4  # at most 1% for each of three columns


def test_honest_context_and_features_raise_no_question():
    table, rng = visits()
    quality = table.groupby("item")["rating"].mean()
    table["price"] = table["item"].map(quality + rng.normal(0, 0.5, 40))
    table["title"] = "Film " + table["item"].astype(str)
    table["sunny"] = felt(table, rng, 2) > 3
    columns = list(load_ratings(table).without_answers().frame)
    assert columns == ["user", "item", "company", "price", "title", "sunny"]


@pytest.mark.parametrize("form", ["https://example.org/p?id={}", "IMG_{}.JPG", "/posters/{}"])
@pytest.mark.parametrize("pictures", [5, 80])
def test_addresses_are_no_context(form, pictures):
    table, rng = visits()
    table["picture"] = list(map(form.format, rng.integers(pictures, size=len(table))))
    assert load_ratings(table).context == ["company"]


def test_free_text_in_a_small_table_is_no_context():
    table, _ = visits(rows=60)
    table["comment"] = [f"Visit {row % 50} was fine" for row in table.index]
    assert load_ratings(table).source.roles["comment"] == "left out: its words hardly repeat"


def test_features_of_a_large_table():
    table, _ = visits(rows=100_000)
    roles = load_ratings(table.assign(age=table["user"] % 7)).source.roles
    assert roles == {"company": "context", "age": "describes the user"}


def test_the_manuals_example(tmp_path):
    page = (ROOT / "docs" / "input.md").read_text("utf-8")
    ratings = load(tmp_path, re.search(r"```\n(user,.*?)```", page, re.DOTALL)[1])
    assert f"ratings.context  # {ratings.context}" in page
    role = ratings.source.roles["food_rating"]
    assert f'ratings.source.roles["food_rating"]  # {role!r}' in page


@pytest.mark.parametrize("name", ["food_rating", "Food Rating", "foodRating"])
def test_a_second_rating_is_left_out_however_weak_its_link(name):
    table = with_columns(**{name: np.arange(40) % 3, "mood": np.arange(40) // 4 % 2})
    assert load_ratings(table).context == ["mood"]
    assert load_ratings(table, context=name).context == [name]
