"""Which file is used, and where the other data sets are found."""

import shutil

from tables import with_columns

from cpbcf_utils import load_ratings
from cpbcf_utils.notebook.data_files import choose_data, other_data_sets


def test_which_data_is_used(tmp_path, monkeypatch):
    (tmp_path / "project/data/Movie_DePaulMovie").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.delenv("CPBCF_DATA", raising=False)
    assert choose_data(None) is None
    for name in (
        "data/LDOS-CoMoDa.xls",
        "data/Movie_DePaulMovie/ratings.txt",
        "data/lists.csv",
        "a.csv",
        "b.csv",
    ):
        (tmp_path / "project" / name).touch()
    assert choose_data(None).name == "LDOS-CoMoDa.xls"
    assert other_data_sets(None) == {}
    monkeypatch.setenv("CPBCF_DATA", "a.csv")
    assert (choose_data(None).name, choose_data("b.csv").name, choose_data("stand-in")) == (
        "a.csv",
        "b.csv",
        None,
    )


def test_data_sets_are_found_beside_the_environments_file_and_no_namesake_hides_one(
    tmp_path, monkeypatch, real_file
):
    for name, copy in (
        ("LDOS-CoMoDa", "theirs/LDOS-CoMoDa.xls"),
        ("STS", "theirs/more/Data_STS.csv"),
    ):
        (tmp_path / copy).parent.mkdir()
        shutil.copy(real_file(name), tmp_path / copy)
    (tmp_path / "mine").mkdir()
    with_columns().to_csv(tmp_path / "mine/sts.csv")
    monkeypatch.chdir(tmp_path / "mine")
    monkeypatch.setenv("CPBCF_DATA", str(tmp_path / "theirs/LDOS-CoMoDa.xls"))
    files = other_data_sets(tmp_path / "mine/sts.csv")
    assert {name: path.name for name, path in files.items()} == {
        "LDOS-CoMoDa": "LDOS-CoMoDa.xls",
        "STS": "Data_STS.csv",
    }


def test_the_environments_file_is_found_under_any_name(tmp_path, monkeypatch, real_file):
    load_ratings(real_file("LDOS-CoMoDa")).frame.to_csv(path := tmp_path / "films.csv", index=False)
    monkeypatch.setenv("CPBCF_DATA", str(path))
    assert other_data_sets(None)["LDOS-CoMoDa"] == path
