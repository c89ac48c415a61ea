"""Map `run_notebook` over the tasks, with an executor from the standard library or from Dask."""

import uuid
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from joblib import cpu_count
from tqdm import tqdm

from contextrec.errors import InputError

from . import store, worker
from .report import for_report, report
from .task import Outcome, Task


class Batch(NamedTuple):
    folder: Path
    failures: dict[Task, str]


def run_batch(tasks: list[Task], out: Path, jobs: int | None = None, scheduler: str | None = None) -> Batch:
    folder, failures, token = store.batch_folder(out, tasks), {}, uuid.uuid4().hex
    with _cluster(scheduler, token) if scheduler else _local(jobs, token) as (executor, slots), _locked(folder):
        done = {task: for_report(task, outcome) for task in tasks if (outcome := store.recover(folder, task))}
        left = [task for task in tasks if task not in done]
        if done:
            print(f"Reusing {len(done)} of {len(tasks)} notebook runs, whose inputs are unchanged.")
        if own := sum(not task.reusable for task in tasks):
            cause = "because your own notebook or models may read files that have changed"
            print(f"{own} of {len(tasks)} notebook runs start afresh every time, {cause}.")
        # The later notebooks take longest, so they start first. Those that measure time run last, one by one.
        together = sorted((task for task in left if not task.timing), key=lambda task: task.notebook, reverse=True)
        with tqdm(total=len(tasks), initial=len(done), unit="notebook", smoothing=0) as progress:
            for stage in [together, *([task] for task in left if task.timing)]:
                sharing = max(1, min(slots, len(stage)))
                futures = {executor.submit(worker.run_notebook, task, token, sharing): task for task in stage}
                for future in as_completed(futures):
                    try:
                        outcome = future.result()
                    except Exception as error:  # such as a lost worker
                        outcome = Outcome({}, f"{type(error).__name__}: {error}", {})
                    store.keep(folder, task := futures.pop(future), outcome)
                    done[task] = for_report(task, outcome)
                    if outcome.error:
                        failures[task] = outcome.error
                    progress.update()
        print(report(folder, {task: done[task] for task in tasks}))
    return Batch(folder, failures)


def _locked(folder: Path) -> AbstractContextManager[object]:
    """The operating system drops the lock with its process, so a killed batch leaves none behind."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        print(f"The same batch is running in {folder}. Waiting for it.")
        return lock.acquire()


@contextmanager
def _local(jobs: int | None, token: str) -> Iterator[tuple[Executor, int]]:
    """Each thread only watches a kernel process, and a kernel ends by itself if this process is killed."""
    slots = min(jobs or 4, cpu_count())
    executor = ThreadPoolExecutor(slots)
    try:
        yield executor, slots
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
        worker.stop(token)
        executor.shutdown()


@contextmanager
def _cluster(address: str, token: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it with: pip install distributed") from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}). Check the address.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=30)
        except TimeoutError:
            raise InputError(f"The Dask scheduler at {address} has no worker. Start one.") from None
        threads: Counter[str] = Counter()
        for worker_address, number in client.nthreads().items():
            threads[worker_address.rpartition(":")[0]] += number
        warnings.filterwarnings("ignore", "Sending large graph")  # data inside a task outlives a lost worker
        executor = client.get_executor(pure=False)
        try:
            yield executor, max(threads.values())
        finally:
            if client.status == "running":
                executor.shutdown(wait=False)
                client.run(worker.stop, token, on_error="ignore")
