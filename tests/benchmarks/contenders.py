"""Time one library on one job, in its own process: `contenders.py LIBRARY JOB TABLE FOLDS K...`.

Every peer is fitted once per fold and once per distinct slice, and reuses that fit for every k.
"""

import json
import re
import resource
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

MAIN = ["user", "item", "rating"]


class Surprise:
    def __init__(self, train):
        from surprise import Dataset, KNNWithMeans, Reader

        self.data = Dataset.load_from_df(
            train[MAIN], Reader(rating_scale=(1, 5))
        ).build_full_trainset()
        self.model = KNNWithMeans(
            sim_options={"name": "pearson", "user_based": False}, verbose=False
        )
        self.model.fit(self.data)

    def predict(self, test, ks):
        pairs = list(zip(test["user"].tolist(), test["item"].tolist()))
        for self.model.k in ks:
            yield [self.model.predict(user, item).est for user, item in pairs]

    def top(self, k):
        self.model.k = k
        for user in self.data.all_users():
            unrated = set(self.data.all_items()) - {item for item, _ in self.data.ur[user]}
            yield sorted(unrated, key=lambda item, user=user: -self.model.estimate(user, item)[0])[
                :10
            ]


class Cornac:
    def __init__(self, train):
        from cornac.data import Dataset
        from cornac.models import ItemKNN

        self.data = Dataset.from_uir(list(zip(*(train[name].tolist() for name in MAIN))))
        self.model = ItemKNN(k=25, similarity="pearson", verbose=False).fit(self.data)

    def predict(self, test, ks):
        users, items = self.data.uid_map, self.data.iid_map
        pairs = [
            (users.get(user), items.get(item)) for user, item in zip(test["user"], test["item"])
        ]
        for self.model.k in ks:
            yield [
                self.data.global_mean if None in pair else self.model.score(*pair) for pair in pairs
            ]

    def top(self, k):
        self.model.k = k
        for user in range(self.data.num_users):
            scores = self.model.score(user)
            scores[self.data.matrix[user].indices] = -np.inf
            yield np.argpartition(-scores, 10)[:10]


class LensKit:
    """The scorer is called directly, which is faster than through a pipeline."""

    def __init__(self, train):
        from lenskit.data import from_interactions_df
        from lenskit.knn import ItemKNNScorer

        cells = train[MAIN].drop_duplicates(["user", "item"])
        self.data = from_interactions_df(
            cells.rename(columns={"user": "user_id", "item": "item_id"})
        )
        self.rows = self.data.interactions().matrix()
        self.model = ItemKNNScorer(max_nbrs=25)
        self.model.train(self.data)

    def predict(self, test, ks):
        from lenskit.data import ItemList, RecQuery

        items = test["item"].to_numpy()
        for user, rows in test.groupby("user").indices.items():
            query = RecQuery(user_id=user, history_items=self.rows.row_items(user))
            wanted = ItemList(item_ids=items[rows], vocabulary=self.data.items)
            for self.model.config.max_nbrs in ks:
                yield self.model(query, wanted).scores()

    def top(self, k):
        from lenskit.data import ItemList, RecQuery

        self.model.config.max_nbrs = k
        everything = ItemList.from_vocabulary(self.data.items)
        for user in self.data.users.ids():
            history = self.rows.row_items(user)
            scores = np.nan_to_num(
                self.model(RecQuery(user_id=user, history_items=history), everything).scores()
            )
            scores[history.numbers()] = -np.inf
            yield np.argpartition(-scores, 10)[:10]


def slices(train, test):
    """Algorithm 1 in plain pandas, since no peer has it."""
    context = train.drop(columns=MAIN).where(lambda codes: codes > 0)
    attribute = (
        context.groupby(train["user"]).var(ddof=0).round(12).dropna(how="all").idxmin(axis=1)
    )
    served = pd.Series(False, test.index)
    for name, users in attribute.groupby(attribute).groups.items():
        own = train[train["user"].isin(users) & (train[name] > 0)]
        usual = own.groupby(["user", name]).size().unstack(fill_value=0).idxmax(axis=1)
        for value, members in usual.groupby(usual).groups.items():
            rows = test["user"].isin(members)
            served |= rows
            if rows.any():
                yield train[train[name] == value], test[rows]
    if not served.all():
        yield train, test[~served]


def peer_job(peer, job, table, fold, folds, ks):
    if job == "top":
        fitted = peer(table)
        return lambda: list(fitted.top(ks[0]))

    def run():
        for train, test in ((table[fold != at], table[fold == at]) for at in range(folds)):
            for part, rows in slices(train, test) if job == "CPBCF" else [(train, test)]:
                list(peer(part).predict(rows, ks))

    return run


def our_job(job, table, fold, folds, ks):
    from cpbcf_utils import CPBCF, IBCF, load_ratings

    if job == "top":
        model = IBCF(ks[0]).fit(load_ratings(table))
        return lambda: model.recommend(model.train.users, 10)

    def run():
        ratings, model = load_ratings(table), CPBCF() if job == "CPBCF" else IBCF()
        for at in range(folds):
            model.fit(ratings.take(fold != at)).predict(ratings.take(fold == at), k=ks)

    return run


def best_time(run, budget=3.0, clock=time.perf_counter):
    times = []
    while sum(times) < budget and len(times) < 50:
        start = clock()
        run()
        times.append(clock() - start)
    return min(times)


def peak_megabytes():
    """On Linux, getrusage would also count what the parent held when it started this process."""
    if (status := Path("/proc/self/status")).exists():
        return int(re.search(r"VmHWM:\s*(\d+)", status.read_text("utf-8"))[1]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def main(library, job, path, folds, *ks):
    warnings.simplefilter("ignore")
    table = pd.DataFrame(
        {name: column for name, column in np.load(path).items() if job == "CPBCF" or name in MAIN},
        copy=False,
    )

    def prepared(rows):
        arguments = (
            job,
            rows,
            (np.random.default_rng(0).permutation(len(rows)) % 5).astype(np.int8),
            int(folds),
            list(map(int, ks)),
        )
        return (
            our_job(*arguments) if library == "ours" else peer_job(globals()[library], *arguments)
        )

    prepared(
        table[table["user"].isin(table["user"].unique()[:20])].head(1000)
    )()  # imports and compiles
    seconds = best_time(prepared(table), clock=time.process_time)
    print(json.dumps({"seconds": seconds, "megabytes": peak_megabytes()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
