"""Execute a notebook through papermill, in a kernel process that its batch can stop."""

import logging
import os
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
import papermill
import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

# These are the files in a task's scratch folder.
SOURCE = "source.ipynb"
EXECUTED = "executed.ipynb"
CONNECTION = "kernel.json"

NEIGHBOURS = "CPBCF_NEIGHBOURS"  # this variable names the folder of the notebook's own modules
# The kernel runs this first. At the end of the path, a user's file cannot hide a library.
FIND_NEIGHBOURS = f"__import__('sys').path.append(__import__('os').environ['{NEIGHBOURS}'])"
LONGEST_SOCKET_FOLDER = 89  # bytes, since the path of a socket has little more than 100

_kernels: dict[str, list[psutil.Process]] = {}
_stopped: set[str] = set()


def stop(batch: str) -> None:
    """End this batch's kernels in this process, and any that it is about to start."""
    _stopped.add(batch)
    for kernel in _kernels.get(batch, []):
        with suppress(psutil.Error):
            kernel.kill()


def is_stopped(batch: str) -> bool:
    return batch in _stopped


def execute(
    scratch: Path,
    working: Path,
    parameters: dict[str, Any],
    environment: dict[str, str],
    batch: str,
) -> str | None:
    """Execute the notebook in `scratch`, from the folder `working`, and return any error."""
    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # the summary reports what failed
    # papermill takes a path for a format string.
    folder = str(scratch).replace("{", "{{").replace("}", "}}")
    try:
        papermill.execute_notebook(
            f"{folder}/{SOURCE}",
            f"{folder}/{EXECUTED}",
            parameters,
            kernel_name="python3",
            language="python",
            progress_bar=False,
            kernel_manager_class=_manager_class(scratch, working, environment, batch),
            shutdown_kernel="immediate",
        )
    except papermill.PapermillExecutionError as error:
        return f"cell In [{error.exec_count}]: {error.ename}: {error.evalue}"
    except Exception as error:  # such as a kernel that ran out of memory
        reached = _last_cell_run(scratch / EXECUTED)
        return f"cell In [{reached}]: {type(error).__name__}: {error}"
    return None


def _manager_class(
    scratch: Path, working: Path, environment: dict[str, str], batch: str
) -> type[AsyncKernelManager]:
    """Make a class for one task, since papermill takes a class and gives it no arguments."""

    class Manager(AsyncKernelManager):
        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            # With no folders to search, the kernel is this Python, whatever is registered.
            self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
            self.connection_file = str(scratch / CONNECTION)
            # Kernels that start together can race for TCP ports.
            if os.name == "posix" and len(bytes(scratch)) <= LONGEST_SOCKET_FOLDER:
                self.transport = "ipc"
                self.ip = str(scratch / "ipc")
            arguments = options.get("extra_arguments", [])
            options.update(
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=str(working),
                env=environment,
                extra_arguments=[*arguments, f"--IPKernelApp.exec_lines={FIND_NEIGHBOURS}"],
            )
            await super().start_kernel(**options)
            process = psutil.Process(self.provisioner.pid)  # type: ignore[union-attr]
            _kernels.setdefault(batch, []).append(process)
            if is_stopped(batch):
                stop(batch)

    return Manager


def _last_cell_run(executed: Path) -> int:
    if not executed.is_file():
        return 0
    cells = nbformat.read(executed, 4).cells
    counts = [cell.get("execution_count") or 0 for cell in cells]
    return max(counts, default=0)
