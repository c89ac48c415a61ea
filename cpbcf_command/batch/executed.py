"""An executed notebook: the failures that papermill misses, and its tidying for others to read."""

import json
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from papermill.translators import PythonTranslator

from cpbcf_utils.notebook.choices import OPTIONS
from cpbcf_utils.notebook.data_files import STAND_IN
from cpbcf_utils.notebook.formats import setting_text
from cpbcf_utils.notebook.parameters import as_list
from cpbcf_utils.notebook.widgets import WIDGET_VIEW

from .task import ADD_OPTIONS

PRINTED = 10_000  # characters that are kept at each end of what a cell prints


def early_exit(notebook: NotebookNode) -> str | None:
    """Return an error if a cell called sys.exit(), which papermill takes for success."""
    for cell in notebook.cells:
        if any(output.get("ename") == "SystemExit" for output in cell.get("outputs", [])):
            return f"cell In [{cell.execution_count}]: sys.exit() stopped the notebook early."
    return None


def ignored_parameters(parameters: dict[str, Any], log: Path, working: Path) -> str | None:
    """Return an error if the notebook opened studies, but none with the task's data and options."""
    if not log.is_file():
        return None
    asked = _asked_of_study(parameters, working)
    missed_by_study = []
    for line in log.read_text(encoding="utf-8").splitlines():
        used = json.loads(line)
        missed_by_study.append([name for name in asked if not _same(asked[name], used.get(name))])
    missed = min(missed_by_study, key=len)
    if not missed:
        return None
    advice = "Call open_study with its parameter data." if "data" in missed else ADD_OPTIONS
    return f"the notebook's study did not use the {', '.join(missed)} asked for. {advice}"


def _asked_of_study(parameters: dict[str, Any], working: Path) -> dict[str, Any]:
    """Return the data and the options in the form in which a study logs them."""
    asked = {name: value for name, value in parameters.items() if name in ("data", *OPTIONS)}
    asked |= parameters.get("options", {})
    if asked.get("data") == STAND_IN:
        asked["data"] = None
    elif "data" in asked:
        asked["data"] = str((working / asked["data"]).resolve())
    return asked


def _same(asked: Any, used: Any) -> bool:
    return setting_text(as_list(asked)) == setting_text(as_list(used))


def tidy(notebook: NotebookNode, parameters: dict[str, Any]) -> None:
    """Remove this machine's paths, and leave only the still images of widgets."""
    notebook.metadata.pop("widgets", None)
    notebook.metadata.pop("papermill", None)
    for cell in notebook.cells:
        if "injected-parameters" in cell.metadata.get("tags", []):
            cell.source = PythonTranslator.codify(parameters)
        for output in cell.get("outputs", []):
            output.get("data", {}).pop(WIDGET_VIEW, None)
        _shorten(cell, "stdout")
        _shorten(cell, "stderr")


def _shorten(cell: NotebookNode, stream: str) -> None:
    outputs = cell.get("outputs", [])
    pieces = [output for output in outputs if output.get("name") == stream]
    text = "".join(piece.text for piece in pieces)
    left_out = len(text) - 2 * PRINTED
    if left_out <= 0:
        return
    note = f"\n[The batch left out {left_out:,} characters here.]\n"
    first = pieces[0]
    first.text = text[:PRINTED] + note + text[-PRINTED:]
    cell.outputs = [output for output in outputs if output is first or output.get("name") != stream]
