"""Files as people have them give the right ratings."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from tables import load, rows_of, with_columns

from contextrec.data import comoda
from cpbcf_utils import CPBCF, InputError, load_ratings, select_context, stand_in

CLEAN = """user,item,rating,time,place
007,b,4.5,Evening,home
7,a,0,Morning,None
7,b,2,NA,home
u3,a,5,Evening,
"""
ROWS = [
    ["007", "b", 4.5, "evening", "home"],
    ["7", "a", 0, "morning", "none"],
    ["7", "b", 2, None, "home"],
    ["u3", "a", 5, "evening", None],
]
TABLE = pd.read_csv(io.StringIO(CLEAN), dtype={"user": str}, keep_default_na=False)
LOOSE = """user,item,rating,Dimension,Condition
007,b,4.5,time,Evening
007,b,4.5,place,home
7,a,0,place,None
7,a,0,Time,Morning
7,b,2,place,home
u3,a,5,time,Evening
"""
BINARY = """User, Item, Rating, time:evening, time:morning, time:na, place:home, place:none
007,b,4.5,1,0,0,1,0
7,a,0,0,1,0,0,1
7,b,2,0,0,1,1,0
u3,a,5,1,0,0,0,0
"""
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace("4.5", "4,5"),
    "quoted decimal comma": CLEAN.replace("4.5", '"4,5"'),
    "mark and line ends": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "headers": CLEAN.replace("user,item,rating,time", " User ID ,movie_id,STARS, TIME"),
    "labels": CLEAN.replace("5,Evening,\n", "5, EVENING ,null\n"),
    "empty rows": CLEAN.replace("\n7,a", "\n\n,,,,\n  \n7,a") + "\n\n",
    "title": '"Film ratings, spring"\nuser survey,,,,\n\n' + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "pandas index": TABLE.to_csv(),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing cells dropped": CLEAN.replace("Evening,\n", "Evening"),
    "spaces": CLEAN.replace(",", "   "),
    "spaces under a title": "Ratings of the spring\n" + CLEAN.replace(",", " "),
    "double colons": CLEAN.replace(",", "::"),
    "JSON Lines": TABLE.to_json(orient="records", lines=True),
    "JSON": TABLE.to_json(orient="records", indent=2),
    "a long review": CLEAN.replace("place", "place,review").replace(
        "Evening,home", "Evening,home," + "so " * 500_000
    ),
    "loose": LOOSE,
    "binary": BINARY,
}


@pytest.mark.parametrize("form", SAVED)
def test_text_files_as_people_save_them(tmp_path, form):
    assert rows_of(load(tmp_path, SAVED[form])) == ROWS


def test_workbooks_parquet_and_frames(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as workbook:
        pd.DataFrame({"About": ["A survey"]}).to_excel(workbook, sheet_name="cover")
        TABLE.to_excel(workbook, sheet_name="data", startrow=2, startcol=1)
    TABLE.to_parquet(tmp_path / "a.parquet")
    TABLE.set_index(["user", "item"]).to_parquet(tmp_path / "b.parquet")
    for data in (
        *(tmp_path / name for name in ("a.xlsx", "a.parquet", "b.parquet")),
        TABLE,
        TABLE.convert_dtypes(),
    ):
        assert rows_of(load_ratings(data)) == ROWS


def test_loading_neither_changes_nor_shares_the_callers_table():
    table = with_columns(mood=np.arange(40) % 3, age=np.arange(40) % 5 + 20).astype(
        {"rating": float}
    )
    before, ratings = table.copy(), load_ratings(table)
    pd.testing.assert_frame_equal(table, before)
    table.iloc[:, :] = 0
    assert ratings.frame[list(before)].to_numpy(float).tolist() == before.to_numpy(float).tolist()


def test_named_columns_and_encodings(tmp_path):
    text = (
        CLEAN.replace("user,item,rating", "who,what,verdict")
        .replace("home", "café")
        .replace("NA", "?")
    )
    options = {
        "user_column": "WHO",
        "item_column": "what",
        "rating_column": "verdict",
        "missing": "?",
    }
    for encoding in "cp1252", "utf-16":
        train = load(tmp_path, text, encoding=encoding, context=["Place", "time"], **options)
        assert rows_of(train) == [
            ["café" if cell == "home" else cell for cell in row] for row in ROWS
        ]
        assert rows_of(load_ratings(tmp_path / "ratings.csv", like=train)) == rows_of(train)


def test_a_loose_rating_ends_where_a_dimension_repeats(tmp_path):
    lines = [
        "1,a,4,Time,day",
        "1,a,4,Place,home",
        "1,a,4,Time,night",
        "1,a,4,Place,out",
        "1,a,3,Time,day",
    ]
    ratings = load(tmp_path, "\n".join(["userid,itemid,rating,Dimension,Condition", *lines]))
    assert rows_of(ratings) == [
        [1, "a", 4, "day", "home"],
        [1, "a", 4, "night", "out"],
        [1, "a", 3, "day", None],
    ]


def test_a_colon_alone_does_not_make_the_binary_layout(tmp_path):
    survey = load_ratings(with_columns(4, **{"Q2: alone": [0, 1, 1, 0]}))
    assert [(entry.name, entry.labels) for entry in survey.attributes] == [("Q2: alone", (0, 1))]
    test = load(
        tmp_path,
        "user,item,rating,time:morning\n7,a,3,1\n",
        "test.csv",
        like=load(tmp_path, BINARY),
    )
    assert rows_of(test) == [[7, "a", 3, "morning", None]]


def test_a_test_file_is_matched_by_label(tmp_path):
    train = load(tmp_path, CLEAN)
    test = load(
        tmp_path,
        "Item,User,Rating,TIME:morning,time:noon\na,7,3,1,0\nb,7,1,0,1\n",
        "test.csv",
        like=train,
    )
    assert rows_of(test) == [[7, "a", 3, "morning", None], [7, "b", 1, "noon", None]]
    aligned = test.aligned_with(train)
    assert train.users[aligned.user].tolist() == ["7", "7"]
    assert aligned.codes.tolist() == [[1, -1], [-1, -1]]


def test_a_test_file_takes_the_training_files_bins_and_its_reading_of_minus_one():
    steps = np.arange(40)
    train = load_ratings(with_columns(heat=steps + 0.5, slope=steps % 3 - 1, mood=steps % 3 + 1))
    test = load_ratings(with_columns(2, heat=[-90, 20.2], slope=[-1, 1], mood=[-1, 0]), like=train)
    assert [row[3:] for row in rows_of(test)] == [["up to 10.25", -1, None], ["20 to 29.75", 1, 0]]
    assert rows_of(load_ratings(train.frame[::3], like=train)) == rows_of(train)[::3]


@pytest.mark.parametrize(
    ("values", "labels"),
    [([-1, 1, 2], (1, 2)), ([-1, 0, 1], (-1, 0, 1)), ([-1, 1.5, 2], (-1, 1.5, 2))],
)
def test_minus_one_is_missing_only_among_positive_whole_numbers(values, labels):
    assert load_ratings(with_columns(39, mood=values * 13)).attributes[0].labels == labels


def test_words_are_numbered_alphabetically_and_codes_stay():
    ratings = load_ratings(with_columns(39, company=["b", "C", "a"] * 13, size=[10, 2, 7] * 13))
    assert [(entry.labels, entry.numbers) for entry in ratings.attributes] == [
        (("a", "b", "C"), (1, 2, 3)),
        ((2, 7, 10), (2, 7, 10)),
    ]


def test_look_alike_labels_match_and_grouped_numbers_are_numbers():
    spellings = ["Friend's café", "friend’s cafe\u0301", "ＦRIEND'S CAFÉ", "home"]
    assert len(load_ratings(with_columns(place=spellings * 10)).attributes[0].labels) == 2
    for written in ["1,250.5", "980"], ["1.250,5", "980"], ["1\u00a0250,5", "980"]:
        assert load_ratings(with_columns(price=written * 20)).attributes[0].labels == (980, 1250.5)


@pytest.mark.parametrize(
    ("scale", "relevant"),
    [([1, 5], 4), ([0, 5], 4), ([0.5, 5], 4), ([0, 10], 7.5), ([1, 4], 3.25), ([-1, 1], 0.5)],
)
def test_the_relevance_threshold(scale, relevant):
    assert load_ratings(with_columns(2, rating=scale)).source.relevant == relevant


def test_ids_saved_as_floats_or_too_long_for_a_float(tmp_path):
    ratings = load(
        tmp_path, "user,item,rating\n1.0,90071992547409931234,1\n2.0,90071992547409931235,2\n"
    )
    assert rows_of(ratings) == [[1, "90071992547409931234", 1], [2, "90071992547409931235", 2]]


def every_form(ratings, folder):
    words = (
        ratings.frame.rename(columns={"user": "userID", "item": "itemID"})[comoda.COLUMNS]
        .astype(object)
        .fillna(-1)
    )
    codes = words.assign(
        **{
            name: np.where(row < 0, -1, row + 1)
            for name, row in zip(ratings.context, ratings.codes)
        }
    )
    words = words.replace(
        {"partner": "My partner", "sunny": "Sunny / clear", "given": "User was given a movie"}
    )
    for kind, table in {"codes": codes, "words": words}.items():
        for mark in ",;":
            for header in True, False:
                table.to_csv(
                    path := folder / f"{kind}{ord(mark)}{header}.csv",
                    sep=mark,
                    header=header,
                    index=False,
                )
                yield path
    codes.to_excel(folder / "plain.xlsx", header=False, index=False)
    yield from (folder / "plain.xlsx", ratings.frame)


@pytest.mark.parametrize("real", [False, True])
def test_every_form_of_the_comoda_layout_is_the_same_data(tmp_path, real_file, real):
    ratings = load_ratings(real_file("LDOS-CoMoDa")) if real else stand_in()
    assert (len(ratings), len(ratings.users), len(ratings.items), len(ratings.context)) == (
        2296,
        121,
        1232,
        12,
    )
    for form in every_form(ratings, tmp_path):
        again = load_ratings(form)
        pd.testing.assert_frame_equal(again.frame, ratings.frame)
        pd.testing.assert_frame_equal(select_context(again), select_context(ratings))
        assert comoda.is_comoda(again) == real
    assert not comoda.is_comoda(load_ratings(ratings.frame.assign(rating=ratings.rating[::-1])))


def test_titles_beside_the_data_or_in_it(tmp_path):
    stand_in().frame.to_csv(tmp_path / "films.csv", index=False)
    (tmp_path / "itemsTitles.csv").write_text(
        "1,ONE,,\n2,TWO, OR THREE, OR FOUR\n3,301,302,\n", encoding="utf-8"
    )
    assert load_ratings(tmp_path / "films.csv").source.titles == {
        1: "ONE",
        2: "TWO, OR THREE, OR FOUR",
        3: "301,302",
    }
    assert load(tmp_path, CLEAN).source.titles == {}
    table = with_columns(30, mood=np.arange(30) % 2, title=[f"Film {n % 7}" for n in range(30)])
    entries = CPBCF().fit(load_ratings(table)).recommend(range(5))
    assert len(entries) and (entries["title"] == "Film " + entries["item"].astype(str)).all()


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.bz2", "a.csv.xz", "a.zip"])
def test_compressed_files(tmp_path, name):
    TABLE.to_csv(tmp_path / name, index=False)
    assert rows_of(load_ratings(tmp_path / name)) == ROWS


def test_an_archive_must_hold_one_table(tmp_path):
    TABLE.to_excel(tmp_path / "a.xlsx")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(tmp_path / "a.xlsx", "survey/a.xlsx")
        for name in "survey/README.txt", "__MACOSX/survey/._a.xlsx":
            archive.writestr(name, "about")
    assert rows_of(load_ratings(tmp_path / "a.zip")) == ROWS
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("b.csv", CLEAN)
    with pytest.raises(InputError, match="holds survey/a.xlsx, b.csv. Unpack it"):
        load_ratings(tmp_path / "a.zip")


@pytest.mark.parametrize("separator", [",", "\t", " ", "::"])
@pytest.mark.parametrize("position", [int, str])
def test_columns_by_position_in_a_file_with_no_header(tmp_path, separator, position):
    text = "10,1,5,business,x\n11,2,3,leisure,y\n".replace(",", separator)
    with pytest.raises(InputError, match="no header.*`user_column`"):
        load(tmp_path, text)
    positions = dict(
        zip(["item_column", "user_column", "rating_column", "context"], map(position, [1, 2, 3, 4]))
    )
    train = load(tmp_path, text, **positions)
    assert rows_of(train) == [[1, 10, 5, "business"], [2, 11, 3, "leisure"]]
    assert rows_of(load(tmp_path, text, like=train)) == rows_of(train)
    with pytest.raises(InputError, match="no header to match"):
        load(
            tmp_path,
            text,
            like=load(tmp_path, CLEAN, "train.csv"),
            user_column=2,
            item_column=1,
            rating_column=3,
        )


def test_a_label_that_is_a_usual_column_name_does_not_make_a_header(tmp_path):
    text = "guest,stay,verdict,trip,kind\n1,10,5,business,member\n2,11,3,leisure,new\n"
    with pytest.raises(InputError, match="no user column among 'guest', 'stay'"):
        load(tmp_path, text)
    ratings = load(tmp_path, text, user_column=1, item_column=2, rating_column=3)
    assert (len(ratings), ratings.context, ratings.source.options["rating_column"]) == (
        2,
        ["trip", "kind"],
        "verdict",
    )


def test_sheets(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as workbook:
        TABLE[:1].to_excel(workbook, sheet_name="old")
        TABLE[:2].to_excel(workbook, sheet_name="Jan", index=False)
        workbook.book.active, workbook.sheets["old"].sheet_state = 1, "hidden"
    assert rows_of(load_ratings(path)) == ROWS[:2]
    assert len(load_ratings(path, sheet="old")) == 1
    with pd.ExcelWriter(path, mode="a") as workbook:
        TABLE.iloc[2:, ::-1].rename(columns=str.upper).to_excel(
            workbook, sheet_name="2024", index=False
        )
    with pytest.raises(InputError, match="sheet 'Jan' or '2024'. Give one as `sheet`, or all"):
        load_ratings(path)
    with pytest.raises(InputError, match="no `sheet` 'Mar'. Choose from old, Jan, 2024, or all"):
        load_ratings(path, sheet="Mar")
    assert (
        rows_of(whole := load_ratings(path, sheet="all"))
        == ROWS
        == rows_of(load_ratings(path, like=whole))
    )
    assert load_ratings(path, sheet=2024).rating.tolist() == [2, 5]
    with pytest.raises(InputError, match="row 2 of sheet 'Jan', column 'time'"):
        load_ratings(path, sheet="all", rating_column="time")


def test_rows_that_omit_their_last_empty_cells_are_ordinary(tmp_path):
    table = with_columns(company=["alone", "friends"] * 20, whom=["", "Ann"] * 20, note="")
    table.loc[0, "user"], table.loc[39, "note"] = 77, "late"
    text = "\n".join(line.rstrip(",") for line in table.to_csv(index=False).splitlines())
    assert rows_of(load(tmp_path, text)) == rows_of(load_ratings(table))


def test_short_rows_may_hold_a_rare_label_or_the_next_columns_labels(tmp_path):
    table = with_columns(place=["home", "out"] * 20, alone=["yes", "no"] * 20, note="")
    table.insert(5, "tired", ["yes", "yes", "no", "no"] * 10)
    table.loc[7, "place"] = "train"
    text = "\n".join(line.rstrip(",") for line in table.to_csv(index=False).splitlines())
    assert rows_of(load(tmp_path, text)) == rows_of(load_ratings(table))


def test_a_workbooks_error_is_missing_context(tmp_path):
    with_columns(3, heat=[1.5, "#DIV/0!", 2.5]).to_excel(tmp_path / "a.xlsx")
    assert [row[3] for row in rows_of(load_ratings(tmp_path / "a.xlsx"))] == [1.5, None, 2.5]


def test_far_ratings_that_are_no_stray_codes():
    for rating, options in ([8, 9, 10] * 13 + [1], {}), ([1, 2, 3] * 13 + [40], {"relevant": 2}):
        assert load_ratings(with_columns(rating=rating), **options).rating.tolist() == rating


def test_a_file_can_be_read_like_ratings_that_came_from_no_file(tmp_path):
    train = stand_in()
    test = load(tmp_path, train.frame[:50].to_csv(index=False), like=train)
    assert rows_of(test) == rows_of(train)[:50]
