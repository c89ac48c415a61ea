"""What differs between two batches: in their settings, in their versions, and in their results."""

import json
from collections import defaultdict
from pathlib import Path

import pandas as pd

from contextrec.errors import InputError
from contextrec.evaluation.folds import SPLIT_LABELS
from cpbcf_utils.notebook.formats import RESULT_COLUMNS, RESULT_KEY, from_csv, varied_settings

from .store import RECORD

SHOWN = 25  # rows
Facts = dict[str, set[str]]


def compare(first: Path, second: Path) -> str:
    folders = [_batch_folder(path) for path in (first, second)]
    lines = [f"First:  {folders[0]}", f"Second: {folders[1]}"]
    try:
        (settings, versions), (other_settings, other_versions) = map(_facts, folders)
        tables = [_read_results(folder) for folder in folders]
    except (ValueError, KeyError) as error:
        raise InputError(f"A results.csv or {RECORD} there is not as its batch wrote it: {error}") from None
    lines += _differing("Settings", settings, other_settings, list(settings | other_settings))
    lines += _differing("Versions", versions, other_versions, [name for name in versions if name in other_versions])
    return "\n".join([*lines, "", *_results(*tables)])


def _differing(title: str, first: Facts, second: Facts, names: list[str]) -> list[str]:
    if lacking := [side for side, facts in [("first", first), ("second", second)] if not facts]:
        who = "Neither batch records" if len(lacking) == 2 else f"The {lacking[0]} batch records no"
        return ["", f"{who} {title.lower()}, so they cannot be compared."]
    sides = {name: ["; ".join(sorted(side[name])) or "(not set)" for side in (first, second)] for name in names}
    lines = [f"  {name}: {before}  ->  {after}" for name, (before, after) in sides.items() if before != after]
    return ["", f"{title} that differ:", *lines] if lines else ["", f"{title} are the same."]


def _batch_folder(path: Path) -> Path:
    """The batch itself, or an --out folder that holds just one."""
    batches = [table.parent for table in [*path.glob("results.csv"), *sorted(path.glob("*/results.csv"))]]
    if len(batches) > 1 and batches[0] != path:
        raise InputError(f"{path} holds several batches. Name one of {', '.join(map(str, batches))}.")
    if not batches:
        raise InputError(f"{path} holds no results.csv. Name the folder of a finished batch.")
    return batches[0]


def _facts(folder: Path) -> tuple[Facts, Facts]:
    settings, versions = defaultdict(set), defaultdict(set)
    for path in folder.glob(f"*/*/*/{RECORD}"):
        if ".earlier-" in path.parent.name or path.parent.suffix == ".failed":
            continue
        record = json.loads(path.read_bytes())
        settings["notebooks"].add(record["notebook"])
        parameters = record["parameters"]
        options = parameters.pop("options", {})
        for name, value in (parameters | options).items():
            settings[name].add(Path(value).name if name in ("data", "test", "models_file") else str(value))
        for name, value in record["versions"].items():
            versions[name].add(value)
        for name, value in record["sha256"].items():
            versions[f"{record['notebook'] if name == 'notebook' else Path(name).name} (SHA-256)"].add(value[:10])
    return settings, versions


def _read_results(folder: Path) -> pd.DataFrame:
    table = from_csv((folder / "results.csv").read_bytes())
    if not set(RESULT_COLUMNS) <= set(table):
        raise InputError(f"{folder / 'results.csv'} lacks some of the columns {', '.join(RESULT_COLUMNS)}.")
    table["protocol"] = table["protocol"].replace(
        [label for label in SPLIT_LABELS.values() if label], "", regex=True
    )  # the split is a setting too
    return table.drop(columns=["low", "high"]).assign(value=pd.to_numeric(table["value"], errors="coerce"))


def _results(first: pd.DataFrame, second: pd.DataFrame) -> list[str]:
    """Rows are matched on what tells a batch's own rows apart, so that two seeds or two files can be compared."""
    found = [name for table in (first, second) for name in varied_settings(table, RESULT_KEY[2:])]
    varied = list(dict.fromkeys(found))
    key = [*RESULT_KEY[2:], *(name for name in varied if name in first and name in second)]
    sides = (
        table[[*RESULT_KEY[2:], *(name for name in varied if name in table), "value"]] for table in (first, second)
    )
    rows = pd.merge(*sides, on=key, how="outer", suffixes=(" first", " second"), indicator=True)  # type: ignore
    only = rows.pop("_merge")
    rows = rows[only == "both"].rename(columns={"value first": "first", "value second": "second"})
    rows["change"] = rows["second"] - rows["first"]
    changed = rows[(rows["change"].abs() > 1e-6) | (rows["first"].isna() != rows["second"].isna())]
    lines = [f"Of the {len(rows):,} results that both have, {len(changed):,} differ."]
    lines.append(
        f"{sum(only == 'left_only'):,} are only in the first, and {sum(only == 'right_only'):,} only in the second."
    )
    if len(changed):
        largest = changed.sort_values("change", key=abs, ascending=False, kind="stable").head(SHOWN)
        lines += [f"The {len(largest)} largest changes:", largest.to_string(index=False, float_format="{:.4f}".format)]
    return lines
