"""Stochastic gradient descent for a sum of biases and one product of factors."""

import numpy as np

from . import compiled


@compiled
def descend(
    rows: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    parameters: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    order: np.ndarray,
    rate: float,
    penalty: float,
    users_only: bool,
) -> None:
    """Make one pass over the rows in the given order, and update the parameters in place.

    `levels[row]` names the biases that apply besides the user's, and holds -1 where none does.
    With `users_only`, everything but the users' biases and factors stays as it is.
    """
    user, item, levels, target = rows
    user_bias, user_factors, bias, item_factors = parameters
    others_rate = 0.0 if users_only else rate
    for row in order:
        u = user[row]
        i = item[row]
        error = target[row] - user_bias[u]
        for column in range(levels.shape[1]):
            error -= bias[levels[row, column]]
        for factor in range(user_factors.shape[1]):
            error -= user_factors[u, factor] * item_factors[i, factor]

        user_bias[u] += rate * (error - penalty * user_bias[u])
        for column in range(levels.shape[1]):
            level = levels[row, column]
            if level >= 0:
                bias[level] += others_rate * (error - penalty * bias[level])
        for factor in range(user_factors.shape[1]):
            p = user_factors[u, factor]
            q = item_factors[i, factor]
            user_factors[u, factor] += rate * (error * q - penalty * p)
            item_factors[i, factor] += others_rate * (error * p - penalty * q)
