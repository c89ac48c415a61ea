"""A figure with controls, which readers without a kernel see as a still image."""

from base64 import b64encode
from collections.abc import Callable
from typing import Any

import ipywidgets
import pandas as pd
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .display import at_keyboard, png, require_set_up, show_image
from .formats import escaped
from .plots import COLOURS, NEUTRAL, short
from .report import Report

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def explore(report: Report | None, draw: Callable[..., Figure], alt: str, **controls: Any) -> None:
    """Show the figure `draw(**values)`, and redraw it whenever one of the `controls` moves.

    A Boolean gives a checkbox, a range a slider, and a list a menu. The last two start at their
    first entry. `report` is None for a figure of toy data, and `alt` describes the figure for a
    reader who cannot see it.

    Give `draw` its data as default arguments, so that it survives when those names are reused.
    """
    widgets = {name: _control(name, options) for name, options in controls.items()}
    picture = ipywidgets.Image(
        format="png", layout={"max_width": "100%", "align_self": "flex-start"}
    )
    problem = ipywidgets.HTML()

    def drawn() -> bytes:
        require_set_up()
        values = {name: widget.value for name, widget in widgets.items()}
        figure = draw(**values)
        return png(report.labelled(figure) if report else figure)

    def redraw(_: Any) -> None:
        try:
            picture.value = drawn()
            problem.value = ""
        except Exception as error:  # Jupyter would put it in a log that nobody reads
            cause = escaped(f"{type(error).__name__}: {error}")
            problem.value = f"<b>The figure could not be drawn.</b> {cause}"
        picture.layout.display = "none" if problem.value else None

    picture.value = drawn()
    for widget in widgets.values():
        widget.observe(redraw, "value")
    row = ipywidgets.HBox(list(widgets.values()), layout={"flex_flow": "row wrap"})
    box = ipywidgets.VBox([row, problem, picture])
    view = {"version_major": 2, "version_minor": 0, "model_id": box.model_id}
    show_image(bytes(picture.value), alt, {WIDGET_VIEW: view})
    if at_keyboard():
        _cover_when_dead(box.model_id, bytes(picture.value))


def _cover_when_dead(model_id: str, image: bytes) -> None:
    """Show the image in place of the error that JupyterLab prints when a widget's kernel is gone.

    That error is bare text where a live widget has elements, so a style rule can single it out.
    """
    dead = f".jp-OutputArea:has(#still-{model_id}) .jp-OutputArea-output.lm-Panel:not(:has(*))"
    content = f"content: url(data:image/png;base64,{b64encode(image).decode()})"
    placing = "object-fit: scale-down; object-position: left; min-width: 0"
    rule = f"<style id='still-{model_id}'>{dead} {{ {content}; {placing} }}</style>"
    display({"text/html": rule, "text/plain": ""}, raw=True)


def _control(name: str, options: Any) -> Any:
    shared = {"description": name.replace("_", " "), "style": {"description_width": "initial"}}
    if isinstance(options, bool):
        return ipywidgets.Checkbox(options, indent=False, **shared)
    if isinstance(options, range):
        limits = {"min": options[0], "max": options[-1]}
        return ipywidgets.IntSlider(options[0], continuous_update=False, **limits, **shared)
    entries = [(str(option), option) for option in options]
    return ipywidgets.Dropdown(options=entries, **shared)


def variance_bars(ax: Axes, variances: pd.Series, most: int = 12) -> None:
    """Draw on `ax` the lowest of one user's `variances` by attribute, with at `most` so many bars.

    Each bar has its number, and the title names a tie, since a zero draws no bar.
    """
    known = variances.dropna().sort_values(kind="stable")
    lowest = known.head(most)
    places = range(len(lowest))
    colours = [COLOURS["CPBCF"]] + [NEUTRAL] * most
    bars = ax.barh(places, lowest, color=colours)
    numbers = [f"{value:.3f}" for value in lowest]
    if numbers:
        numbers[0] += " (picked)"
    ax.bar_label(bars, numbers, padding=3)
    ax.set_yticks(places, map(short, lowest.index))
    right = 1.25 * max([*lowest, 0.1])  # with room for the numbers
    bottom = max(len(lowest), 1) - 0.4
    ax.set(xlabel="variance of the codes", xlim=(0, right), ylim=(bottom, -0.6))
    ax.set_title(_how_it_was_picked(known))


def _how_it_was_picked(variances: pd.Series) -> str:
    if variances.empty:
        return "This user has no known context"
    tied = (variances == variances.min()).sum()
    if tied == 1:
        return "The lowest variance wins"
    level = "zero" if variances.min() == 0 else "the lowest variance"
    return f"{tied} of {len(variances)} attributes tie at {level}, so column order decides"
