"""The line that the reader offers can be pasted where its question was asked."""

import ast
import re
import shlex

import pytest
from helpers import random_table

from cpbcf_command.batch.plan import plan
from cpbcf_command.command import main, parser
from cpbcf_utils import InputError
from cpbcf_utils.notebook import open_study

HARMLESS = ["time", "place", "mood"]
CHOICES = [HARMLESS, [*HARMLESS, "guest's tip"]]


@pytest.fixture
def file(tmp_path):
    table = random_table(0)
    table["guest's tip"] = 2 * table["rating"]
    table.to_csv(tmp_path / "tips.csv", index=False)
    return str(tmp_path / "tips.csv")


def test_the_command_offers_flags(file, capsys):
    command = ["run", "--data", file, "--only", "01"]
    assert main(command) == 2
    offers = re.findall(r"(--context .*?) (?:to leave|if they)", capsys.readouterr().err)
    tasks = [plan(parser().parse_args(command + shlex.split(offer)))[0] for offer in offers]
    assert [task.parameters["options"]["context"] for task in tasks] == CHOICES


def test_a_notebook_offers_options(file):
    with pytest.raises(InputError) as question:
        open_study(file)
    offers = re.findall(r"options = (\{.*?\})", str(question.value))
    studies = [open_study(file, options=ast.literal_eval(offer)) for offer in offers]
    assert [study.ratings.context for study in studies] == CHOICES
