"""A researcher's own models, from a Python file that defines the dictionary MODELS."""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..models.plugin import as_model
from ..models.wrapper import keeping_its_k


def load_models(file: str | Path) -> dict[str, Any]:
    path = Path(file).expanduser().absolute()
    specification = spec_from_file_location("own_models", path)
    if not path.is_file() or not specification or not specification.loader:
        raise InputError(f"{file}: there is no such Python file in the folder {path.parent}.")
    module = sys.modules["own_models"] = module_from_spec(specification)
    sys.path.append(str(path.parent))  # it may import the files beside it
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))  # an import could reuse stale bytecode
    except Exception as error:
        raise InputError(f"{file} does not run: {type(error).__name__}: {error}") from error
    models = getattr(module, "MODELS", None)
    if not isinstance(models, dict) or not models or not all(isinstance(name, str) for name in models):
        raise InputError(f'{file} must define a dictionary of named models, such as MODELS = {{"Mine": Mine()}}.')
    return {name: keeping_its_k(as_model(model, name)) for name, model in models.items()}
