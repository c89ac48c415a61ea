"""Check a committed notebook with nbval only where every input of its committed run is present."""

import os
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parent
NEEDS = {
    "04": ["itemsTitles.csv"],
    "09": ["itemsTitles.csv"],
    "10": ["DePaulMovie", "STS", "TripAdvisor"],
}


def pytest_configure(config):
    from cpbcf_utils import InputError
    from cpbcf_utils.notebook.data_files import choose_data

    config.option.nbval_sanitize_with = str(ROOT / "tests" / "sanitise.cfg")
    if hasattr(config, "workerinput"):  # the workers already use every core
        os.environ.setdefault("OMP_NUM_THREADS", "1")
    try:
        if path := choose_data(None):  # nbval's kernels start in another folder
            os.environ["CPBCF_DATA"] = str(path.absolute())
    except InputError as error:
        raise pytest.UsageError(str(error)) from None


@cache
def at_hand():
    from contextrec.data.comoda import is_comoda
    from contextrec.reading.titles import TITLES
    from cpbcf_utils import load_ratings
    from cpbcf_utils.notebook.data_files import choose_data, other_data_sets

    main = choose_data(None)
    files = other_data_sets(main)
    if main and is_comoda(ratings := load_ratings(main)):
        return (
            files
            | {"LDOS-CoMoDa": main}
            | ({TITLES: main.with_name(TITLES)} if ratings.source.titles else {})
        )
    return {name: path for name, path in files.items() if name != "LDOS-CoMoDa"}


def lacking(names):
    absent = [name for name in names if name not in at_hand()]
    return f"needs {', '.join(absent)} (see data/README.md)" if absent else None


@pytest.fixture(scope="session")
def real_file():
    """The path of a real data file by name, or of a committed notebook's main input by its number; else a skip."""

    def find(name):
        names = ["LDOS-CoMoDa", *NEEDS.get(name, [])] if name.isdecimal() else [name]
        if reason := lacking(names):
            pytest.skip(reason)
        return at_hand()[names[0]].absolute()

    return find


def pytest_collection_modifyitems(items):
    for item in items:
        committed = item.path.parent == ROOT / "notebooks"
        if committed and (reason := lacking(["LDOS-CoMoDa", *NEEDS.get(item.path.name[:2], [])])):
            item.add_marker(
                pytest.mark.skip(reason=f"the strict check of {item.path.name} {reason}")
            )


def pytest_runtest_setup(item):
    if item.path.suffix == ".ipynb" and item.cell.execution_count is None:
        pytest.fail(
            "This cell has no stored output to check, and nbval would pass it. Run make refresh."
        )
