"""Equations 2 and 3, and the top N.

No item × item matrix is ever built. For one target item at a time, `_similarities` fills a scratch row, at a cost of
one step per co-rated pair, and every k is read off the same running sums.

Plain loops often stand where a NumPy call would do, since each such call takes numba up to a second to compile.
"""

from typing import NamedTuple

import numpy as np

from . import compiled
from .matrix import Matrix, SparseRows

NEIGHBOURS, ITEM_MEAN, OVERALL_MEAN = range(3)
ALL_RATERS, CO_RATERS, ZEROS = range(3)
BILLION = 10**9  # similarities and scores are compared to nine decimals


class Options(NamedTuple):
    """The choices that the paper leaves open, and the range that predictions are clipped to."""

    means: int
    negative: bool
    co_raters: int
    centred: bool
    nearest: int  # if above zero, only this many items are candidates, whether the user rated them or not
    damping: float  # imagined ratings at the overall mean, added to each item's own
    low: float
    high: float


class Scratch(NamedTuple):
    """For one target item. A key packs similarity and co-raters: greater is nearer, and zero is no candidate."""

    sums: np.ndarray
    shared: np.ndarray  # the number of co-raters
    shifts: np.ndarray
    key: np.ndarray
    candidates: np.ndarray


@compiled
def _scratch(matrix: Matrix, options: Options) -> Scratch:
    items = len(matrix.mean)
    shifts = np.zeros((items if options.means != ALL_RATERS else 0, 4))
    if options.means == ZEROS:  # each item's mean and length once the empty cells count as zeros
        counted, users = np.zeros(len(matrix.by_user.start), np.uint32), 0
        for u in matrix.by_item.member:
            users += not counted[u]
            counted[u] = 1
        for i in range(items):
            for cell in range(matrix.by_item.start[i], matrix.by_item.start[i + 1]):
                rating = matrix.by_item.deviation[cell] + matrix.mean[i]
                shifts[i, 2] += rating
                shifts[i, 3] += rating * rating
            shifts[i, 2] /= np.sqrt(users)
            shifts[i, 3] -= shifts[i, 2] * shifts[i, 2]
    sums, shared = np.zeros((items, 3)), np.zeros(items, np.int32)
    return Scratch(sums, shared, shifts, np.zeros(items, np.int64), np.zeros(items + 1, np.uint32))


@compiled
def _similarities(matrix: Matrix, options: Options, target: int, scratch: Scratch) -> np.ndarray:
    """Equation 2 between `target` and every item that shares a rater. Sets the keys, and returns the candidates."""
    start, item, deviation = matrix.by_user
    sums, shared, shifts, key, candidates = scratch
    raters = range(matrix.by_item.start[target], matrix.by_item.start[target + 1])
    pairs, count = 0, 0
    for rater in raters:
        u, x = matrix.by_item.member[rater], matrix.by_item.deviation[rater]
        pairs += start[u + 1] - start[u]
        for cell in range(np.uint64(start[u]), np.uint64(start[u + 1])):
            j, y = item[cell], deviation[cell]
            sums[j, 0] += x * y
            sums[j, 1] += x * x
            sums[j, 2] += y * y
            shared[j] += 1
        if options.means != ALL_RATERS:
            for cell in range(start[u], start[u + 1]):
                shifts[item[cell], 0] += x
                shifts[item[cell], 1] += deviation[cell]
    if pairs > len(key) and options.means == ALL_RATERS:  # a plain loop over all items runs several at once
        flat = sums.ravel()
        for j in range(len(key)):
            key[j] = _key(options, flat[3 * j], flat[3 * j + 1], flat[3 * j + 2], shared[j])
        flat[:], shared[:], key[target] = 0.0, 0, 0
        for j in range(len(key)):
            candidates[count] = j
            count += key[j] > 0
    else:
        touched = 0
        for rater in raters:
            u = matrix.by_item.member[rater]
            for cell in range(np.uint64(start[u]), np.uint64(start[u + 1])):
                candidates[touched] = item[cell]
                touched += key[item[cell]] == 0
                key[item[cell]] = 1
        for j in candidates[:touched]:
            xy, xx, yy, co_raters = sums[j, 0], sums[j, 1], sums[j, 2], shared[j]
            sums[j, 0] = sums[j, 1] = sums[j, 2] = shared[j] = 0
            if options.means != ALL_RATERS:
                x, y, own_mean, other_mean = shifts[j, 0], shifts[j, 1], matrix.mean[target], matrix.mean[j]
                shifts[j, 0] = shifts[j, 1] = 0.0
                if options.means == CO_RATERS:
                    xy, xx, yy = xy - x * y / co_raters, xx - x * x / co_raters, yy - y * y / co_raters
                else:
                    xy += x * other_mean + y * own_mean + co_raters * own_mean * other_mean
                    xy, xx, yy = xy - shifts[target, 2] * shifts[j, 2], shifts[target, 3], shifts[j, 3]
                xx *= xx > 1e-9 and yy > 1e-9  # what is left of a constant column is rounding noise
            key[j] = _key(options, xy, xx, yy, co_raters) * (j != target)
            candidates[count] = j
            count += key[j] > 0
    if 0 < options.nearest < count:
        _nearest_first(candidates[:count], key)
        for j in candidates[options.nearest : count]:
            key[j] = 0
        count = options.nearest
    return candidates[:count]


@compiled
def _key(options: Options, xy: float, xx: float, yy: float, co_raters: int) -> int:
    cosine = xy / np.sqrt(xx * yy)
    billionths = np.int32(np.rint((cosine if xx * yy > 0 else 0.0) * BILLION))  # processors convert 32 bits in bulk
    usable = ((billionths > 0) | (options.negative & (billionths != 0))) & (co_raters >= options.co_raters)
    return ((np.int64(billionths) + BILLION) << 32 | co_raters) * usable


@compiled
def _similarity(key: int) -> float:
    return ((key >> 32) - BILLION) / BILLION


@compiled
def _nearest_first(items: np.ndarray, key: np.ndarray) -> None:
    """Sort by key, then by lower id. Going byte by byte is several times as fast as numba's own stable sort."""
    rising, ids, differing = True, 0, 0
    for entry in range(1, len(items)):
        rising &= items[entry - 1] < items[entry]
        ids |= int(items[entry] ^ items[0])
        differing |= key[items[entry]] ^ key[items[0]]
    place, before, digits = np.zeros(257, np.uint32), np.zeros(len(items), np.uint32), np.zeros(len(items), np.uint32)
    for shift in range(0 if rising else -32, 64, 8):  # the id's bytes count as if they came below the key's
        if (ids >> (shift + 32) if shift < 0 else differing >> shift) & 255:
            place[:] = 0
            for entry, j in enumerate(items):
                before[entry] = j
                digits[entry] = (np.int64(j) >> (shift + 32) if shift < 0 else ~key[j] >> shift) & 255
                place[digits[entry] + 1] += 1
            for digit in range(256):
                place[digit + 1] += place[digit]
            for entry in range(len(items)):
                items[place[digits[entry]]] = before[entry]
                place[digits[entry]] += 1


@compiled
def _equation_3(options: Options, mean: float, weighted: float, weights: float, pull: float, overall: float) -> float:
    """`pull` is how far the result moves toward the overall mean."""
    if weights > 0:
        mean = weighted / weights + (mean if options.centred else 0.0)
    prediction = min(max(mean, options.low), options.high)
    return prediction + pull * (overall - prediction)


@compiled
def similar(matrix: Matrix, options: Options, target: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One item's candidates, nearest first, with their similarities and numbers of co-raters."""
    scratch = _scratch(matrix, options)
    candidates = _similarities(matrix, options, target, scratch)
    _nearest_first(candidates, scratch.key)
    keys = scratch.key[candidates]
    return candidates, np.array([_similarity(key) for key in keys]), keys & 0xFFFFFFFF


@compiled
def _roughly_sort(keys: np.ndarray, cells: np.ndarray, count: int, most: int, buckets: np.ndarray) -> int:
    """Of the first `count` entries of row 0, move those that can be among the nearest `most` to row 1, and count them.

    They arrive by their bucket of similarity, nearest first, so sorting them exactly then takes few steps.
    """
    buckets[:] = 0
    for entry in range(count):
        buckets[np.uint64(255 - (keys[0, entry] >> 55))] += 1
    kept, last = 0, 0
    while kept < min(most, count):
        buckets[last], kept, last = kept, kept + buckets[last], last + 1
    least, place = (256 - last) << 55, np.uint64(0)
    for entry in range(count):
        keys[0, place], cells[0, place] = keys[0, entry], cells[0, entry]
        place += np.uint64(keys[0, entry] >= least)
    for entry in range(kept):
        bucket = np.uint64(255 - (keys[0, entry] >> 55))
        keys[1, buckets[bucket]], cells[1, buckets[bucket]] = keys[0, entry], cells[0, entry]
        buckets[bucket] += 1
    return kept


@compiled
def predict(
    targets: np.ndarray,
    matrix: Matrix,
    options: Options,
    requests: tuple[np.ndarray, np.ndarray, np.ndarray],
    ks: np.ndarray,
    answers: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Answer the requests for each target item, for the rising `ks`."""
    start, item, deviation = matrix.by_user
    request_start, request_rows, user = requests
    prediction, neighbours, source = answers
    scratch, most, buckets = _scratch(matrix, options), ks[-1], np.empty(256, np.uint32)
    key, shape = scratch.key, (2, len(matrix.mean) + 1)
    keys, cells = np.empty(shape, np.int64), np.empty(shape, np.uint32)
    for target in targets:
        if request_start[target] == request_start[target + 1]:
            continue
        raters = matrix.by_item.start[target + 1] - matrix.by_item.start[target]
        mean = matrix.mean[target] if raters else matrix.overall
        pull = options.damping / max(raters + options.damping, 1)
        candidates = _similarities(matrix, options, target, scratch)
        for request in request_rows[request_start[target] : request_start[target + 1]]:
            u, count, row = user[request], np.uint64(0), 0
            for cell in range(np.uint64(start[u]), np.uint64(start[u + 1] if len(candidates) else 0)):
                keys[0, count], cells[0, count] = key[item[cell]], cell  # no branch, which would be mispredicted
                count += np.uint64(key[item[cell]] > 0)
            held = np.int64(count)
            if held > 12:
                held, row = _roughly_sort(keys, cells, held, most, buckets), 1
            for entry in range(1, held):  # items come in rising order, so a tie keeps the lower id
                nearness, cell, place = keys[row, entry], cells[row, entry], min(entry, most)
                while place and keys[row, place - 1] < nearness:
                    keys[row, place], cells[row, place] = keys[row, place - 1], cells[row, place - 1]
                    place -= 1
                keys[row, place], cells[row, place] = nearness, cell
            weighted, weights, used = 0.0, 0.0, 0
            for step in range(len(ks)):
                while used < min(ks[step], held):
                    cell, similarity = cells[row, used], _similarity(keys[row, used])
                    weighted += similarity * (deviation[cell] + (0 if options.centred else matrix.mean[item[cell]]))
                    weights, used = weights + abs(similarity), used + 1
                prediction[step, request] = _equation_3(options, mean, weighted, weights, pull, matrix.overall)
                neighbours[step, request] = used
                source[step, request] = NEIGHBOURS if used else ITEM_MEAN if raters else OVERALL_MEAN
        for j in candidates:
            key[j] = 0


@compiled
def _insert(items: np.ndarray, scores: np.ndarray, item: int, score: float) -> float:
    """Put an item in its place in a list, after its equals. Returns the score that the next one has to beat."""
    place = len(items) - 1
    while place and scores[place - 1] < score:
        scores[place], items[place], place = scores[place - 1], items[place - 1], place - 1
    scores[place], items[place] = score, item
    return scores[-1]


@compiled
def best_items(
    scores: np.ndarray, order: np.ndarray, history: tuple[np.ndarray, np.ndarray], users: np.ndarray, n: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each user's n best unrated items and their scores in billionths. The earlier in `order` wins a tie.

    `scores` has a row for each user, or is one row for all of them, in which case `order` must be best first.
    """
    start, rated = history
    items, best = np.full((len(users), n), -1, np.int32), np.full((len(users), n), -np.inf)
    seen_by, shared = np.full(scores.shape[1], -1), len(scores) < len(users)
    for row, u in enumerate(users):
        seen_by[rated[start[u] : start[u + 1]]] = row
        own, floor = scores[0 if shared else row], -np.inf
        for item in order:
            score = np.rint(np.float64(own[item]) * BILLION)
            if score > floor and seen_by[item] != row:
                floor = _insert(items[row], best[row], item, score)
            elif shared and score <= floor:
                break
    return items, best


@compiled
def by_item(start: np.ndarray, item: np.ndarray, deviation: np.ndarray, users: np.ndarray, items: int) -> SparseRows:
    """The cells of these users by item, with each user renumbered by position in `users`."""
    item_start = np.zeros(items + 2, np.uint32)
    for u in users:
        for cell in range(start[u], start[u + 1]):
            item_start[item[cell] + 2] += 1
    for i in range(items):
        item_start[i + 2] += item_start[i + 1]
    member, values = np.empty(item_start[-1], np.uint32), np.empty(item_start[-1] if len(deviation) else 0)
    for position, u in enumerate(users):
        for cell in range(start[u], start[u + 1]):
            place = item_start[item[cell] + 1]
            member[place], item_start[item[cell] + 1] = position, place + 1
            if len(deviation):
                values[place] = deviation[cell]
    return SparseRows(item_start[:-1], member, values)


@compiled
def top(
    targets: np.ndarray,
    matrix: Matrix,
    options: Options,
    listed: SparseRows,
    seen: SparseRows,
    ks: np.ndarray,
    users: int,
    n: int,
) -> tuple[np.ndarray, np.ndarray]:
    """As `best_items` for each k, without the table of scores. An earlier target wins a tie.

    `listed` and `seen` hold, by item, the listed users who rated it in this matrix and anywhere in training.

    Each neighbour, nearest first, is handed to its raters, so no user's history is searched or sorted. A user drops
    out as soon as even their highest deviation, in every place that is left, could not lift the target into a list.
    Users with long histories drop out first, so they should come last, where the loops can stop short of them.
    """
    items, scores = np.full((len(ks), users, n), -1, np.int32), np.full((len(ks), users, n), -np.inf)
    scratch, most, ceiling = _scratch(matrix, options), ks[-1], np.rint(options.high * BILLION)
    floor, lowest_floor, highest = np.full((users, len(ks)), -np.inf), np.full(users, -np.inf), np.zeros(users)
    for cell, u in enumerate(listed.member):
        highest[u] = max(highest[u], listed.deviation[cell])
    sums, sums_at_k = np.zeros((users, 4)), np.zeros((users, len(ks), 2))
    taking, wanting = np.zeros(users, np.uint8), np.empty(users + 1, np.uint32)
    next_k = np.zeros(most, np.uint32)  # for each number of neighbours, the position of the first k above it
    for step in range(1, len(ks)):
        next_k[ks[step - 1] :] = step
    bounded, playing = options.centred and not options.negative, np.arange(users, dtype=np.uint32)
    for done, target in enumerate(targets):
        if done % 8 == 0:  # nothing later can displace a list full of top marks
            left = 0
            for u in playing:
                playing[left] = u
                left += lowest_floor[u] < ceiling
            playing = playing[:left]
        if not len(playing):
            break
        raters = matrix.by_item.start[target + 1] - matrix.by_item.start[target]
        mean, pull = matrix.mean[target], options.damping / (raters + options.damping)
        for u in playing:
            beat = (lowest_floor[u] * (1 / BILLION) - pull * matrix.overall) * (1 / (1 - pull)) - 1e-6
            sums[u, 0] = sums[u, 1] = sums[u, 2] = 0.0
            sums[u, 3] = beat - mean if bounded and beat > options.low else -1e100  # the mean deviation that it takes
            taking[u] = highest[u] >= sums[u, 3]
        for u in seen.member[seen.start[target] : seen.start[target + 1]]:
            taking[u], sums[u, 2] = 0, -1.0
        candidates, count = _similarities(matrix, options, target, scratch), 0
        for j in candidates:
            wanted = listed.start[j] < listed.start[j + 1]  # an item that no listed user rated need not be sorted
            scratch.key[j] *= wanted
            candidates[count] = j
            count += wanted
        _nearest_first(candidates[:count], scratch.key)
        last = playing[-1]
        for j in candidates[:count]:
            similarity, offset = _similarity(scratch.key[j]), 0.0 if options.centred else matrix.mean[j]
            scratch.key[j], short = 0, np.uint64(0)
            while last and not taking[last]:
                last -= np.uint32(1)
            for cell in range(np.uint64(listed.start[j]), np.uint64(listed.start[j + 1])):
                if listed.member[cell] > last:
                    break
                wanting[short] = cell  # collected without a branch, which would be mispredicted
                short += np.uint64(taking[listed.member[cell]])
            for cell in wanting[:short]:
                u = listed.member[cell]
                weighted = sums[u, 0] + similarity * (listed.deviation[cell] + offset)
                weights, used, needed = sums[u, 1] + abs(similarity), sums[u, 2] + 1.0, sums[u, 3]
                step = next_k[np.uint32(sums[u, 2])]
                sums[u, 0], sums[u, 1], sums[u, 2] = weighted, weights, used
                sums_at_k[u, step, 0], sums_at_k[u, step, 1] = weighted, weights
                at_best = weighted - needed * weights + (most - used) * abs(similarity) * (highest[u] - needed)
                taking[u] = (used < most) & (at_best >= 0)
        for u in playing:
            weighted, weights, used, needed = sums[u, 0], sums[u, 1], sums[u, 2], sums[u, 3]
            for step in range(len(ks) if used > 0 or (used == 0 and needed <= 0) else 0):
                if used >= ks[step]:
                    weighted, weights = sums_at_k[u, step, 0], sums_at_k[u, step, 1]
                elif taking[u]:
                    weighted, weights = sums[u, 0], sums[u, 1]
                else:
                    break
                if weighted < needed * weights:
                    continue
                score = np.rint(_equation_3(options, mean, weighted, weights, pull, matrix.overall) * BILLION)
                if score > floor[u, step]:
                    floor[u, step] = _insert(items[step, u], scores[step, u], target, score)
                    lowest_floor[u] = min(floor[u])
            taking[u] = 0
    return items, scores
