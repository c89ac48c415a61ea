"""Users' labels stay text wherever they are written, and numbers and axes read as meant."""

import io
import re
import warnings
from itertools import pairwise

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from matplotlib import font_manager

from contextrec.evaluation.tables import to_csv
from cpbcf_utils.notebook import display, plots


def test_csv_cells_cannot_become_formulas_and_numbers_stay_numbers():
    table = pd.DataFrame(
        {"=name": ["=1+1", "+x", "-y", "@z", "plain", -3], "value": [-0.5, 0, -1e-17, 1, 2, 3]}
    )
    table["kind"] = pd.Categorical(["=café"] * 6)
    back = pd.read_csv(io.BytesIO(to_csv(table)), dtype=str)
    assert back["'=name"].tolist() == ["'=1+1", "'+x", "'-y", "'@z", "plain", "-3"]
    assert back["value"].tolist() == ["-0.5", "0", "0", "1", "2", "3"]
    assert set(back["kind"]) == {"'=café"}


def test_a_negative_number_among_words_stays_a_number():
    table = pd.DataFrame({"paper": ["no figure", "-0.260", "-2+3", "-007"]})
    assert to_csv(table).decode().split("\n")[1:-1] == [
        "no figure",
        "-0.260",
        "'-2+3",
        "'-007",
    ]


def test_personal_settings_do_not_change_a_figure():
    def drawn(settings):
        with plt.rc_context(settings):
            plots.use_style()
            figure, ax = plt.subplots()
            ax.plot([1, 2], [3, 4])
            return display.png(figure)

    assert drawn({}) == drawn(
        {"savefig.bbox": "tight", "lines.linestyle": ":", "axes.xmargin": 0.4, "text.usetex": True}
    )


def test_html_outputs_hold_no_markup_or_formula_of_the_users(monkeypatch):
    shown, label = [], r"<script>a</script> $x$ \(y\)"
    monkeypatch.setattr(display, "display", lambda bundle, **_: shown.append(bundle))
    display.say(label, lead=label)
    display.show(pd.DataFrame({label: [label]}, pd.Index([label], name="x")), caption=label)
    for bundle in shown:
        assert label in bundle["text/plain"] and "&lt;script&gt;" in bundle["text/html"]
        assert not any(part in bundle["text/html"] for part in ("<script", "$x", r"\("))


def test_a_table_is_shown_whole(monkeypatch):
    shown = []
    monkeypatch.setattr(display, "display", lambda bundle, **_: shown.append(bundle))
    display.show(pd.DataFrame({"text": [f"{'long ' * 40}{row}." for row in range(100)]}))
    assert all(f"long {row}." in text for row in range(100) for text in shown[0].values())


def test_a_dollar_in_a_figure_starts_no_formula():
    with plt.rc_context():
        plots.use_style()
        figure, ax = plt.subplots()
        plots.forest(
            ax, [r"$5 to \frac $10"], pd.DataFrame({"value": [1], "low": [0], "high": [2]})
        )
        assert display.png(figure).startswith(b"\x89PNG")


@pytest.mark.parametrize("end", [0.3, 0.0006, 0.0004, 0.00005, 3e-9, 1e-17, 0.0])
@pytest.mark.parametrize("side", [1, -1])
def test_an_interval_looks_clear_exactly_when_it_is_called_clear(end, side):
    for low, high in (side * end, 0.5), (-0.5, side * end):
        row = {"value": (low + high) / 2, "low": low, "high": high}
        _, first, last = re.findall(r"[-+]?[\d.]+", display.interval(row))
        by_sign = (
            "higher"
            if first[0] == "+"
            else "lower"
            if last[0] == "-"
            else "not clearly higher or lower"
        )
        assert display.direction(row) == by_sign
        assert (
            (float(first) <= 0 <= float(last))
            == by_sign.startswith("not")
            == (low < 1e-15 and high > -1e-15)
        )


def test_only_a_number_near_zero_gets_more_digits():
    assert (
        display.interval({"value": 0.0229, "low": -0.00021, "high": 0.046})
        == "+0.023 (-0.0002 to +0.046)"
    )


def test_a_rise_is_better_in_recall_and_worse_in_an_error():
    rows = [
        {"metric": metric, "low": low, "high": low + 2}
        for metric in ("Recall", "MAE")
        for low in (1, -1, -3)
    ]
    assert list(map(display.outcome, rows)) == [
        "better",
        "unclear",
        "worse",
        "worse",
        "unclear",
        "better",
    ]


def visible_labels(axis):
    axis.figure.draw_without_rendering()
    low, high = axis.get_view_interval()
    return [
        (place, label)
        for place, label in zip(axis.get_ticklocs(), axis.get_ticklabels())
        if low <= place <= high
    ]


@pytest.mark.parametrize(
    "values", [[12, 19], [2, 9], [1.1, 1.4], [30, 800], [0.03, 0.9], [7], [1, 2_000_000]]
)
def test_a_log_axis_has_two_true_numbers_whatever_its_range(values):
    figure, ax = plt.subplots()
    ax.scatter(values, values)
    plots.log_scale(ax, "xy")
    for labels in map(visible_labels, (ax.xaxis, ax.yaxis)):
        assert len(labels) >= 2
        assert all(
            float(label.get_text().replace(",", "")) == pytest.approx(place)
            for place, label in labels
        )
    plt.close(figure)


@pytest.mark.parametrize("ks", [range(1, 31), [1, 2, 3, 500], [7]])
def test_the_labels_of_k_do_not_overlap(ks):
    figure = plots.measures_by_k(
        pd.DataFrame({"model": "IBCF", "k": ks, "metric": "F1", "value": 0.5}), ["F1"]
    )
    boxes = [label.get_window_extent() for _, label in visible_labels(figure.axes[0].xaxis)]
    assert boxes and all(left.x1 + 2 < right.x0 for left, right in pairwise(boxes))
    plt.close(figure)


def test_each_gap_is_drawn_on_the_row_of_its_own_label():
    table = pd.DataFrame(
        {"set": ["a", "b", "b"], "fallback": ["one", "one", "two"], "value": [1, 2, 3]}
    )
    figure = plots.gaps_by_measure(table.assign(metric="F1", low=0, high=4), "set", "IBCF")
    labels = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    drawn = {x: labels[round(y)] for line in figure.axes[0].lines[:2] for x, y in line.get_xydata()}
    assert drawn == {1: "a", 2: "b", 3: "b"}
    plt.close(figure)


def test_a_japanese_letter_is_drawn_with_an_installed_font(monkeypatch):
    def letters_missing():
        with plt.rc_context(), warnings.catch_warnings(record=True, action="always") as caught:
            plots.use_style()
            figure = plt.figure()
            figure.text(0, 0, "の")
            figure.savefig(io.BytesIO())
            plt.close(figure)
        return any("missing from" in str(warning.message) for warning in caught)

    # matplotlib's own STIX has this one Japanese letter, so it can play the installed font.
    stix = str(font_manager.findfont("STIXGeneral"))
    japanese = font_manager.FontEntry(fname=stix, name="Noto Sans CJK Test", size="scalable")
    latin = [font for font in font_manager.fontManager.ttflist if font.name == "DejaVu Sans"]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", latin)
    assert letters_missing()
    latin.append(japanese)
    assert not letters_missing()
