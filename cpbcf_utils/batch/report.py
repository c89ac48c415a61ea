"""Gather a batch's results: one table, an index page, and the summary for the terminal."""

import html
from io import BytesIO
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from ..evaluation.formats import RESULT_COLUMNS, RESULT_KEY, to_csv, wide
from ..evaluation.metrics import METRICS
from ..evaluation.run import SPLIT_LABELS
from .store import failed_folder, write_whole
from .task import Task

CAPTION = "scores on ratings that the models had not seen"
PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>CPBCF study</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }}
table {{ border-collapse: collapse }}
td, th {{ padding: .15rem .7rem; text-align: right; border-bottom: 1px solid #ddd }}
</style>
<h1>CPBCF study</h1>
{sections}
<p>Every number, with its interval where it has one: <a href="results.csv">results.csv</a>.</p>
</html>
"""


def report(folder: Path, tables: dict[Task, list[bytes]], failures: dict[Task, str]) -> str:
    """`tables` are the results as each notebook wrote them: the files on disk may have been edited since."""
    tasks, results = list(tables), _gather(tables)
    lines, sections = [], []
    for data, seed in dict.fromkeys((task.data, task.seed) for task in tasks):
        title = f"{data}, seed {seed}"
        mine = [task for task in tasks if (task.data, task.seed) == (data, seed)]
        entries = "".join(_entry(folder, task, failures.get(task)) for task in mine)
        sections.append(f"<h2>{html.escape(title)}</h2>\n<ul>\n{entries}</ul>")
        if len(table := _headline(results[(results["data"] == data) & (results["seed"] == str(seed))])):
            lines += ["", f"{title}: {CAPTION}", table.to_string(index=False)]
            sections += [f"<p>{CAPTION.capitalize()}:</p>", table.to_html(index=False, border=0)]
    write_whole(folder / "results.csv", to_csv(results))
    write_whole(folder / "index.html", PAGE.format(sections="\n".join(sections)).encode())
    lines += ["", f"Results:   {folder / 'results.csv'}", f"Read them: {folder / 'index.html'}"]
    lines.append(f"Notebooks, figures and tables are in the folders under {folder}")
    for task, error in failures.items():
        lines += ["", f"FAILED {task.folder}, {error}", f"  What it left is in {failed_folder(folder, task)}"]
    return "\n".join(lines)


def _gather(tables: dict[Task, list[bytes]]) -> pd.DataFrame:
    parts = [
        part.assign(data=task.data, **_settings(task))
        for task in tables
        for part in (
            pd.read_csv(BytesIO(table), dtype=str, keep_default_na=False, na_values=[""]) for table in tables[task]
        )
        if set(RESULT_COLUMNS) <= set(part)
    ]
    results = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=RESULT_COLUMNS)
    # A baseline has no k, so each run of a notebook reports the same row for it.
    results = results.drop_duplicates([name for name in results if name in RESULT_KEY or name not in RESULT_COLUMNS])
    return results.astype({"k": "Int64", "value": float, "low": float, "high": float})


def _settings(task: Task) -> dict[str, str]:
    """The notebook itself records the threshold of relevance, which it may have worked out from the data."""
    return {
        f"set {name}" if name in RESULT_COLUMNS else name: ",".join(map(str, value))
        if isinstance(value, list)
        else str(value)
        for name, value in task.settings.items()
        if name != "relevant"
    }


def _headline(results: pd.DataFrame) -> pd.DataFrame:
    """The evaluation notebook's scores, or those of the others if it did not run."""
    plain = results["protocol"].str.fullmatch(f"(held-out|test file)({'|'.join(SPLIT_LABELS.values())})")
    scores = results[plain.astype(bool) & results["metric"].isin([*METRICS, "NDCG@10"])]
    main = scores[scores["notebook"].str.startswith("05")]
    scores = main if len(main) else scores
    key = [*(name for name in scores if name not in RESULT_COLUMNS and scores[name].nunique() > 1), "model", "k"]
    scores = scores.drop_duplicates([*key, "metric"])
    table = wide(scores.assign(value=scores["value"].map("{:.3f}".format, na_action="ignore")), key, "metric")
    return table.astype(object).where(table.notna(), "")


def _entry(folder: Path, task: Task, error: str | None) -> str:
    place = failed_folder(folder, task) if error else folder / task.folder
    name, link = Path(task.folder).name, quote(f"{place.relative_to(folder).as_posix()}/{task.notebook}")
    if (place / f"{task.notebook}.html").is_file():
        name = f'<a href="{link}.html">{name}</a> (<a href="{link}.ipynb">notebook</a>)'
    return f"<li>{name}{f' <b>failed</b>: {html.escape(error)}' if error else ''}</li>\n"
