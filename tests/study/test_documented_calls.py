"""The notebooks use only what the manual shows, and `help()` explains each model's options."""

import ast
import inspect
import re

import nbformat
import pytest
from helpers import ROOT

import cpbcf_utils
from contextrec.evaluation.trial import Trial
from contextrec.models.base import Model
from cpbcf_utils.locations import notebooks

PAGES = ["package.md", "batches.md", "notebook-calls.md"]
MANUAL = "".join((ROOT / "docs" / page).read_text("utf-8") for page in PAGES)
CODE_IN_MANUAL = " ".join(re.findall(r"```.*?```|`.*?`", MANUAL, re.DOTALL))
DOCUMENTED = set(re.findall(r"\w+", CODE_IN_MANUAL))
PUBLIC = [getattr(cpbcf_utils, name) for name in cpbcf_utils.__all__]
MODELS = [each for each in PUBLIC if inspect.isclass(each) and issubclass(each, Model)]


def names_of_ours(tree):
    """What a notebook imports from our packages, and the members that it takes from those."""
    owners = {"study", "report", "ratings", "dataset", "trial", "train"}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith(("cpbcf", "contextrec")):
            for alias in node.names:
                owners.add(alias.name)
                yield alias.name
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in owners:
            yield node.attr


@pytest.mark.parametrize("name", notebooks())
def test_a_notebook_uses_only_documented_calls(name):
    cells = nbformat.read(notebooks()[name], 4).cells
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    used = set(names_of_ours(ast.parse(code)))
    assert "open_study" in used
    assert used - DOCUMENTED - {"drop", "groupby"} == set()  # notebook 10's `train` is a DataFrame


@pytest.mark.parametrize("call", [*MODELS, cpbcf_utils.evaluate, Trial.differences])
def test_the_docstring_names_every_argument(call):
    words = set(re.findall(r"\w+", call.__doc__))
    assert set(inspect.signature(call).parameters) - {"self", "how"} <= words
