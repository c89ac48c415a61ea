"""A Gibbs sampler for a linear mixed model with a low-rank term.

A group is a set of effects with one variance, such as the users' biases, and a level is one of
them. ContextModel says what the groups are.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from . import compiled

# Half-t priors on each group's standard deviation, in standard deviations of the rating. They say
# "probably small, possibly large", and are the same for all data.
PRIOR_SCALE = 0.1
PRIOR_FREEDOM = 3.0

USERS, ITEMS = range(2)  # the first two groups, and the two sides of the low-rank term
STRETCH, REST = range(2)  # a group's variance is stretch² × rest


class Design(NamedTuple):
    """The design says which effects apply to which rows.

    Group g has the levels `group_start[g]:group_start[g + 1]`, and groups 0 and 1 are the users
    and the items. Level l applies to `rows[level_start[l]:level_start[l + 1]]`.
    `owners[side, row]` is the row's level in group `side`.
    """

    group_start: np.ndarray
    level_start: np.ndarray
    rows: np.ndarray
    owners: np.ndarray


class Posterior(NamedTuple):
    """This is what the sampler keeps of its draws."""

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
    """Draw a group's variance anew. Return the multiplier for its effects, and their spread.

    `added` holds what the group adds to each row, and is cleared. The variance is stretch² × rest,
    the two entries of `prior`. The redundant stretch moves all the group's effects at once, which
    lets the variance reach and leave zero in a few sweeps.
    """
    n = len(added)
    stretch = prior[STRETCH]
    unstretched_squares = squares / stretch**2
    prior[REST] = (PRIOR_FREEDOM + unstretched_squares) / rng.chisquare(PRIOR_FREEDOM + levels)

    # The multiplier is the slope of a regression on what the group adds.
    total = 0.0
    added_squares = 0.0
    products = 0.0
    for row in range(n):
        total += added[row]
        added_squares += added[row] ** 2
        products += added[row] * residual[row]
    shrinkage = noise * (stretch / PRIOR_SCALE) ** 2
    share = 1 / (added_squares + shrinkage)
    expected = (added_squares + products) * share
    multiplier = expected + rng.standard_normal() * np.sqrt(noise * share)

    prior[STRETCH] *= multiplier
    for row in range(n):
        residual[row] -= (multiplier - 1) * added[row]
        added[row] = 0.0
    added_variance = max(added_squares / n - (total / n) ** 2, 0.0)
    return multiplier, abs(multiplier) * np.sqrt(added_variance)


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
    """Draw every parameter in turn, given all the others, and do so `sweeps` times.

    The first fifth of the sweeps is discarded. Of the others, `kept` have their factors stored,
    and all have the effects of the `traced` levels stored.
    """
    group_start, level_start, rows, owners = design
    groups = len(group_start) - 1
    levels = group_start[-1]
    users = group_start[1]
    users_and_items = group_start[2]
    n = len(target)
    warm_up = sweeps // 5
    draws = sweeps - warm_up

    # The state of the chain.
    intercept = 0.0
    effects = np.zeros(levels, np.float32)
    factors = np.zeros((rank, users_and_items))
    priors = np.ones((groups + rank, 2))
    priors[:, STRETCH] = PRIOR_SCALE
    noise = 1.0  # its variance
    residual = target.copy()
    added = np.zeros(n)

    # What is kept of the draws.
    mean_intercept = 0.0
    mean_effects = np.zeros(levels, np.float32)
    traces = np.zeros((draws, len(traced)))
    spreads = np.zeros((draws, groups))
    variances = np.zeros(groups + 1)
    kept_factors = np.zeros((users_and_items, kept * rank), np.float32)

    for sweep in range(sweeps):
        draw = sweep - warm_up  # negative while warming up

        # Draw the intercept.
        step = residual.sum() / n + rng.standard_normal() * np.sqrt(noise / n)
        intercept += step
        for row in range(n):
            residual[row] -= step

        # Draw each group's effects, and then its variance.
        for group in range(groups):
            prior = priors[group]
            variance = prior[STRETCH] ** 2 * prior[REST]
            shrinkage = noise / variance
            squares = 0.0
            for level in range(group_start[group], group_start[group + 1]):
                first = np.uint64(level_start[level])
                last = np.uint64(level_start[level + 1])
                size = float(last - first)
                old_effect = effects[level]
                total = size * old_effect
                for place in range(first, last):
                    total += residual[rows[place]]
                share = 1 / (size + shrinkage)
                expected = total * share
                effects[level] = expected + rng.standard_normal() * np.sqrt(noise * share)
                new_effect = float(effects[level])
                for place in range(first, last):
                    residual[rows[place]] -= new_effect - old_effect
                    added[rows[place]] += new_effect
                squares += new_effect * new_effect
                if draw >= 0:
                    mean_effects[level] += expected / draws  # less noisy than the draws' mean
            group_size = group_start[group + 1] - group_start[group]
            multiplier, spread = _rescale(prior, squares, group_size, added, residual, noise, rng)
            for level in range(group_start[group], group_start[group + 1]):
                effects[level] *= multiplier
            if draw >= 0:
                spreads[draw, group] = spread
                variances[group] += prior[STRETCH] ** 2 * prior[REST] / draws

        # Draw the factors, one dimension at a time.
        for dimension in range(rank):
            values = factors[dimension]
            prior = priors[groups + dimension]
            squares = 0.0
            for side in range(2):
                partner = owners[1 - side]
                # The users' factors carry the scale, so the items' have variance 1.
                variance = prior[STRETCH] ** 2 * prior[REST] if side == USERS else 1.0
                shrinkage = noise / variance
                for level in range(group_start[side], group_start[side + 1]):
                    if side == ITEMS and level_start[level + 1] - level_start[level] < 2 * rank:
                        continue  # with fewer ratings, factors only soak up noise
                    own_rows = rows[level_start[level] : level_start[level + 1]]
                    partner_squares = 0.0
                    products = 0.0
                    for row in own_rows:
                        partner_value = values[partner[row]]
                        partner_squares += partner_value**2
                        products += partner_value * residual[row]
                    share = 1 / (partner_squares + shrinkage)
                    old_value = values[level]
                    expected = (products + partner_squares * old_value) * share
                    new_value = expected + rng.standard_normal() * np.sqrt(noise * share)
                    for row in own_rows:
                        partner_value = values[partner[row]]
                        residual[row] -= (new_value - old_value) * partner_value
                        added[row] = new_value * partner_value
                    values[level] = new_value
                    if side == USERS:
                        squares += new_value * new_value
            multiplier, _ = _rescale(prior, squares, users, added, residual, noise, rng)
            for level in range(users):
                values[level] *= multiplier

        # Draw the variance of the noise.
        squares = PRIOR_SCALE**2
        for row in range(n):
            squares += residual[row] ** 2
        noise = squares / rng.chisquare(n + 1.0)

        if draw >= 0:
            mean_intercept += intercept / draws
            variances[-1] += noise / draws
            for place in range(len(traced)):
                traces[draw, place] = effects[traced[place]]
            first_column = draw * kept // draws * rank  # the kept draws are evenly spaced
            next_first_column = (draw + 1) * kept // draws * rank
            if next_first_column > first_column:
                for level in range(users_and_items):
                    for dimension in range(rank):
                        # Scaled so that a sum of products over the kept draws is their mean.
                        scaled = factors[dimension, level] / np.sqrt(kept)
                        kept_factors[level, first_column + dimension] = scaled
    return Posterior(mean_intercept, mean_effects, traces, spreads, variances, kept_factors)


# No later draw depends on these sums, so they may be reordered.
@partial(compiled, fastmath={"reassoc"})
def low_rank(
    user_factors: np.ndarray, item_factors: np.ndarray, user: np.ndarray, item: np.ndarray
) -> np.ndarray:
    """Return each row's mean product of user and item factors, or zero if either is unknown."""
    products = np.zeros(len(user))
    for row in range(len(user)):
        if user[row] >= 0 and item[row] >= 0:
            of_user = user_factors[user[row]]
            of_item = item_factors[item[row]]
            total = 0.0
            for place in range(len(of_user)):
                total += of_user[place] * of_item[place]
            products[row] = total
    return products
