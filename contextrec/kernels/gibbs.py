"""A Gibbs sampler for a linear mixed model with a low-rank term. ContextModel says what the groups are."""

from functools import partial
from typing import NamedTuple

import numpy as np

from . import compiled

# Half-t priors on each group's standard deviation, in standard deviations of the rating. They say
# "probably small, possibly large", and are the same for all data.
PRIOR_SCALE, PRIOR_FREEDOM = 0.1, 3.0


class Design(NamedTuple):
    """Group g has the levels `group_start[g]:group_start[g + 1]`. Groups 0 and 1 are the users and the items.

    Level l applies to `rows[level_start[l]:level_start[l + 1]]`. `owners[side, row]` is the row's level
    in group `side`.
    """

    group_start: np.ndarray
    level_start: np.ndarray
    rows: np.ndarray
    owners: np.ndarray


class Posterior(NamedTuple):
    intercept: float
    effects: np.ndarray  # each level's mean
    traced: np.ndarray  # draw × level, for the levels asked for
    spreads: np.ndarray  # draw × group: the standard deviation of what the group adds to the rows
    variances: np.ndarray  # the mean variance of each group's effects, and last that of the noise
    factors: np.ndarray  # user or item level × (draw, rank)


@compiled
def _rescale(
    prior: np.ndarray,
    squares: float,
    levels: int,
    added: np.ndarray,
    residual: np.ndarray,
    noise: float,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """Draw a group's variance anew. Returns the factor for its effects, and the spread of what they add.

    The variance is stretch² × rest, the two entries of `prior`. The redundant stretch moves all the group's
    effects at once, which lets the variance reach and leave zero in a few sweeps.
    """
    stretch, n = prior[0], len(added)
    prior[1] = (PRIOR_FREEDOM + squares / stretch**2) / rng.chisquare(PRIOR_FREEDOM + levels)
    total, own, cross = 0.0, 0.0, 0.0
    for row in range(n):
        total, own, cross = total + added[row], own + added[row] ** 2, cross + added[row] * residual[row]
    share = 1 / (own + noise * (stretch / PRIOR_SCALE) ** 2)
    factor = (own + cross) * share + rng.standard_normal() * np.sqrt(noise * share)
    prior[0] *= factor
    for row in range(n):
        residual[row] -= (factor - 1) * added[row]
        added[row] = 0.0
    return factor, abs(factor) * np.sqrt(max(own / n - (total / n) ** 2, 0.0))


@compiled
def sample(
    design: Design,
    target: np.ndarray,
    traced: np.ndarray,
    sweeps: int,
    rank: int,
    kept: int,
    rng: np.random.Generator,
) -> Posterior:
    """Discard the first fifth of the sweeps, and keep the factors of `kept` of the others."""
    group_start, level_start, rows, owners = design
    groups, n, warm_up = len(group_start) - 1, len(target), sweeps // 5
    draws = sweeps - warm_up
    effects, means = np.zeros(group_start[-1], np.float32), np.zeros(group_start[-1], np.float32)
    residual, added = target.copy(), np.zeros(n)
    priors, factors = np.ones((groups + rank, 2)), np.zeros((rank, group_start[2]))
    priors[:, 0] = PRIOR_SCALE
    traces, spreads = np.zeros((draws, len(traced))), np.zeros((draws, groups))
    kept_factors = np.zeros((group_start[2], kept * rank), np.float32)
    intercept, intercepts, noise, variances = 0.0, 0.0, 1.0, np.zeros(groups + 1)
    for sweep in range(sweeps):
        step = residual.sum() / n + rng.standard_normal() * np.sqrt(noise / n)
        intercept += step
        for row in range(n):
            residual[row] -= step
        for g in range(groups):
            squares, shrinkage = 0.0, noise / (priors[g, 0] ** 2 * priors[g, 1])
            for level in range(group_start[g], group_start[g + 1]):
                first, last, old = np.uint64(level_start[level]), np.uint64(level_start[level + 1]), effects[level]
                total = float(last - first) * old
                for place in range(first, last):
                    total += residual[rows[place]]
                share = 1 / (float(last - first) + shrinkage)
                effects[level] = total * share + rng.standard_normal() * np.sqrt(noise * share)
                new = float(effects[level])
                for place in range(first, last):
                    residual[rows[place]] -= new - old
                    added[rows[place]] += new
                squares += new * new
                if sweep >= warm_up:
                    means[level] += total * share / draws  # less noisy than the mean of the draws
            factor, spread = _rescale(
                priors[g], squares, group_start[g + 1] - group_start[g], added, residual, noise, rng
            )
            for level in range(group_start[g], group_start[g + 1]):
                effects[level] *= factor
            if sweep >= warm_up:
                spreads[sweep - warm_up, g] = spread
                variances[g] += priors[g, 0] ** 2 * priors[g, 1] / draws
        for dimension in range(rank):
            values, prior, squares = factors[dimension], priors[groups + dimension], 0.0
            for side in range(2):  # the users' factors carry the scale, and the items' have variance 1
                other, shrinkage = owners[1 - side], noise / (prior[0] ** 2 * prior[1] if side == 0 else 1.0)
                for level in range(group_start[side], group_start[side + 1]):
                    if side == 1 and level_start[level + 1] - level_start[level] < 2 * rank:
                        continue  # with fewer ratings, factors only soak up noise
                    own, cross, mine = 0.0, 0.0, rows[level_start[level] : level_start[level + 1]]
                    for row in mine:
                        own, cross = own + values[other[row]] ** 2, cross + values[other[row]] * residual[row]
                    share = 1 / (own + shrinkage)
                    new = (cross + own * values[level]) * share + rng.standard_normal() * np.sqrt(noise * share)
                    for row in mine:
                        residual[row] -= (new - values[level]) * values[other[row]]
                        added[row] = new * values[other[row]]
                    values[level], squares = new, squares + new * new * (side == 0)
            factor, _ = _rescale(prior, squares, group_start[1], added, residual, noise, rng)
            for level in range(group_start[1]):
                values[level] *= factor
        squares = PRIOR_SCALE**2
        for row in range(n):
            squares += residual[row] ** 2
        noise = squares / rng.chisquare(n + 1.0)
        if sweep >= warm_up:
            intercepts += intercept / draws
            variances[-1] += noise / draws
            for place in range(len(traced)):
                traces[sweep - warm_up, place] = effects[traced[place]]
            first_column = (sweep - warm_up) * kept // draws * rank
            if (sweep - warm_up + 1) * kept // draws * rank > first_column:
                for level in range(group_start[2]):
                    for dimension in range(rank):
                        kept_factors[level, first_column + dimension] = factors[dimension, level] / np.sqrt(kept)
    return Posterior(intercepts, means, traces, spreads, variances, kept_factors)


# No later draw depends on these sums, so they may be reordered.
@partial(compiled, fastmath={"reassoc"})
def low_rank(user_factors: np.ndarray, item_factors: np.ndarray, user: np.ndarray, item: np.ndarray) -> np.ndarray:
    """The mean product of the user's and the item's factors; zero where either is unknown."""
    products = np.zeros(len(user))
    for row in range(len(user)):
        if user[row] >= 0 and item[row] >= 0:
            mine, its, total = user_factors[user[row]], item_factors[item[row]], 0.0
            for place in range(len(mine)):
                total += mine[place] * its[place]
            products[row] = total
    return products
