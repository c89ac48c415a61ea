"""A sample keeps whole histories and the user who was asked for, and its results name it."""

import pandas as pd
import pytest
from helpers import random_table

from cpbcf_command.batch.report import report
from cpbcf_command.batch.task import Outcome, Task
from cpbcf_utils import IBCF
from cpbcf_utils.notebook import Report, open_study

TABLE = random_table(0, rows=900, users=90, items=70)


@pytest.fixture
def file(tmp_path):
    TABLE.to_csv(tmp_path / "mine.csv", index=False)
    return tmp_path / "mine.csv"


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("limits", [{"rows": 200}, {"rows": 900, "items": 55}])
def test_a_sample_keeps_whole_histories_and_the_named_user(file, seed, limits):
    frame = open_study(file, seed=seed, user=77).sample(**limits).frame
    assert 77 in set(frame["user"]) and frame["user"].nunique() >= 5
    assert len(frame) <= limits["rows"] and frame["item"].nunique() <= limits.get("items", 70)
    assert frame["rating"].tolist() == TABLE["rating"][TABLE["user"].isin(frame["user"])].tolist()


@pytest.mark.parametrize("thinned", [False, True])
def test_a_sample_is_named_in_the_answer_the_results_and_the_terminal(
    file, tmp_path, capsys, thinned
):
    study = open_study(file)
    ratings = study.sample(rows=300 if thinned else 900)
    trial = study.evaluate({"IBCF": IBCF()}, ratings, sample=None if thinned else 100)
    Report("own", study, tmp_path).record(trial.scores())
    capsys.readouterr()
    study.say_samples()
    assert "rest on a sample" in capsys.readouterr().out
    assert set(pd.read_csv(tmp_path / "own_results.csv")["protocol"]) == {"held-out, on a sample"}
    outcome = Outcome({"own_results.csv": (tmp_path / "own_results.csv").read_bytes()}, None, {})
    assert "IBCF, on a sample" in report(
        tmp_path, {Task("a/seed-0/own", "a", "own", "", {}, {}, {}): outcome}
    )


def test_the_option_turns_every_sample_off(file):
    study = open_study(file, options={"sample": False})
    trial = study.evaluate({"IBCF": IBCF()}, study.sample(rows=100), repeats=1, sample=50, lists=3)
    whole = open_study(file).evaluate({"IBCF": IBCF()}, repeats=1)
    pd.testing.assert_frame_equal(trial.scores(), whole.scores())
    assert not study.samples
