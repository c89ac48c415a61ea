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
from .attributes import (
    MAX_UNBINNED,
    code_afresh,
    code_by_codebook,
    code_like,
    refuse_unclear_labels,
)
from .columns import without_minus_one
from .dates import date_column, date_parts, is_clock, is_date, read_dates
from .roles import TIME_OF_DATE

Coded = list[tuple[Attribute, np.ndarray]]  # attributes, each with its rows' codes
CODEBOOK = {attribute.name: attribute for attribute in comoda.CODEBOOK}


def has_comoda_columns(names: Iterable[Any]) -> bool:
    """Say whether all of LDOS-CoMoDa's context columns are among these names."""
    wanted = {name_key(name) for name in CODEBOOK}
    present = {name_key(name) for name in names}
    return wanted <= present


def _question(suspects: dict[str, str], harmless: list[str]) -> InputError:
    findings = ", and ".join(f"column {name!r} {finding}" for name, finding in suspects.items())
    without = ",".join(map(repr, harmless))
    including = ",".join(map(repr, [*harmless, *suspects]))
    return InputError(
        f"{findings}. A column that is known only after the rating would show a gain that no "
        f"recommender can have. Give `context`=[{without}] to leave such columns out, or "
        f"`context`=[{including}] if they are known beforehand."
    )


@dataclass
class OtherColumns:
    """These are a file's columns beside user, item and rating."""

    cells: dict[str, pd.Series]  # unconverted, so that a message can name a row and quote it
    columns: dict[str, Column]
    roles: dict[str, str]
    options: dict[str, Any]
    dates: dict[str, pd.DataFrame] = field(default_factory=dict)

    def with_role(self, *roles: str) -> list[str]:
        """Name the columns that have one of these roles."""
        return [name for name in self.columns if self.roles.get(name) in roles]

    def read_dates(self, needed: list[str]) -> None:
        """Fill `dates`. A column that is not `needed` as context is left out if unreadable."""
        names = [*self.with_role(DATE, TIME_OF_DATE), *needed]
        formats = self.options["date_formats"]
        for name in dict.fromkeys(names):
            column = without_minus_one(self.columns[name])
            if not len(column.values):
                continue
            try:
                self.dates[name] = read_dates(column, self.cells[name], formats)
            except InputError as error:
                if name in needed:
                    raise
                cause, _, _remedy = str(error).rpartition(". ")
                self.roles[name] = f"left out: {cause}"

        # A column of days takes its times from a column of clocks.
        days = [name for name, dates in self.dates.items() if dates["clock"].isna().all()]
        clocks = [name for name, dates in self.dates.items() if dates["day"].isna().all()]
        for day, clock in zip(days, clocks):
            self.dates[day] = self.dates[clock].assign(day=self.dates[day]["day"])

    def find_context(self, named: list[str] | None, suspects: dict[str, str]) -> Coded:
        """Code a training file's context, in the order of its columns. The roles become final.

        `named` holds the columns that were asked for, if any were. `suspects` holds the evidence
        against the columns that may give the rating away.
        """
        codebook = CODEBOOK if has_comoda_columns(self.columns) else {}
        chosen = self._default_context(codebook, suspects) if named is None else named
        for name in suspects.keys() - set(chosen):
            self.roles[name] = f"left out: it {suspects[name]}"
        names = [name for name in self.columns if name in chosen]
        columns = {name: without_minus_one(self.columns[name]) for name in names}

        days = [name for name in names if name not in codebook and is_date(columns[name])]
        if days:
            self.read_dates(needed=days)
        else:  # a few different times of day can serve as labels, but many must be read
            clocks = [name for name in names if is_clock(columns[name])]
            varied_clocks = [name for name in clocks if len(columns[name].values) > MAX_UNBINNED]
            self.read_dates(needed=varied_clocks)

        for name in self.with_role(CONTEXT):
            self.roles[name] = "left out: not named as context"
        coded: Coded = []
        for name, column in columns.items():
            if days and self.roles[name] == TIME_OF_DATE:
                continue
            self.roles[name] = DATE if name in days else CONTEXT
            if name in codebook:
                codes = code_by_codebook(codebook[name], column, self.cells[name])
                coded.append((codebook[name], codes))
            elif name in self.dates:
                coded_names = [attribute.name for attribute, _ in coded]
                coded += self._code_date(name, taken=[*self.columns, *coded_names])
            else:
                refuse_unclear_labels(column, self.cells[name])
                coded.append(code_afresh(column))
        self._refuse_idle_timezone(chosen)
        return coded

    def _default_context(
        self, codebook: dict[str, Attribute], suspects: dict[str, str]
    ) -> list[str]:
        harmless = [name for name in self.with_role(CONTEXT) if name not in suspects]
        first_date = self.with_role(DATE)[:1]
        chosen = list(codebook) or harmless or first_date
        if suspects:
            raise _question(suspects, chosen)
        return chosen

    def _refuse_idle_timezone(self, chosen: list[str]) -> None:
        uses_a_date = any(name in self.dates for name in chosen)
        if self.options["timezone"] is None or uses_a_date:
            return
        dates = " or ".join(map(repr, self.dates))
        remedy = f"Name {dates} with `context`" if dates else "Leave it out"
        raise InputError(f"`timezone` has no effect, since no context comes from a date. {remedy}.")

    def _code_date(self, name: str, taken: list[str]) -> Coded:
        """Make an attribute of each part of a date that varies, under a name not yet `taken`."""
        taken_keys = {name_key(other) for other in taken}
        coded = []
        for part in date_parts(self.dates[name], self.options["timezone"]):
            known_codes = part.codes[part.codes >= 0]
            if len(np.unique(known_codes)) < 2:
                continue
            if name_key(part.name) in taken_keys:
                part = part._replace(name=f"{name} {part.name}")
            attribute, codes = code_afresh(part)
            coded.append((replace(attribute, date_column=name), codes))
        return coded

    def context_like(self, attributes: tuple[Attribute, ...]) -> Coded:
        """Code a test file's context in the codes of the training file's `attributes`."""
        # A frame of rows that were already loaded has the derived columns themselves.
        absent = [attribute for attribute in attributes if attribute.name not in self.columns]
        their_dates = {attribute.date_column for attribute in absent}
        self.read_dates(needed=[name for name in self.columns if name in their_dates])
        coded: Coded = []
        for attribute in attributes:
            column = self.columns.get(attribute.name)
            if column is None and attribute.date_column in self.dates:
                dates = self.dates[attribute.date_column]
                for part in date_parts(dates, self.options["timezone"]):
                    if attribute.name.endswith(part.name):
                        coded.append(code_like(attribute, part))
            elif column is None:
                missing_in_every_row = np.array(-1)
                coded.append((attribute, missing_in_every_row))
            elif attribute in comoda.CODEBOOK:
                codes = code_by_codebook(attribute, column, self.cells[column.name])
                coded.append((attribute, codes))
            else:
                refuse_unclear_labels(column, self.cells[column.name])
                coded.append(code_like(attribute, column))
        return coded

    def besides(self, context: list[str]) -> dict[str, Column]:
        """Return the columns that are not in `context`, with dates as moments in time."""
        names = [name for name in self.columns if name not in context]
        columns = {name: without_minus_one(self.columns[name]) for name in names}
        for name in self.with_role(DATE):
            if name in self.dates:
                columns[name] = date_column(name, self.dates[name])
        return columns
