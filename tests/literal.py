"""docs/method.md, word for word and slowly. It shares no code with the package."""

from collections import Counter, defaultdict
from fractions import Fraction
from math import sqrt
from statistics import fmean, pvariance

from helpers import CONTEXT


def pick(rows, user):
    """(attribute, value, variance, tied), or None."""
    known = {name: [row[name] for row in rows if row["user"] == user and row[name] != -1] for name in CONTEXT}
    variances = {name: pvariance(map(Fraction, codes)) for name, codes in known.items() if codes}
    if not variances:
        return None
    attribute = min(variances, key=variances.get)
    counts = Counter(known[attribute])
    value = min(counts, key=lambda code: (-counts[code], code))
    return attribute, value, variances[attribute], list(variances.values()).count(variances[attribute]) > 1


class Literal:
    def __init__(
        self,
        rows,
        everything,
        means="all raters",
        negative=False,
        min_co_raters=1,
        centred=True,
        neighbours_from="rated",
    ):
        self.options = means, negative, min_co_raters, centred, neighbours_from
        self.everything, repeats, self.cells = everything, defaultdict(list), defaultdict(dict)
        for row in rows:
            repeats[row["item"], row["user"]].append(row["rating"])
        for (item, user), ratings in repeats.items():
            self.cells[item][user] = fmean(ratings)
        self.mean = {item: fmean(ratings.values()) for item, ratings in self.cells.items()}
        self.overall = fmean(rating for ratings in self.cells.values() for rating in ratings.values())
        self.users = {row["user"] for row in rows}

    @classmethod
    def for_user(cls, rows, user, **options):
        chosen = pick(rows, user)
        return cls([row for row in rows if not chosen or row[chosen[0]] == chosen[1]], rows, **options)

    def similarity(self, i, j):
        both = self.cells[i].keys() & self.cells[j].keys()
        users = self.users if self.options[0] == "zeros" else both
        if not both:
            return 0, 0
        sides = []
        for item in i, j:
            ratings = [self.cells[item].get(user, 0) for user in users]
            centre = self.mean[item] if self.options[0] == "all raters" else fmean(ratings)
            sides.append([rating - centre if abs(rating - centre) >= 1e-9 else 0 for rating in ratings])
        lengths = sqrt(sum(x * x for x in sides[0])) * sqrt(sum(y * y for y in sides[1]))
        return round(sum(x * y for x, y in zip(*sides)) / lengths, 9) if lengths else 0, len(both)

    def predict(self, user, item, k):
        """(prediction, neighbours, case)"""
        _, negative, least, centred, neighbours_from = self.options
        if item not in self.cells:
            return self.overall, 0, 2
        near = [(*self.similarity(item, other), other) for other in self.cells if other != item]
        near = [(sim, count, j) for sim, count, j in near if (sim > 0 or (negative and sim)) and count >= least]
        near.sort(key=lambda entry: (-entry[0], -entry[1], entry[2]))
        near = [(sim, j) for sim, _, j in near[: k if neighbours_from == "all" else None] if user in self.cells[j]][:k]
        if not near:
            return self.mean[item], 0, 1
        total = sum(sim * (self.cells[j][user] - centred * self.mean[j]) for sim, j in near)
        value = centred * self.mean[item] + total / sum(abs(sim) for sim, _ in near)
        ratings = [row["rating"] for row in self.everything]
        return min(max(value, min(ratings)), max(ratings)), len(near), 0

    def top(self, user, n, k, damping=0):
        def order(item):
            raters, value = len(self.cells[item]), self.predict(user, item, k)[0]
            return -round((raters * value + damping * self.overall) / (raters + damping), 9), -raters, item

        rated = {row["item"] for row in self.everything if row["user"] == user}
        return sorted(self.cells.keys() - rated, key=order)[:n]
