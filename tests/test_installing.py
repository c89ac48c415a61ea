"""The wheel, `cpbcf init`, the environments, and the package's own layout."""

import ast
import json
import re
import subprocess
import sys
import tomllib
import zipfile

from helpers import ENVIRONMENT, ROOT, cpbcf

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def names(requirements):
    return {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}


def pins(name, pattern):
    return dict(re.findall(pattern, (ROOT / name).read_text("utf-8"), re.MULTILINE))


def test_the_conda_environment_is_in_step_with_the_project():
    conda = pins("environment.yml", r"^  - ([\w-]+?)(?:-base|-core)?=(\S+)")
    extras = PROJECT["optional-dependencies"]
    assert conda.pop("python") == PROJECT["requires-python"].removeprefix(">=")
    assert set(conda) == names([*PROJECT["dependencies"], *extras["lab"], *extras["dask"], *extras["test"]])
    assert conda.items() <= set(
        re.findall(r"^([\w-]+)==(\S+)", (ROOT / "constraints.txt").read_text("utf-8"), re.MULTILINE)
    )


def test_every_lower_bound_is_one_that_is_tried():
    assert pins(".ci/oldest.txt", r"^([\w-]+)==(\S+)\.\*") == dict(
        entry.split(">=") for entry in PROJECT["dependencies"]
    )


def test_the_wheel_works_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    bundled = [json.loads(path.read_bytes()) for path in tmp_path.glob("site/cpbcf_utils/bundled/notebooks/*")]
    assert len(bundled) == 10 and not any(cell.get("outputs") for notebook in bundled for cell in notebook["cells"])
    (empty := tmp_path / "empty").mkdir()
    for arguments in ["init", "course"], ["run", "--only", "01"]:
        done = cpbcf(*arguments, cwd=empty, env=ENVIRONMENT | {"PYTHONPATH": str(tmp_path / "site")})
        assert done.returncode == 0, done.stdout + done.stderr
    assert len(list(empty.glob("course/*.ipynb"))) == 10 and list(empty.glob("runs/*/*/*/01_eda/01_means.png"))


def test_init_leaves_out_solutions_for_students_and_overwrites_nothing(tmp_path):
    cpbcf("init", "lecturer", cwd=tmp_path)
    cpbcf("init", "student", "--student", cwd=tmp_path)
    for folder, solved in ("lecturer", 10), ("student", 0):
        assert sum("<summary>Solution" in path.read_text("utf-8") for path in tmp_path.glob(f"{folder}/*")) == solved
    (mine := tmp_path / "student" / "01_eda.ipynb").write_text("my work", "utf-8")
    (lost := tmp_path / "student" / "04_cpbcf.ipynb").unlink()
    assert "01_eda.ipynb" in cpbcf("init", "student", cwd=tmp_path).stdout
    assert mine.read_text("utf-8") == "my work" and lost.is_file()


def test_the_core_and_the_help_load_nothing_that_they_do_not_need():
    def loaded(code):
        command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
        return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())

    outside = {f"cpbcf_utils.{part}" for part in ("teaching", "batch", "paper", "notebook")}
    assert not loaded("from cpbcf_utils import *") & {"matplotlib", "ipywidgets", "distributed", *outside}
    assert not loaded("from cpbcf_utils.batch.command import parser; parser()") & {"numpy", "pandas", "papermill"}


def test_imports_run_one_way():
    order = ["errors", "kernels", "data", "reading", "selectors", "models", "evaluation", "paper", "notebook"]
    allowed = {layer: set(order[:place]) for place, layer in enumerate(order)}
    allowed |= {"kernels": set(), "reading": {"errors", "data"}, "teaching": set(order), "batch": set(order)}
    for layer in "selectors", "models", "evaluation":
        allowed[layer].remove("reading")
    files = list(ROOT.glob("cpbcf_utils/*/*.py"))
    for path in files:
        imports = [node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, ast.ImportFrom)]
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


def test_the_documented_calls_run_and_the_documented_links_exist():
    page = (ROOT / "docs" / "package.md").read_text("utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), namespace := {})
    assert set(namespace["trial"].scores()["model"]) >= {"Mine", "Mine, filtered"}
    for path in [ROOT / "README.md", ROOT / "data" / "README.md", *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!http)([^)#]+)", path.read_text("utf-8")):
            assert (path.parent / link).exists(), f"{path.name}: {link}"
