"""Gather a batch's results: one table, the book, and the summary for the terminal."""

from io import BytesIO
from pathlib import Path

import pandas as pd

from ..data import synthetic
from ..evaluation.formats import RESULT_COLUMNS, RESULT_KEY, to_csv, wide
from ..evaluation.metrics import METRICS
from ..evaluation.run import SPLIT_LABELS
from ..reading.locations import notebooks
from .book import write_book
from .chapters import chapter
from .store import failed_folder
from .task import Outcome, Task, digest

CAPTION = "scores on ratings that the models had not seen"
INVENTED = "<p><b>These ratings are invented, so nothing here is evidence for or against the paper.</b></p>"


def for_report(task: Task, outcome: Outcome) -> Outcome:
    """The executed notebook and the tables that are safe to share. What someone's own notebook saves may be data."""
    endings = (".csv", ".tex") if task.notebook in notebooks() else "_results.csv"
    inputs = task.inputs.get("files", {}).values()
    files = {
        name: content
        for name, content in outcome.files.items()
        if name == f"{task.notebook}.ipynb" or (name.endswith(endings) and digest(content) not in inputs)
    }
    return outcome._replace(files=files)


def report(folder: Path, outcomes: dict[Task, Outcome]) -> str:
    """`outcomes` hold the files as each notebook wrote them: those on disk may have been edited since."""
    results, lines, leads = _gather({task: outcome.results for task, outcome in outcomes.items()}), [], {}
    parts = {(task.data, task.seed): f"{task.data}, seed {task.seed}" for task in outcomes}
    for (data, seed), title in parts.items():
        leads[title] = INVENTED if data == synthetic.NAME else ""
        if len(table := _headline(results[(results["data"] == data) & (results["seed"] == str(seed))])):
            lines += ["", f"{title}: {CAPTION}", table.to_string(index=False)]
            leads[title] += f"<p>{CAPTION.capitalize()}:</p>{table.to_html(index=False, border=0)}"
    chapters = [
        chapter(task.folder, parts[task.data, task.seed], task.notebook, outcome.files, outcome.error)
        for task, outcome in outcomes.items()
    ]
    write_book(folder, chapters, leads, {"results.csv": to_csv(results)})
    lines += ["", f"Results:   {folder / 'results.csv'}", f"Read them: {folder / 'index.html'}"]
    lines += [f"To share:  {folder / 'book.zip'}", f"Notebooks, figures and tables are in the folders under {folder}"]
    for task, (_, error, _) in outcomes.items():
        if error:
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
