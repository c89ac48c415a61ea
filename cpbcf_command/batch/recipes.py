"""What a batch knows of a notebook before it runs it: its parameters, and the code beside it."""

import ast
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import nbformat

from contextrec.errors import InputError
from cpbcf_utils.locations import PACKAGES, notebooks
from cpbcf_utils.notebook.choices import TAKE_ONE_K, options_of
from cpbcf_utils.notebook.parameters import assigned, parsed

from ..classroom.copies import clean_notebook
from .task import UserCode


class Recipe(NamedTuple):
    name: str
    source: str
    defaults: dict[str, Any]  # of the names in its parameters cell
    code: UserCode | None  # None for one of our own notebooks, where the package keeps it

    @property
    def options(self) -> list[str]:
        if "options" not in self.defaults:
            return []
        return options_of(self.name if self.name in notebooks() else None)

    @property
    def takes(self) -> list[str]:
        return [*self.defaults, *self.options]

    @property
    def takes_all_ks(self) -> bool:
        if self.name in notebooks():
            return self.name not in TAKE_ONE_K
        return isinstance(self.defaults["k"], list)

    def parameters(self, values: dict[str, Any]) -> dict[str, Any]:
        """What papermill injects. Options join those that the notebook already has."""
        parameters = {name: value for name, value in values.items() if name in self.defaults}
        options = {name: value for name, value in values.items() if name in self.options}
        if not options:
            return parameters
        written = self.defaults["options"] or {}
        if not isinstance(written, dict):
            advice = "Write it out with plain values, as in options = {}."
            raise InputError(f"The batch cannot add to options in {self.name}. {advice}")
        return parameters | {"options": written | options}


def typed(text: str, default: Any) -> Any:
    """A value from the command line: a number, True, False, None or a list, or else text."""
    if not isinstance(default, str):
        with suppress(ValueError, SyntaxError, TypeError):
            python = {"true": "True", "false": "False"}.get(text.lower(), text)
            return json.loads(json.dumps(ast.literal_eval(python)))
    return text


def read_recipe(path: Path) -> Recipe:
    try:
        source = clean_notebook(path)
        cells = [cell for cell in nbformat.reads(source, 4).cells if cell.cell_type == "code"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} cannot be read as a notebook ({error}).") from None
    tagged = [cell for cell in cells if "parameters" in cell.metadata.get("tags", [])]
    defaults = assigned(tagged[0].source) if tagged else {}
    is_ours = path in notebooks().values()
    code = None if is_ours else user_code(path.parent, [cell.source for cell in cells])
    return Recipe(path.stem, source, defaults, code)


def user_code(folder: Path, texts: list[str]) -> UserCode:
    """The modules in `folder` that these texts import, directly or through each other."""
    modules: dict[str, bytes] = {}
    waiting = [(text, Path()) for text in texts]
    while waiting:
        for stem in _imported(*waiting.pop()):
            for file in Path(f"{stem}.py"), stem / "__init__.py":
                if file.as_posix() not in modules and (folder / file).is_file():
                    content = modules[file.as_posix()] = (folder / file).read_bytes()
                    waiting.append((content.decode("utf-8-sig", "replace"), file.parent))
    return UserCode(folder, modules)


def _imported(text: str, package: Path) -> Iterator[Path]:
    """Where each import would lie, as `a` and `a/b` for `import a.b`."""
    for node in ast.walk(parsed(text)):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        start: list[str] = []
        if isinstance(node, ast.ImportFrom):
            above = [package, *package.parents][node.level - 1 : node.level] if node.level else []
            start = [*Path(*above).parts, *(node.module.split(".") if node.module else [])]
        for alias in node.names:
            parts = [*start, *alias.name.split(".")]
            if parts[0] not in [package.name for package in PACKAGES]:
                yield from accumulate(map(Path, parts), Path.joinpath)
