"""A batch's folder. A task's folder appears whole or not at all, and nothing finished is ever overwritten."""

import json
import shutil
from itertools import count
from pathlib import Path

from .task import Outcome, Task, digest

FORMAT = 1
RECORD = "record.json"


def batch_folder(out: Path, tasks: list[Task]) -> Path:
    """The same work always gets the same folder, and any other work another."""
    return out / f"{tasks[0].folder.split('/')[0]}-{digest([(task.folder, task.key) for task in tasks])[:10]}"


def finished(folder: Path, task: Task) -> Outcome | None:
    """What `folder` holds, if it is this very task's result and no file has been lost or edited since."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if record["key"] != task.key or record["error"]:
            return None
        files = {name: (folder / name).read_bytes() for name in record["files"]}
        whole = all(digest(files[name]) == expected for name, expected in record["files"].items())
        return Outcome(files, None, record["versions"]) if whole else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def recover(batch: Path, task: Task) -> Outcome | None:
    """The task's result if it is already done, here or in an earlier batch, from which it is then copied."""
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
    record = {
        "format": FORMAT,
        "key": task.key,
        "notebook": task.notebook,
        "parameters": task.parameters,
        "sha256": {"notebook": digest(task.source.encode()), "package": task.inputs["package"]} | task.inputs["files"],
        "versions": outcome.versions,
        "error": outcome.error,
        "files": {name: digest(content) for name, content in outcome.files.items()},
    }
    target = failed_folder(batch, task) if outcome.error else batch / task.folder
    target.parent.mkdir(parents=True, exist_ok=True)
    _put_in_place(_draft(batch, outcome.files | {RECORD: json.dumps(record, indent=1).encode()}), target)


def write_folder(folder: Path, files: dict[str, bytes]) -> None:
    if not all(holds(folder / name, content) for name, content in files.items()):
        _put_in_place(_draft(folder.parent, files), folder)


def write_whole(path: Path, content: bytes) -> None:
    if not holds(path, content):
        draft = path.with_name(f".{path.name}.unfinished")
        draft.write_bytes(content)
        _put_in_place(draft, path)


def holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def _draft(batch: Path, files: dict[str, bytes]) -> Path:
    draft = batch / ".unfinished"
    shutil.rmtree(draft, ignore_errors=True)
    for name, content in files.items():
        path = draft.joinpath(*(part for part in name.split("/") if part not in ("", "..")))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return draft


def _put_in_place(draft: Path, target: Path) -> None:
    if target.exists():  # it may hold someone's edits
        stem, suffix = (target.stem, target.suffix) if target.is_file() else (target.name, "")
        spare = (target.with_name(f"{stem}.earlier-{number}{suffix}") for number in count(1))
        target.rename(next(path for path in spare if not path.exists()))
    draft.rename(target)
