"""One execution of a notebook checks both its stored outputs, by nbval, and its stored tables."""

import shutil
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from nbval.plugin import IPyNbCell, IPyNbFile

UNNUMBERED = {"reconstruction": "07", "claims": "13"}


def tables_of(notebook, folder):
    """The tables in `folder` that the notebook of this name writes."""
    return [
        path
        for path in sorted(folder.glob("*.csv"))
        if UNNUMBERED.get(path.stem, path.name[:2]) == notebook[:2]
    ]


def assert_same_table(made, stored):
    """To the three decimals that are shown, and apart from times."""
    ours = pd.read_csv(made).filter(regex="^(?!.*seconds)")
    theirs = pd.read_csv(stored).filter(regex="^(?!.*seconds)")
    pd.testing.assert_frame_equal(ours, theirs, rtol=0, atol=5e-4, obj=stored.name)


class StoredNotebook(IPyNbFile):
    """nbval's test of each cell, with `out` set, and then a test of what the cells saved there."""

    def __init__(self, *, tables, **options):
        super().__init__(**options)
        self.tables = tables

    def get_sanitize_files(self):
        return [Path(__file__).with_name("sanitise.cfg")]

    def collect(self):
        for test in super().collect():
            yield StoredCell.from_parent(
                self, name=test.name, cell_num=test.cell_num, cell=test.cell, options=test.options
            )
        yield pytest.Function.from_parent(self, name="tables", callobj=self.compare_tables)

    def setup(self):
        self.out = Path(tempfile.mkdtemp())
        for cell in self.nb.cells:
            if {"parameters", "injected-parameters"} & set(cell.metadata.get("tags", [])):
                cell.source += f"\nout = {str(self.out)!r}"
        super().setup()

    def teardown(self):
        super().teardown()
        shutil.rmtree(self.out)

    def compare_tables(self):
        stored = tables_of(self.path.name, self.tables)
        made = sorted(path.name for path in self.out.glob("*.csv"))
        assert stored and made == [path.name for path in stored]
        for path in stored:
            assert_same_table(self.out / path.name, path)


class StoredCell(IPyNbCell):
    def setup(self):
        if self.cell.execution_count is None:
            pytest.fail("This cell was never run, and nbval would pass it. Run make refresh.")
        super().setup()
