"""Bad input gets one message with the file, place, cause and remedy, before anything runs."""

import pandas as pd
import pytest
from helpers import random_table

from contextrec.reading import files, text
from cpbcf_command.batch.plan import plan
from cpbcf_command.command import main, parser
from cpbcf_utils import InputError, load_ratings, stand_in
from cpbcf_utils.notebook.data_files import choose_data

GOOD = random_table(0, rows=60)
WORDS = (
    GOOD.iloc[:, :3]
    .assign(place=["home", "out"] * 30, company=["alone", "partner", "kids"] * 20)
    .to_csv(index=False)
)


def with_cell(column, value, table=GOOD):
    table = table.astype({column: object})
    table.loc[3, column] = value
    return table.to_csv(index=False)


def dated(dates):
    return GOOD.iloc[:, :3].assign(date=dates * (60 // len(dates))).to_csv(index=False)


CASES = {
    "no user column": (
        GOOD.rename(columns={"user": "who"}).to_csv(index=False),
        "no user column",
        "'who'",
        "--user-column",
    ),
    "unclear column": (
        GOOD.assign(score=1).to_csv(index=False),
        "'rating' or 'score'",
        "--rating-column",
    ),
    "no header": (GOOD.to_csv(index=False, header=False), "header"),
    "one name twice": (GOOD.assign(MOOD=1).to_csv(index=False), "two columns are named 'MOOD'"),
    "word as rating": (
        with_cell("rating", "good"),
        "row 5, column 'rating': 'good' is not a number",
    ),
    "empty rating": (with_cell("rating", ""), "row 5, column 'rating': a cell with no value"),
    "infinite rating": (with_cell("rating", "1e999"), "row 5", "not a number"),
    "rows above the header": ("Title\n\n" + with_cell("rating", "x"), "row 7"),
    "missing id": (with_cell("item", " "), "row 5, column 'item'", "missing id"),
    "NA among ids": (with_cell("user", "NA"), "row 5, column 'user'", "missing id"),
    "thousands or decimals": (
        with_cell("rating", "1,234"),
        "row 5",
        "decimal comma or a thousands",
    ),
    "unlisted marker": (with_cell("mood", "n/a"), "row 5, column 'mood'", "--missing"),
    "negative in brackets": (with_cell("mood", "(1)"), "row 5, column 'mood'", "plain number"),
    "word among decimals": (
        with_cell("mood", "warm", random_table(0).assign(mood=lambda t: t.index / 8)),
        "'warm'",
    ),
    "totals": (GOOD.to_csv(index=False) + "Total,600,180,,,\n", "row 62", "totals"),
    "nan among ids": (with_cell("user", "nan"), "row 5, column 'user'", "missing id"),
    "no context": (
        GOOD.iloc[:, :3].assign(site="a").to_csv(index=False),
        "no context",
        "one value",
        "--context",
    ),
    "too few rows": (GOOD[:6].to_csv(index=False), "too few rows"),
    "equal ratings": (GOOD.assign(rating=3).to_csv(index=False), "'rating' are all equal"),
    "few relevant": (
        GOOD.loc[[*GOOD.index] * 5].assign(rating=[1, 2] * 149 + [3, 5]).to_csv(),
        "0.3%",
        "--relevant",
    ),
    "stray code": (
        with_cell("rating", 99),
        "row 5, column 'rating': '99'",
        "from 1 to 5",
        "--relevant",
    ),
    "negative code": (with_cell("rating", -9), "row 5, column 'rating': '-9'"),
    "frequent code": (GOOD.replace({"rating": {3: 99}}).to_csv(), "'99' lies far"),
    "lost cell": (WORDS + "1,2,4,partner\n", "row 62, column 'place': 'partner'", "too few cells"),
    "two lost cells": (WORDS + "1,2,4,partner\n1,3,4,partner\n", "row 62", "too few cells"),
    "cut off": (WORDS + "1,2,4,ho", "row 62, column 'place': 'ho'", "cut off"),
    "cut off in the last cell": (
        WORDS + "1,2,4,home,par",
        "row 62, column 'company': 'par'",
        "cut off",
    ),
    "units": (
        GOOD.assign(heat=[f"{n} °C" for n in range(60)]).to_csv(),
        "row 2, column 'heat'",
        "unit",
    ),
    "broken JSON": ('{"user": 1, "item": 1, "rating": 1}\n{"user": 1, "it', "row 2", "JSON"),
    "unknown form of date": (
        dated(["2024-01-13 10:00 EST", "2024-01-14 10:00 EST"]),
        "not a date in a known form",
    ),
    "empty": ("", "empty"),
    "blank": ("\n \n", "empty"),
    "header only": ("user,item,rating,mood\n", "empty"),
    "cp1252": (with_cell("mood", "gêné").encode("cp1252"), "not UTF-8", "--encoding"),
    "utf-16": (GOOD.to_csv(index=False).encode("utf-16-le"), "not UTF-8", "--encoding"),
    "extra cell": (GOOD.to_csv(index=False) + "1,2,4,5,1,1,1\n", "row 62", "beyond the header"),
    "late extra cell": (
        random_table(0, rows=300).to_csv(index=False) + "1,2,4,5,1,1,1\n",
        "row 302 has 7 cells",
    ),
    "open quote": (GOOD.to_csv(index=False) + '1,2,4,1,1,"x\n1,3,4,1,1,1\n', "quotation marks"),
    "quotes that swallow a row": (
        GOOD.to_csv(index=False) + '1,2,4,1,1,"x\n1,3,4,1,1,y"\n',
        "row 62",
        "several lines",
    ),
    "quotes that swallow a row in an unused column": (
        GOOD.assign(note="").to_csv(index=False) + '1,2,4,1,1,1,"x\n1,3,4,1,1,1,\n1,4,4,1,1,1,y"\n',
        "row 62",
        "quotation",
    ),
    "day or month": (
        dated(["01/02/2024", "03/04/2024", "05/11/2024"]),
        "row 2, column 'date'",
        "day or the month",
    ),
    "day or month with dots": (dated(["01.02.24", "03.04.24"]), "row 2", "day or the month"),
    "unusual name": (GOOD.rename(columns={"rating": "grade"}).to_csv(), "--rating-column"),
    "two date formats": (
        dated(["13/02/2024", "14/03/2024", "02/25/2024"]),
        "row 4",
        "not a date like the others",
    ),
    "two conditions": (
        "user,item,rating,t:a,t:b\n1,1,1,1,0\n1,2,3,1,1\n",
        "row 3, column 't:b'",
        "second condition",
    ),
    "not binary": (
        "user,item,rating,t:a,t:b\n1,1,1,1,0\n1,2,3,0,1\n2,2,3,2,0\n",
        "row 4",
        "neither 0 nor 1",
    ),
    "off the codebook": (
        with_cell("mood", 9, stand_in().frame),
        "row 5, column 'mood'",
        "codebook",
    ),
}


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.chdir(tmp_path)
        try:
            status = main(["run", *arguments])
        except SystemExit as stop:
            status = stop.code
        assert status == 2
        assert not (tmp_path / "runs").exists()
        return capsys.readouterr().err

    return run


@pytest.mark.parametrize("case", CASES)
def test_bad_files(tmp_path, refusal, case):
    content, *expected = CASES[case]
    (tmp_path / "mine.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    message = refusal("--data", "mine.csv")
    assert message.startswith("cpbcf: mine.csv: ") and message.count("\n") == 1
    assert all(part in message for part in expected), message


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--k 0", "k must be a whole number of 1 or more, not 0"),
        ("--k 5 ten", "not 'ten'"),
        ("--k 99999999999", "at most"),
        ("--seed -1", "seed must be"),
        ("--kk 5", "unrecognized arguments: --kk"),
        ("--only 05_evalution", "no notebook '05_evalution'"),
        ("--data absent.csv", "absent.csv: there is no such file"),
        ("--data good.csv --test absent.csv", "absent.csv: there is no such file"),
        ("--data good.csv stand-in --test good.csv", "one --data file only"),
        ("--data good.csv --context mod", "no context column 'mod'"),
        ("--data good.csv --user-column who", "no user column 'who'"),
        ("--data good.csv --timezone Mars", "--timezone 'Mars' is unknown"),
        ("--data good.csv --encoding klingon", "encoding 'klingon' is unknown"),
        ("--data good.csv --relevant nan", "relevant must be a number"),
        ("--data stand-in --context mood", "--context: there is no data file"),
        ("--data good.csv --sheet Jan", "--sheet does not apply to a text file"),
        ("--data good.csv --timezone UTC", "--timezone has no effect"),
        ("--data good.csv --user-column 9", "no user column '9'"),
        ("--data good.csv --user-column 1 --item-column 1", "named twice"),
        ("--data broken.xlsx --encoding cp1252", "--encoding does not apply to a workbook"),
        ("--data broken.xlsx", "broken.xlsx: it cannot be read"),
        ("--data broken.parquet", "broken.parquet: it cannot be read"),
    ],
)
def test_bad_arguments(tmp_path, refusal, arguments, cause):
    for name in "good.csv", "broken.xlsx", "broken.parquet":
        GOOD.to_csv(tmp_path / name, index=False)
    assert cause in refusal(*arguments.split())


def test_a_missing_named_file_is_no_reason_for_the_stand_in(refusal, monkeypatch):
    monkeypatch.setenv("CPBCF_DATA", "gone.xls")
    assert "CPBCF_DATA" in refusal()


def test_size_limits(tmp_path, monkeypatch):
    GOOD.to_csv(tmp_path / "a.csv")
    GOOD.to_parquet(tmp_path / "a.parquet")
    for limit, unit in ("MAX_ROWS", "rows"), ("MAX_COLUMNS", "columns"), ("MAX_BYTES", "bytes"):
        with monkeypatch.context() as patch:
            patch.setattr(files, limit, 5)
            for name in "a.csv", "a.parquet":
                with pytest.raises(InputError, match=f"{unit}, and the limit is 5"):
                    load_ratings(tmp_path / name)


@pytest.mark.parametrize("column", ["user", "rating"])
def test_a_workbooks_error_is_not_called_empty(tmp_path, column):
    table = GOOD.astype(object)
    table.loc[3, column] = "#DIV/0!"  # openpyxl stores this text as an error
    table.to_excel(tmp_path / "a.xlsx", index=False)
    with pytest.raises(InputError, match=f"row 5, column '{column}'.*#DIV/0!") as stop:
        load_ratings(tmp_path / "a.xlsx")
    assert "empty" not in str(stop.value)


def test_a_frames_rows_are_named_by_its_index():
    with pytest.raises(InputError, match="row b, column 'rating'"):
        load_ratings(pd.DataFrame({"user": 1, "item": 1, "rating": [1, None]}, ["a", "b"]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"like": stand_in(), "context": "mood"}, "`context` does not apply"),
        ({"like": stand_in(), "timezone": "UTC"}, "`timezone` does not apply"),
        ({"like": GOOD}, "Expected ratings"),
        ({"encoding": "cp1252"}, "`encoding` does not apply to a DataFrame"),
        ({"sheet": "Jan"}, "`sheet` does not apply to a DataFrame"),
        ({"relevant": True}, "`relevant` must be a number"),
        ({"user_column": "who"}, "as `user_column`"),
        ({"context": "rating"}, "Choose from 'time', 'place', 'mood'"),
    ],
)
def test_an_argument_that_cannot_take_effect_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        load_ratings(GOOD, **options)


def test_markers_may_be_typed_as_one_list(tmp_path):
    (tmp_path / "a.csv").write_text(with_cell("mood", "?"), encoding="utf-8")
    given = parser().parse_args(
        ["run", "--data", str(tmp_path / "a.csv"), "--only", "1", "--missing", "?,unknown"]
    )
    assert plan(given)[0].parameters["options"]["missing"] == ["?", "unknown"]


@pytest.mark.parametrize("read", [load_ratings, choose_data])
def test_a_missing_file_names_the_folder_searched(tmp_path, monkeypatch, read):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError) as refused:
        read("absent.csv")
    assert f"in the folder {tmp_path}." in str(refused.value)


@pytest.mark.parametrize("in_chunks", [False, True])
def test_a_long_row_is_refused_where_the_parser_starts_a_chunk(tmp_path, monkeypatch, in_chunks):
    if in_chunks:
        monkeypatch.setattr(text, "ONE_CHUNK", 0)
    (tmp_path / "a.csv").write_text(
        "user,item,rating,mood\n" + "1,2,3,a\n" * 131_071 + "1,2,3,a,b,c\n", encoding="utf-8"
    )
    with pytest.raises(InputError, match="row 131073 has"):
        load_ratings(tmp_path / "a.csv")
