"""A notebook's data, and the protocol by which it scores models."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..data import comoda
from ..data.checks import LEAST_PAIRS
from ..data.labels import positions
from ..data.ratings import Ratings
from ..data.splits import BY_DATE, unseen_rows
from ..errors import InputError, checked_seed, whole_numbers
from ..evaluation.run import evaluate
from ..evaluation.trial import Trial
from ..models.plugin import as_model, configured_copy
from ..reading.inputs import describe, open_data
from ..reading.locations import choose_data
from ..selectors import select_context
from .choices import DEFAULTS, apply_choices, checked_choices, neighbour_options
from .display import say
from .own_models import load_models
from .parameters import as_list, optional_parameters, setting_up


@dataclass(eq=False)
class Study:
    ratings: Ratings
    test: Ratings | None  # the rows of a test file that training lacks
    path: Path | None  # None for the stand-in
    description: list[str]  # how the files were read, in sentences
    ks: list[int]
    seed: int
    user: Any
    choices: dict[str, Any]  # those that differ from the defaults
    selector: Any
    own_models: dict[str, Any]

    @property
    def ibcf(self) -> dict[str, Any]:
        """The options for `IBCF` that the parameters ask for. Write `IBCF(**study.ibcf)`."""
        return neighbour_options(self.choices)

    @property
    def filtering(self) -> dict[str, Any]:
        """The same for `RequestFilter`."""
        return self.ibcf | {name: value for name, value in self.choices.items() if name == "fallback"}

    @property
    def cpbcf(self) -> dict[str, Any]:
        return self.filtering | {"selector": self.selector}

    def with_own(self, models: dict[str, Any]) -> dict[str, Any]:
        """These models, and then those of `models_file`."""
        for name in models.keys() & self.own_models.keys():
            raise InputError(f"The study already has a model named {name!r}. Give yours another name in MODELS.")
        return models | self.own_models

    @property
    def name(self) -> str:
        return self.ratings.source.name

    @property
    def k(self) -> int:
        """The one nearest 10, for the sections that show a single k."""
        return min(self.ks, key=lambda k: abs(k - 10))

    @property
    def is_comoda(self) -> bool:
        """The paper's numbers belong to its ratings, under its own context and on one whole file."""
        return self.test is None and comoda.is_comoda(self.ratings)

    def example_user(self) -> Any:
        """The `user` parameter; else someone with a fair history, a clear pick, and a slice that drops some of it."""
        if self.user is not None:
            return self.ratings.users[positions(self.ratings.users, [self.user])[0]]
        picks = select_context(self.ratings)
        merit = picks["known"].clip(upper=60) * (1 + ~picks["tied"]) * (1 + (picks["variance"] > 0))
        return picks["user"].iloc[int(merit.argmax())]

    def sample(self, rows: int, cells: float = np.inf, items: float = np.inf) -> Ratings:
        """The ratings, or if they exceed these limits a seeded share of the users and of the items, said aloud."""
        rng, part, share = np.random.default_rng(self.seed), self.ratings, 1.0
        draw = np.maximum(rng.random(len(part.users))[part.user], rng.random(len(part.items))[part.item])
        while len(part) > rows or len(part.users) * len(part.items) > cells or len(part.items) > items:
            share *= 0.9
            if len(np.unique(self.ratings.pair[draw < share])) < LEAST_PAIRS:
                break
            part = self.ratings.take(draw < share).compact()
        if part is not self.ratings:
            cause = "All of the data would take too long or too much memory here."
            say(f"{cause} What follows uses {_size(part)}.", lead="A random sample.")
        return part

    def evaluate(
        self, models: dict[str, Any], ratings: Ratings | None = None, repeats: int = 10, **options: Any
    ) -> Trial:
        """The study's held-out protocol: the test file if there is one, else folds by pairs, repeated on small data."""
        ratings = self.ratings if ratings is None else ratings
        has_k = any(configured_copy(as_model(model, name))._k for name, model in models.items())
        options = {"k": self.k if has_k else None, "seed": self.seed, "test": self.test} | options
        options = {name: self.choices[name] for name in ("split", "folds") if name in self.choices} | options
        one_split = options["test"] or options.get("split") in BY_DATE
        repeats = 1 if one_split else int(np.clip(200_000 // len(ratings), 1, repeats))
        return evaluate(models, ratings, repeats=repeats, **options)

    def splits(self, trial: Trial) -> str:
        if self.test or self.choices.get("split") in BY_DATE:
            return "the test file" if self.test else "one split by date"
        splits = f"{trial.repeats} random splits" if trial.repeats > 1 else "one random split"
        return f"{splits} into {self.choices.get('folds', 'five')} folds"


def open_study(data: Any = None, k: Any = 10, seed: int = 0, user: Any = None, *, one_k: bool = False) -> Study:
    """Check the parameters, load the data, and say what it is.

    The optional parameters, such as `context`, `test` and those of `choices.py`, are taken from the notebook's
    variables.
    """
    with setting_up():
        if isinstance(k, str):
            k = [int(part) if part.isdecimal() else part for part in as_list(",".join(k.split()))]
        ks = sorted(whole_numbers("k", k))
        if one_k and len(ks) > 1:
            raise InputError(f"k must be one whole number in this notebook, not {k!r}.")
        path, options = choose_data(data), optional_parameters()
        options |= {name: as_list(options[name]) for name in ("context", "missing") if name in options}
        choices = checked_choices({name: options.pop(name) for name in DEFAULTS if name in options})
        own_models = load_models(options.pop("models_file")) if "models_file" in options else {}
        ratings, test = open_data(path, options.pop("test", None), options)
        if user is not None and positions(ratings.users, [user])[0] < 0:
            raise InputError(f"Unknown user {user}: {ratings.source.name} has ids such as {ratings.users[0]}.")
        description, (ratings, selector) = describe(ratings, test), apply_choices(ratings, choices)
        scored = unseen_rows(apply_choices(test, choices)[0], ratings, choices.get("split", "pairs")) if test else None
        study = Study(ratings, scored, path, description, ks, checked_seed(seed), user, choices, selector, own_models)
    sentences = [f"{_size(ratings)}.", f"Context: {', '.join(ratings.context)}."]
    if test and scored:
        sentences.append(f"Models are scored on the {len(scored):,} rows of {test.source.name} whose (user, item)")
        sentences.append(f"pair training lacks, and {len(test) - len(scored):,} are set aside.")
    if choices:
        sentences.append(f"Not at the default: {', '.join(f'{name} = {value}' for name, value in choices.items())}.")
    if path is None:
        sentences.append("These ratings are invented, so nothing below is evidence for or against the paper.")
    say(" ".join(sentences), lead=f"Data: {study.name}.")
    return study


def _size(ratings: Ratings) -> str:
    return f"{len(ratings):,} ratings by {len(ratings.users):,} users of {len(ratings.items):,} items"
