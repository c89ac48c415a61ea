"""From the command's arguments to tasks. Every input is checked here, before any notebook starts."""

import re
from argparse import Namespace
from itertools import product
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..reading.context import has_comoda_columns
from ..reading.inputs import READING_OPTIONS, describe, open_data
from ..reading.locations import STAND_IN, TITLES, choose_data, notebooks, other_data_sets
from .copies import clean_notebook
from .task import Task, digest, package_digest, versions

ONCE_PER_K = ("03", "04")
WITHOUT_K = ("01", "02")
REPLICATION = "10"


def plan(given: Namespace) -> list[Task]:
    paths = list(dict.fromkeys(choose_data(data) for data in given.data or [None]))
    if given.test and len(paths) > 1:
        raise InputError("--test goes with one --data file only. Run each pair of files as a batch of its own.")
    options = {name: value for name in READING_OPTIONS if (value := getattr(given, name)) is not None}
    for listed in options.keys() & {"context", "missing"}:
        options[listed] = [name for names in options[listed] for name in names.split(",") if name]
    chosen = {name: clean_notebook(path) for name, path in notebooks().items() if name in (given.only or [name])}
    ks, seeds = sorted(set(given.k or [])), list(dict.fromkeys(given.seed or [0]))
    environment = {"package": package_digest(), "versions": versions()}
    tasks: list[Task] = []
    taken: list[str] = []
    for path in paths:
        ratings, test = open_data(path, given.test, options)
        print("\n  ".join(describe(ratings, test)))
        # Two files may share a name, and some file systems ignore case.
        slug = re.sub(r"[^\w-]+", "-", ratings.source.name).strip("-")[:40] or "data"
        taken.append(slug.casefold())
        copy = taken.count(slug.casefold())
        label, slug = (
            (ratings.source.name, slug) if copy == 1 else (f"{ratings.source.name} ({copy})", f"{slug}.{copy}")
        )
        shared, files = _inputs(path, given.test, has_comoda_columns(ratings.source.roles))
        hashes = {name: digest(content) for name, content in files.items()}
        others = _other_files(path) if any(name.startswith(REPLICATION) for name in chosen) else {}
        for seed, (notebook, source) in product(seeds, chosen.items()):
            extra = others if notebook.startswith(REPLICATION) else {}
            inputs = environment | {"files": hashes | {name: digest(content) for name, content in extra.items()}}
            for suffix, k in _values_of_k(notebook, ks).items():
                parameters = shared | options | {"seed": seed, "out": "out"} | k
                folder = f"{slug}/seed-{seed}/{notebook}{suffix}"
                tasks.append(Task(folder, label, notebook, source, parameters, files | extra, inputs))
    return tasks


def _values_of_k(notebook: str, ks: list[int]) -> dict[str, dict[str, Any]]:
    if not ks or notebook.startswith(WITHOUT_K):
        return {"": {}}
    return {f"-k{k}": {"k": k} for k in ks} if notebook.startswith(ONCE_PER_K) else {"": {"k": ks}}


def _inputs(path: Path | None, test: str | None, titled: bool) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The parameters that name the files in a worker's scratch folder, and the files themselves."""
    if path is None:
        return {"data": STAND_IN}, {}
    names = {"data": f"data/{path.name}"} | ({"test": f"test/{Path(test).name}"} if test else {})
    files = {names["data"]: path} | ({names["test"]: Path(test).expanduser()} if test else {})
    if titled and path.with_name(TITLES).is_file():
        files[f"data/{TITLES}"] = path.with_name(TITLES)
    return names, {name: source.read_bytes() for name, source in files.items()}


def _other_files(main: Path | None) -> dict[str, bytes]:
    others = {name: path for name, path in other_data_sets(main).items() if path != main}
    return {f"data/others/{name}{path.suffix}": path.read_bytes() for name, path in others.items()}
