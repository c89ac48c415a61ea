"""The look of the figures, and the kinds that several notebooks draw."""

from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from ..errors import one_of, one_or_more

# Okabe and Ito's colour-blind-safe palette, with one colour for each method throughout.
COLOURS = {"IBCF": "#0072B2", "CPBCF": "#D55E00", "Bias": "#009E73", "ContextModel": "#CC79A7"}
COLOURS |= {"Mean": "#555555", "Popularity": "#E69F00", "ContextRanker": "#882255"}
SPARE_COLOURS = ["#56B4E9", "#000000", "#999933", "#332288"]
NEUTRAL = "#667788"
LINES = {
    "held-out": {"linestyle": "-", "marker": "o"},
    "paper": {"linestyle": "--", "marker": "s", "markerfacecolor": "white"},
    "in-sample reconstruction": {"linestyle": ":", "marker": "^"},
}


def colours(names: Any) -> dict[Any, str]:
    """A colour for each model. Those that the study does not know take the spare ones in turn."""
    spare = cycle(SPARE_COLOURS)
    return {name: COLOURS.get(name) or next(spare) for name in dict.fromkeys(names)}


def use_style() -> None:
    plt.rcdefaults()  # a personal matplotlibrc would change the figures
    settings = {"figure.constrained_layout.use": True, "figure.figsize": (8, 3.4), "axes.titlesize": 11}
    # Users' labels may hold a $, which would otherwise start a formula.
    settings |= {"text.parse_math": False, "legend.frameon": False, "grid.color": "#e6e6e6"}
    sns.set_theme(style="whitegrid", palette=[NEUTRAL], font="DejaVu Sans", font_scale=0.85, rc=settings)


def log_scale(ax: Axes, axes: str) -> None:
    """A logarithmic "x", "y" or "xy" with plain numbers, since formulas are switched off."""
    for name in axes:
        ax.set(**{f"{name}scale": "log"})
        axis = getattr(ax, f"{name}axis")
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}" if value >= 1 else f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())


def short(label: Any, width: int = 32) -> str:
    text = str(label)
    return text if len(text) <= width else text[: width - 1] + "…"


def measures_by_k(table: pd.DataFrame, measures: list[str]) -> Figure:
    """The layout of the paper's Figures 2 and 3, from a trial's scores.

    A row with no k is drawn as a level line. A column `source` can mark some rows as the paper's.
    """
    table = table.rename(columns={"model": "method", "metric": "measure"})
    table, colour_of = table if "source" in table else table.assign(source="held-out"), colours(table["method"])
    measures = [
        one_of("A measure", measure, list(table["measure"].unique())) for measure in one_or_more("measures", measures)
    ]
    rows = (len(measures) + 1) // 2
    figure, axes = plt.subplots(rows, 2, figsize=(9, 2.7 * rows + 0.8), squeeze=False)
    handles = {}
    for letter, measure, ax in zip("abcdefghijkl", measures, axes.flat):
        shown = table[(table["measure"] == measure) & table["value"].notna()]
        for (method, source), line in shown.groupby(["method", "source"], sort=False):
            colour = colour_of[method]
            if line["k"].isna().all():
                handles[str(method)] = ax.axhline(line["value"].iloc[0], color=colour, linewidth=1.2, linestyle="-.")
            else:
                style: dict[str, Any] = LINES[str(source)]
                (handles[f"{method}, {source}"],) = ax.plot(line["k"].astype(int), line["value"], color=colour, **style)
        ax.set(title=f"({letter}) {measure}", xlabel="neighbours k", ylabel=measure)
        if measure in ("MAE", "RMSE") and shown["value"].max() > 4 * shown["value"].min() > 0:
            log_scale(ax, "y")
            ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5)))
            ax.set_ylabel(f"{measure} (log scale)")
        ax.set_xticks(sorted(set(table["k"].dropna())))
    for ax in axes.flat[len(measures) :]:
        ax.remove()
    figure.legend(handles.values(), handles.keys(), loc="outside upper center", ncols=4, handlelength=3)
    return figure


def forest_grid(tables: dict[str, pd.DataFrame], title: str, colour: str, zero: float) -> Figure:
    """A small `forest` for each table, on one scale. A table's index holds its labels."""
    columns = min(3, len(tables))
    rows = -(-len(tables) // columns)
    figure, axes = plt.subplots(rows, columns, figsize=(9.5, 0.7 + 1.8 * rows), sharex=True, squeeze=False)
    for ax, (name, table) in zip(axes.flat, tables.items()):
        forest(ax, [short(label, 16) for label in table.index], table, colour, zero)
        ax.set_title(short(name))
        ax.tick_params(labelbottom=True)
    for ax in axes.flat[len(tables) :]:
        ax.remove()
    figure.suptitle(title)
    return figure


def forest(ax: Axes, labels: Any, table: pd.DataFrame, colours: Any = NEUTRAL, zero: float = 0) -> None:
    """One labelled row for each value with its interval from low to high, top to bottom."""
    rows = np.arange(len(table))
    ax.hlines(rows, table["low"], table["high"], color=colours, linewidth=2)
    ax.scatter(table["value"], rows, color=colours, zorder=3, s=24)
    ax.set_yticks(rows, [short(label, 48) for label in labels])
    ax.set_ylim(len(table) - 0.4, -0.6)
    ax.locator_params(axis="x", nbins=5)
    ax.axvline(zero, color="black", linewidth=0.8)
