"""Rewrite the committed results: the notebooks and figures/ from LDOS-CoMoDa, or the stand-in's stored tables.

The arguments are `stand-in` for the latter, and the numbers of the notebooks if not all are wanted.
"""

import os
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import nbformat

from contextrec.data import comoda
from contextrec.reading.titles import TITLES
from cpbcf_command.batch.plan import plan
from cpbcf_command.batch.runner import run_batch
from cpbcf_command.command import parser
from cpbcf_utils import InputError, load_ratings
from cpbcf_utils.locations import HOME, notebooks
from cpbcf_utils.notebook.data_files import DATA_SETS, STAND_IN, choose_data, other_data_sets


def committed_data() -> Path:
    path = choose_data(None)
    if path is None or not comoda.is_comoda(ratings := load_ratings(path)):
        raise InputError(
            f"the committed results are {comoda.NAME}'s. Put it in data/, or name it in CPBCF_DATA."
        )
    lacking = [name for name in DATA_SETS if name not in [comoda.NAME, *other_data_sets(path)]]
    if lacking := lacking + [TITLES] * (not ratings.source.titles):
        raise InputError(
            f"the committed results also need {', '.join(lacking)}. See data/README.md."
        )
    return path


def copy_outputs(executed: Path, committed: Path) -> None:
    """Only the outputs move, so the injected parameters and papermill's bookkeeping stay out."""
    ran, notebook = (
        {cell.id: cell for cell in nbformat.read(executed, 4).cells},
        nbformat.read(committed, 4),
    )
    for count, cell in enumerate((cell for cell in notebook.cells if cell.cell_type == "code"), 1):
        cell.update(outputs=ran[cell.id].outputs, execution_count=count)
    nbformat.write(notebook, committed)


def refresh(stand_in: bool, only: list[str], scratch: Path) -> None:
    if stand_in:  # away from data/, whose real data sets notebook 10 would find
        os.environ.pop("CPBCF_DATA", None)
        (scratch / "empty").mkdir()
        os.chdir(scratch / "empty")
    data = STAND_IN if stand_in else str(committed_data())
    chosen = ["--only", *only] if only else []
    tasks = plan(parser().parse_args(["run", "--data", data, *chosen]))
    # These ids are public, and the stored outputs must match a run in JupyterLab.
    tasks = [replace(task, number_users=False) for task in tasks]
    batch = run_batch(tasks, scratch / "runs")
    if batch.failures:
        raise InputError("a notebook failed, so nothing was rewritten.")
    target, suffixes = (
        (HOME / "tests" / "stand_in", [".csv"])
        if stand_in
        else (HOME / "figures", [".csv", ".png"])
    )
    target.mkdir(exist_ok=True)
    for folder in batch.folder.glob("*/seed-*/*/"):
        for suffix in suffixes:
            for stale in target.glob(f"{folder.name[:2]}_*{suffix}"):
                stale.unlink()
            for made in folder.glob(f"*{suffix}"):
                shutil.copy(made, target)
        if not stand_in:
            copy_outputs(folder / f"{folder.name}.ipynb", notebooks()[folder.name])
    print(f"\nRewrote {target}" + " and the notebooks" * (not stand_in))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        try:
            refresh(
                STAND_IN in sys.argv,
                [name for name in sys.argv[1:] if name != STAND_IN],
                Path(folder),
            )
        except InputError as error:
            sys.exit(f"Not refreshed: {error}")
