"""Synthetic tables of any size, with power-law activity and popularity."""

import numpy as np
import pandas as pd


def power_law(rows, users, items, seed=0, skew=0.55, attributes=4):
    """`rows` distinct (user, item) pairs. A greater `skew` gives the busiest users more of them."""
    rng = np.random.default_rng(seed)

    def draw(size, exponent, count):
        weights = (np.arange(size) + 1 + size / 200) ** -exponent
        return rng.permutation(size)[rng.choice(size, count, p=weights / weights.sum())]

    pairs = pd.unique(draw(users, skew, 2 * rows) * items + draw(items, 0.9, 2 * rows))[:rows]
    user, item = np.divmod(pairs, items)
    taste = rng.normal(0, 0.6, users)[user] * rng.normal(0, 0.8, items)[item]
    score = 3.5 + rng.normal(0, 0.4, users)[user] + rng.normal(0, 0.5, items)[item] + taste
    table = pd.DataFrame({"user": user, "item": item})
    table["rating"] = (score + rng.normal(0, 0.8, len(pairs))).round().clip(1, 5)
    for at in range(attributes):
        values = 3 + at % 3
        habit = rng.random(len(pairs)) < rng.random(users)[user]
        usual, other = rng.integers(values, size=users)[user], rng.integers(values, size=len(pairs))
        table[f"context{at + 1}"] = (np.where(habit, usual, other) + 1).astype(np.int8)
    return table
