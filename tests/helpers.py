"""Made-up ratings, the slow version's answers, and a way to call the command as a user does."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from cpbcf_utils.method import slow

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "cpbcf_utils"]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "CPBCF_DATA"}
CONTEXT = ["time", "place", "mood"]


def random_table(seed, rows=260, users=18, items=22):
    """With repeated pairs, missing context, uneven activity, and a scale that depends on the seed."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"user": (users * rng.random(rows) ** 1.6).astype(int) + 1})
    table["item"] = (items * rng.random(rows) ** 1.6).astype(int) + 1
    table["rating"] = rng.choice(
        [[1, 2, 3, 4, 5], np.arange(11) / 2, [-2.3, 0, 0.1, 7.7]][seed % 3], rows
    )
    for name, values in zip(CONTEXT, [[1, 2, 3, 4], [1, 1, 1, 2, 7], [1, 2, 2]]):
        table[name] = np.where(rng.random(rows) < 0.15, -1, rng.choice(values, rows))
    return table


def with_gaps(table):
    return table.assign(**{name: table[name].where(table[name] != -1) for name in CONTEXT})


class Slow:
    """What the slow pandas version answers for one user, from `rows` of the training `table`."""

    def __init__(self, table, user, k, rows=None, means="all raters", centred=True, **options):
        self.table, self.user, self.matrix = (
            table,
            user,
            slow.rating_matrix(table if rows is None else rows),
        )
        nearest = slow.neighbours(
            self.matrix, slow.similarities(self.matrix, means), user, k, **options
        )
        self.neighbours = nearest["item"].value_counts()
        self.predicted = slow.predictions(self.matrix, nearest, user, centred).clip(
            *table["rating"].agg(["min", "max"])
        )

    @classmethod
    def on_slice(cls, table, user, k, **options):
        return cls(table, user, k, slow.take_slice(with_gaps(table), user, CONTEXT), **options)

    def predict(self, item):
        """The prediction, its number of neighbours, and the position of its source."""
        if item not in self.predicted:
            return np.nanmean(self.matrix), 0, 2
        return self.predicted[item], self.neighbours.get(item, 0), int(item not in self.neighbours)

    def top(self, n, damping=0):
        raters = self.matrix.count()
        scores = (raters * self.predicted + damping * np.nanmean(self.matrix)) / (raters + damping)
        return slow.top_n(self.table, self.matrix, scores, self.user, n).index.tolist()


class UserMean:
    def fit(self, train):
        self.means = train.frame.groupby("user")["rating"].mean()

    def predict(self, test):
        return test.frame["user"].map(self.means).fillna(self.means.mean())


def cpbcf(*arguments, cwd, **options):
    options = {"env": ENVIRONMENT} | options
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, **options
    )


def wait_for(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found
