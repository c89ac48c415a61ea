"""Time everything else that a user calls, on the study's data and on a million ratings."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nbformat
from against_peers import FIVE, study_data
from contenders import best_time, peak_megabytes
from inputs import power_law

import cpbcf_utils as study
from cpbcf_utils import CPBCF, IBCF, load_ratings, selectors
from cpbcf_utils.notebook.data_files import STAND_IN, choose_data


def calls(table, folder):
    table.to_csv(folder / "ratings.csv", index=False)
    table.to_parquet(folder / "ratings.parquet")
    table[:100_000].to_excel(folder / "ratings.xlsx", index=False)
    yield "load a DataFrame", lambda: load_ratings(table)
    for kind, suffix in (
        ("CSV", "csv"),
        ("Parquet", "parquet"),
        ("Excel (at most 100,000 rows)", "xlsx"),
    ):
        yield f"load {kind}", lambda suffix=suffix: load_ratings(folder / f"ratings.{suffix}")
    ratings = load_ratings(table)
    train, test = study.split(ratings)
    model, pair = CPBCF().fit(train), {"IBCF": IBCF(), "CPBCF": CPBCF()}
    user, item = train.user_ids[train.user[0]], train.item_ids[train.item[1]]
    yield "select_context", lambda: study.select_context(ratings)
    yield "explain", lambda: model.explain(user, item)
    yield "recommend, one user", lambda: model.recommend([user])
    yield (
        "cross_validate, both models, 5 × 5, no lists",
        lambda: study.cross_validate(pair, ratings, FIVE, lists=False),
    )
    yield "the same with NDCG", lambda: study.cross_validate(pair, ratings, FIVE)
    trial = study.evaluate(pair, ratings, FIVE, lists=False)
    yield "all metrics", lambda: trial.scores(intervals=False)
    yield "25 paired intervals", lambda: trial.differences("CPBCF", "IBCF")
    for rule in (
        selectors.lowest_entropy,
        selectors.mutual_information,
        selectors.association,
        selectors.permutation_importance,
    ):
        yield rule.__name__, lambda rule=rule: rule(train)
    for other in (
        study.Bias(),
        study.RequestFilter(),
        study.Splitting(split="both"),
        study.PostFilter(),
        study.ContextModel(),
        study.BiasedMF(),
        study.CAMF(),
    ):
        yield (
            f"{type(other).__name__}, fit and predict",
            lambda other=other: other.fit(train).predict(test),
        )
    for ranker in study.EASE(), study.RP3beta(), study.UserKNN(), study.ContextRanker():
        yield (
            f"{type(ranker).__name__}, fit and list for all",
            lambda each=ranker: each.fit(train).recommend(train.users),
        )
    newcomer = load_ratings(table.head(5).assign(user=-5), like=ratings)
    yield "CPBCF, fold in a user and list", lambda: model.fold_in(newcomer).recommend([-5])


def wall_time(*arguments, **environment):
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | environment,
        check=True,
        capture_output=True,
    )
    return time.perf_counter() - start


def commands(name, folder):
    first_call = "from cpbcf_utils import *; data = stand_in(); CPBCF().fit(data).predict(data)"
    yield "cpbcf --help", wall_time("-m", "cpbcf_utils", "--help")
    yield "import every public name", wall_time("-c", "from cpbcf_utils import *")
    yield (
        "import and first prediction, compiling",
        wall_time("-c", first_call, NUMBA_CACHE_DIR=str(folder / "cache")),
    )
    yield "the same, compiled before", wall_time("-c", first_call)
    run, core = ["-m", "cpbcf_utils", "run", "--data"], ["--only", *range(1, 7)]
    data = choose_data(None) or STAND_IN
    yield f"six core notebooks, {name}", wall_time(*run, data, *core, "--out", folder / "core")
    yield (
        f"all notebooks with five values of k, {name}",
        wall_time(*run, data, "--k", *FIVE, "--out", folder / "all"),
    )
    yield (
        "six core notebooks, a million ratings",
        wall_time(*run, folder / "ratings.csv", *core, "--out", folder / "big"),
    )
    for path in sorted(folder.glob("all/*/*/*/*/*.ipynb")):
        if "-k" not in path.parent.name or path.parent.name.endswith("-k10"):
            cells = nbformat.read(path, 4).cells
            yield (
                f"{path.stem}, within that batch",
                sum(cell.metadata.papermill.duration or 0 for cell in cells),
            )


if __name__ == "__main__":
    name, small = study_data()
    with tempfile.TemporaryDirectory() as scratch:
        times = [
            {
                call: best_time(run, budget=1.5 if table is small else 1)
                for call, run in calls(table, Path(scratch))
            }
            for table in (small, small, power_law(10**6, 6040, 3706))
        ][1:]  # the first pass compiles and imports
        print(f"\n| Call | {name} | A million ratings |\n|---|---|---|")
        for call in times[0]:
            print(f"| {call} | {1000 * times[0][call]:,.1f} ms | {times[1][call]:.2f} s |")
        print(f"\nPeak memory over all of these: {peak_megabytes():,.0f} MB.")
        print("\n| Command | Time |\n|---|---|")
        for command, seconds in commands(name, Path(scratch)):
            print(f"| {command} | {seconds:.{2 if seconds < 1 else 0}f} s |", flush=True)
