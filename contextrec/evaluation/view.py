"""One way to look at a trial's results: which rows count, and from where an item is recommended."""

from typing import Any

import numpy as np

from ..data.ratings import Ratings
from ..errors import InputError, number, one_of, one_or_more, true_or_false
from .intervals import Sums
from .list_metrics import AT_N, LIST_LENGTH, list_sums
from .metrics import DECISIONS, METRICS, terms
from .records import Run


class View:
    """`how` holds the options `per_user`, `where` and `threshold` of `Trial.scores`."""

    def __init__(self, test: Ratings, repeats: int, how: dict[str, Any]) -> None:
        for option in how:
            one_of("An option", option, ["per_user", "where", "threshold"])
        self.test = test
        self.per_user = how.get("per_user", False)
        true_or_false(per_user=self.per_user)
        self.threshold = how.get("threshold")
        self.recommended = test.source.relevant
        if self.threshold is not None:
            self.recommended = number("threshold", self.threshold)
        self.where = how.get("where")
        if self.where is not None:
            self.where = _checked_mask(self.where, repeats, len(test))
        self.user = np.tile(test.user.astype(np.intp), repeats)
        self.present = np.bincount(test.user, minlength=len(test.user_ids)) > 0

    def metrics(self, asked: Any, measured: list[str]) -> list[str]:
        """The metrics that were asked for, in their own spelling, or else all that apply."""
        choices = [metric for metric in METRICS if metric in measured]
        choices = list(dict.fromkeys(choices + measured))
        if self.where is not None:  # lists have no rows to keep
            choices = [metric for metric in choices if metric != "NDCG" and "@" not in metric]
        spelling = {metric.casefold(): metric for metric in choices}
        names = choices if asked is None else one_or_more("metrics", asked)
        wanted = [spelling.get(str(name).casefold(), name) for name in names]
        if not choices or not set(wanted) <= set(choices):
            raise InputError(
                f"The metrics that these models have here are {', '.join(choices) or 'none'}, "
                f"not {asked or 'any'!r}. NDCG needs lists, and NDCG@10 and its like need top_n. "
                "A model that ties all items has neither."
            )
        coverages = [metric for metric in wanted if metric.startswith("Coverage")]
        if self.per_user and coverages:
            if asked is not None:
                cause = "Coverage belongs to all lists together"
                raise InputError(f"{cause}, so per_user does not apply to it.")
            wanted = [metric for metric in wanted if metric not in coverages]
        if self.threshold is not None and not set(wanted) & set(DECISIONS):
            raise InputError(f"threshold applies only to {', '.join(DECISIONS)}.")
        return list(dict.fromkeys(wanted))

    def sums(self, run: Run, k: int | None, metric: str) -> Sums:
        """Each user's numerator and denominator."""
        layer = run.layer(k)
        if metric == "NDCG":
            return list_sums(run.user_lists, layer, metric, LIST_LENGTH, self.present)
        if at_n := AT_N.fullmatch(metric):
            return list_sums(run.request_lists, layer, at_n[1], int(at_n[2]), self.present)
        if metric == "Fallbacks":
            fell_back = run.source[layer] > 0
            of_rows = fell_back, np.ones(fell_back.shape)
        else:
            thresholds = self.test.source.relevant, self.recommended
            of_rows = terms(metric, self.test.rating, run.prediction[layer], *thresholds)
        of_users = []
        for values in of_rows:
            if self.where is not None:
                values = values * self.where
            sums = np.bincount(self.user, values.ravel(), len(self.present))
            of_users.append(sums[self.present])
        numerator, denominator = of_users
        return numerator, denominator


def _checked_mask(where: Any, repeats: int, rows: int) -> np.ndarray:
    mask = np.asarray(where)
    if mask.dtype != bool or mask.shape not in [(rows,), (repeats, rows), (repeats * rows,)]:
        needs = f"where must be a Boolean mask of the {rows:,} scored rows"
        raise InputError(f"{needs}, or one for each repeat.")
    return mask.reshape(-1, rows)
