"""The sparse rating matrix that the neighbour loops work on."""

from typing import NamedTuple

import numpy as np

from . import compiled

ROUNDING_NOISE = 1e-9  # a smaller deviation counts as none


class SparseRows(NamedTuple):
    """Row `r` holds `member[start[r]:start[r + 1]]`, in rising order.

    Beside each member, `deviation` holds the rating less the item's mean.
    """

    start: np.ndarray
    member: np.ndarray
    deviation: np.ndarray


class Matrix(NamedTuple):
    """The same cells are stored twice, so that both a user's and an item's are quick to find."""

    by_user: SparseRows
    by_item: SparseRows
    mean: np.ndarray  # of each item
    overall: float  # the mean of all cells


@compiled
def counting_sort(keys: np.ndarray, size: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where each key starts, and `rows` sorted by key. Equal keys keep their order."""
    # Counted two places up, start[key + 1] first serves as the key's next free place, and so
    # ends up as the start of the key after it.
    start = np.zeros(size + 2, np.uint32)
    for row in rows:
        start[keys[row] + 2] += 1
    for key in range(size):
        start[key + 2] += start[key + 1]
    ordered = np.empty(len(rows), np.uint32)
    for row in rows:
        place = start[keys[row] + 1]
        ordered[place] = row
        start[keys[row] + 1] += 1
    return start[:-1], ordered


@compiled
def sort_rows(
    user: np.ndarray, item: np.ndarray, rating: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Sort by user, item and rating, so that no bit of a sum depends on the file's order."""
    _, rows = counting_sort(item, max(item) + 1, rows)
    _, rows = counting_sort(user, max(user) + 1, rows)
    for end in range(1, len(rows)):  # an insertion sort, since a pair has few repeats
        row = rows[end]
        place = end
        while place:
            previous = rows[place - 1]
            if item[previous] != item[row] or user[previous] != user[row]:
                break
            if rating[previous] <= rating[row]:
                break
            rows[place] = previous
            place -= 1
        rows[place] = row
    return rows


@compiled
def build(
    user: np.ndarray,
    item: np.ndarray,
    rating: np.ndarray,
    weight: np.ndarray,
    users: int,
    items: int,
) -> Matrix:
    """Make the matrix, averaging the repeats of a pair. With no `weight`, rows count in full."""
    rows = sort_rows(user, item, rating, np.arange(len(user), dtype=np.uint32))
    has_weights = len(weight) > 0
    member = np.empty(len(rows), np.uint32)
    value = np.empty(len(rows))  # a cell's rating at first, and its deviation in the end
    cell_weight = np.empty(len(weight), np.float32)
    user_start = np.zeros(users + 1, np.uint32)
    item_start = np.zeros(items + 2, np.uint32)  # filled as in `counting_sort`
    mean = np.zeros(items)
    item_weight = np.zeros(items)

    # The rows of each (user, item) pair become one cell.
    cells = 0
    place = 0
    while place < len(rows):
        u = user[rows[place]]
        i = item[rows[place]]
        weighted_sum = 0.0
        total_weight = 0.0
        greatest_weight = 0.0
        while place < len(rows) and item[rows[place]] == i and user[rows[place]] == u:
            row = rows[place]
            row_weight = weight[row] if has_weights else 1.0
            weighted_sum += row_weight * rating[row]
            total_weight += row_weight
            greatest_weight = max(greatest_weight, row_weight)
            place += 1
        member[cells] = i
        value[cells] = weighted_sum / total_weight
        if has_weights:
            cell_weight[cells] = greatest_weight
        mean[i] += greatest_weight * value[cells]
        item_weight[i] += greatest_weight
        user_start[u + 1] += 1
        item_start[i + 2] += 1
        cells += 1

    overall = mean.sum() / item_weight.sum()
    for i in range(items):
        mean[i] /= item_weight[i]
        item_start[i + 2] += item_start[i + 1]

    # Each cell is centred on its item's mean, and filed under that item too.
    rater = np.empty(cells, np.uint32)
    deviation = np.empty(cells)
    for u in range(users):
        user_start[u + 1] += user_start[u]
        for cell in range(user_start[u], user_start[u + 1]):
            i = member[cell]
            gap = value[cell] - mean[i]
            weighted_gap = gap * cell_weight[cell] if has_weights else gap
            value[cell] = weighted_gap if abs(gap) >= ROUNDING_NOISE else 0.0
            free = item_start[i + 1]
            rater[free] = u
            deviation[free] = value[cell]
            item_start[i + 1] = free + 1
    by_user = SparseRows(user_start, member[:cells], value[:cells])
    by_item = SparseRows(item_start[:-1], rater, deviation)
    return Matrix(by_user, by_item, mean, overall)


def with_users(
    matrix: Matrix, user: np.ndarray, item: np.ndarray, rating: np.ndarray, users: int
) -> Matrix:
    """Add the sorted cells of new users.

    They stay out of `by_item`, so they change no mean or similarity.
    """
    start, member, deviation = matrix.by_user
    added_users = users + 1 - len(start)
    start = np.pad(start, (0, added_users), "edge").astype(np.int64)
    member = np.insert(member, start[user], item)
    deviation = np.insert(deviation, start[user], rating - matrix.mean[item])
    added_cells_before = np.searchsorted(user, np.arange(users + 1))
    start += added_cells_before
    by_user = SparseRows(start.astype(np.uint32), member, deviation)
    return matrix._replace(by_user=by_user)
