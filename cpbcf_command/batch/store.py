"""A batch's folder.

A task's folder appears whole or not at all, and nothing finished is ever overwritten.
"""

import json
import shutil
from pathlib import Path

from .task import Outcome, Task, digest

FORMAT = 1
RECORD = "record.json"


def batch_folder(out: Path, tasks: list[Task]) -> Path:
    """Name a batch's folder. The same work always gets the same one, and other work another."""
    first_data_set = tasks[0].folder.split("/")[0]
    work = digest([(task.folder, task.key) for task in tasks])
    return out / f"{first_data_set}-{work[:10]}"


def finished(folder: Path, task: Task) -> Outcome | None:
    """Return what `folder` holds, if it is this task's result with no file lost or edited."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if record["key"] != task.key or record["error"]:
            return None
        files = {name: (folder / name).read_bytes() for name in record["files"]}
        if _digests(files) != record["files"]:
            return None
        return Outcome(files, None, record["versions"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def recover(batch: Path, task: Task) -> Outcome | None:
    """Return the task's result if it is done. One from an earlier batch is copied into this one."""
    if not task.reusable:
        return None
    if outcome := finished(batch / task.folder, task):
        return outcome
    for earlier in sorted(batch.parent.iterdir()):
        if outcome := finished(earlier / task.folder, task):
            keep(batch, task, outcome)
            return outcome
    return None


def failed_folder(batch: Path, task: Task) -> Path:
    return batch / f"{task.folder}.failed"


def keep(batch: Path, task: Task, outcome: Outcome) -> None:
    """Write a task's files into its folder, with a record of how they were made."""
    code = {"notebook": digest(task.source.encode()), "package": task.inputs["package"]}
    record = {
        "format": FORMAT,
        "key": task.key,
        "notebook": task.notebook,
        "parameters": task.parameters,
        "sha256": code | task.inputs["files"],
        "versions": outcome.versions,
        "error": outcome.error,
        "files": _digests(outcome.files),
    }
    files = outcome.files | {RECORD: json.dumps(record, indent=1).encode()}
    target = failed_folder(batch, task) if outcome.error else batch / task.folder
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft(batch, files)
    _put_in_place(draft, target)


def write_folder(folder: Path, files: dict[str, bytes]) -> None:
    """Write a whole folder at once, unless it already holds these files."""
    if not all(holds(folder / name, content) for name, content in files.items()):
        draft = _draft(folder.parent, files)
        _put_in_place(draft, folder)


def write_whole(path: Path, content: bytes) -> None:
    """Write a whole file at once, unless it already holds this content."""
    if not holds(path, content):
        draft = path.with_name(f".{path.name}.unfinished")
        draft.write_bytes(content)
        _put_in_place(draft, path)


def holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def _digests(files: dict[str, bytes]) -> dict[str, str]:
    return {name: digest(content) for name, content in files.items()}


def _draft(batch: Path, files: dict[str, bytes]) -> Path:
    draft = batch / ".unfinished"
    shutil.rmtree(draft, ignore_errors=True)
    for name, content in files.items():
        # The names come from a worker, and none may lead out of the folder.
        parts = [part for part in name.split("/") if part not in ("", "..")]
        path = draft.joinpath(*parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return draft


def _put_in_place(draft: Path, target: Path) -> None:
    if target.exists():  # it may hold someone's edits
        number = 1
        while _earlier(target, number).exists():
            number += 1
        target.rename(_earlier(target, number))
    draft.rename(target)


def _earlier(path: Path, number: int) -> Path:
    if path.is_file():
        return path.with_name(f"{path.stem}.earlier-{number}{path.suffix}")
    return path.with_name(f"{path.name}.earlier-{number}")
