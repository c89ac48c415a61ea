"""What a batch knows of a notebook before it runs it: its parameters, and the local code that it imports."""

import ast
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
from papermill.translators import PythonTranslator

from ..errors import InputError
from ..notebook import choices
from ..reading.inputs import READING_OPTIONS
from .copies import clean_notebook


class Recipe(NamedTuple):
    name: str
    source: str
    defaults: dict[str, str]  # of every parameter that it takes, as Python text
    modules: dict[str, bytes]

    def value(self, name: str, text: str) -> Any:
        """A value from the command line, as a number, True, False, None or a list unless the default is text."""
        if name != "user" and not self.defaults[name].startswith(("'", '"')):
            with suppress(ValueError, SyntaxError, TypeError):
                return json.loads(json.dumps(ast.literal_eval({"true": "True", "false": "False"}.get(text, text))))
        return text


def read_recipe(path: Path) -> Recipe:
    try:
        source = clean_notebook(path)
        code = [cell for cell in nbformat.reads(source, 4).cells if cell.cell_type == "code"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} cannot be read as a notebook ({error}).") from None
    text, defaults = "\n".join(cell.source for cell in code), dict[str, str]()
    if "open_study(" in text:
        defaults |= dict.fromkeys([*READING_OPTIONS, "test"], "None")
    if call := re.search(r"refuse_other_parameters\((.*?)\)", text, re.DOTALL):
        groups = [name for group in re.findall(r"\*(\w+)", call[1]) for name in getattr(choices, group, ())]
        defaults |= {name: repr(choices.DEFAULTS.get(name)) for name in [*re.findall(r'"(\w+)"', call[1]), *groups]}
    for cell in [cell for cell in code if "parameters" in cell.metadata.get("tags", [])][:1]:
        defaults |= {parameter.name: parameter.default for parameter in PythonTranslator.inspect(cell)}
    return Recipe(path.stem, source, defaults, local_modules(text, path.parent))


def local_modules(code: str, folder: Path) -> dict[str, bytes]:
    """The modules and packages in `folder` that the code imports, directly or through each other."""
    modules: dict[str, bytes] = {}
    waiting = [code]
    while waiting:
        statements = re.findall(r"^\s*(?:from\s+(\w+)|import\s+([\w., ]+))", waiting.pop(), re.MULTILINE)
        for name in set(re.findall(r"\w+", str(statements))) - {"cpbcf_utils"}:
            for path in [*folder.glob(f"{name}.py"), *folder.glob(f"{name}/**/*.py")]:
                if (relative := path.relative_to(folder).as_posix()) not in modules:
                    modules[relative] = path.read_bytes()
                    waiting.append(modules[relative].decode(errors="replace"))
    return modules
