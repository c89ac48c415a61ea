"""Gather a batch's results: one table, the book, and the summary for the terminal."""

from collections import Counter
from pathlib import Path

import pandas as pd

from contextrec.data import synthetic
from contextrec.evaluation.metrics import METRICS
from contextrec.evaluation.folds import ON_A_SAMPLE, SPLIT_LABELS
from cpbcf_utils.locations import notebooks
from cpbcf_utils.notebook.formats import RESULT_COLUMNS, from_csv, setting_text, to_csv, varied_settings, wide

from ..book.chapters import chapter
from ..book.site import write_book
from .store import failed_folder
from .task import Outcome, Task, digest

NOT_SETTINGS = ("data", "k", "seed", "out", "options", "test", "models_file", "relevant")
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
    tables = _labelled({task: outcome.results for task, outcome in outcomes.items()})
    results = _gather(list(tables.values()))
    parts = {task: _part(task, tables[task]) for task in outcomes}
    lines, leads = [], {}
    for title in dict.fromkeys(parts.values()):
        scores = _gather([tables[task] for task in outcomes if parts[task] == title])
        leads[title] = INVENTED if title.startswith(f"{synthetic.NAME}, ") else ""
        if len(table := _headline(scores)):
            lines += ["", f"{title}: {CAPTION}", table.to_string(index=False)]
            leads[title] += f"<p>{CAPTION.capitalize()}:</p>{table.to_html(index=False, border=0)}"
    chapters = [
        chapter(task.folder, parts[task], task.notebook, outcome.files, outcome.error)
        for task, outcome in outcomes.items()
    ]
    write_book(folder, chapters, leads, {"results.csv": to_csv(results)})
    lines += ["", f"Results:   {folder / 'results.csv'}", f"Read them: {folder / 'index.html'}"]
    lines += [f"To share:  {folder / 'book.zip'}", f"Notebooks, figures and tables are in the folders under {folder}"]
    for task, (_, error, _) in outcomes.items():
        if error:
            lines += ["", f"FAILED {task.folder}, {error}", f"  What it left is in {failed_folder(folder, task)}"]
    return "\n".join(lines)


def _labelled(files: dict[Task, list[bytes]]) -> dict[Task, pd.DataFrame]:
    """Each task's rows, as its study labelled them, and with the notebook's other parameters."""
    tables = {task: _rows(task, files[task]) for task in files}
    claims = {(name, task.notebook) for task in tables for name in tables[task]["notebook"]}
    claimants = Counter(name for name, _ in claims)
    for task, table in tables.items():  # where two gave Report the same name, their files differ
        table.loc[table["notebook"].map(claimants) > 1, "notebook"] = task.notebook
    return tables


def _rows(task: Task, files: list[bytes]) -> pd.DataFrame:
    tables = [table for table in map(from_csv, files) if set(RESULT_COLUMNS) <= set(table)]
    if not tables:
        return pd.DataFrame(columns=RESULT_COLUMNS)
    rows = pd.concat(tables, ignore_index=True).replace({"data": task.renamed})
    for name, value in task.parameters.items():
        column = f"set {name}" if name in RESULT_COLUMNS else name
        if name not in NOT_SETTINGS and column not in rows:
            rows[column] = setting_text(value)
    return rows


def _part(task: Task, rows: pd.DataFrame) -> str:
    """The part of the book for a run. A notebook may have chosen its own data or seed."""
    data = " and ".join(rows["data"].unique()) or task.data
    seed = " and ".join(rows["seed"].unique()) or task.seed
    return f"{data}, seed {seed}"


def _gather(tables: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)] or [pd.DataFrame(columns=RESULT_COLUMNS)]
    results = pd.concat(filled, ignore_index=True)
    results = results.mask(results == "")
    # A baseline has no k, so each run of a notebook reports the same row for it.
    results = results.drop_duplicates()
    return results.astype({"k": "Int64", "value": float, "low": float, "high": float})


def _headline(results: pd.DataFrame) -> pd.DataFrame:
    """The evaluation notebook's scores, or those of the others if it did not run."""
    plain = results["protocol"].str.fullmatch(
        f"(held-out|test file)({'|'.join(SPLIT_LABELS.values())})({ON_A_SAMPLE})?"
    )
    scores = results[plain.astype(bool) & results["metric"].isin([*METRICS, "NDCG@10"])]
    main = scores[scores["notebook"].str.startswith("05")]
    scores = main if len(main) else scores
    sampled = scores["protocol"].str.endswith(ON_A_SAMPLE).astype(bool)
    scores = scores.assign(model=scores["model"].mask(sampled, scores["model"] + ON_A_SAMPLE))
    key = [*varied_settings(scores, ["model", "k", "metric"]), "model", "k"]
    scores = scores.drop_duplicates([*key, "metric"])
    table = wide(scores.assign(value=scores["value"].map("{:.3f}".format, na_action="ignore")), key, "metric")
    return table.astype(object).where(table.notna(), "")
