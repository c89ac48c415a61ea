"""The sparse rating matrix that the neighbour loops work on."""

from typing import NamedTuple

import numpy as np

from . import compiled


class SparseRows(NamedTuple):
    """Row `r` holds `member[start[r]:start[r + 1]]`, in rising order, and their deviations from the item's mean."""

    start: np.ndarray
    member: np.ndarray
    deviation: np.ndarray


class Matrix(NamedTuple):
    by_user: SparseRows
    by_item: SparseRows
    mean: np.ndarray
    overall: float


@compiled
def counting_sort(keys: np.ndarray, size: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each key starts, and `rows` in the order of their keys. Equal keys keep their order."""
    start = np.zeros(size + 2, np.uint32)
    for row in rows:
        start[keys[row] + 2] += 1
    for key in range(size):
        start[key + 2] += start[key + 1]
    ordered = np.empty(len(rows), np.uint32)
    for row in rows:
        ordered[start[keys[row] + 1]] = row
        start[keys[row] + 1] += 1
    return start[:-1], ordered


@compiled
def sort_rows(user: np.ndarray, item: np.ndarray, rating: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """By user, item and rating, so that not even the last bit of a sum depends on the file's order."""
    _, rows = counting_sort(item, max(item) + 1, rows)
    _, rows = counting_sort(user, max(user) + 1, rows)
    for end in range(1, len(rows)):
        row, place = rows[end], end
        while place and item[rows[place - 1]] == item[row] and user[rows[place - 1]] == user[row]:
            if rating[rows[place - 1]] <= rating[row]:
                break
            rows[place], place = rows[place - 1], place - 1
        rows[place] = row
    return rows


@compiled
def build(user: np.ndarray, item: np.ndarray, rating: np.ndarray, weight: np.ndarray, users: int, items: int) -> Matrix:
    """Repeats of a pair are averaged. An empty `weight` means that all rows count in full."""
    rows = sort_rows(user, item, rating, np.arange(len(user), dtype=np.uint32))
    member, value, trust = np.empty(len(rows), np.uint32), np.empty(len(rows)), np.empty(len(weight), np.float32)
    user_start, item_start = np.zeros(users + 1, np.uint32), np.zeros(items + 2, np.uint32)
    mean, item_weight = np.zeros(items), np.zeros(items)
    cells, place = 0, 0
    while place < len(rows):
        u, i, total, share, greatest = user[rows[place]], item[rows[place]], 0.0, 0.0, 0.0
        while place < len(rows) and item[rows[place]] == i and user[rows[place]] == u:
            own = weight[rows[place]] if len(weight) else 1.0
            total, share, greatest = total + own * rating[rows[place]], share + own, max(greatest, own)
            place += 1
        member[cells], value[cells] = i, total / share
        if len(weight):
            trust[cells] = greatest
        mean[i] += greatest * value[cells]
        item_weight[i] += greatest
        user_start[u + 1] += 1
        item_start[i + 2] += 1
        cells += 1
    overall = mean.sum() / item_weight.sum()
    for i in range(items):
        mean[i] /= item_weight[i]
        item_start[i + 2] += item_start[i + 1]
    rater, deviation = np.empty(cells, np.uint32), np.empty(cells)
    for u in range(users):
        user_start[u + 1] += user_start[u]
        for cell in range(user_start[u], user_start[u + 1]):
            i = member[cell]
            gap = value[cell] - mean[i]
            value[cell] = gap * (trust[cell] if len(weight) else 1.0) if abs(gap) >= 1e-9 else 0.0
            place = item_start[i + 1]
            rater[place], deviation[place], item_start[i + 1] = u, value[cell], place + 1
    by_user = SparseRows(user_start, member[:cells], value[:cells])
    return Matrix(by_user, SparseRows(item_start[:-1], rater, deviation), mean, overall)


def with_users(matrix: Matrix, user: np.ndarray, item: np.ndarray, rating: np.ndarray, users: int) -> Matrix:
    """Add the sorted cells of new users. They stay out of `by_item`, so they change no mean or similarity."""
    start, member, deviation = matrix.by_user
    start = np.pad(start, (0, users + 1 - len(start)), "edge").astype(np.int64)
    member = np.insert(member, start[user], item)
    deviation = np.insert(deviation, start[user], rating - matrix.mean[item])
    start += np.searchsorted(user, np.arange(users + 1))
    return matrix._replace(by_user=SparseRows(start.astype(np.uint32), member, deviation))
