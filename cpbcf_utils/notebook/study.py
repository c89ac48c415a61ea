"""`Study`: the object that each notebook opens with its parameters."""

import ast
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..data import comoda, synthetic
from ..data.ratings import Ratings
from ..data.labels import positions
from ..errors import InputError, whole_number, whole_numbers
from ..evaluation.folds import FOLDS
from ..evaluation.trial import Trial, evaluate
from ..formats import RESULT_COLUMNS, RESULT_KEY, to_csv
from ..inputs import READING_OPTIONS, open_data
from ..locations import choose_data
from ..models.base import Model
from ..plots import use_style
from ..selection import select_context
from .display import png, say, show, show_image


class Study:
    """Checks the parameters, loads the data, and shows results. It writes files only if `out` names a folder."""

    def __init__(self, notebook: str, parameters: dict[str, Any], one_k: bool = False) -> None:
        _refuse_unknown_parameters(parameters.get("In", []))
        self.notebook, self.seed = notebook, whole_number("seed", parameters["seed"], least=0)
        self.ks = sorted(whole_numbers("k", _listed(parameters.get("k", 10), int)))
        if one_k and len(self.ks) > 1:
            raise InputError(f"k must be one whole number in this notebook, not {parameters['k']!r}.")
        self.k = min(self.ks, key=lambda k: abs(k - 10))  # for the sections that show a single k
        self.path = choose_data(parameters["data"])
        options = {name: parameters.get(name) for name in READING_OPTIONS}
        options["context"] = _listed(options["context"], str)
        self.ratings, self.test = open_data(self.path, parameters.get("test"), options)
        self.name = self.ratings.source.name
        self.is_stand_in = self.path is None
        # The paper's numbers belong to these ratings, under its own context and on one whole file.
        self.is_comoda = comoda.is_comoda(self.ratings) and self.test is None
        self.repeats = 1 if self.test else int(np.clip(200_000 // len(self.ratings), 1, 10))
        self._user = parameters.get("user")
        if self._user is not None and positions(self.ratings.users, [self._user])[0] < 0:
            raise InputError(f"Unknown user {self._user}: {self.name} has ids such as {self.ratings.users[0]}.")
        self.out = Path(str(parameters["out"])).expanduser() if parameters["out"] else None
        if self.out:
            self.out.mkdir(parents=True, exist_ok=True)
        self._results: list[pd.DataFrame] = []
        use_style()
        ratings = self.ratings
        size = f"{len(ratings):,} ratings by {len(ratings.users):,} users of {len(ratings.items):,} items."
        size += f" Models are scored on the {len(self.test):,} rows of {self.test.source.name}." if self.test else ""
        caveat = " These ratings are invented, so nothing below is evidence for or against the paper."
        say(size + caveat * self.is_stand_in, lead=f"Data: {self.name}.")

    def example_user(self) -> Any:
        """The `user` parameter; else someone with a fair history, a clear pick, and a slice that drops some of it."""
        if self._user is not None:
            return self.ratings.users[positions(self.ratings.users, [self._user])[0]]
        picks = select_context(self.ratings)
        merit = picks["known"].clip(upper=60) * (1 + ~picks["tied"]) * (1 + (picks["variance"] > 0))
        return picks["user"].iloc[int(merit.argmax())]

    def sample(self, rows: int, cells: float = np.inf, items: float = np.inf) -> Ratings:
        """The ratings, or if they exceed these limits a seeded share of the users and of the items, said aloud."""
        rng, part, share = np.random.default_rng(self.seed), self.ratings, 1.0
        draw = np.maximum(rng.random(len(part.users))[part.user], rng.random(len(part.items))[part.item])
        while len(part) > rows or len(part.users) * len(part.items) > cells or len(part.items) > items:
            share *= 0.9
            if len(np.unique(self.ratings.pair[draw < share])) < 2 * FOLDS:
                break
            part = self.ratings.take(draw < share).compact()
        if part is not self.ratings:
            size = f"{len(part):,} ratings by {len(part.users):,} users of {len(part.items):,} items"
            say(
                f"All of the data would take too long or too much memory here. What follows uses {size}.",
                "A random sample.",
            )
        return part

    def evaluate(self, models: dict[str, Model], ratings: Ratings | None = None, **options: Any) -> Trial:
        """The study's held-out protocol: repeated folds by pairs, or the test file if there is one."""
        defaults: dict[str, Any] = {"k": self.k, "seed": self.seed, "repeats": self.repeats, "test": self.test}
        return evaluate(models, self.ratings if ratings is None else ratings, **defaults | options)

    def splits(self, trial: Trial) -> str:
        repeats = trial.repeats
        folds = f"{repeats} random splits into five folds" if repeats > 1 else "one random split into five folds"
        return "the test file" if self.test else folds

    @property
    def protocol(self) -> str:
        return "test file" if self.test else "held-out"

    def table(self, table: pd.DataFrame, caption: str, name: str | None = None, digits: int = 3) -> None:
        """Show a table that was made from the data, and save it if it has a name."""
        show(table, f"{caption} ({synthetic.NAME})" if self.is_stand_in else caption, digits)
        if name:
            self.save(table, name)

    def figure(self, figure: Figure, name: str, numbers: pd.DataFrame, alt: str) -> None:
        """Show a figure, and save it beside the numbers that it plots."""
        image = png(self.labelled(figure))
        show_image(image, alt)
        self.save(numbers, name)
        if self.out:
            (self.out / f"{name}.png").write_bytes(image)

    def labelled(self, figure: Figure) -> Figure:
        if self.is_stand_in:
            figure.supxlabel(f"Data: {synthetic.NAME}", x=0.995, ha="right", fontsize=8, color="#555555")
        return figure

    def save(self, table: pd.DataFrame, name: str) -> None:
        if self.out:
            flat = table.reset_index(
                drop=not any(table.index.names) and table.index.dtype.kind == "i", allow_duplicates=True
            )
            flat = flat.assign(data=self.name) if self.is_stand_in and "data" not in flat else flat
            (self.out / f"{name}.csv").write_bytes(to_csv(flat))

    def record(self, scores: pd.DataFrame, protocol: str | None = None) -> None:
        """Add rows of model, k, metric, value and any low and high to what `cpbcf run` gathers."""
        labels: dict[str, Any] = {
            "data": self.name,
            "seed": self.seed,
            "notebook": self.notebook,
            "protocol": protocol or self.protocol,
        }
        self._results.append(scores.assign(**labels).reindex(columns=RESULT_COLUMNS).astype({"k": "Int64"}))
        results = pd.concat(self._results, ignore_index=True).drop_duplicates(RESULT_KEY, keep="last")
        self.save(results, f"{self.notebook[:2]}_results")


def _listed(value: Any, kind: type) -> Any:
    """papermill's -p hands over a list, such as 5,10 or [5, 10], as one string."""
    if not isinstance(value, str):
        return value
    if kind is str:
        return [part.strip(" '\"") for part in value.strip("[]").split(",")]
    return [int(part) if part.isdecimal() else part for part in re.findall(r"[^][(), ]+", value)]


def _refuse_unknown_parameters(cells: list[str]) -> None:
    """papermill only warns of a misspelled name. It puts the given values in a cell after the defaults."""

    def names(cell: str) -> list[str]:
        return [
            node.id
            for node in ast.walk(ast.parse(cell))
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        ]

    for defaults, given in zip(cells, cells[1:]):
        if given.startswith("# Parameters\n") and "seed = " in defaults:
            for name in set(names(given)) - set(names(defaults)):
                raise InputError(f"Unknown parameter {name!r}. This notebook takes {', '.join(names(defaults))}.")
