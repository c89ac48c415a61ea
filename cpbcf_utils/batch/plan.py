"""From the command's arguments to tasks. Every input is checked here, before any notebook starts."""

import re
from argparse import Namespace
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from ..data.splits import BY_DATE, split
from ..errors import InputError
from ..notebook.choices import DEFAULTS, checked_choices
from ..notebook.own_models import load_models
from ..notebook.parameters import as_list
from ..reading.context import has_comoda_columns
from ..reading.inputs import READING_OPTIONS, describe, open_data
from ..reading.locations import STAND_IN, TITLES, choose_data, notebooks, other_data_sets
from .recipes import Recipe, local_modules, read_recipe
from .task import Task, digest, package_digest, versions

TAKES_ALL_KS = re.compile(r"open_study\((?![^)]*one_k)")
OWN_FLAGS = {
    "data": "--data",
    "k": "--k",
    "seed": "--seed",
    "out": "--out",
    "test": "--test",
    "models_file": "--models",
}


def plan(given: Namespace) -> list[Task]:
    paths = list(dict.fromkeys(choose_data(data) for data in given.data or [None]))
    if given.test and len(paths) > 1:
        raise InputError("--test goes with one --data file only. Run each pair of files as a batch of its own.")
    recipes = [
        read_recipe(path) for path in sorted(set(given.only or notebooks().values()), key=lambda path: path.name)
    ]
    options = {name: value for name in READING_OPTIONS if (value := getattr(given, name)) is not None}
    for listed in options.keys() & {"context", "missing"}:
        options[listed] = [name for names in options[listed] for name in as_list(names)]
    varied = _varied(given, recipes, options)
    environment = {"package": package_digest(), "versions": versions()}
    own_models = _own_models(given.models) if given.models else {}
    tasks: dict[str, Task] = {}
    taken: list[str] = []
    for path in paths:
        ratings = _checked_data(path, given.test, options, varied)
        # Two files may share a name, and some file systems ignore case.
        label, slug = ratings.source.name, _slug(ratings.source.name) or "data"
        taken.append(slug.casefold())
        if (copy := taken.count(slug.casefold())) > 1:
            label, slug = f"{label} ({copy})", f"{slug}.{copy}"
        shared, data_files = _inputs(path, given.test, has_comoda_columns(ratings.source.roles))
        for recipe in recipes:
            files = recipe.modules | (data_files if "data" in recipe.defaults else {})
            files |= _other_files(path) if "other_data_sets(" in recipe.source else {}
            files |= own_models if "models_file" in recipe.defaults else {}
            inputs = environment | {"files": {name: digest(content) for name, content in files.items()}}
            fixed = shared | options | {"out": "out"} | ({"models_file": next(iter(own_models))} if own_models else {})
            for seed, (suffix, values) in product(
                dict.fromkeys(given.seed or [0]), _variations(recipe, given.k, varied)
            ):
                seed = seed if "seed" in recipe.defaults else 0
                parameters = {
                    n: value for n, value in (fixed | {"seed": seed} | values).items() if n in recipe.defaults
                }
                settings = {name: DEFAULTS[name] for name in DEFAULTS if name in recipe.defaults} | parameters
                settings = {name: value for name, value in settings.items() if name not in OWN_FLAGS}
                folder = f"{slug}/seed-{seed}/{recipe.name}{suffix}"
                tasks[folder] = Task(
                    folder, label, recipe.name, recipe.source, parameters, files, inputs, seed, settings
                )
    return list(tasks.values())


def _varied(given: Namespace, recipes: list[Recipe], options: dict[str, Any]) -> dict[str, list[str]]:
    """The values of each --set, as typed. Every name and flag must reach some notebook."""
    if len({recipe.name.casefold() for recipe in recipes}) < len(recipes):
        raise InputError("Two of the notebooks have the same name. Rename one.")
    known, varied = {name for recipe in recipes for name in recipe.defaults}, dict[str, list[str]]()
    for name, *values in given.set or []:
        if name in OWN_FLAGS or name in options:
            raise InputError(f"Give {name} with {OWN_FLAGS.get(name) or f'`{name}`'} alone, not with --set.")
        if not values:
            raise InputError(f"--set {name} needs at least one value after the name.")
        varied[name] = list(dict.fromkeys([*varied.get(name, []), *values]))
    flags = {"data": given.data, "k": given.k, "seed": given.seed, "test": given.test, "models_file": given.models}
    for name in [*varied, *options, *(name for name, value in flags.items() if value)]:
        if name not in known:
            choices = ", ".join(sorted(known - set(OWN_FLAGS))) or "none"
            raise InputError(
                f"None of the chosen notebooks has the parameter {name!r}. For --set they have: {choices}."
            )
    for recipe in recipes:
        for _, values in _variations(recipe, None, varied) if "open_study(" in recipe.source else []:
            checked_choices({name: value for name, value in values.items() if name in DEFAULTS})
    return varied


def _variations(
    recipe: Recipe, ks: list[int] | None, varied: dict[str, list[str]]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each combination of the values that this notebook takes, and the ending of its folder's name."""
    names, ks = [name for name in varied if name in recipe.defaults], sorted(set(ks or []))
    by_k: dict[str, dict[str, Any]] = {"": {}}
    if ks and "k" in recipe.defaults:
        ours = recipe.name in notebooks() and TAKES_ALL_KS.search(recipe.source)
        by_k = {"": {"k": ks}} if ours or recipe.defaults["k"].startswith("[") else {f"-k{k}": {"k": k} for k in ks}
    for (ending, k), texts in product(by_k.items(), product(*(varied[name] for name in names))):
        for name, text in zip(names, texts):
            plain = re.fullmatch(r"[a-z\d. -]{0,19}[a-z\d]|True|False", text)  # else two values could share a slug
            ending += f",{name}={text.replace(' ', '_') if plain else f'{_slug(text)[:12]}-{digest(text)[:6]}'}"
        yield ending, k | {name: _reading_value(name, text, recipe) for name, text in zip(names, texts)}


def _reading_value(name: str, text: str, recipe: Recipe | None = None) -> Any:
    if name == "relevant":
        with_point = re.fullmatch(r"-?\d*\.?\d+", text)
        return float(text) if with_point else text
    if name in READING_OPTIONS or recipe is None:
        return as_list(text) if name in ("context", "missing") else text
    return recipe.value(name, text)


def _checked_data(path: Path | None, test: str | None, options: dict[str, Any], varied: dict[str, list[str]]) -> Any:
    """Reads the file in every way that the batch will, and describes each."""
    names, described = [name for name in varied if name in READING_OPTIONS], dict[str, None]()
    for texts in product(*(varied[name] for name in names)):
        ratings, test_ratings = open_data(path, test, options | dict(zip(names, map(_reading_value, names, texts))))
        described |= dict.fromkeys(describe(ratings, test_ratings))
    for by in set(varied.get("split", [])) & set(BY_DATE):
        split(ratings, by=by)
    print("\n  ".join(described))
    return ratings


def _slug(text: str) -> str:
    return re.sub(r"[^\w-]+", "-", text).strip("-")[:40]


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


def _own_models(path: Path) -> dict[str, bytes]:
    """The file first, then the code beside it that it imports."""
    load_models(path)
    code = path.expanduser().read_bytes()
    modules = {path.name: code} | local_modules(code.decode(errors="replace"), path.expanduser().parent)
    return {f"own/{name}": content for name, content in modules.items()}
