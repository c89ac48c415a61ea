"""The held-out results of several models, and the tables of scores that they give."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..data.ratings import Ratings
from ..errors import Caveat, InputError, number, one_of, one_or_more, true_or_false, whole_number
from .intervals import Sums, estimate
from .lists import AT_N, Judged, list_sums
from .metrics import DECISIONS, LIST_LENGTH, METRICS, terms

Case = tuple[str, int | None, str]  # model, k, metric


@dataclass(eq=False)
class Run:
    """One model's held-out results. `prediction` and `source` are k × repeat × row."""

    ks: list[int | None]
    metrics: list[str]
    prediction: np.ndarray
    source: np.ndarray
    settings: dict[str, Any]  # the arguments of the model that ran
    lists: dict[bool, list[Judged]] = field(default_factory=lambda: {False: [], True: []})  # per request or not
    fold_seconds: list[float] = field(default_factory=list)
    chosen: list[dict[str, Any]] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        """Processor time to fit and predict one fold. The median leaves out the compiling, which the first bears."""
        return float(np.median(self.fold_seconds))

    def layer(self, k: int | None) -> int:
        return 0 if len(self.ks) == 1 else self.ks.index(k)


@dataclass(eq=False)
class Trial:
    """The rows that were scored, and each model's run on them."""

    test: Ratings
    runs: dict[str, Run]
    seed: int
    repeats: int
    protocol: str
    set_aside: int  # rows of a test set that were not scored, because training has them
    answers: int = 0  # the relevant items of all requests
    unlistable_answers: int = 0
    already_rated: int = 0  # relevant test rows that lists are not scored on, because training has their pair

    @property
    def unlistable(self) -> float:
        """The share of the requests' relevant items that no model could have listed."""
        if not self.answers:
            raise InputError("This trial has no requests. Pass top_n=10 to evaluate.")
        return self.unlistable_answers / self.answers

    def chosen(self, model: str) -> pd.DataFrame:
        """The settings that a `Tuned` model chose, one row for each fold."""
        tuned = [name for name, run in self.runs.items() if any(run.chosen)]
        return pd.DataFrame(self.runs[one_of("The tuned model", model, tuned)].chosen).rename_axis("fold")

    def scores(self, metrics: Iterable[str] | None = None, *, intervals: bool = True, **how: Any) -> pd.DataFrame:
        """model, k, metric, value, low, high. `how` takes `per_user`, `where` and `threshold`, as below."""
        true_or_false(intervals=intervals)
        wanted = self._metrics(metrics, [metric for run in self.runs.values() for metric in run.metrics], how)
        runs = self.runs.items()
        cases = [(name, k, metric) for name, run in runs for k in run.ks for metric in wanted if metric in run.metrics]
        table = self._table(cases, None, None, 1 if intervals else None, **how)
        return table.drop(columns=["detectable", "p"], errors="ignore")

    def differences(
        self,
        models: str | Iterable[str],
        baseline: str,
        metrics: Iterable[str] | None = None,
        *,
        comparisons: int | None = None,
        baseline_k: int | None = None,
        **how: Any,
    ) -> pd.DataFrame:
        """Each model minus the baseline, with paired intervals that hold for all rows of the table together.

        `per_user` averages users' own scores, `where` (repeat × row) keeps some rows only, and `threshold`
        replaces the rating from which an item is recommended. `baseline_k` holds the baseline at one k, and
        `comparisons` widens the family.
        """
        other = self.runs[one_of("baseline", baseline, self.runs)]
        runs = {name: self.runs[one_of("A model", name, self.runs)] for name in one_or_more("models", models)}
        if baseline_k is not None:
            one_of("baseline_k", whole_number("baseline_k", baseline_k), other.ks)
        shared = [metric for run in runs.values() for metric in run.metrics if metric in other.metrics]
        wanted = self._metrics(metrics, [name for name in shared if name != "Fallbacks" or metrics is not None], how)
        cases = [
            (name, k, metric)
            for name, run in runs.items()
            for k in (other.ks if run.ks == [None] and len(other.ks) > 1 and not baseline_k else run.ks)
            for metric in wanted
            if metric in run.metrics
        ]
        family = len(cases) if comparisons is None else whole_number("comparisons", comparisons)
        return self._table(cases, baseline, baseline_k, family, **how)

    def _metrics(self, asked: Any, measured: list[str], how: dict[str, Any]) -> list[str]:
        for option in how:
            one_of("An option", option, ["per_user", "where", "threshold"])
        keeps_rows = how.get("where") is not None  # lists have no rows to keep
        in_order = dict.fromkeys([*(metric for metric in METRICS if metric in measured), *measured])
        choices = [metric for metric in in_order if not (keeps_rows and (metric == "NDCG" or "@" in metric))]
        spelling = {metric.casefold(): metric for metric in choices}
        names = choices if asked is None else one_or_more("metrics", asked)
        wanted = [spelling.get(str(name).casefold(), name) for name in names]
        if not choices or not set(wanted) <= set(choices):
            cause = f"The metrics that these models have here are {', '.join(choices) or 'none'}"
            needs = "NDCG needs lists, and NDCG@10 and its like need top_n. A model that ties all items has neither."
            raise InputError(f"{cause}, not {asked or 'any'!r}. {needs}")
        if how.get("per_user") and any(metric.startswith("Coverage") for metric in wanted):
            if asked is not None:
                raise InputError("Coverage belongs to all lists together, so per_user does not apply to it.")
            wanted = [metric for metric in wanted if not metric.startswith("Coverage")]
        if how.get("threshold") is not None and not set(wanted) & set(DECISIONS):
            raise InputError(f"threshold applies only to {', '.join(DECISIONS)}.")
        return list(dict.fromkeys(wanted))

    def _table(
        self,
        cases: list[Case],
        baseline: str | None,
        baseline_k: int | None,
        comparisons: int | None,
        per_user: bool = False,
        where: Any = None,
        threshold: float | None = None,
    ) -> pd.DataFrame:
        """Without a number of `comparisons` there are no intervals."""
        true_or_false(per_user=per_user)
        present = np.bincount(self.test.user, minlength=len(self.test.user_ids)) > 0
        user = np.tile(self.test.user.astype(np.intp), self.repeats)
        relevant, shape = self.test.source.relevant, (self.repeats, len(self.test))
        recommended = relevant if threshold is None else number("threshold", threshold)
        if where is not None and ((where := np.asarray(where)).dtype != bool or where.shape not in (shape, shape[1:])):
            raise InputError(f"where must be a Boolean mask of the {shape[1]:,} scored rows, or one for each repeat.")

        def sums(run: Run, k: int | None, metric: str) -> Sums:
            layer = run.layer(k)
            if metric == "NDCG":
                return list_sums(run.lists[False], layer, metric, LIST_LENGTH, present)
            if at_n := AT_N.fullmatch(metric):
                return list_sums(run.lists[True], layer, at_n[1], int(at_n[2]), present)
            if metric == "Fallbacks":
                rows = run.source[layer] > 0, np.ones(shape)
            else:
                rows = terms(metric, self.test.rating, run.prediction[layer], relevant, recommended)
            kept = (part if where is None else part * where for part in rows)
            numerator, denominator = (np.bincount(user, part.ravel(), len(present))[present] for part in kept)
            return numerator, denominator

        estimates = [
            estimate(
                metric,
                sums(self.runs[name], k, metric),
                None if baseline is None else sums(self.runs[baseline], baseline_k or k, metric),
                per_user=per_user,
                seed=self.seed if comparisons else None,
                comparisons=comparisons or 1,
            )
            for name, k, metric in cases
        ]
        names, ks, metrics = zip(*cases)
        columns = {"model": list(names), "k": pd.array(list(ks), "Int64"), "metric": list(metrics)}
        table = pd.DataFrame(columns | {name: np.array([row[name] for row in estimates]) for name in estimates[0]})
        settings = {name: self.runs[name].settings for name in names}
        table.attrs = {"protocol": self.protocol, "relevant": relevant, "settings": settings}
        if comparisons and len(bare := table[table["value"].notna() & table["low"].isna()]):
            measures = ", ".join(bare["metric"].unique())
            warnings.warn(f"There are too few users for an interval of {measures}.", Caveat, 3)
        return table
