"""`load_ratings`: the one way in, for files and DataFrames."""

import codecs
import csv
from dataclasses import replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data import comoda
from ..data.labels import name_key
from ..data.ratings import Ratings, Source
from ..errors import InputError
from . import roles
from .columns import read_column, read_ids, read_rating, refuse_total_row, without_minus_one
from .context import COMODA_NAMES, context_like, find_context, has_comoda_columns
from .dates import check_timezone
from .files import read_table
from .layouts import USUAL_NAMES, compact_table, role_names
from .locations import TITLES, data_set_name


def load_ratings(
    data: str | PathLike[str] | pd.DataFrame,
    *,
    user_column: str | None = None,
    item_column: str | None = None,
    rating_column: str | None = None,
    context: list[str] | str | None = None,
    missing: list[Any] | str | None = None,
    timezone: str | None = None,
    encoding: str | None = None,
    relevant: float | None = None,
    like: Ratings | None = None,
) -> Ratings:
    """Read ratings with their context. `like=train` takes the roles, codes and bins from the training data.

    The rules are in docs/input.md. Whatever cannot be read raises an `InputError`; no rating is dropped.
    """
    named = {"user": user_column, "item": item_column, "rating": rating_column}
    options: dict[str, Any] = {
        "context": None if context is None else _as_list(context),
        "missing": [] if missing is None else _as_list(missing),
        "timezone": timezone,
        "encoding": encoding,
        "date_formats": {},
    }
    _check_options(timezone, encoding, relevant)
    if isinstance(data, pd.DataFrame):
        return _from_table(data, "table", named, options, relevant, like)
    if not isinstance(data, str | PathLike):
        raise InputError(f"data must be a path or a DataFrame, not {type(data).__name__}.")
    path = Path(data).expanduser()
    try:
        headers = role_names(named) | role_names(like.source.options.get("named", {}) if like else {})
        table = read_table(path, headers, encoding or (like.source.options.get("encoding") if like else None))
        name = data_set_name(path)
        ratings = _from_table(
            table, name if name not in (None, comoda.NAME) else path.name, named, options, relevant, like
        )
        titles = path.with_name(TITLES)
        if like is None and has_comoda_columns(ratings.source.roles) and titles.is_file():
            return replace(ratings, source=replace(ratings.source, titles=read_titles(titles)))
        return ratings
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _as_list(values: Any) -> list[Any]:
    return [values] if isinstance(values, str | Real) else list(values)


def _check_options(timezone: str | None, encoding: str | None, relevant: Any) -> None:
    if timezone is not None:
        check_timezone(timezone)
    try:
        codecs.lookup(encoding or "utf-8")
    except (LookupError, TypeError):
        raise InputError(f"the encoding {encoding!r} is unknown. Use a name like cp1252 or utf-16.") from None
    if relevant is not None and not (isinstance(relevant, Real) and np.isfinite(float(relevant))):
        raise InputError(f"relevant must be a number, not {relevant!r}.")


def _from_table(
    table: pd.DataFrame,
    name: str | None,
    named: dict[str, Any],
    options: dict[str, Any],
    relevant: float | None,
    like: Ratings | None,
) -> Ratings:
    if like:
        present = set(map(name_key, table.columns))
        inherited = {
            role: header for role, header in like.source.options.get("named", {}).items() if name_key(header) in present
        }
        named = {role: named[role] or inherited.get(role) for role in USUAL_NAMES}
    main, columns = compact_table(table, named, like.context if like else [])
    (user, users), (item, items) = read_ids(main["user"]), read_ids(main["item"])
    rating = read_rating(main["rating"])
    refuse_total_row(main, rating)
    if like:
        spellings = {name_key(known): known for known in [*like.source.roles, *like.context]}
    else:
        spellings = COMODA_NAMES if has_comoda_columns(columns) else {}
    columns = {spellings.get(name_key(header), header): cells for header, cells in columns.items()}
    if like:
        missing = like.source.options.get("missing", []) + options["missing"]
        options, role = options | like.source.options | {"missing": missing}, like.source.roles
        coded, titles = context_like(like.attributes, columns, options), like.source.titles
        relevant = like.source.relevant if relevant is None else relevant
    else:
        options["named"] = {role: cells.name for role, cells in main.items()}
        options["rating_column"] = main["rating"].name
        coded, role = find_context(columns, user, item, options)
        titles = _titles(columns, role, items[item]) if any(map(_is_title, columns)) else {}
    codes = np.empty((len(coded), len(rating)), np.int16)
    for row, (_, values) in zip(codes, coded):
        row[:] = values
    attributes = tuple(attribute for attribute, _ in coded)
    context = {attribute.name for attribute in attributes}
    rest = {
        h: without_minus_one(read_column(h, cells, options["missing"]))
        for h, cells in columns.items()
        if h not in context
    }
    threshold = relevance_threshold(rating) if relevant is None else float(relevant)
    source = Source(str(name), threshold, rest, role, options, titles)
    ratings = Ratings(user, item, rating, codes, users, items, attributes, source)
    return replace(ratings, source=replace(source, name=comoda.NAME)) if comoda.is_comoda(ratings) else ratings


def relevance_threshold(rating: np.ndarray) -> float:
    low, high = float(rating.min()), float(rating.max())
    return 4.0 if low >= 0 and high == 5 else low + 0.75 * (high - low)


def _is_title(header: str) -> bool:
    return name_key(header) in ("title", "movietitle", "itemtitle", "itemname")


def _titles(columns: dict[str, pd.Series], role: dict[str, str], item_ids: pd.Index) -> dict[Any, str]:
    header = next(filter(_is_title, columns))
    column = read_column(header, columns[header])
    known = column.codes >= 0
    titles = dict(zip(item_ids[known], map(str, column.values[column.codes[known]])))
    return {} if role[header] in (roles.CONTEXT, roles.USER) else titles


def read_titles(path: Path) -> dict[Any, str]:
    """An id and a title on each row, with no header. A title with commas spills into the next cells."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeError:
        raise InputError(f"{path.name} beside it is not UTF-8 text. Save it as UTF-8, or move it.") from None
    separator = max(",;\t", key=lambda mark: sum(line.split(mark)[0].strip('" ').isdecimal() for line in lines))
    rows = (row for row in csv.reader(lines, delimiter=separator) if row and row[0].strip().isdecimal())
    return {int(row[0]): ",".join(row[1:]).strip(", ").replace("\\'", "'") for row in rows}
