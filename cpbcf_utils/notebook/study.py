"""A notebook's data, and the protocol by which it scores models."""

import json
import os
import warnings
from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from contextrec.data import comoda
from contextrec.data.labels import positions
from contextrec.data.ratings import Ratings
from contextrec.data.splits import BY_DATE, unseen_rows
from contextrec.errors import Caveat, InputError, checked_seed, one_of, whole_numbers
from contextrec.evaluation.folds import ON_A_SAMPLE
from contextrec.evaluation.run import evaluate
from contextrec.evaluation.trial import Trial
from contextrec.models.plugin import as_model

from ..locations import notebooks
from ..selectors import select_context
from .choices import DEFAULTS, OPTIONS, TAKE_ONE_K, apply_choices, checked_options, neighbour_options, options_of
from .data_files import choose_data
from .display import say, setting_up
from .inputs import READING_OPTIONS, describe, open_data
from .own_models import load_models
from .parameters import as_list, check_injected_parameters
from .sampling import whole_histories

# A batch sets these environment variables for its notebooks.
STUDY_LOG = "CPBCF_STUDY_LOG"  # a file in which each study notes what it was given
NUMBER_USERS = "CPBCF_NUMBER_USERS"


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
    settings: dict[str, Any]  # what its results are labelled with
    may_sample: bool
    on_a_sample: bool = False  # whether the results are of some users' ratings only
    samples: list[str] = field(default_factory=list)  # each sample so far, in a sentence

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

    def user_label(self, user: Any) -> str:
        """What to call a user. A batch's outputs get shared, so there it is a number."""
        if not os.environ.get(NUMBER_USERS) or self.path is None:
            return str(user)
        if self.user is not None and user == self.example_user():
            return str(user)
        return f"no. {positions(self.ratings.users, [user])[0] + 1}"

    def sample(self, rows: int, items: float = np.inf) -> Ratings:
        """The ratings or, beyond these limits, those of some users. Every later result then says so."""
        if not self.may_sample:
            return self.ratings
        part = whole_histories(self.ratings, rows, items, self.seed, self.user)
        self.on_a_sample = part is not self.ratings
        if self.on_a_sample:
            share = f"{len(part.users):,} of the {len(self.ratings.users):,} users"
            self._note(f"This notebook uses only {share}, with all their {len(part):,} ratings.")
        return part

    def at_most(self, size: int) -> int | None:
        """A limit for a sample, unless the option `sample` is False."""
        return size if self.may_sample else None

    def say_samples(self) -> None:
        """For a notebook's Answer, which is also read on its own."""
        if self.samples:
            advice = "To use everything, set the option sample to False."
            say(" ".join([*self.samples, advice]), lead="Some of these results rest on a sample.")

    def _note(self, sentence: str) -> None:
        if sentence not in self.samples:
            self.samples.append(sentence)
            say(sentence, lead="A random sample.")

    def evaluate(
        self, models: dict[str, Any], ratings: Ratings | None = None, repeats: int = 10, **options: Any
    ) -> Trial:
        """The study's held-out protocol: the test file if there is one, else folds by pairs, repeated on small data."""
        ratings = self.ratings if ratings is None else ratings
        has_k = any(as_model(model, name).abilities().k for name, model in models.items())
        options = {"k": self.k if has_k else None, "seed": self.seed, "test": self.test} | options
        options = {name: self.choices[name] for name in ("split", "folds") if name in self.choices} | options
        if not self.may_sample:
            options |= {"sample": None, "lists": bool(options.get("lists", True))}
        one_split = options["test"] or options.get("split") in BY_DATE
        once = one_split or len(ratings) > (options.get("sample") or np.inf)
        repeats = 1 if once else int(np.clip(200_000 // len(ratings), 1, repeats))
        trial = evaluate(models, ratings, repeats=repeats, **options)
        self._describe(trial, options.get("lists", True))
        return trial

    def _describe(self, trial: Trial, lists: bool | int) -> None:
        users = len(trial.test.users)
        if trial.protocol.endswith(ON_A_SAMPLE):
            scored = f"{len(trial.test):,} test ratings by {users:,} users are scored"
            self._note(f"The models learn from all the training rows, but only {scored}.")
        if not isinstance(lists, bool) and 0 < lists < users:
            self._note(f"Lists are scored for {lists:,} of the users of {trial.test.source.name}.")
        if trial.already_rated:
            say(f"""{trial.already_rated:,} relevant test rows are set aside for lists, since the user
                has rated the item in training, and no list may hold it.""")

    def splits(self, trial: Trial) -> str:
        if trial.protocol.endswith(ON_A_SAMPLE):
            return "a sample of the test rows"
        if self.test or self.choices.get("split") in BY_DATE:
            return "the test file" if self.test else "one split by date"
        splits = f"{trial.repeats} random splits" if trial.repeats > 1 else "one random split"
        return f"{splits} into {self.choices.get('folds', 'five')} folds"


def open_study(
    data: Any = None,
    k: Any = 10,
    seed: int = 0,
    user: Any = None,
    *,
    options: dict[str, Any] | None = None,
    notebook: str | None = None,
) -> Study:
    """Check the parameters, load the data, and say what it is.

    `options` holds the rarer parameters, which `choices.py` lists. Our notebooks give their name
    as `notebook`, so that an option which they would ignore is refused.
    """
    with setting_up("open_study"):
        check_injected_parameters(OPTIONS)
        one_of("notebook", notebook, [None, *notebooks()])
        options = checked_options({} if options is None else options, notebook)
        ks = _checked_ks(k, notebook)
        seed = checked_seed(seed)
        path = choose_data(data)
        own_models = _own_models(options["models_file"]) if "models_file" in options else {}
        reading = {name: options[name] for name in READING_OPTIONS if name in options}
        ratings, test = open_data(path, options.get("test"), reading)
        _check_user(user, ratings)
        description = describe(ratings, test)
        given = {name: options[name] for name in DEFAULTS if name in options}
        choices = {name: value for name, value in given.items() if value != DEFAULTS[name]}
        ratings, selector = apply_choices(ratings, choices)
        scored = None
        if test:
            test_rows, _ = apply_choices(test, choices)
            scored = unseen_rows(test_rows, ratings, choices.get("split", "pairs"))
        labelled = options_of(notebook) if notebook else given
        settings = {name: DEFAULTS[name] for name in DEFAULTS if name in labelled} | given | reading
        settings.pop("relevant", None)  # scores carry the threshold that they were made with
        study = Study(
            ratings=ratings,
            test=scored,
            path=path,
            description=description,
            ks=ks,
            seed=seed,
            user=user,
            choices=choices,
            selector=selector,
            own_models=own_models,
            settings=settings,
            may_sample=options.get("sample", True),
        )
        _tell_batch(path, options)
    warnings.simplefilter("ignore", Caveat)  # a notebook says these in its own sentences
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


def _checked_ks(k: Any, notebook: str | None) -> list[int]:
    if isinstance(k, str):
        k = [int(part) if part.isdecimal() else part for part in as_list(",".join(k.split()))]
    ks = sorted(whole_numbers("k", k))
    if notebook in TAKE_ONE_K and len(ks) > 1:
        raise InputError(f"k must be one whole number in this notebook, not {k!r}.")
    return ks


def _check_user(user: Any, ratings: Ratings) -> None:
    if user is not None and positions(ratings.users, [user])[0] < 0:
        ids = "no such id" if os.environ.get(NUMBER_USERS) else f"ids such as {ratings.users[0]}"
        raise InputError(f"Unknown user {user}: {ratings.source.name} has {ids}.")


def _own_models(file: Any) -> dict[str, Any]:
    path = Path(str(file)).expanduser().absolute()
    # In a batch, someone's own notebook works in an empty folder, far from the model's files.
    with chdir(path.parent if STUDY_LOG in os.environ and path.is_file() else "."):
        return load_models(path)


def _tell_batch(path: Path | None, options: dict[str, Any]) -> None:
    if STUDY_LOG in os.environ:
        used = options | {"data": path.resolve() if path else None}
        with Path(os.environ[STUDY_LOG]).open("a", encoding="utf-8") as log:
            print(json.dumps(used, default=str), file=log)


def _size(ratings: Ratings) -> str:
    return f"{len(ratings):,} ratings by {len(ratings.users):,} users of {len(ratings.items):,} items"
