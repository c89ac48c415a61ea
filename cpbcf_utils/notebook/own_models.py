"""A researcher's own models, from a Python file that defines the dictionary MODELS."""

import importlib.util
import multiprocessing
import runpy
import sys
import sysconfig
from contextlib import chdir, suppress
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
    """Run the file afresh, and return its MODELS as models that the study can score."""
    path = Path(file).expanduser().absolute()
    if path.suffix != ".py" or not path.is_file():
        raise InputError(f"{file}: there is no such Python file in the folder {path.parent}.")
    _start_afresh(path.parent)
    try:
        models = _imported(path).get("MODELS")
    except (Exception, SystemExit) as error:
        raise InputError(f"{file} does not run: {type(error).__name__}: {error}") from error
    has_names = isinstance(models, dict) and all(isinstance(name, str) for name in models)
    if not models or not has_names:
        example = 'MODELS = {"Mine": Mine()}'
        raise InputError(f"{file} must define a dictionary of named models, such as {example}.")
    return {name: keeping_its_k(as_model(model, name)) for name, model in models.items()}


def load_models_in_their_folder(file: str | Path) -> dict[str, Any]:
    """As a batch loads them, so that the file finds its neighbours by a relative path."""
    path = Path(file).expanduser().absolute()
    with chdir(path.parent if path.is_file() else Path()):
        return load_models(path)


def _imported(path: Path) -> dict[str, Any]:
    """Return the file's names. A real import lets joblib's processes find them too."""
    found = importlib.util.find_spec(path.stem) if path.stem.isidentifier() else None
    if found and found.origin and Path(found.origin).resolve() == path.resolve():
        return vars(importlib.import_module(path.stem))
    return runpy.run_path(str(path), run_name="own_models")  # its name is taken, as test.py's is


def _start_afresh(folder: Path) -> None:
    """Forget the user's modules, so that an edit to any of them takes effect."""
    stale = [name for name in list(sys.modules) if _is_users(name, folder)]
    for name in stale:
        module = sys.modules.pop(name)
        bytecode = getattr(module, "__cached__", None)
        if bytecode:  # it can miss two edits within one second
            with suppress(OSError):
                Path(bytecode).unlink()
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
    """Tell whether an imported module is the user's own, and can be imported again."""
    spec = getattr(sys.modules.get(name), "__spec__", None)
    if spec is None or name == "__main__":
        return False
    places = [spec.origin] if spec.has_location else list(spec.submodule_search_locations or [])
    if not places:
        return False
    place = Path(places[0]).absolute()
    is_installed = "site-packages" in place.parts or "dist-packages" in place.parts
    is_library = any(place.is_relative_to(home) for home in [*PACKAGES, STANDARD_LIBRARY])
    if is_installed or is_library:
        return False
    is_new = name not in _imported_before_any_models()
    is_compiled = place.suffix in (".so", ".pyd")
    return (is_new or place.is_relative_to(folder)) and not is_compiled
