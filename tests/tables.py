"""Small tables for the reader's tests."""

import numpy as np
import pandas as pd

from cpbcf_utils import load_ratings


def load(tmp_path, text, name="ratings.csv", **options):
    (tmp_path / name).write_bytes(text.encode(options.get("encoding", "utf-8")))
    return load_ratings(tmp_path / name, **options)


def rows_of(ratings):
    frame = ratings.frame[["user", "item", "rating", *ratings.context]].astype(object)
    return [
        [None if pd.isna(x) else x.lower() if isinstance(x, str) else x for x in row]
        for row in frame.to_numpy()
    ]


def with_columns(rows=40, **columns):
    """The ratings repeat every eleven rows, so that no shorter cycle follows them."""
    steps = np.arange(rows)
    table = pd.DataFrame({"user": steps % 5, "item": steps % 7, "rating": steps % 11 % 4 + 2})
    return table.assign(**columns)
