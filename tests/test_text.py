"""Users' labels stay text wherever they are written."""

import io

import matplotlib.pyplot as plt
import pandas as pd

from cpbcf_utils.evaluation import formats
from cpbcf_utils.notebook import display, plots


def test_csv_cells_cannot_become_formulas_and_numbers_stay_numbers():
    table = pd.DataFrame({"=name": ["=1+1", "+x", "-y", "@z", "plain", -3], "value": [-0.5, 0, -1e-17, 1, 2, 3]})
    table["kind"] = pd.Categorical(["=café"] * 6)
    back = pd.read_csv(io.BytesIO(formats.to_csv(table)), dtype=str)
    assert back["'=name"].tolist() == ["'=1+1", "'+x", "'-y", "'@z", "plain", "-3"]
    assert back["value"].tolist() == ["-0.5", "0", "0", "1", "2", "3"]
    assert set(back["kind"]) == {"'=café"}


def test_a_negative_number_among_words_stays_a_number():
    table = pd.DataFrame({"paper": ["no figure", "-0.260", "-2+3", "-007"]})
    assert formats.to_csv(table).decode().split("\n")[1:-1] == ["no figure", "-0.260", "'-2+3", "'-007"]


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
        plots.forest(ax, [r"$5 to \frac $10"], pd.DataFrame({"value": [1], "low": [0], "high": [2]}))
        assert display.png(figure).startswith(b"\x89PNG")
