"""`load_ratings`: the one way in, for files and DataFrames."""

import codecs
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from ..data import comoda
from ..data.labels import name_key
from ..data.public import public_name
from ..data.ratings import Ratings, Source, checked
from ..errors import InputError, number
from .columns import read_column, read_ids
from .context import OtherColumns, has_comoda_columns
from .files import read_table, refuse_unused
from .headers import column_named, main_columns, role_names
from .layouts import compact, named_columns
from .roles import find_roles
from .scale import read_rating, refuse_stray_codes, refuse_total_row, relevance_threshold
from .titles import TITLES, read_titles, titles_among


def load_ratings(
    data: str | PathLike[str] | pd.DataFrame,
    *,
    user_column: str | int | None = None,
    item_column: str | int | None = None,
    rating_column: str | int | None = None,
    context: Iterable[str | int] | str | int | None = None,
    missing: Iterable[Any] | str | float | None = None,
    timezone: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    relevant: float | None = None,
    like: Ratings | None = None,
) -> Ratings:
    """Read ratings with their context. `like=train` takes the roles, codes and bins from the training data.

    The rules are in docs/input.md. Whatever cannot be read raises an `InputError`; no rating is dropped.
    """
    training = {} if like is None else checked(like).source.options
    options: dict[str, Any] = {
        "named": {"user": user_column, "item": item_column, "rating": rating_column},
        "context": None if context is None else _as_list(context),
        "missing": training.get("missing", []) + ([] if missing is None else _as_list(missing)),
        "timezone": _known("timezone", timezone, ZoneInfo, "Europe/Paris"),
        "encoding": _known("encoding", encoding, codecs.lookup, "cp1252 or utf-16"),
        "sheet": sheet,
        "relevant": training.get("relevant") if relevant is None else number("`relevant`", relevant),
        "date_formats": dict(training.get("date_formats", {})),
    }
    if like is not None:
        refuse_unused(options, "a file that is read `like` another, which settles it", "context", "timezone")
        options["timezone"] = training.get("timezone")
    if isinstance(data, pd.DataFrame):
        refuse_unused(options, "a DataFrame", "encoding", "sheet")
        return _from_table(data, "table", options, like)
    if not isinstance(data, str | PathLike):
        raise InputError(f"`data` must be a path or a DataFrame, not {type(data).__name__}.")
    path = Path(data).expanduser()
    try:
        table = read_table(path, role_names(options["named"], training.get("named", {})), options, training)
        ratings = _from_table(table, path.name, options, like)
        if like is None and has_comoda_columns(ratings.source.roles) and path.with_name(TITLES).is_file():
            return replace(ratings, source=replace(ratings.source, titles=read_titles(path.with_name(TITLES))))
        return ratings
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _as_list(values: Any) -> list[Any]:
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _known(option: str, name: str | None, look_up: Any, example: str) -> str | None:
    try:
        if name is not None:
            look_up(name)
    except (LookupError, ValueError, OSError, TypeError):
        raise InputError(f"`{option}` {name!r} is unknown. Use a name like {example}.") from None
    return name


def _from_table(table: pd.DataFrame, name: str, options: dict[str, Any], like: Ratings | None) -> Ratings:
    cells = named_columns(table)
    headers, training = list(cells), {} if like is None else like.source.options.get("named", {})
    if training and headers[0] == "column 1" and not training["user"].startswith("column "):
        raise InputError("there is no header to match its columns with those of the training file. Add one.")
    inherited = {role: header for role, header in training.items() if name_key(header) in map(name_key, headers)}
    given = {role: header for role, header in options["named"].items() if header is not None}
    options["named"] = main_columns(headers, inherited | given)
    options["rating_column"] = options["named"]["rating"]
    main, cells = compact(cells, options["named"], [] if like is None else like.context)

    (user, user_ids), (item, item_ids) = read_ids(main["user"]), read_ids(main["item"])
    rating = read_rating(main["rating"])
    refuse_total_row(main, rating)
    if options["relevant"] is None:
        refuse_stray_codes(main["rating"], rating)

    known_roles = comoda.ROLES if has_comoda_columns(cells) else {}
    spellings = {
        name_key(known): known for known in (known_roles if like is None else [*like.source.roles, *like.context])
    }
    cells = {spellings.get(name_key(header), header): column for header, column in cells.items()}
    columns = {header: read_column(header, cells[header], options["missing"]) for header in cells}
    if like is None:
        roles, suspects = find_roles(columns, known_roles, user, item, rating)
        others = OtherColumns(cells, columns, roles, options)
        named = _context_columns(options["context"], headers, list(columns))
        coded = others.find_context(named, suspects)
    else:
        others = OtherColumns(cells, columns, dict(like.source.roles), options)
        coded = others.context_like(like.attributes)

    attributes = tuple(attribute for attribute, _ in coded)
    codes = np.empty((len(coded), len(rating)), np.int16)
    for row, (_, values) in zip(codes, coded):
        row[:] = values
    columns = others.besides([attribute.name for attribute in attributes])
    titles = titles_among(columns, others.roles, item, item_ids) if like is None else like.source.titles
    if (relevant := options["relevant"]) is None:
        relevant = relevance_threshold(rating) if like is None else like.source.relevant
    source = Source(name, relevant, columns, others.roles, options, titles)
    ratings = Ratings(user, item, rating, codes, user_ids, item_ids, attributes, source)
    return replace(ratings, source=replace(source, name=public_name(ratings) or name))


def _context_columns(wanted: list[Any] | None, headers: list[str], choices: list[str]) -> list[str] | None:
    """Positions count the file's own `headers`, whereas CARSKit's layouts give `choices` of other names."""
    if wanted is None:
        return None
    by_key = {name_key(choice): choice for choice in choices}
    keys = [name_key(column_named(name, headers) or name) for name in wanted]
    for name, key in zip(wanted, keys):
        if key not in by_key:
            raise InputError(f"there is no context column {name!r}. Choose from {', '.join(map(repr, choices))}.")
    return [by_key[key] for key in keys]
