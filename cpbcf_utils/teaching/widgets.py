"""A figure with controls, which readers without a kernel see as a still image."""

from collections.abc import Callable
from typing import Any

import ipywidgets
from matplotlib.figure import Figure

from ..notebook.display import png, show_image
from ..notebook.report import Report

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def explore(report: Report | None, draw: Callable[..., Figure], alt: str, **controls: Any) -> None:
    """Redraw `draw(**values)` whenever a control moves. `report` is None for a figure of toy data.

    A Boolean gives a checkbox, a range a slider, and a list a menu that starts at its first entry.
    """
    widgets = {name: _control(name.replace("_", " "), options) for name, options in controls.items()}
    picture = ipywidgets.Image(format="png", layout={"max_width": "100%", "align_self": "flex-start"})

    def redraw(_: Any = None) -> None:
        figure = draw(**{name: widget.value for name, widget in widgets.items()})
        picture.value = png(report.labelled(figure) if report else figure)

    redraw()
    for widget in widgets.values():
        widget.observe(redraw, "value")
    box = ipywidgets.VBox([ipywidgets.HBox(list(widgets.values()), layout={"flex_flow": "row wrap"}), picture])
    view = {"version_major": 2, "version_minor": 0, "model_id": box.model_id}
    show_image(bytes(picture.value), alt, {WIDGET_VIEW: view})


def _control(description: str, options: Any) -> Any:
    shared = {"description": description, "style": {"description_width": "initial"}}
    if isinstance(options, bool):
        return ipywidgets.Checkbox(options, indent=False, **shared)
    if isinstance(options, range):
        middle = options[len(options) // 2]
        return ipywidgets.IntSlider(middle, options[0], options[-1], continuous_update=False, **shared)
    return ipywidgets.Dropdown(options=[(str(option), option) for option in options], **shared)
