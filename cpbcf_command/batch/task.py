"""One notebook with its parameters and input files: all that a worker needs, since it may share no disk."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from cpbcf_utils.locations import HOME, PACKAGES

LIBRARIES = ("numpy", "pandas", "numba", "scipy", "scikit-learn", "matplotlib", "seaborn", "papermill")
ADD_OPTIONS = "Put options = {} in its parameters cell, and call open_study with options=options."


def digest(content: Any) -> str:
    return hashlib.sha256(
        content if isinstance(content, bytes) else json.dumps(content, sort_keys=True).encode()
    ).hexdigest()


def package_digest() -> str:
    """Of the package's code and the paper's numbers, whatever their line ends."""
    code = [path for package in PACKAGES for path in package.rglob("*.py*") if path.suffix != ".pyc"]
    files = [*sorted(code, key=Path.as_posix), HOME / "data" / "paper.csv"]
    return digest([path.read_text(encoding="utf-8") for path in files])


def versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


class UserCode(NamedTuple):
    folder: Path
    modules: dict[str, bytes]  # by their paths in it, for a worker that lacks the folder


@dataclass(frozen=True, eq=False)
class Task:
    folder: str  # within the batch
    data: str
    notebook: str
    source: str
    parameters: dict[str, Any]
    files: dict[str, bytes]
    inputs: dict[str, Any]  # hashes of the files and the package, and library versions
    seed: int = 0
    code: dict[str, UserCode] = field(default_factory=dict)  # of the "notebook" and the "models"
    renamed: dict[str, str] = field(default_factory=dict)  # where two data files share a name
    number_users: bool = True

    @cached_property
    def key(self) -> str:
        """Changes whenever the result could, unless the task has code of the user's."""
        shown = [] if self.number_users else ["ids"]
        return digest([self.notebook, self.source, self.parameters, self.inputs, *shown])

    @property
    def reusable(self) -> bool:
        """Nobody can know all that a user's code reads."""
        return not self.code

    @property
    def timing(self) -> bool:
        return "timing" in self.notebook


class Outcome(NamedTuple):
    files: dict[str, bytes]
    error: str | None
    versions: dict[str, str]

    @property
    def results(self) -> list[bytes]:
        return [] if self.error else [content for name, content in self.files.items() if name.endswith("_results.csv")]
