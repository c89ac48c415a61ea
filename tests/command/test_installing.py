"""The wheel, `cpbcf init`, the environments, and the package's own layout."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
from helpers import ENVIRONMENT, ROOT, cpbcf
from packaging.requirements import Requirement

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
PROJECT = PYPROJECT["project"]
NOTEBOOKS = list(ROOT.glob("notebooks/*.ipynb"))
COUNT = len(NOTEBOOKS)


def names(requirements):
    return {Requirement(requirement).name for requirement in requirements}


def applying(requirements, python="3.11", system="linux", machine="x86_64"):
    where = {"python_version": python, "python_full_version": f"{python}.9"}
    where |= {"sys_platform": system, "platform_machine": machine}
    return [
        entry
        for entry in map(Requirement, requirements)
        if not entry.marker or entry.marker.evaluate(where)
    ]


def pinned(*platform):
    lines = re.findall(r"^\w.*", (ROOT / "constraints.txt").read_text("utf-8"), re.MULTILINE)
    return [
        (entry.name, str(entry.specifier).removeprefix("=="))
        for entry in applying(lines, *platform)
    ]


def pins(name, pattern):
    return dict(re.findall(pattern, (ROOT / name).read_text("utf-8"), re.MULTILINE))


def test_the_conda_environment_is_in_step_with_the_project():
    conda = pins("environment.yml", r"^  - ([\w-]+?)(?:-base|-core)?=(\S+)")
    extras = PROJECT["optional-dependencies"]
    assert conda.pop("python") == PROJECT["requires-python"].removeprefix(">=")
    assert set(conda) == names(
        [*PROJECT["dependencies"], *extras["lab"], *extras["dask"], *extras["test"]]
    )
    assert conda.items() <= set(pinned())


def test_every_lower_bound_is_one_that_is_tried():
    bounds = {
        entry.name: str(entry.specifier).removeprefix(">=")
        for entry in applying(PROJECT["dependencies"])
    }
    assert pins(".ci/oldest.txt", r"^([\w-]+)==(\S+)\.\*") == bounds


@pytest.mark.parametrize(
    "platform",
    [
        ("3.11", "linux"),
        ("3.15", "linux"),
        ("3.15", "darwin", "arm64"),
        ("3.13", "darwin", "x86_64"),
    ],
)
def test_each_platform_has_one_pin_within_the_bounds_of_its_wheels(platform):
    versions = dict(pinned(*platform))
    assert len(versions) == len(pinned(*platform))
    for entry in applying(
        [*PROJECT["dependencies"], *PYPROJECT["tool"]["uv"]["constraint-dependencies"]], *platform
    ):
        assert versions[entry.name] in entry.specifier, entry


@pytest.mark.skipif(os.name != "posix" or not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize(
    "system, installed, first_line",
    [
        ("Linux", {"python3": 15}, "python3 -m venv"),
        ("Linux", {"python3": 16, "python3.12": 12}, "python3.12 -m venv"),
        ("Darwin", {"python3": 14, "python3.14": 14, "python3.13": 13}, "python3.13 -m venv"),
        ("Darwin", {"python3": 14}, "(on an Intel Mac, 3.11 to 3.13) is needed"),
        ("Linux", {"python3": 10}, "Python 3.11 to 3.15"),
        ("Linux", {"python3": 12, ".venv/bin/python": 16}, "Delete .venv"),
    ],
)
def test_make_takes_a_python_that_has_wheels_or_says_which_is_needed(
    tmp_path, system, installed, first_line
):
    for name in "Makefile", "pyproject.toml", "constraints.txt":
        shutil.copy(ROOT / name, tmp_path)
    for name, minor in installed.items():
        (python := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pretend = f"import platform, sys; sys.version_info = (3, {minor}); platform.system = lambda: '{system}'"
        python.write_text(
            f'#!/bin/sh\nexec "{sys.executable}" -c "{pretend}; platform.machine = lambda: \'x86_64\'; $2"',
            "utf-8",
        )
        python.chmod(0o755)
    command = [shutil.which("make"), "--dry-run", "study"]
    done = subprocess.run(
        command, cwd=tmp_path, env={"PATH": str(tmp_path)}, capture_output=True, text=True
    )
    assert first_line in (done.stdout + done.stderr).splitlines()[0]
    assert (done.returncode == 0) == first_line.endswith("-m venv")


def test_the_wheel_works_outside_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    bundled = [
        json.loads(path.read_bytes())
        for path in tmp_path.glob("site/cpbcf_utils/bundled/notebooks/*")
    ]
    assert len(bundled) == COUNT and not any(
        cell.get("outputs") for notebook in bundled for cell in notebook["cells"]
    )
    (empty := tmp_path / "empty").mkdir()
    for arguments in ["init", "course"], ["run", "--only", "01"]:
        done = cpbcf(
            *arguments, cwd=empty, env=ENVIRONMENT | {"PYTHONPATH": str(tmp_path / "site")}
        )
        assert done.returncode == 0, done.stdout + done.stderr
    assert len(list(empty.glob("course/*.ipynb"))) == COUNT and list(
        empty.glob("runs/*/*/*/01_eda/01_means.png")
    )


def test_init_leaves_out_solutions_for_students_and_overwrites_nothing(tmp_path):
    cpbcf("init", "lecturer", cwd=tmp_path)
    cpbcf("init", "student", "--student", cwd=tmp_path)
    for folder, solved in (
        ("lecturer", sum("<summary>Solution" in path.read_text("utf-8") for path in NOTEBOOKS)),
        ("student", 0),
    ):
        assert (
            sum(
                "<summary>Solution" in path.read_text("utf-8")
                for path in tmp_path.glob(f"{folder}/*")
            )
            == solved
        )
    (mine := tmp_path / "student" / "01_eda.ipynb").write_text("my work", "utf-8")
    (lost := tmp_path / "student" / "04_cpbcf.ipynb").unlink()
    assert "01_eda.ipynb" in cpbcf("init", "student", cwd=tmp_path).stdout
    assert mine.read_text("utf-8") == "my work" and lost.is_file()


def test_the_core_and_the_help_load_nothing_that_they_do_not_need():
    def loaded(code):
        command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
        return set(
            subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
        )

    outside = {f"cpbcf_utils.{part}" for part in ("teaching", "batch", "paper", "notebook")}
    assert not loaded("from cpbcf_utils import *") & {
        "matplotlib",
        "ipywidgets",
        "distributed",
        *outside,
    }
    assert not loaded("from cpbcf_utils.batch.command import parser; parser()") & {
        "numpy",
        "pandas",
        "papermill",
    }


def test_imports_run_one_way():
    order = [
        "errors",
        "kernels",
        "data",
        "reading",
        "selectors",
        "models",
        "evaluation",
        "paper",
        "notebook",
    ]
    allowed = {layer: set(order[:place]) for place, layer in enumerate(order)}
    allowed |= {"kernels": set(), "reading": {"errors", "data"}, "teaching": set(order)}
    allowed["batch"] = {*order, "teaching"}
    for layer in "selectors", "models", "evaluation":
        allowed[layer].remove("reading")
    files = list(ROOT.glob("cpbcf_utils/*/*.py"))
    for path in files:
        imports = [
            node
            for node in ast.walk(ast.parse(path.read_text("utf-8")))
            if isinstance(node, ast.ImportFrom)
        ]
        used = {node.module.partition(".")[0] for node in imports if node.level == 2}
        assert used <= allowed[path.parent.name], path
    assert {path.parent.name for path in files} == set(allowed) - {"errors"}


def test_refresh_refuses_other_data():
    done = subprocess.run(
        [sys.executable, "scripts/refresh.py"],
        cwd=ROOT,
        env=ENVIRONMENT | {"CPBCF_DATA": "stand-in"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "Not refreshed" in done.stderr


def test_the_documented_links_exist():
    for path in [ROOT / "README.md", ROOT / "data" / "README.md", *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!http)([^)#]+)", path.read_text("utf-8")):
            assert (path.parent / link).exists(), f"{path.name}: {link}"
