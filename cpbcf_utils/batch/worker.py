"""Run one notebook through papermill, in a kernel process and a scratch folder of its own."""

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

from ..reading.locations import HOME, PACKAGE
from .task import Outcome, Task, package_digest, versions

# OpenBLAS and MKL follow OMP_NUM_THREADS, so setting their own variables would overrule the user's.
THREAD_LIMITS = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_kernels: dict[str, list[psutil.Process]] = {}
_stopped: set[str] = set()


def run_notebook(task: Task, batch: str, slots: int) -> Outcome:
    """`slots` is how many notebooks may be sharing this machine's cores."""
    if task.inputs["package"] != package_digest():
        return Outcome({}, "the worker's cpbcf_utils differs from the caller's. Install the same on both.", {})
    with _turn(task.timing, batch), _scratch_folder() as scratch:
        for name, content in (task.files | {"source.ipynb": task.source.encode()}).items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).write_bytes(content)
        error = _execute(scratch, task.parameters, batch, max(1, cpu_count() // slots))
        files = dict(_written(scratch, task))
        if (scratch / "executed.ipynb").is_file() and batch not in _stopped:
            notebook = _for_reading(nbformat.read(scratch / "executed.ipynb", 4))
            files[f"{task.notebook}.ipynb"] = nbformat.writes(notebook).encode()
    return Outcome(files, error, versions())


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


def _execute(scratch: Path, parameters: dict[str, Any], batch: str, threads: int) -> str | None:
    environment = os.environ | {name: str(threads) for name in THREAD_LIMITS if not os.environ.get(name)}
    if PACKAGE.parent == HOME:  # a checkout need not be installed
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(HOME), os.environ.get("PYTHONPATH")]))

    class Kernel(AsyncKernelManager):
        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])  # this Python, whatever is registered
            self.connection_file = str(scratch / "kernel.json")
            if os.name == "posix" and len(bytes(scratch)) < 90:  # kernels that start together can race for TCP ports
                self.transport, self.ip = "ipc", str(scratch / "ipc")
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            await super().start_kernel(**options | quiet | {"cwd": str(scratch), "env": environment})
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


def _for_reading(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """Widgets need their kernel, so only their still images stay. Scratch paths go too."""
    notebook.metadata.pop("widgets", None)
    notebook.metadata.pop("papermill", None)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
    return notebook
