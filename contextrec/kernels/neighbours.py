"""Item-based neighbours: similarities, predicted ratings and the top N.

No item × item matrix is ever built. For one target item at a time, `_similarities` fills a scratch
row, at a cost of one step per co-rated pair, and every k is read off the same running sums.

Throughout, `u` is a user and `j` is another item, while `x` and `y` are one user's deviations on
the target and on `j`. Three habits are there for speed:

- Plain loops stand where a NumPy call would do, since numba takes up to a second to compile one.
- A list is filtered by writing every entry and then adding 0 or 1 to its length. An `if` would
  often be mispredicted by the processor.
- Positions are cast to `np.uint64`, which spares numba the test for a negative index.
"""

from typing import NamedTuple

import numpy as np

from . import compiled
from .matrix import Matrix, SparseRows

NEIGHBOURS, ITEM_MEAN, OVERALL_MEAN = range(3)  # where a prediction comes from
ALL_RATERS, CO_RATERS, ZEROS = range(3)  # which cells an item's mean is taken over
BILLION = 10**9  # similarities and scores are compared to nine decimals
ROUNDING_NOISE = 1e-9

XY, XX, YY = range(3)  # the columns of `Scratch.sums`
SUM_X, SUM_Y, SCALED_SUM, SQUARES = range(4)  # the columns of `Scratch.shifts`
WEIGHTED, WEIGHTS, USED, NEEDED = range(4)  # the columns of a user's running sums in `top`

BUCKETS = 256
BUCKET_SHIFT = 55  # leaves the highest eight bits of a key
FEW_NEIGHBOURS = 12  # up to here, an insertion sort alone is faster
ALREADY_RATED = -1.0  # stands in the column USED
ANYTHING = -1e100  # stands in the column NEEDED


class Options(NamedTuple):
    """The variant of the method, and the range that predictions are clipped to."""

    means: int  # ALL_RATERS, CO_RATERS or ZEROS
    negative: bool  # whether an item of negative similarity can be a neighbour
    co_raters: int  # the fewest that a neighbour must share with the target
    centred: bool  # whether deviations are averaged, or the ratings themselves
    nearest: int  # if above zero, only this many items are candidates, rated by the user or not
    damping: float  # imagined ratings at the overall mean, added to each item's own
    low: float
    high: float


class Scratch(NamedTuple):
    """The working space for one target item has an entry for each other item.

    A key packs the similarity into its upper 32 bits and the number of co-raters into the lower.
    So a greater key is nearer, and zero means that the item is no candidate.
    """

    sums: np.ndarray  # of products, over the co-raters
    shared: np.ndarray  # the number of co-raters
    shifts: np.ndarray  # what it takes to centre on other means than those of all raters
    key: np.ndarray
    candidates: np.ndarray


@compiled
def _scratch(matrix: Matrix, options: Options) -> Scratch:
    items = len(matrix.mean)
    shifted_items = 0 if options.means == ALL_RATERS else items
    shifts = np.zeros((shifted_items, 4))
    if options.means == ZEROS:  # each item's mean and length once the empty cells count as zeros
        counted = np.zeros(len(matrix.by_user.start), np.uint32)
        users = 0
        for u in matrix.by_item.member:
            users += not counted[u]
            counted[u] = 1
        for i in range(items):
            for cell in range(matrix.by_item.start[i], matrix.by_item.start[i + 1]):
                rating = matrix.by_item.deviation[cell] + matrix.mean[i]
                shifts[i, SCALED_SUM] += rating
                shifts[i, SQUARES] += rating * rating
            shifts[i, SCALED_SUM] /= np.sqrt(users)
            shifts[i, SQUARES] -= shifts[i, SCALED_SUM] * shifts[i, SCALED_SUM]
    sums = np.zeros((items, 3))
    shared = np.zeros(items, np.int32)
    key = np.zeros(items, np.int64)
    candidates = np.zeros(items + 1, np.uint32)
    return Scratch(sums, shared, shifts, key, candidates)


@compiled
def _similarities(matrix: Matrix, options: Options, target: int, scratch: Scratch) -> np.ndarray:
    """Correlate `target` with each item that shares a rater, and return the candidates.

    Their keys are set, and the caller must clear them. The sums are left at zero.
    """
    start, item, deviation = matrix.by_user
    sums, shared, shifts, key, candidates = scratch
    raters = range(matrix.by_item.start[target], matrix.by_item.start[target + 1])

    # Add up the products over each item's co-raters.
    pairs = 0
    for rater in raters:
        u = matrix.by_item.member[rater]
        x = matrix.by_item.deviation[rater]
        pairs += start[u + 1] - start[u]
        for cell in range(np.uint64(start[u]), np.uint64(start[u + 1])):
            j = item[cell]
            y = deviation[cell]
            sums[j, XY] += x * y
            sums[j, XX] += x * x
            sums[j, YY] += y * y
            shared[j] += 1
        if options.means != ALL_RATERS:
            for cell in range(start[u], start[u + 1]):
                shifts[item[cell], SUM_X] += x
                shifts[item[cell], SUM_Y] += deviation[cell]

    # Turn the sums into keys.
    count = 0
    if pairs > len(key) and options.means == ALL_RATERS:
        # Most items were touched, and a plain loop over all of them runs several at once.
        flat = sums.ravel()
        for j in range(len(key)):
            xy = flat[3 * j + XY]
            xx = flat[3 * j + XX]
            yy = flat[3 * j + YY]
            key[j] = _key(options, xy, xx, yy, shared[j])
        flat[:] = 0.0
        shared[:] = 0
        key[target] = 0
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
                key[item[cell]] = 1  # so that the item is listed once
        for j in candidates[:touched]:
            xy = sums[j, XY]
            xx = sums[j, XX]
            yy = sums[j, YY]
            co_raters = shared[j]
            sums[j, XY] = sums[j, XX] = sums[j, YY] = 0.0
            shared[j] = 0
            if options.means != ALL_RATERS:
                sum_x = shifts[j, SUM_X]
                sum_y = shifts[j, SUM_Y]
                shifts[j, SUM_X] = shifts[j, SUM_Y] = 0.0
                if options.means == CO_RATERS:
                    xy -= sum_x * sum_y / co_raters
                    xx -= sum_x * sum_x / co_raters
                    yy -= sum_y * sum_y / co_raters
                else:  # go back to raw ratings, then centre them on the means with zeros
                    target_mean = matrix.mean[target]
                    other_mean = matrix.mean[j]
                    cross_terms = sum_x * other_mean + sum_y * target_mean
                    xy += cross_terms + co_raters * target_mean * other_mean
                    xy -= shifts[target, SCALED_SUM] * shifts[j, SCALED_SUM]
                    xx = shifts[target, SQUARES]
                    yy = shifts[j, SQUARES]
                both_vary = (xx > ROUNDING_NOISE) & (yy > ROUNDING_NOISE)
                xx = xx if both_vary else 0.0
            nearness = _key(options, xy, xx, yy, co_raters)
            key[j] = 0 if j == target else nearness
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
    """Pack an item's similarity and co-raters into a key, or return zero if it is no candidate."""
    cosine = xy / np.sqrt(xx * yy)
    similarity = cosine if xx * yy > 0 else 0.0
    billionths = np.int32(np.rint(similarity * BILLION))  # processors convert 32 bits in bulk
    sign_allowed = (billionths > 0) | (options.negative & (billionths != 0))
    usable = sign_allowed & (co_raters >= options.co_raters)
    never_negative = np.int64(billionths) + BILLION
    key = (never_negative << 32) | co_raters
    return int(key) if usable else 0


@compiled
def _similarity(key: int) -> float:
    billionths = (key >> 32) - BILLION
    return billionths / BILLION


@compiled
def _nearest_first(items: np.ndarray, key: np.ndarray) -> None:
    """Sort the items in place, by falling key and then by rising id.

    This radix sort goes byte by byte, and is several times as fast as numba's own stable sort.
    """
    # A byte in which all entries agree needs no pass.
    ids_rise = True
    differing_id_bits = 0
    differing_key_bits = 0
    for entry in range(1, len(items)):
        ids_rise &= items[entry - 1] < items[entry]
        differing_id_bits |= int(items[entry] ^ items[0])
        differing_key_bits |= key[items[entry]] ^ key[items[0]]

    place = np.zeros(257, np.uint32)
    before = np.zeros(len(items), np.uint32)
    digits = np.zeros(len(items), np.uint32)
    first_shift = 0 if ids_rise else -32  # the id's bytes count as if they came below the key's
    for shift in range(first_shift, 64, 8):
        in_id = shift < 0
        differing = differing_id_bits >> (shift + 32) if in_id else differing_key_bits >> shift
        if not differing & 255:
            continue
        place[:] = 0
        for entry, j in enumerate(items):
            before[entry] = j
            shifted = np.int64(j) >> (shift + 32) if in_id else ~key[j] >> shift
            digits[entry] = shifted & 255
            place[digits[entry] + 1] += 1
        for digit in range(256):
            place[digit + 1] += place[digit]
        for entry in range(len(items)):
            items[place[digits[entry]]] = before[entry]
            place[digits[entry]] += 1


@compiled
def _prediction(
    options: Options, mean: float, weighted: float, weights: float, pull: float, overall: float
) -> float:
    """Take the neighbours' weighted average, or the item's `mean` if there is no neighbour.

    `pull` is the share of the way that the result then moves toward the `overall` mean.
    """
    estimate = mean
    if weights > 0:
        baseline = mean if options.centred else 0.0
        estimate = weighted / weights + baseline
    clipped = min(max(estimate, options.low), options.high)
    return clipped + pull * (overall - clipped)


@compiled
def similar(
    matrix: Matrix, options: Options, target: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return one item's candidates, nearest first, their similarities and their co-raters."""
    scratch = _scratch(matrix, options)
    candidates = _similarities(matrix, options, target, scratch)
    _nearest_first(candidates, scratch.key)
    keys = scratch.key[candidates]
    similarities = np.array([_similarity(key) for key in keys])
    co_raters = keys & 0xFFFFFFFF
    return candidates, similarities, co_raters


@compiled
def _roughly_sort(
    keys: np.ndarray, cells: np.ndarray, count: int, most: int, buckets: np.ndarray
) -> int:
    """Move the entries that can be among the nearest `most` to row 1, and return their number.

    Row 0 holds `count` entries. They arrive by their bucket of similarity, nearest first, so
    sorting them exactly then takes few steps.
    """
    buckets[:] = 0
    for entry in range(count):
        bucket = np.uint64(BUCKETS - 1 - (keys[0, entry] >> BUCKET_SHIFT))
        buckets[bucket] += 1

    # Take whole buckets until there are enough entries. Each one's size gives way to its start.
    kept = 0
    buckets_taken = 0
    while kept < min(most, count):
        size = buckets[buckets_taken]
        buckets[buckets_taken] = kept
        kept += size
        buckets_taken += 1

    least_key = (BUCKETS - buckets_taken) << BUCKET_SHIFT
    place = np.uint64(0)
    for entry in range(count):
        key = keys[0, entry]
        cell = cells[0, entry]
        keys[0, place] = key
        cells[0, place] = cell
        place += np.uint64(key >= least_key)

    for entry in range(kept):
        key = keys[0, entry]
        cell = cells[0, entry]
        bucket = np.uint64(BUCKETS - 1 - (key >> BUCKET_SHIFT))
        free = buckets[bucket]
        keys[1, free] = key
        cells[1, free] = cell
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
    """Answer the requests for each target item, for each of the rising `ks`.

    `requests` holds where each item's requests start, their rows in order of item, and each
    row's user. The three arrays of `answers` are k × row, and are filled in.
    """
    start, item, deviation = matrix.by_user
    request_start, request_rows, user = requests
    prediction, neighbours, source = answers
    scratch = _scratch(matrix, options)
    key = scratch.key
    most = ks[-1]
    buckets = np.empty(BUCKETS, np.uint32)
    shape = (2, len(matrix.mean) + 1)  # the second row is for `_roughly_sort`
    keys = np.empty(shape, np.int64)
    cells = np.empty(shape, np.uint32)
    for target in targets:
        first_request = request_start[target]
        end_of_requests = request_start[target + 1]
        if first_request == end_of_requests:
            continue
        raters = matrix.by_item.start[target + 1] - matrix.by_item.start[target]
        mean = matrix.mean[target] if raters else matrix.overall
        fallback = ITEM_MEAN if raters else OVERALL_MEAN
        pull = options.damping / max(raters + options.damping, 1)
        candidates = _similarities(matrix, options, target, scratch)
        for request in request_rows[first_request:end_of_requests]:
            # Collect the candidates that this user has rated.
            u = user[request]
            count = np.uint64(0)
            if len(candidates):
                for cell in range(np.uint64(start[u]), np.uint64(start[u + 1])):
                    nearness = key[item[cell]]
                    keys[0, count] = nearness
                    cells[0, count] = cell
                    count += np.uint64(nearness > 0)
            held = np.int64(count)

            # Bring the nearest to the front. Items come in rising order, so the lower id wins ties.
            row = 0
            if held > FEW_NEIGHBOURS:
                held = _roughly_sort(keys, cells, held, most, buckets)
                row = 1
            for entry in range(1, held):
                nearness = keys[row, entry]
                cell = cells[row, entry]
                place = min(entry, most)
                while place and keys[row, place - 1] < nearness:
                    keys[row, place] = keys[row, place - 1]
                    cells[row, place] = cells[row, place - 1]
                    place -= 1
                keys[row, place] = nearness
                cells[row, place] = cell

            # Each k carries on with the sums of the k before it.
            weighted = 0.0
            weights = 0.0
            used = 0
            for step in range(len(ks)):
                while used < min(ks[step], held):
                    cell = cells[row, used]
                    similarity = _similarity(keys[row, used])
                    offset = 0.0 if options.centred else matrix.mean[item[cell]]
                    weighted += similarity * (deviation[cell] + offset)
                    weights += abs(similarity)
                    used += 1
                rating = _prediction(options, mean, weighted, weights, pull, matrix.overall)
                prediction[step, request] = rating
                neighbours[step, request] = used
                source[step, request] = NEIGHBOURS if used else fallback
        for j in candidates:
            key[j] = 0


@compiled
def _insert(items: np.ndarray, scores: np.ndarray, item: int, score: float) -> float:
    """Put an item into a list, after its equals, and return the score that the next must beat."""
    place = len(items) - 1
    while place and scores[place - 1] < score:
        scores[place] = scores[place - 1]
        items[place] = items[place - 1]
        place -= 1
    scores[place] = score
    items[place] = item
    return scores[-1]


@compiled
def best_items(
    scores: np.ndarray,
    order: np.ndarray,
    history: tuple[np.ndarray, np.ndarray],
    users: np.ndarray,
    n: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each user's n best unrated items, and their scores in billionths.

    The earlier in `order` wins a tie. `scores` has a row for each user, or it is one row for all
    of them, in which case `order` must be best first.
    """
    start, rated = history
    items = np.full((len(users), n), -1, np.int32)
    best = np.full((len(users), n), -np.inf)
    seen_by = np.full(scores.shape[1], -1)  # marks items with a row, so it needs no clearing
    one_row_for_all = len(scores) < len(users)
    for row, u in enumerate(users):
        own_items = rated[start[u] : start[u + 1]]
        seen_by[own_items] = row
        own_scores = scores[0 if one_row_for_all else row]
        floor = -np.inf
        for item in order:
            score = np.rint(np.float64(own_scores[item]) * BILLION)
            if score > floor and seen_by[item] != row:
                floor = _insert(items[row], best[row], item, score)
            elif one_row_for_all and score <= floor:
                break
    return items, best


@compiled
def by_item(
    start: np.ndarray, item: np.ndarray, deviation: np.ndarray, users: np.ndarray, items: int
) -> SparseRows:
    """File these users' cells by item, with each user renumbered by position in `users`."""
    item_start = np.zeros(items + 2, np.uint32)  # filled as in `counting_sort`
    for u in users:
        for cell in range(start[u], start[u + 1]):
            item_start[item[cell] + 2] += 1
    for i in range(items):
        item_start[i + 2] += item_start[i + 1]
    cells = item_start[-1]
    member = np.empty(cells, np.uint32)
    values = np.empty(cells if len(deviation) else 0)
    for position, u in enumerate(users):
        for cell in range(start[u], start[u + 1]):
            place = item_start[item[cell] + 1]
            member[place] = position
            item_start[item[cell] + 1] = place + 1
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
    """Do what `best_items` does for each k, without the table of scores.

    An earlier target wins a tie. `listed` and `seen` hold, by item, the listed users who rated it
    in this matrix and anywhere in training.

    Each neighbour, nearest first, is handed to its raters, so no user's history is searched or
    sorted. A user drops out as soon as even their highest deviation, in every place that is left,
    could not lift the target into a list. Users with long histories drop out first, so they should
    come last, where the loops can stop short of them.
    """
    items = np.full((len(ks), users, n), -1, np.int32)
    scores = np.full((len(ks), users, n), -np.inf)
    scratch = _scratch(matrix, options)
    key = scratch.key
    most = ks[-1]
    top_mark = np.rint(options.high * BILLION)
    bounded = options.centred and not options.negative  # else no user can be ruled out early

    floor = np.full((users, len(ks)), -np.inf)  # the score to beat in each list
    lowest_floor = np.full(users, -np.inf)
    highest = np.zeros(users)  # deviation
    for cell, u in enumerate(listed.member):
        highest[u] = max(highest[u], listed.deviation[cell])
    sums = np.zeros((users, 4))
    sums_at_k = np.zeros((users, len(ks), 2))
    playing = np.arange(users, dtype=np.uint32)  # the users whose lists can still change
    taking = np.zeros(users, np.uint8)  # whether a user takes more neighbours of this target
    wanted_cells = np.empty(users + 1, np.uint32)
    next_k = np.zeros(most, np.uint32)  # for each number of neighbours, the first k above it
    for step in range(1, len(ks)):
        next_k[ks[step - 1] :] = step

    for done, target in enumerate(targets):
        if done % 8 == 0:  # nothing later can displace a list full of top marks
            left = 0
            for u in playing:
                playing[left] = u
                left += lowest_floor[u] < top_mark
            playing = playing[:left]
        if not len(playing):
            break

        # Work out the mean deviation that the target needs to enter one of each user's lists.
        raters = matrix.by_item.start[target + 1] - matrix.by_item.start[target]
        mean = matrix.mean[target]
        pull = options.damping / (raters + options.damping)
        for u in playing:
            lowest_rating = lowest_floor[u] * (1 / BILLION)
            before_pull = (lowest_rating - pull * matrix.overall) * (1 / (1 - pull))
            to_beat = before_pull - 1e-6  # a margin for rounding
            needed = to_beat - mean if bounded and to_beat > options.low else ANYTHING
            sums[u, WEIGHTED] = sums[u, WEIGHTS] = sums[u, USED] = 0.0
            sums[u, NEEDED] = needed
            taking[u] = highest[u] >= needed
        for u in seen.member[seen.start[target] : seen.start[target + 1]]:
            taking[u] = 0
            sums[u, USED] = ALREADY_RATED

        # Sort the candidates, without those that no listed user has rated.
        candidates = _similarities(matrix, options, target, scratch)
        count = 0
        for j in candidates:
            has_raters = listed.start[j] < listed.start[j + 1]
            nearness = key[j]
            key[j] = nearness if has_raters else 0
            candidates[count] = j
            count += has_raters
        _nearest_first(candidates[:count], key)

        # Hand each neighbour to those of its raters who still take one.
        last_taker = playing[-1]
        for j in candidates[:count]:
            similarity = _similarity(key[j])
            key[j] = 0
            offset = 0.0 if options.centred else matrix.mean[j]
            while last_taker and not taking[last_taker]:
                last_taker -= np.uint32(1)
            takers = np.uint64(0)
            for cell in range(np.uint64(listed.start[j]), np.uint64(listed.start[j + 1])):
                if listed.member[cell] > last_taker:
                    break
                wanted_cells[takers] = cell
                takers += np.uint64(taking[listed.member[cell]])
            for cell in wanted_cells[:takers]:
                u = listed.member[cell]
                weighted = sums[u, WEIGHTED] + similarity * (listed.deviation[cell] + offset)
                weights = sums[u, WEIGHTS] + abs(similarity)
                used = sums[u, USED] + 1.0
                needed = sums[u, NEEDED]
                step = next_k[np.uint32(sums[u, USED])]
                sums[u, WEIGHTED] = weighted
                sums[u, WEIGHTS] = weights
                sums[u, USED] = used
                sums_at_k[u, step, WEIGHTED] = weighted
                sums_at_k[u, step, WEIGHTS] = weights
                surplus = weighted - needed * weights
                most_to_come = (most - used) * abs(similarity) * (highest[u] - needed)
                taking[u] = (used < most) & (surplus + most_to_come >= 0)

        # Score the target at each k, and enter it in the lists whose floor it beats.
        for u in playing:
            used = sums[u, USED]
            needed = sums[u, NEEDED]
            has_a_chance = used > 0 or (used == 0 and needed <= 0)
            steps = len(ks) if has_a_chance else 0
            for step in range(steps):
                if used >= ks[step]:
                    weighted = sums_at_k[u, step, WEIGHTED]
                    weights = sums_at_k[u, step, WEIGHTS]
                elif taking[u]:  # the user has fewer than k neighbours
                    weighted = sums[u, WEIGHTED]
                    weights = sums[u, WEIGHTS]
                else:
                    break
                if weighted < needed * weights:
                    continue
                rating = _prediction(options, mean, weighted, weights, pull, matrix.overall)
                score = np.rint(rating * BILLION)
                if score > floor[u, step]:
                    floor[u, step] = _insert(items[step, u], scores[step, u], target, score)
                    lowest_floor[u] = min(floor[u])
            taking[u] = 0
    return items, scores
