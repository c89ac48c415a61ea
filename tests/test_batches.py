"""The runner, on real kernels: failure, interruption, reuse, two batches at once, and a Dask cluster."""

import json
import os
import shutil
import signal
import subprocess
import sys

import nbformat
import pandas as pd
import psutil
import pytest
from helpers import COMMAND, ENVIRONMENT, ROOT, cpbcf, random_table, wait_for

from cpbcf_utils.notebook.formats import RESULT_COLUMNS, RESULT_KEY

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
# A notebook that logs when it runs, and waits for as long as a file named after it exists.
PROBE = """
import os, time
from pathlib import Path
control, start = Path({control!r}), time.time()
(control / f"started-{name}-{{seed}}-{{os.getpid()}}").write_text(os.environ["NUMBA_NUM_THREADS"])
while (control / "hold-{name}").exists():
    time.sleep(0.05)
assert not (control / "break-{name}").exists(), "told to fail"
time.sleep(0.3)
Path(out).mkdir()
row = "x,%d,{name},held-out,M,,MAE,%d,," % (seed, len(Path(data).read_bytes()))
Path(out, "00_results.csv").write_text("{header}\\n" + row)
(control / f"ended-{name}-{{seed}}-{{os.getpid()}}").write_text(f"{{start}} {{time.time()}}")
"""


class Project:
    """A copy of the package whose notebooks are probes."""

    def __init__(self, folder):
        self.folder, self.control = folder / "project", folder / "control"
        shutil.copytree(ROOT / "cpbcf_utils", self.folder / "cpbcf_utils", ignore=shutil.ignore_patterns("__pycache__"))
        for path in self.control, self.folder / "notebooks", self.folder / "data", folder / "tmp":
            path.mkdir()
        shutil.copy(ROOT / "data" / "paper.csv", self.folder / "data")
        random_table(0).to_csv(self.folder / "mine.csv", index=False)
        self.environment = ENVIRONMENT | {"PYTHONPATH": str(self.folder), "TMPDIR": str(folder / "tmp")}
        for name in "01_a", "02_b", "06_timing":
            parameters = nbformat.v4.new_code_cell(
                "data = None\nseed = 0\nout = None", metadata={"tags": ["parameters"]}
            )
            probe = nbformat.v4.new_code_cell(
                PROBE.format(control=str(self.control), name=name, header=",".join(RESULT_COLUMNS))
            )
            kernel = {"kernelspec": {"name": "python3", "display_name": "Python", "language": "python"}}
            nbformat.write(
                nbformat.v4.new_notebook(cells=[parameters, probe], metadata=kernel),
                self.folder / "notebooks" / f"{name}.ipynb",
            )

    def start(self, *arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(
            [*COMMAND, "run", "--data", "mine.csv", *arguments], cwd=self.folder, env=self.environment, **pipes
        )

    def run(self, *arguments, status=0):
        process = self.start(*arguments)
        text = process.communicate(timeout=300)[0]
        assert process.returncode == status and "Traceback" not in text, text
        return text

    def started(self, name=""):
        return [int(path.name.rpartition("-")[2]) for path in self.control.glob(f"started-{name}*")]

    def results(self):
        return sorted(self.folder.glob("runs/*/results.csv"))

    def no_kernel_is_left(self):
        def alive(pid):
            try:
                return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return False

        return wait_for(lambda: not any(map(alive, self.started())), 30)


@pytest.fixture
def project(tmp_path):
    yield (made := Project(tmp_path))
    for hold in made.control.glob("hold-*"):
        hold.unlink()


@pytest.fixture
def cluster(tmp_path):
    """Starts a scheduler and two workers on loopback, each in a folder of its own."""
    pytest.importorskip("distributed")
    processes = []

    def start(environment):
        def launch(kind, *arguments):
            (folder := tmp_path / f"node{len(processes)}").mkdir()
            command = [sys.executable, "-m", "dask", kind, "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            processes.append(
                subprocess.Popen([*command, "--no-dashboard", *arguments], cwd=folder, env=environment, **quiet)
            )

        launch("scheduler", "--port", "0", "--scheduler-file", record := tmp_path / "scheduler.json")
        wait_for(lambda: record.is_file() and record.read_text("utf-8").rstrip().endswith("}"), 60)
        address = json.loads(record.read_text("utf-8"))["address"]
        for _ in range(2):
            launch("worker", address, "--nthreads", "1", "--no-nanny")
        return address, processes[1:]

    yield start
    for process in processes:
        process.kill()
        process.wait()


def test_a_failed_notebook_stops_no_other_and_is_retried_alone(project):
    (project.control / "break-02_b").touch()
    summary = project.run(status=1)
    assert "FAILED mine-csv/seed-0/02_b, cell In [3]: AssertionError: told to fail" in summary
    assert pd.read_csv(project.results()[0])["notebook"].tolist() == ["01_a", "06_timing"]
    assert "told to fail" in next(project.folder.glob("runs/*/*/*/02_b.failed/02_b.ipynb")).read_text("utf-8")
    (project.control / "break-02_b").unlink()
    project.run()
    assert [len(project.started(name)) for name in ("01", "02", "06")] == [1, 2, 1]
    assert len(pd.read_csv(project.results()[0])) == 3


def test_a_dead_kernel_is_a_failure_like_any_other(project):
    (project.control / "hold-01_a").touch()
    process = project.start("--only", "01")
    psutil.Process(wait_for(project.started)[0]).kill()
    assert "DeadKernelError" in process.communicate(timeout=60)[0] and process.returncode == 1


@posix_only
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_the_same_command_finishes_an_interrupted_batch(project, how):
    (project.control / "hold-01_a").touch()
    process = project.start()
    wait_for(lambda: project.started("01") and list(project.folder.glob("runs/*/*/*/02_b")))
    process.send_signal(getattr(signal, how))
    assert "Traceback" not in process.communicate(timeout=60)[0] and process.returncode
    assert project.no_kernel_is_left()
    assert not project.results() and not list(project.folder.glob("runs/*/*/*/01_a*"))
    (project.control / "hold-01_a").unlink()
    assert "Reusing 1 of 3" in project.run()
    assert len(pd.read_csv(project.results()[0])) == 3


def test_a_run_is_reused_only_while_nothing_has_changed_and_is_never_destroyed(project):
    def append(path, text):
        with path.open("a", encoding="utf-8") as file:
            file.write(text)

    def edit_notebook():
        path = project.folder / "notebooks" / "01_a.ipynb"
        path.write_text(path.read_text("utf-8").replace("0.3", "0.2"), "utf-8")

    project.run("--only", "01")
    first = {path: path.read_bytes() for path in project.folder.glob("runs/*/**/*.*") if path.is_file()}
    project.run("--only", "01", "--seed", "0", "1")
    assert len(project.started()) == 2
    for runs, change in enumerate(
        [
            lambda: append(project.folder / "mine.csv", "1,1,1,1,1,1\n"),
            edit_notebook,
            lambda: append(project.folder / "cpbcf_utils" / "errors.py", "# changed\n"),
        ],
        3,
    ):
        change()
        project.run("--only", "01")
        assert len(project.started()) == runs
    assert all(path.read_bytes() == content for path, content in first.items())
    newest = max(project.folder.glob("runs/*/*/*/01_a/00_results.csv"), key=lambda path: path.stat().st_mtime)
    newest.write_text("edited", "utf-8")
    project.run("--only", "01")
    assert len(project.started()) == 6
    assert (newest.parent.with_name("01_a.earlier-1") / newest.name).read_text("utf-8") == "edited"


def test_batches_at_once_share_work_and_leave_timing_notebooks_alone(project):
    batches = [project.start("--jobs", "64", "--seed", *seeds) for seeds in (["0", "1"], ["0", "1"], ["2"])]
    assert [(batch.communicate(timeout=300), batch.returncode)[1] for batch in batches] == [0, 0, 0]
    assert sorted(len(pd.read_csv(path)) for path in project.results()) == [3, 6]
    spans = {path.name: list(map(float, path.read_text("utf-8").split())) for path in project.control.glob("ended-*")}
    assert len(spans) == 9
    for name, (start, end) in spans.items():
        if "timing" in name:
            assert all(later > end or earlier < start for other, (later, earlier) in spans.items() if other != name)
    threads = int(next(project.control.glob("started-01_a-0-*")).read_text("utf-8"))
    assert threads * min(4, os.cpu_count()) <= os.cpu_count()


@posix_only
def test_a_cluster_survives_a_killed_worker_and_ctrl_c(project, cluster):
    address, workers = cluster(project.environment)
    (project.control / "hold-02_b").touch()
    process = project.start("--scheduler", address)
    kernel = psutil.Process(wait_for(lambda: project.started("02"))[0])
    next(worker for worker in workers if worker.pid == kernel.ppid()).kill()
    wait_for(lambda: len(project.started("02")) == 2)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=60)[0] and process.returncode == 130
    assert project.no_kernel_is_left()
    (project.control / "hold-02_b").unlink()
    project.run("--scheduler", address)
    assert len(pd.read_csv(project.results()[0])) == 3


def test_a_cluster_gives_the_results_of_a_local_run(tmp_path, cluster):
    address, _ = cluster(ENVIRONMENT)
    for seed, folder in enumerate("ab"):
        (tmp_path / folder).mkdir()
        random_table(seed).to_csv(tmp_path / folder / "ratings.csv", index=False)
    batch = ["run", "--data", "a/ratings.csv", "b/ratings.csv", "--k", "2", "5", "--only", "03"]
    for out, where in ("here", ["--jobs", "2"]), ("there", ["--scheduler", address]):
        done = cpbcf(*batch, "--out", out, *where, cwd=tmp_path)
        assert done.returncode == 0 and "RMSE" in done.stdout, done.stdout + done.stderr
    here, there = (next(tmp_path.glob(f"{out}/*/results.csv")) for out in ("here", "there"))
    assert here.read_bytes() == there.read_bytes()
    results = pd.read_csv(here)
    assert list(results) == RESULT_COLUMNS and not results.duplicated(RESULT_KEY).any()
    assert results.groupby("data")["k"].nunique().to_dict() == {"ratings.csv": 2, "ratings.csv (2)": 2}
    index = here.with_name("index.html").read_text("utf-8")
    assert all(page.relative_to(here.parent).as_posix() in index for page in here.parent.glob("*/*/*/*.html"))
