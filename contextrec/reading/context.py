"""Choose the context among the columns beside user, item and rating, and code it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..data import comoda
from ..data.columns import CONTEXT, DATE, Attribute, Column
from ..data.labels import name_key
from ..errors import InputError
from .attributes import MAX_UNBINNED, code_afresh, code_by_codebook, code_like, refuse_unclear_labels
from .columns import without_minus_one
from .dates import date_column, date_parts, is_clock, is_date, read_dates
from .roles import TIME_OF_DATE

Coded = list[tuple[Attribute, np.ndarray]]
CODEBOOK = {attribute.name: attribute for attribute in comoda.CODEBOOK}


def has_comoda_columns(names: Iterable[Any]) -> bool:
    return set(map(name_key, CODEBOOK)) <= set(map(name_key, names))


def _question(suspects: dict[str, str], harmless: list[str]) -> InputError:
    findings = ", and ".join(f"column {name!r} {finding}" for name, finding in suspects.items())
    # With no spaces between the names, each list can be pasted into a shell as well.
    without = ",".join(map(repr, harmless))
    including = ",".join(map(repr, [*harmless, *suspects]))
    return InputError(
        f"{findings}. A column that is known only after the rating would show a gain that no "
        f"recommender can have. Give `context`=[{without}] to leave such columns out, or "
        f"`context`=[{including}] if they are known beforehand."
    )


@dataclass
class OtherColumns:
    """A file's columns beside user, item and rating. The unconverted `cells` serve to name a row in a message."""

    cells: dict[str, pd.Series]
    columns: dict[str, Column]
    roles: dict[str, str]
    options: dict[str, Any]
    dates: dict[str, pd.DataFrame] = field(default_factory=dict)

    def with_role(self, *roles: str) -> list[str]:
        return [name for name in self.columns if self.roles.get(name) in roles]

    def read_dates(self, needed: list[str]) -> None:
        """A date that is not `needed` as context is left out if it cannot be read."""
        for name in dict.fromkeys([*self.with_role(DATE, TIME_OF_DATE), *needed]):
            if len((column := without_minus_one(self.columns[name])).values):
                try:
                    self.dates[name] = read_dates(column, self.cells[name], self.options["date_formats"])
                except InputError as error:
                    if name in needed:
                        raise
                    self.roles[name] = f"left out: {str(error).rpartition('. ')[0]}"
        days = [name for name, dates in self.dates.items() if dates["clock"].isna().all()]
        for day, clock in zip(days, [name for name, dates in self.dates.items() if dates["day"].isna().all()]):
            self.dates[day] = self.dates[clock].assign(day=self.dates[day]["day"])

    def find_context(self, named: list[str] | None, suspects: dict[str, str]) -> Coded:
        """The attributes of a training file, in column order. Roles become final."""
        codebook = CODEBOOK if has_comoda_columns(self.columns) else {}
        chosen = named
        if chosen is None:
            harmless = [name for name in self.with_role(CONTEXT) if name not in suspects]
            chosen = list(codebook) or harmless or self.with_role(DATE)[:1]
            if suspects:
                raise _question(suspects, chosen)
        for name in suspects.keys() - set(chosen):
            self.roles[name] = f"left out: it {suspects[name]}"
        columns = {name: without_minus_one(column) for name, column in self.columns.items() if name in chosen}
        days = [name for name, column in columns.items() if name not in codebook and is_date(column)]
        clocks = [name for name, column in columns.items() if is_clock(column) and not days]
        self.read_dates(days + [name for name in clocks if len(columns[name].values) > MAX_UNBINNED])
        self.roles |= dict.fromkeys(self.with_role(CONTEXT), "left out: not named as context")
        coded: Coded = []
        for name, column in columns.items():
            if days and self.roles[name] == TIME_OF_DATE:
                continue
            self.roles[name] = DATE if name in days else CONTEXT
            if name in codebook:
                coded.append((codebook[name], code_by_codebook(codebook[name], column, self.cells[name])))
            elif name in self.dates:
                coded += self._code_date(name, taken=[*self.columns, *(attribute.name for attribute, _ in coded)])
            else:
                refuse_unclear_labels(column, self.cells[name])
                coded.append(code_afresh(column))
        if self.options["timezone"] is not None and not self.dates.keys() & set(chosen):
            remedy = f"Name {' or '.join(map(repr, self.dates))} with `context`" if self.dates else "Leave it out"
            raise InputError(f"`timezone` has no effect, since no context comes from a date. {remedy}.")
        return coded

    def _code_date(self, name: str, taken: list[str]) -> Coded:
        coded = []
        for part in date_parts(self.dates[name], self.options["timezone"]):
            if len(np.unique(part.codes[part.codes >= 0])) > 1:
                renamed = f"{name} {part.name}" if name_key(part.name) in map(name_key, taken) else part.name
                attribute, codes = code_afresh(part._replace(name=renamed))
                coded.append((replace(attribute, date_column=name), codes))
        return coded

    def context_like(self, attributes: tuple[Attribute, ...]) -> Coded:
        """A test file's context in the training file's codes."""
        # A frame of rows that were already loaded has the derived columns themselves.
        derived = [attribute.date_column for attribute in attributes if attribute.name not in self.columns]
        self.read_dates([name for name in self.columns if name in derived])
        coded: Coded = []
        for attribute in attributes:
            column = self.columns.get(attribute.name)
            if column is None and attribute.date_column in self.dates:
                parts = date_parts(self.dates[attribute.date_column], self.options["timezone"])
                coded += [code_like(attribute, part) for part in parts if attribute.name.endswith(part.name)]
            elif column is None:
                coded.append((attribute, np.array(-1)))
            elif attribute in comoda.CODEBOOK:
                coded.append((attribute, code_by_codebook(attribute, column, self.cells[column.name])))
            else:
                refuse_unclear_labels(column, self.cells[column.name])
                coded.append(code_like(attribute, column))
        return coded

    def besides(self, context: list[str]) -> dict[str, Column]:
        columns = {name: without_minus_one(column) for name, column in self.columns.items() if name not in context}
        return columns | {
            name: date_column(name, self.dates[name]) for name in self.with_role(DATE) if name in self.dates
        }
