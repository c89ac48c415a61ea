"""A public data set is known by its content."""

import pytest
from tables import load, with_columns

from cpbcf_utils import load_ratings


@pytest.mark.parametrize(
    ("name", "rows", "context"),
    [("DePaulMovie", 5043, 3), ("STS", 2534, 14), ("TripAdvisor", 14175, 1)],
)
def test_the_other_real_data_sets(real_file, name, rows, context):
    ratings = load_ratings(real_file(name))
    assert (len(ratings), len(ratings.context)) == (rows, context)
    assert not any("follows" in role for role in ratings.source.roles.values())


@pytest.mark.parametrize("name", ["DePaulMovie", "STS", "TripAdvisor"])
def test_a_public_data_set_is_known_by_its_content(tmp_path, real_file, name):
    header, *rows = real_file(name).read_text(encoding="utf-8").splitlines()
    assert load(tmp_path, "\n".join([header, *rows[::-1]]), "mine.csv").source.name == name
    assert (
        load(tmp_path, "\n".join([header, rows[-1], *rows[1:]]), f"{name}.csv").source.name
        == f"{name}.csv"
    )


def test_a_file_of_ones_own_keeps_its_name(tmp_path):
    assert load(tmp_path, with_columns().to_csv(), "sts.csv").source.name == "sts.csv"
