"""Which package may import which, and what each loads."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest
from helpers import PACKAGES, ROOT

LIBRARY_ALONE = """
import importlib, pkgutil, sys

for absent in "cpbcf_utils", "cpbcf_command", "IPython", "ipywidgets", "matplotlib":
    sys.modules[absent] = None  # importing it now fails

import contextrec
from contextrec import *

for module in pkgutil.walk_packages(contextrec.__path__, "contextrec."):
    importlib.import_module(module.name)
ratings = load_ratings(stand_in().frame)
print(to_latex(evaluate({"IBCF": IBCF(), "Mean": Mean()}, ratings).differences("IBCF", "Mean")))
"""


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_name(path): path for name in PACKAGES for path in (ROOT / name).rglob("*.py")}


def imported_by(name):
    """Our modules that this one imports anywhere, even inside a function or through its stub."""
    path = MODULES[name]
    package = name if path.stem == "__init__" else name.rpartition(".")[0]
    files = [file for file in (path, path.with_suffix(".pyi")) if file.is_file()]
    source = "\n".join(file.read_text("utf-8") for file in files)
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                submodule = f"{origin}.{alias.name}"
                found.add(submodule if submodule in MODULES else origin)
    return found & set(MODULES)


def printed(code):
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def loaded(code):
    return set(printed(f"{code}; import sys; print(*sys.modules)").split())


@pytest.mark.parametrize("package", PACKAGES)
def test_a_package_imports_only_those_below_it(package):
    allowed = PACKAGES[: PACKAGES.index(package) + 1]
    own = [name for name in MODULES if name.partition(".")[0] == package]
    imports = [(name, other) for name in own for other in imported_by(name)]
    upward = [(name, other) for name, other in imports if other.partition(".")[0] not in allowed]
    assert imports and not upward


def test_no_modules_import_each_other_in_a_circle():
    imports = TopologicalSorter({name: imported_by(name) for name in MODULES})
    assert set(imports.static_order()) == set(MODULES)  # a CycleError names the circle


def test_no_notebook_imports_the_command():
    notebooks = {path.name: path.read_text("utf-8") for path in ROOT.glob("notebooks/*.ipynb")}
    importing = re.compile(r"(import|from) cpbcf_command")
    assert notebooks and not [name for name, text in notebooks.items() if importing.search(text)]


def test_the_library_works_without_the_other_packages_jupyter_or_plots():
    assert "IBCF & 10 & MAE & $" in printed(LIBRARY_ALONE)


def test_the_models_load_nothing_that_only_notebooks_or_the_command_need():
    libraries = {"matplotlib", "ipywidgets", "distributed"}
    ours = {"cpbcf_command", "cpbcf_utils.notebook", "cpbcf_utils.published"}
    assert ours <= set(MODULES)
    assert not loaded("from cpbcf_utils import *") & (libraries | ours)


def test_the_help_loads_no_heavy_library():
    modules = loaded("from cpbcf_command.command import parser; parser()")
    assert not modules & {"numpy", "pandas", "papermill"}
