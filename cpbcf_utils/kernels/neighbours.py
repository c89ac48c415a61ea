"""Equations 2 and 3, compiled.

No item × item matrix is ever built. For one target item at a time, `_similarities` fills a scratch row, at
a cost of one step per co-rated pair, and every k is read off the same running sums. The compiled functions
share this file because numba's cache does not notice a change to a callee in another one.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

compiled = njit(cache=True, nogil=True, error_model="numpy")
NEIGHBOURS, ITEM_MEAN, OVERALL_MEAN, BORROWED = range(4)
ALL_RATERS, CO_RATERS, ZEROS = range(3)
BILLION = 10**9


class Lists(NamedTuple):
    """Sparse rows: row `r` holds `member[start[r]:start[r + 1]]`, in rising order, and their deviations."""

    start: np.ndarray
    member: np.ndarray
    deviation: np.ndarray


class Matrix(NamedTuple):
    by_user: Lists
    by_item: Lists
    mean: np.ndarray
    overall: float


class Reading(NamedTuple):
    """The choices that the paper leaves open, and the range that predictions are clipped to."""

    means: int
    negative: bool
    co_raters: int
    centred: bool
    nearest: int  # if above zero, only this many items are candidates, whether the user rated them or not
    low: float
    high: float


class Row(NamedTuple):
    """Scratch for one target item. A greater key is a nearer neighbour, and zero is no candidate."""

    sums: np.ndarray
    shifts: np.ndarray
    key: np.ndarray
    candidates: np.ndarray
    spare: np.ndarray


def _vector_add(_: Any, table: Any, row: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """`table[row] += (a, b, c, d)` as one vector instruction, which numba does not find by itself."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        four = ir.VectorType(ir.DoubleType(), 4)
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        target = builder.gep(builder.bitcast(data, four.as_pointer()), [arguments[1]])
        step = ir.Constant(four, ir.Undefined)
        for lane, value in enumerate(arguments[2:]):
            step = builder.insert_element(step, value, ir.IntType(32)(lane))
        builder.store(builder.fadd(builder.load(target, align=8), step), target, align=8)

    return types.void(table, types.uint64, *[types.float64] * 4), emit


_add_four: Any = intrinsic(_vector_add)


@compiled
def group(keys: np.ndarray, size: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A stable counting sort of `rows` by their keys: where each key starts, and the sorted rows."""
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
def order_repeats(user: np.ndarray, item: np.ndarray, rating: np.ndarray, rows: np.ndarray) -> None:
    """Sort each pair's rows by rating, so that not even the last bit of a sum depends on the file's order."""
    for end in range(1, len(rows)):
        row, at = rows[end], end
        while at and item[rows[at - 1]] == item[row] and user[rows[at - 1]] == user[row]:
            if rating[rows[at - 1]] <= rating[row]:
                break
            rows[at], at = rows[at - 1], at - 1
        rows[at] = row


@compiled
def build(columns: tuple[np.ndarray, ...], rows: np.ndarray, weight: np.ndarray, users: int, items: int) -> Matrix:
    """The rating matrix of these rows, which come sorted by user, then item. No weights means all ones."""
    user, item, rating = columns
    member, value, trust = np.empty(len(rows), np.uint32), np.empty(len(rows)), np.empty(len(weight), np.float32)
    user_start, item_start = np.zeros(users + 1, np.uint32), np.zeros(items + 2, np.uint32)
    mean, item_weight = np.zeros(items), np.zeros(items)
    cells, at = 0, 0
    while at < len(rows):
        u, i, total, share, greatest = user[rows[at]], item[rows[at]], 0.0, 0.0, 0.0
        while at < len(rows) and item[rows[at]] == i and user[rows[at]] == u:
            own = weight[at] if len(weight) else 1.0
            total, share, greatest, at = total + own * rating[rows[at]], share + own, max(greatest, own), at + 1
        member[cells], value[cells] = i, total / share
        if len(weight):
            trust[cells] = greatest
        mean[i] += greatest * value[cells]
        item_weight[i] += greatest
        user_start[u + 1] += 1
        item_start[i + 2] += 1
        cells += 1
    total, share = 0.0, 0.0
    for i in range(items):
        total, share = total + mean[i], share + item_weight[i]
        mean[i] /= item_weight[i]
        item_start[i + 2] += item_start[i + 1]
    rater, deviation = np.empty(cells, np.uint32), np.empty(cells)
    for u in range(users):
        user_start[u + 1] += user_start[u]
        for cell in range(user_start[u], user_start[u + 1]):
            i = member[cell]
            gap = value[cell] - mean[i]
            value[cell] = gap * (trust[cell] if len(weight) else 1.0) if abs(gap) >= 1e-9 else 0.0
            at = item_start[i + 1]
            rater[at], deviation[at], item_start[i + 1] = u, value[cell], at + 1
    by_user, by_item = (
        Lists(user_start, member[:cells], value[:cells]),
        Lists(item_start[:-1], rater, deviation),
    )
    return Matrix(by_user, by_item, mean, total / share)


def new_row(matrix: Matrix, reading: Reading) -> Row:
    items = len(matrix.mean)
    padded = np.zeros(4 * items + 4)
    first = -padded.ctypes.data % 32 // 8  # a vector that straddles two cache lines costs double
    shifts = np.zeros((items, 4) if reading.means != ALL_RATERS else (0, 4))
    if reading.means == ZEROS:  # each item's mean and length once the empty cells count as zeros
        owner = np.repeat(np.arange(items), np.diff(matrix.by_item.start))
        values = matrix.by_item.deviation + matrix.mean[owner]
        users = np.count_nonzero(np.diff(matrix.by_user.start))
        shifts[:, 2] = np.bincount(owner, values, items) / np.sqrt(users)
        shifts[:, 3] = np.bincount(owner, values**2, items) - shifts[:, 2] ** 2
    sums = padded[first : first + 4 * items].reshape(items, 4)
    return Row(sums, shifts, np.zeros(items, np.int64), *np.zeros((2, items + 1), np.uint32))


@compiled
def _similarities(matrix: Matrix, reading: Reading, target: int, row: Row) -> int:
    """Equation 2 between `target` and every item that shares a rater. Returns the number of candidates."""
    start, item, deviation = matrix.by_user
    sums, shifts, key, candidates, _ = row
    raters = range(matrix.by_item.start[target], matrix.by_item.start[target + 1])
    pairs = 0
    for at in raters:
        u, x = matrix.by_item.member[at], matrix.by_item.deviation[at]
        pairs += start[u + 1] - start[u]
        for cell in range(np.uint64(start[u]), np.uint64(start[u + 1])):
            y = deviation[cell]
            _add_four(sums, item[cell], x * y, x * x, y * y, 1.0)
        if reading.means != ALL_RATERS:
            for cell in range(start[u], start[u + 1]):
                shifts[item[cell], 0] += x
                shifts[item[cell], 1] += deviation[cell]
    touched = 0
    if 4 * pairs > len(key):  # looking at every item is then cheaper than walking the pairs again
        for j in range(len(key)):
            candidates[touched] = j
            touched += sums[j, 3] > 0
    else:
        for at in raters:
            u = matrix.by_item.member[at]
            for cell in range(start[u], start[u + 1]):
                candidates[touched] = item[cell]
                touched += key[item[cell]] == 0
                key[item[cell]] = 1
    count = 0
    for at in range(touched):
        j = candidates[at]
        xy, xx, yy, co_raters = sums[j, 0], sums[j, 1], sums[j, 2], sums[j, 3]
        sums[j, 0] = sums[j, 1] = sums[j, 2] = sums[j, 3] = 0.0
        if reading.means != ALL_RATERS:
            x, y, mine, theirs = shifts[j, 0], shifts[j, 1], matrix.mean[target], matrix.mean[j]
            shifts[j, 0] = shifts[j, 1] = 0.0
            if reading.means == CO_RATERS:
                xy, xx, yy = xy - x * y / co_raters, xx - x * x / co_raters, yy - y * y / co_raters
            else:
                xy += x * theirs + y * mine + co_raters * mine * theirs - shifts[target, 2] * shifts[j, 2]
                xx, yy = shifts[target, 3], shifts[j, 3]
            xx *= xx > 1e-9 and yy > 1e-9  # what is left of a constant column is rounding noise
        billionths = np.int64(np.rint(xy / np.sqrt(xx * yy) * BILLION)) if xx * yy > 0 else 0
        usable = (billionths > 0) | (reading.negative & (billionths != 0))
        usable &= (co_raters >= reading.co_raters) & (j != target)
        key[j] = ((billionths + BILLION) << 32 | np.int64(co_raters)) * usable
        candidates[count] = j
        count += usable
    if 0 < reading.nearest < count:
        _rank(row, count)
        for at in range(reading.nearest, count):
            key[candidates[at]] = 0
        count = reading.nearest
    return count


@compiled
def _similarity(key: int) -> float:
    return ((key >> 32) - BILLION) / BILLION


@compiled
def _rank(row: Row, count: int) -> None:
    """Merge-sort the candidates: by similarity, then by more co-raters, then by lower id."""
    key, items, merged, width = row.key, row.candidates, row.spare, 1
    while width < count:
        for low in range(0, count, 2 * width):
            middle, high = min(low + width, count), min(low + 2 * width, count)
            left, right = low, middle
            for at in range(low, high):
                a, b = items[left], items[min(right, high - 1)]
                nearer = (key[a] > key[b]) | ((key[a] == key[b]) & (a < b))
                from_left = (left < middle) & ((right == high) | nearer)
                merged[at] = a if from_left else b
                left, right = left + from_left, right + (not from_left)
        for at in range(count):
            items[at] = merged[at]
        width *= 2


@compiled
def _clear(row: Row, count: int) -> None:
    for at in range(count):
        row.key[row.candidates[at]] = 0


@compiled
def _equation_3(reading: Reading, mean: float, weighted: float, weights: float) -> float:
    if weights > 0:
        mean = weighted / weights + (mean if reading.centred else 0.0)
    return min(max(mean, reading.low), reading.high)


@compiled
def ranked(matrix: Matrix, reading: Reading, target: int, row: Row) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One item's candidates, nearest first, with their similarities and numbers of co-raters."""
    count = _similarities(matrix, reading, target, row)
    _rank(row, count)
    similarity, co_raters = np.empty(count), np.empty(count, np.int64)
    for at in range(count):
        key = row.key[row.candidates[at]]
        similarity[at], co_raters[at] = _similarity(key), key & 0xFFFFFFFF
    return row.candidates[:count], similarity, co_raters


@compiled
def predict(
    matrix: Matrix,
    reading: Reading,
    row: Row,
    targets: np.ndarray,
    requests: tuple[np.ndarray, np.ndarray],
    user: np.ndarray,
    ks: np.ndarray,
    prediction: np.ndarray,
    found: np.ndarray,
) -> None:
    """Answer the requests for each target item, for the rising `ks`. `found` counts the neighbours."""
    start, item, deviation = matrix.by_user
    request_start, request_rows = requests
    key, most = row.key, ks[-1]
    best, best_cell = np.empty(most + 1, np.int64), np.empty(most + 1, np.uint32)
    for target in targets:
        count = _similarities(matrix, reading, target, row)
        for request in request_rows[request_start[target] : request_start[target + 1]]:
            u, held, floor = user[request], 0, 0
            if count and u >= 0:
                for cell in range(np.uint64(start[u]), np.uint64(start[u + 1])):
                    mine = key[item[cell]]
                    if mine > floor:  # items come in rising order, so a tie keeps the lower id
                        at = held
                        while at and best[at - 1] < mine:
                            best[at], best_cell[at], at = best[at - 1], best_cell[at - 1], at - 1
                        best[at], best_cell[at], held = mine, cell, min(held + 1, most)
                        floor = best[most - 1] if held == most else 0
            weighted, weights, used = 0.0, 0.0, 0
            for slot in range(len(ks)):
                while used < min(ks[slot], held):
                    cell, similarity = best_cell[used], _similarity(best[used])
                    weighted += similarity * (deviation[cell] + (0 if reading.centred else matrix.mean[item[cell]]))
                    weights, used = weights + abs(similarity), used + 1
                prediction[slot, request] = _equation_3(reading, matrix.mean[target], weighted, weights)
            found[request] = held
        _clear(row, count)


@compiled
def top(
    matrix: Matrix,
    reading: Reading,
    row: Row,
    targets: np.ndarray,
    listed: Lists,
    seen: Lists,
    ks: np.ndarray,
    damping: float,
    scores: np.ndarray,
    items: np.ndarray,
) -> None:
    """Keep each listed user's best targets in `scores` and `items` (k × user × rank). An earlier target wins a tie.

    `listed` and `seen` hold, by item, the listed users who rated it in this matrix and anywhere in training.
    Each neighbour, nearest first, is handed to its raters, so no user's history is searched or sorted.
    """
    users, n, most = scores.shape[1], scores.shape[2], ks[-1]
    sums, snapshots = np.zeros((users + 1, 4)), np.zeros((users, len(ks), 2))
    wanting, floor = np.empty(users + 1, np.uint32), np.full((users, len(ks)), -np.inf)
    slot_of = np.zeros(most, np.uint32)
    for k in ks[:-1]:
        for held in range(k, most):
            slot_of[held] += 1
    unsettled, ceiling = users * len(ks), np.rint(reading.high * BILLION)
    for target in targets:
        if not unsettled:  # every list is full of top marks, which nothing later can displace
            break
        count = 0
        for j in row.candidates[: _similarities(matrix, reading, target, row)]:
            wanted = listed.start[j] < listed.start[j + 1]  # an item that no listed user rated need not be sorted
            row.key[j] *= wanted
            row.candidates[count] = j
            count += wanted
        _rank(row, count)
        for j in row.candidates[:count]:
            similarity, offset = _similarity(row.key[j]), 0.0 if reading.centred else matrix.mean[j]
            short = np.uint64(0)
            for cell in range(np.uint64(listed.start[j]), np.uint64(listed.start[j + 1])):
                wanting[short] = cell  # collected without a branch, which would be mispredicted
                short += np.uint64(sums[listed.member[cell], 2] < most)
            for cell in wanting[:short]:
                u = listed.member[cell]
                slot = slot_of[np.uint32(sums[u, 2])]
                _add_four(sums, u, similarity * (listed.deviation[cell] + offset), abs(similarity), 1.0, 0.0)
                snapshots[u, slot, 0], snapshots[u, slot, 1] = sums[u, 0], sums[u, 1]
        _clear(row, count)
        for cell in range(seen.start[target], seen.start[target + 1]):
            sums[seen.member[cell], 3] = 1.0
        raters = matrix.by_item.start[target + 1] - matrix.by_item.start[target]
        pull = damping / (raters + damping)
        for u in range(users):
            for slot in range(len(ks) if sums[u, 3] == 0 else 0):
                full = sums[u, 2] >= ks[slot]
                weighted, weights = (snapshots[u, slot, 0], snapshots[u, slot, 1]) if full else (sums[u, 0], sums[u, 1])
                score = _equation_3(reading, matrix.mean[target], weighted, weights)
                score = np.rint((score + pull * (matrix.overall - score)) * BILLION)
                if score > floor[u, slot]:
                    at = n - 1
                    while at and scores[slot, u, at - 1] < score:
                        scores[slot, u, at], items[slot, u, at] = (
                            scores[slot, u, at - 1],
                            items[slot, u, at - 1],
                        )
                        at -= 1
                    scores[slot, u, at], items[slot, u, at] = score, target
                    floor[u, slot] = scores[slot, u, n - 1]
                    unsettled -= floor[u, slot] >= ceiling
            sums[u, 0] = sums[u, 1] = sums[u, 2] = sums[u, 3] = 0.0
