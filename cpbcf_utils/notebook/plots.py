"""The look of the figures, and the kinds that several notebooks draw."""

import logging
import re
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from contextrec.errors import one_of, one_or_more
from contextrec.evaluation.metrics import ERRORS

# Okabe and Ito's colour-blind-safe palette, with one colour for each method throughout.
COLOURS = {"IBCF": "#0072B2", "CPBCF": "#D55E00", "Bias": "#009E73", "ContextModel": "#CC79A7"}
COLOURS |= {"Mean": "#555555", "Popularity": "#E69F00", "ContextRanker": "#882255"}
SPARE_COLOURS = ["#56B4E9", "#000000", "#999933", "#332288"]
NEUTRAL = "#667788"
LINES: dict[str, dict[str, Any]] = {
    "held-out": {"linestyle": "-", "marker": "o"},
    "held-out with IBCF's fallback": {"linestyle": ":", "marker": "x", "markersize": 9, "markeredgewidth": 1.6},
    "paper": {"linestyle": "--", "marker": "s", "markerfacecolor": "white"},
    "in-sample reconstruction": {"linestyle": ":", "marker": "^"},
}
# The usual fonts of Linux, Windows and macOS for Chinese, Japanese and Korean, which DejaVu Sans lacks.
EAST_ASIAN = re.compile(
    "Noto Sans (CJK|SC|TC|JP|KR)|Source Han Sans|WenQuanYi|Droid Sans Fallback|IPA.*Gothic"
    "|Microsoft (YaHei|JhengHei)|(Yu|MS|Malgun) Gothic|PingFang|Hiragino Sans|Arial Unicode"
)


def colours(names: Any) -> dict[Any, str]:
    """A colour for each model. Those that the study does not know take the spare ones in turn."""
    spare = cycle(SPARE_COLOURS)
    return {name: COLOURS.get(name) or next(spare) for name in dict.fromkeys(names)}


def use_style() -> None:
    plt.rcdefaults()  # a personal matplotlibrc would change the figures
    settings = {"figure.constrained_layout.use": True, "figure.figsize": (8, 3.4), "axes.titlesize": 11}
    # Users' labels may hold a $, which would otherwise start a formula.
    settings |= {"text.parse_math": False, "legend.frameon": False, "grid.color": "#e6e6e6"}
    settings["font.family"] = ["DejaVu Sans", *sorted(filter(EAST_ASIAN.match, get_font_names()))]
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)  # many of those fonts have no bold
    sns.set_theme(style="whitegrid", palette=[NEUTRAL], font_scale=0.85, rc=settings)


def log_scale(ax: Axes, axes: str) -> None:
    """A logarithmic "x", "y" or "xy" with plain numbers, since formulas are switched off. Plot the data first."""
    for name in axes:
        ax.set(**{f"{name}scale": "log"})
        axis = getattr(ax, f"{name}axis")
        low, high = sorted(axis.get_view_interval())
        if high < 100 * low:  # too short a range to be sure of two powers of ten
            axis.set_major_locator(MaxNLocator(4, integer=True) if high < 5 * low else LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.12g}"))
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
                style = LINES[str(source)]
                (handles[f"{method}, {source}"],) = ax.plot(line["k"].astype(int), line["value"], color=colour, **style)
        ax.set(title=f"({letter}) {measure}", xlabel="neighbours k", ylabel=measure)
        if measure in ERRORS and shown["value"].max() > 4 * shown["value"].min() > 0:
            log_scale(ax, "y")
            ax.set_ylabel(f"{measure} (log scale)")
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    for ax in axes.flat[len(measures) :]:
        ax.remove()
    figure.legend(handles.values(), handles.keys(), loc="outside upper center", ncols=4, handlelength=3)
    return figure


def gaps_by_measure(table: pd.DataFrame, rows: str, versus: str) -> Figure:
    """A forest plot for each metric, with a line for each value of the column `rows` under each `fallback`."""
    labels, metrics = list(table[rows].unique()), table["metric"].unique()
    figure, axes = plt.subplots(2, 3, figsize=(9.5, 2.4 + 0.5 * len(labels)), sharey=True)
    styles = [(-0.17, "o", COLOURS["CPBCF"]), (0.17, "x", "#7a3600")]
    for ax, metric in zip(axes.flat, metrics):
        for (name, part), (shift, marker, colour) in zip(table.groupby("fallback", sort=False), styles):
            part = part[part["metric"] == metric]
            heights = pd.Index(labels).get_indexer(pd.Index(part[rows])) + shift
            ax.hlines(heights, part["low"], part["high"], color=colour)
            ax.plot(part["value"], heights, marker, color=colour, markersize=5, label=f"fallback: {name}")
        ax.axvline(0, color=COLOURS["IBCF"], linewidth=1)
        ax.locator_params(axis="x", nbins=4)
        ax.set(title=f"{metric} ({'left' if metric in ERRORS else 'right'} is better)", xlabel=f"minus {versus}")
    axes[0, 0].set_yticks(range(len(labels)), [short(label, 36) for label in labels])
    axes[0, 0].set_ylim(len(labels) - 0.4, -0.6)
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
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
