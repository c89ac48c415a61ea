"""Made-up ratings, and a way to call the command as a user does."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "cpbcf_utils"]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "CPBCF_DATA"}
CONTEXT = ["time", "place", "mood"]


def random_table(seed, rows=260, users=18, items=22):
    """With repeated pairs, missing context, uneven activity, and a scale that depends on the seed."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"user": (users * rng.random(rows) ** 1.6).astype(int) + 1})
    table["item"] = (items * rng.random(rows) ** 1.6).astype(int) + 1
    table["rating"] = rng.choice([[1, 2, 3, 4, 5], np.arange(11) / 2, [-2.3, 0, 0.1, 7.7]][seed % 3], rows)
    for name, values in zip(CONTEXT, [[1, 2, 3, 4], [1, 1, 1, 2, 7], [1, 2, 2]]):
        table[name] = np.where(rng.random(rows) < 0.15, -1, rng.choice(values, rows))
    return table


def cpbcf(*arguments, cwd, **options):
    options = {"env": ENVIRONMENT} | options
    return subprocess.run([*COMMAND, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, **options)


def wait_for(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found
