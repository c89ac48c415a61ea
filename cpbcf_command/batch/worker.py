"""Run one notebook through papermill, in a kernel process and a scratch folder of its own."""

import json
import logging
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import nbformat
import papermill
import psutil
from filelock import FileLock, ReadWriteLock, Timeout
from joblib import cpu_count
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from papermill.translators import PythonTranslator

from cpbcf_utils.locations import HOME, PACKAGE
from cpbcf_utils.notebook.choices import OPTIONS
from cpbcf_utils.notebook.data_files import STAND_IN
from cpbcf_utils.notebook.formats import setting_text
from cpbcf_utils.notebook.parameters import as_list
from cpbcf_utils.notebook.study import NUMBER_USERS, STUDY_LOG

from .store import holds
from .task import ADD_OPTIONS, Outcome, Task, UserCode, package_digest, versions

# OpenBLAS and MKL follow OMP_NUM_THREADS, so setting their own variables would overrule the user's.
THREAD_LIMITS = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# The kernel runs this first. At the end of the path, a user's file cannot hide a library.
FIND_NEIGHBOURS = "__import__('sys').path.append(__import__('os').environ['CPBCF_NEIGHBOURS'])"
PRINTED = 10_000  # characters that are kept at each end of what a cell prints
_kernels: dict[str, list[psutil.Process]] = {}
_stopped: set[str] = set()


def run_notebook(task: Task, batch: str, slots: int) -> Outcome:
    """`slots` is how many notebooks may be sharing this machine's cores."""
    if task.inputs["package"] != package_digest():
        return Outcome({}, "the worker's cpbcf_utils differs from the caller's. Install the same on both.", {})
    with _turn(task.timing, batch), _scratch_folder() as scratch:
        _write(scratch, task.files | {"source.ipynb": task.source.encode()})
        folders = {kind: _at_hand(code, scratch.parent / kind) for kind, code in task.code.items()}
        # Our notebooks write only to `out`, so they can work in the folder of the user's models.
        working = scratch if "notebook" in folders else folders.get("models", scratch)
        parameters = _located(task.parameters, scratch, folders)
        log = scratch.with_name("studies.jsonl")
        environment = _environment(threads=max(1, cpu_count() // slots))
        environment[STUDY_LOG] = str(log)
        environment[NUMBER_USERS] = "yes" if task.number_users else ""
        environment["CPBCF_NEIGHBOURS"] = str(folders.get("notebook", scratch))
        error = _execute(scratch, working, parameters, environment, batch)
        files = dict(_written(scratch, task))
        if (scratch / "executed.ipynb").is_file() and batch not in _stopped:
            notebook = nbformat.read(scratch / "executed.ipynb", 4)
            error = error or _early_exit(notebook) or _ignored(parameters, log, working)
            _tidy(notebook, task.parameters)
            files[f"{task.notebook}.ipynb"] = nbformat.writes(notebook).encode()
    return Outcome(files, error, versions())


def _write(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _at_hand(code: UserCode, spare: Path) -> Path:
    """The user's folder if this machine has the same code there, and else a copy of the code."""
    same = (holds(code.folder / name, content) for name, content in code.modules.items())
    if code.folder.is_dir() and all(same):
        return code.folder
    _write(spare, code.modules)
    return spare


def _located(values: dict[str, Any], scratch: Path, folders: dict[str, Path]) -> dict[str, Any]:
    """The parameters or options, with paths that lead to the files from the working folder."""
    located = dict(values)
    if "options" in values:
        located["options"] = _located(values["options"], scratch, folders)
    if "models" in folders and "models_file" in values:
        located["models_file"] = str(folders["models"] / Path(values["models_file"]).name)
    if "models" in folders and "notebook" not in folders:
        for name in values.keys() & {"data", "test", "out"}:
            located[name] = STAND_IN if values[name] == STAND_IN else str(scratch / values[name])
    return located


def _early_exit(notebook: nbformat.NotebookNode) -> str | None:
    """papermill takes sys.exit() for success."""
    for cell in notebook.cells:
        if any(output.get("ename") == "SystemExit" for output in cell.get("outputs", [])):
            return f"cell In [{cell.execution_count}]: sys.exit() stopped the notebook early."
    return None


def _ignored(parameters: dict[str, Any], log: Path, working: Path) -> str | None:
    """If the notebook opened any study, one must have had the data and options of the task."""
    if not log.is_file():
        return None
    asked = {name: value for name, value in parameters.items() if name in ("data", *OPTIONS)}
    asked |= parameters.get("options", {})
    if "data" in asked:
        is_file = asked["data"] != STAND_IN
        asked["data"] = str((working / asked["data"]).resolve()) if is_file else None
    studies = map(json.loads, log.read_text(encoding="utf-8").splitlines())
    missed = [[name for name in asked if not _same(name, asked, used)] for used in studies]
    if not (fewest := min(missed, key=len)):
        return None
    advice = "Call open_study with its parameter data." if "data" in fewest else ADD_OPTIONS
    return f"the notebook's study did not use the {', '.join(fewest)} asked for. {advice}"


def _same(name: str, asked: dict[str, Any], used: dict[str, Any]) -> bool:
    return setting_text(as_list(asked[name])) == setting_text(as_list(used.get(name)))


def _written(scratch: Path, task: Task) -> Iterator[tuple[str, bytes]]:
    """Whatever the notebook saved: in `out`, or, if it is someone's own, anywhere in its working folder."""
    for path in sorted(scratch.rglob("*"), key=lambda path: (path.is_relative_to(scratch / "out"), path)):
        name = path.relative_to(scratch).as_posix()
        ours = name in (*task.files, "source.ipynb", "executed.ipynb", "kernel.json") or "__pycache__" in path.parts
        if path.is_file() and not ours:
            yield name.removeprefix("out/"), path.read_bytes()


def stop(batch: str) -> None:
    """End this batch's kernels in this process, and any that it is about to start."""
    _stopped.add(batch)
    for kernel in _kernels.get(batch, []):
        with suppress(psutil.Error):
            kernel.kill()


@contextmanager
def _turn(alone: bool, batch: str) -> Iterator[None]:
    """Notebooks share the machine with each other, across batches too, except with one that measures time."""
    user = os.getuid() if hasattr(os, "getuid") else 0  # on Windows the temporary folder is already the user's own
    lock = ReadWriteLock(Path(tempfile.gettempdir(), f"cpbcf-{user}.lock"), is_singleton=False)
    try:
        while batch not in _stopped:
            with suppress(Timeout):
                (lock.acquire_write if alone else lock.acquire_read)(timeout=2)
                break
        yield
    finally:
        lock.close()


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    """`task` is made only once its lock is held, so one whose lock is free was left by a killed run."""
    for other in list(Path(tempfile.gettempdir()).glob("cpbcf-scratch-*/task")):
        with suppress(Timeout, OSError):
            FileLock(other.with_name("lock")).acquire(blocking=False).lock.release()
            shutil.rmtree(other.parent)
    with (
        tempfile.TemporaryDirectory(prefix="cpbcf-scratch-", ignore_cleanup_errors=True) as top,
        FileLock(Path(top, "lock")),
    ):
        yield Path(top, "task")


def _environment(threads: int) -> dict[str, str]:
    environment = os.environ | {name: str(threads) for name in THREAD_LIMITS if not os.environ.get(name)}
    searched = [str(HOME)] if PACKAGE.parent == HOME else []  # a checkout need not be installed
    given = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    searched += [str(Path(entry).absolute()) for entry in given]  # the kernel works elsewhere
    environment["PYTHONPATH"] = os.pathsep.join(searched)
    return environment


def _execute(
    scratch: Path,
    working: Path,
    parameters: dict[str, Any],
    environment: dict[str, str],
    batch: str,
) -> str | None:
    class Kernel(AsyncKernelManager):
        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])  # this Python, whatever is registered
            self.connection_file = str(scratch / "kernel.json")
            if os.name == "posix" and len(bytes(scratch)) < 90:  # kernels that start together can race for TCP ports
                self.transport, self.ip = "ipc", str(scratch / "ipc")
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            options |= quiet | {"cwd": str(working), "env": environment}
            first = f"--IPKernelApp.exec_lines={FIND_NEIGHBOURS}"
            options["extra_arguments"] = [*options.get("extra_arguments", []), first]
            await super().start_kernel(**options)
            _kernels.setdefault(batch, []).append(psutil.Process(self.provisioner.pid))  # type: ignore[union-attr]
            if batch in _stopped:
                stop(batch)

    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # the summary reports what failed
    executed = scratch / "executed.ipynb"
    literal = str(scratch).replace("{", "{{").replace("}", "}}")  # papermill takes a path for a format string
    try:
        papermill.execute_notebook(
            f"{literal}/source.ipynb",
            f"{literal}/executed.ipynb",
            parameters,
            kernel_name="python3",
            language="python",
            progress_bar=False,
            kernel_manager_class=Kernel,
            shutdown_kernel="immediate",
        )
    except papermill.PapermillExecutionError as error:
        return f"cell In [{error.exec_count}]: {error.ename}: {error.evalue}"
    except Exception as error:  # such as a kernel that ran out of memory
        cells = nbformat.read(executed, 4).cells if executed.is_file() else []
        reached = max((cell.get("execution_count") or 0 for cell in cells), default=0)
        return f"cell In [{reached}]: {type(error).__name__}: {error}"
    return None


def _tidy(notebook: nbformat.NotebookNode, parameters: dict[str, Any]) -> None:
    """Widgets need their kernel, so only their still images stay. This machine's paths go too."""
    notebook.metadata.pop("widgets", None)
    notebook.metadata.pop("papermill", None)
    for cell in notebook.cells:
        if "injected-parameters" in cell.metadata.get("tags", []):
            cell.source = PythonTranslator.codify(parameters)
        for output in cell.get("outputs", []):
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
        for stream in "stdout", "stderr":
            _shorten(cell, stream)


def _shorten(cell: nbformat.NotebookNode, stream: str) -> None:
    outputs = cell.get("outputs", [])
    pieces = [output for output in outputs if output.get("name") == stream]
    text = "".join(piece.text for piece in pieces)
    if len(text) > 2 * PRINTED:
        note = f"\n[The batch left out {len(text) - 2 * PRINTED:,} characters here.]\n"
        pieces[0].text = text[:PRINTED] + note + text[-PRINTED:]
        cell.outputs = [each for each in outputs if each is pieces[0] or each.get("name") != stream]
