"""From the command's arguments to tasks. Every input is checked here, before any notebook starts."""

import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import chdir
from itertools import product
from pathlib import Path
from typing import Any

from contextrec.data.splits import BY_DATE, split
from contextrec.errors import InputError
from contextrec.reading.context import has_comoda_columns
from contextrec.reading.titles import TITLES
from cpbcf_utils.locations import notebooks
from cpbcf_utils.notebook.choices import DATA_OPTIONS, DEFAULTS, OPTIONS, checked_options
from cpbcf_utils.notebook.data_files import STAND_IN, choose_data, other_data_sets
from cpbcf_utils.notebook.inputs import READING_OPTIONS, describe, open_data
from cpbcf_utils.notebook.own_models import load_models
from cpbcf_utils.notebook.parameters import as_list, suggestion

from .recipes import Recipe, read_recipe, typed, user_code
from .task import ADD_OPTIONS, Task, UserCode, digest, package_digest, versions

READS_OTHER_DATA_SETS = "10_replication"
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
    models = _own_models(given.models) if given.models else None
    models_file = {"models_file": f"models/{given.models.name}"} if models else {}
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
        fixed = shared | options | models_file | {"out": "out"}
        for recipe in recipes:
            files = dict(data_files) if "data" in recipe.defaults else {}
            if recipe.name == READS_OTHER_DATA_SETS:
                files |= _other_files(path)
            code = {"notebook": recipe.code} if recipe.code else {}
            if models and "models_file" in recipe.takes:
                code["models"] = models
            inputs = environment | {"files": _digests(files, code)}
            seeds = given.seed if given.seed and "seed" in recipe.defaults else [0]
            for seed, (suffix, values) in product(seeds, _variations(recipe, given.k, varied)):
                folder = f"{slug}/seed-{seed}/{recipe.name}{suffix}"
                tasks[folder] = Task(
                    folder=folder,
                    data=label,
                    notebook=recipe.name,
                    source=recipe.source,
                    parameters=recipe.parameters(fixed | {"seed": seed} | values),
                    files=files,
                    inputs=inputs,
                    seed=seed,
                    code=code,
                    renamed={ratings.source.name: label},
                )
    return list(tasks.values())


def _digests(files: dict[str, bytes], code: dict[str, UserCode]) -> dict[str, str]:
    digests = {name: digest(content) for name, content in files.items()}
    for kind, (_, modules) in code.items():
        digests |= {f"{kind}/{name}": digest(content) for name, content in modules.items()}
    return digests


def _varied(given: Namespace, recipes: list[Recipe], options: dict[str, Any]) -> dict[str, list[str]]:
    """The values of each --set, as typed. Every name and flag must reach some notebook."""
    if len({recipe.name.casefold() for recipe in recipes}) < len(recipes):
        raise InputError("Two of the notebooks have the same name. Rename one.")
    varied: dict[str, list[str]] = {}
    for name, *values in given.set or []:
        if name in OWN_FLAGS or name in options:
            raise InputError(f"Give {name} with {OWN_FLAGS.get(name) or f'`{name}`'} alone, not with --set.")
        if name == "options":
            raise InputError("Give each option a --set of its own, as in --set relevant 3.")
        if not values:
            raise InputError(f"--set {name} needs at least one value after the name.")
        varied[name] = list(dict.fromkeys([*varied.get(name, []), *values]))
    flags = {"data": given.data, "k": given.k, "seed": given.seed, "test": given.test, "models_file": given.models}
    for name in [*varied, *options, *(name for name, value in flags.items() if value)]:
        _require_reach(name, recipes)
    if any(recipe.options for recipe in recipes):
        for name in varied.keys() & {*DEFAULTS, "sample"}:
            for text in varied[name]:
                checked_options({name: _value(name, text)})
    return varied


def _require_reach(name: str, recipes: list[Recipe]) -> None:
    known = {name for recipe in recipes for name in recipe.takes}
    for recipe in recipes:
        # How to read the data concerns every notebook that gets the data.
        concerned = name in DATA_OPTIONS or (name in OPTIONS and name not in known)
        lacks_options = "data" in recipe.defaults and not recipe.options
        if concerned and lacks_options and name not in recipe.defaults:
            raise InputError(f"The option {name!r} cannot reach {recipe.name}. {ADD_OPTIONS}")
    if name not in known:
        cause = f"None of the chosen notebooks has the parameter {name!r}.{suggestion(name, known)}"
        settable = sorted(known - {*OWN_FLAGS, "options"})
        raise InputError(f"{cause} For --set they have: {', '.join(settable) or 'none'}.")


def _variations(
    recipe: Recipe, ks: list[int] | None, varied: dict[str, list[str]]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each combination of the values that this notebook takes, and the ending of its folder's name."""
    names = [name for name in varied if name in recipe.takes]
    ks = sorted(set(ks or []))
    by_k: dict[str, dict[str, Any]] = {"": {}}
    if ks and "k" in recipe.defaults:
        by_k = {"": {"k": ks}} if recipe.takes_all_ks else {f"-k{k}": {"k": k} for k in ks}
    for (ending, k), texts in product(by_k.items(), product(*(varied[name] for name in names))):
        for name, text in zip(names, texts):
            plain = re.fullmatch(r"[a-z\d. -]{0,19}[a-z\d]|True|False", text)  # else two values could share a slug
            ending += f",{name}={text.replace(' ', '_') if plain else f'{_slug(text)[:12]}-{digest(text)[:6]}'}"
        defaults = recipe.defaults
        yield ending, k | {name: _value(name, text, defaults) for name, text in zip(names, texts)}


def _value(name: str, text: str, defaults: dict[str, Any] | None = None) -> Any:
    if name == "relevant":
        return float(text) if re.fullmatch(r"-?\d*\.?\d+", text) else text
    if name in READING_OPTIONS or name == "user":
        return as_list(text) if name in ("context", "missing") else text
    return typed(text, (DEFAULTS | (defaults or {})).get(name))


def _checked_data(path: Path | None, test: str | None, options: dict[str, Any], varied: dict[str, list[str]]) -> Any:
    """Reads the file in every way that the batch will, and describes each."""
    names, described = [name for name in varied if name in READING_OPTIONS], dict[str, None]()
    for texts in product(*(varied[name] for name in names)):
        values = {name: _value(name, text) for name, text in zip(names, texts)}
        ratings, test_ratings = open_data(path, test, options | values)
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


def _own_models(file: Path) -> UserCode:
    path = file.expanduser().absolute()
    with chdir(path.parent if path.is_file() else "."):  # as it will be in the notebooks
        load_models(path)
    content = path.read_bytes()
    code = user_code(path.parent, [content.decode("utf-8-sig", "replace")])
    code.modules[path.name] = content
    return code
