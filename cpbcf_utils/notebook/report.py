"""A notebook's tables, figures and scores. They are always shown, and saved only if `out` names a folder."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from contextrec.data import synthetic
from contextrec.evaluation.latex import to_latex
from contextrec.evaluation.folds import ON_A_SAMPLE

from .choices import MODEL_CHOICES
from .display import png, require_set_up, setting_up, show, show_image
from .formats import RESULT_COLUMNS, RESULT_KEY, setting_text, to_csv
from .plots import use_style
from .study import Study


class Report:
    def __init__(self, notebook: str, study: Study, out: Any = None) -> None:
        with setting_up("Report"):
            self.notebook, self.study = notebook, study
            self.invented = study.path is None  # everything made from the stand-in says so
            self.out = Path(str(out)).expanduser() if out else None
            self._results: list[pd.DataFrame] = []
            use_style()
            if self.out:
                self.out.mkdir(parents=True, exist_ok=True)

    @property
    def _caveat(self) -> str:
        """What a reader of any one table or figure must know about its data."""
        caveats = [synthetic.NAME] * self.invented + ["a sample of the users"] * self.study.on_a_sample
        return ", ".join(caveats)

    def table(self, table: pd.DataFrame, caption: str, name: str | None = None, digits: int = 3) -> None:
        """Show a table that was made from the data, and save it if it has a name."""
        show(table, f"{caption} ({self._caveat})" if self._caveat else caption, digits)
        if name:
            self.save(table, name)

    def figure(self, figure: Figure, name: str, numbers: pd.DataFrame, alt: str) -> None:
        """Show a figure, and save it as PNG and SVG beside the numbers that it plots."""
        image = png(self.labelled(figure))
        show_image(image, alt)
        self.save(numbers, name)
        if self.out:
            (self.out / f"{name}.png").write_bytes(image)
            with warnings.catch_warnings(action="ignore"), rc_context({"svg.hashsalt": name}):  # the same every time
                figure.savefig(self.out / f"{name}.svg", metadata={"Date": None, "Creator": None})

    def latex(self, scores: pd.DataFrame, name: str) -> None:
        """Save a trial's scores or differences as a typeset table."""
        require_set_up()
        if self.out:
            caveat = f"% Data: {self._caveat}\n" if self._caveat else ""
            (self.out / f"{name}.tex").write_text(caveat + to_latex(scores), encoding="utf-8")

    def labelled(self, figure: Figure) -> Figure:
        if self._caveat:
            figure.supxlabel(f"Data: {self._caveat}", x=0.995, ha="right", fontsize=8, color="#555555")
        return figure

    def save(self, table: pd.DataFrame, name: str) -> None:
        require_set_up()
        if self.out:
            only_counts_rows = not any(table.index.names) and table.index.dtype.kind == "i"
            flat = table.reset_index(drop=only_counts_rows, allow_duplicates=True)
            flat = flat.assign(data=self._caveat) if self._caveat and "data" not in flat else flat
            (self.out / f"{name}.csv").write_bytes(to_csv(flat))

    def record(self, scores: pd.DataFrame, protocol: str = "{}") -> None:
        """Add rows of model, k, metric, value and any low and high to what `cpbcf run` gathers.

        In `protocol`, {} stands for the label that the scores came with, such as "held-out".
        """
        require_set_up()
        study = self.study
        held_out = scores.attrs.get("protocol", "test file" if study.test else "held-out")
        rows = scores.assign(data=study.name, seed=study.seed, notebook=self.notebook)
        rows["protocol"] = protocol.replace("{}", held_out, 1) + ON_A_SAMPLE * study.on_a_sample
        rows = rows.reindex(columns=RESULT_COLUMNS).astype({"k": "Int64"})
        rows["relevant"] = scores.attrs.get("relevant", study.ratings.source.relevant)
        of_models = scores.attrs.get("settings", {})
        for name, value in study.settings.items():
            # Only some names mean the same to a model: Splitting's `split` is no protocol.
            own = of_models if name in MODEL_CHOICES else {}
            used = [own.get(model, {}).get(name, value) for model in rows["model"]]
            rows[name] = list(map(setting_text, used))
        self._results.append(rows)
        results = pd.concat(self._results, ignore_index=True)
        results = results.drop_duplicates(RESULT_KEY, keep="last")
        self.save(results, f"{self.notebook.partition('_')[0]}_results")
