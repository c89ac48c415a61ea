"""A researcher's own models, from a Python file that defines the dictionary MODELS."""

import importlib.util
import multiprocessing
import runpy
import sys
import sysconfig
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from joblib.externals.loky import get_reusable_executor

from contextrec.errors import InputError
from contextrec.models.plugin import as_model
from contextrec.models.wrapper import keeping_its_k

from ..locations import PACKAGES

STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
_folders_added: list[str] = []


def load_models(file: str | Path) -> dict[str, Any]:
    path = Path(file).expanduser().absolute()
    if path.suffix != ".py" or not path.is_file():
        raise InputError(f"{file}: there is no such Python file in the folder {path.parent}.")
    _start_afresh(path.parent)
    try:
        models = _imported(path).get("MODELS")
    except (Exception, SystemExit) as error:
        raise InputError(f"{file} does not run: {type(error).__name__}: {error}") from error
    names = list(models) if isinstance(models, dict) else []
    if not models or not names or not all(isinstance(name, str) for name in names):
        example = 'MODELS = {"Mine": Mine()}'
        raise InputError(f"{file} must define a dictionary of named models, such as {example}.")
    return {name: keeping_its_k(as_model(model, name)) for name, model in models.items()}


def _imported(path: Path) -> dict[str, Any]:
    """The file's names. A real import lets other processes, such as joblib's, find them too."""
    found = importlib.util.find_spec(path.stem) if path.stem.isidentifier() else None
    if found and found.origin and Path(found.origin).resolve() == path.resolve():
        return vars(importlib.import_module(path.stem))
    return runpy.run_path(str(path), run_name="own_models")  # its name is taken, as test.py's is


def _start_afresh(folder: Path) -> None:
    """Forget the user's modules, so that an edit to any of them takes effect."""
    stale = [name for name in list(sys.modules) if _is_users(name, folder)]
    for name in stale:
        bytecode = getattr(sys.modules.pop(name), "__cached__", None)
        with suppress(OSError, TypeError):  # bytecode can miss two edits within one second
            Path(bytecode).unlink()  # type: ignore[arg-type]
    sys.path[:] = [entry for entry in sys.path if entry not in _folders_added]
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
        _folders_added[:] = [str(folder)]
    importlib.invalidate_caches()
    if multiprocessing.active_children():  # joblib keeps its workers, with what they imported
        get_reusable_executor(reuse=True).shutdown()


@cache
def _imported_before_any_models() -> set[str]:
    return set(sys.modules)


def _is_users(name: str, folder: Path) -> bool:
    spec = getattr(sys.modules.get(name), "__spec__", None)
    if spec is None or name == "__main__":
        return False
    places = [spec.origin] if spec.has_location else list(spec.submodule_search_locations or [])
    if not places:
        return False
    place = Path(places[0]).absolute()
    installed = {"site-packages", "dist-packages"} & set(place.parts)
    if installed or any(map(place.is_relative_to, [*PACKAGES, STANDARD_LIBRARY])):
        return False
    is_new = name not in _imported_before_any_models()
    return (is_new or place.is_relative_to(folder)) and place.suffix not in (".so", ".pyd")
