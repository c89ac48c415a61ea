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
    """Redraw `draw(**values)` whenever a control moves. `report` is None for a figure of toy data.

    A Boolean gives a checkbox, a range a slider, and a list a menu. The last two start at their first entry.
    Give `draw` its data as default arguments, so that it survives when those names are reused.
    """
    widgets = {name: _control(name.replace("_", " "), options) for name, options in controls.items()}
    picture = ipywidgets.Image(format="png", layout={"max_width": "100%", "align_self": "flex-start"})
    problem = ipywidgets.HTML()

    def drawn() -> bytes:
        require_set_up()
        figure = draw(**{name: widget.value for name, widget in widgets.items()})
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
    """JupyterLab prefers a saved widget to its image even when the widget's kernel is gone, and prints an error.

    That error is bare text where a live widget has elements, so a style rule can put the image in its place.
    """
    dead = f".jp-OutputArea:has(#still-{model_id}) .jp-OutputArea-output.lm-Panel:not(:has(*))"
    still = f"content: url(data:image/png;base64,{b64encode(image).decode()}); object-fit: scale-down"
    rule = f"<style id='still-{model_id}'>{dead} {{ {still}; object-position: left; min-width: 0 }}</style>"
    display({"text/html": rule, "text/plain": ""}, raw=True)


def _control(description: str, options: Any) -> Any:
    shared = {"description": description, "style": {"description_width": "initial"}}
    if isinstance(options, bool):
        return ipywidgets.Checkbox(options, indent=False, **shared)
    if isinstance(options, range):
        return ipywidgets.IntSlider(options[0], options[0], options[-1], continuous_update=False, **shared)
    return ipywidgets.Dropdown(options=[(str(option), option) for option in options], **shared)


def variance_bars(ax: Axes, variances: pd.Series, most: int = 12) -> None:
    """One user's lowest variances. Each bar has its number, and the title names a tie, since a zero draws no bar."""
    known = variances.dropna().sort_values(kind="stable")
    lowest, tied = known.head(most), (known == known.min()).sum()
    bars = ax.barh(range(len(lowest)), lowest, color=[COLOURS["CPBCF"]] + [NEUTRAL] * most)
    ax.bar_label(bars, [f"{value:.3f}{' (picked)' * (place == 0)}" for place, value in enumerate(lowest)], padding=3)
    ax.set_yticks(range(len(lowest)), map(short, lowest.index))
    ax.set(xlabel="variance of the codes", xlim=(0, 1.25 * max([*lowest, 0.1])), ylim=(max(len(lowest), 1) - 0.4, -0.6))
    tie = f"{tied} of {len(known)} attributes tie at {'zero' if known.min() == 0 else 'the lowest variance'}"
    verdict = f"{tie}, so column order decides" if tied > 1 else "The lowest variance wins"
    ax.set_title(verdict if len(known) else "This user has no known context")
