"""How notebooks share a machine: its cores, and its temporary folder."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, ReadWriteLock, Timeout
from joblib import cpu_count

from .kernel import is_stopped

# OpenBLAS and MKL follow OMP_NUM_THREADS, so setting their own variables would overrule the user's.
THREAD_LIMITS = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
SCRATCH_PREFIX = "cpbcf-scratch-"


def thread_limits(slots: int) -> dict[str, str]:
    """Return the variables that give a notebook its share of the cores, if the user set none."""
    threads = max(1, cpu_count() // slots)
    return {name: str(threads) for name in THREAD_LIMITS if not os.environ.get(name)}


@contextmanager
def turn(alone: bool, batch: str) -> Iterator[None]:
    """Wait for a turn. Notebooks of any batches run together, unless one must run `alone`."""
    # On Windows the temporary folder is already the user's own.
    user = os.getuid() if hasattr(os, "getuid") else 0
    path = Path(tempfile.gettempdir(), f"cpbcf-{user}.lock")
    lock = ReadWriteLock(path, is_singleton=False)
    acquire = lock.acquire_write if alone else lock.acquire_read
    try:
        while not is_stopped(batch):
            with suppress(Timeout):
                acquire(timeout=2)
                break
        yield
    finally:
        lock.close()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield the path for a task's folder, inside a locked folder that is removed afterwards."""
    _remove_abandoned_folders()
    with (
        tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, ignore_cleanup_errors=True) as top,
        FileLock(Path(top, "lock")),
    ):
        yield Path(top, "task")


def _remove_abandoned_folders() -> None:
    """Remove what killed runs left: `task` is made only under its lock, which is now free."""
    temporary = Path(tempfile.gettempdir())
    for task in list(temporary.glob(f"{SCRATCH_PREFIX}*/task")):
        with suppress(Timeout, OSError):
            lock = FileLock(task.with_name("lock"))
            lock.acquire(blocking=False)
            lock.release()
            shutil.rmtree(task.parent)
