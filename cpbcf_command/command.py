"""The command line. It imports nothing heavy until the arguments have been checked."""

import argparse
import io
import re
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from contextrec.errors import InputError, whole_number
from cpbcf_utils.locations import notebooks


def _whole(name: str, least: int, most: float = 2**31 - 1) -> Callable[[str], int]:
    def convert(text: str) -> int:
        try:
            return whole_number(name, int(text) if text.removeprefix("-").isdecimal() else text, least, most)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def _notebook(text: str) -> Path:
    if (own := Path(text).expanduser()).suffix == ".ipynb" and own.is_file():
        return own.absolute()
    for name, path in notebooks().items():
        if own.name.removesuffix(".ipynb").zfill(2) in (name, name[:2], name[3:]) and len(own.parts) == 1:
            return path
    choices = f"Name a file of your own, or choose from {', '.join(notebooks())}."
    raise argparse.ArgumentTypeError(f"there is no notebook {text!r}. {choices}")


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser("cpbcf", description="A reproduction study of contextual pre-filtering.")
    commands = top.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="execute the notebooks and gather their results", allow_abbrev=False)

    def several(
        group: "argparse._ActionsContainer",
        flag: str,
        metavar: str,
        text: str,
        kind: Callable[[str], object] = str,
    ) -> None:
        group.add_argument(flag, nargs="+", action="extend", type=kind, metavar=metavar, help=text)

    several(
        run,
        "--data",
        "FILE",
        "ratings files, or stand-in (default: CPBCF_DATA, LDOS-CoMoDa in data/, stand-in)",
    )
    several(run, "--k", "K", "numbers of neighbours (default: each notebook's own)", _whole("k", 1))
    several(run, "--seed", "S", "seeds of the splits (default: 0)", _whole("seed", 0, float("inf")))
    several(run, "--only", "NOTEBOOK", "ours by number or name, or a file of your own (default: all ours)", _notebook)
    run.add_argument("--models", type=Path, metavar="FILE", help="a Python file whose dictionary MODELS joins ours")
    run.add_argument("--set", nargs="+", action="append", metavar=("NAME", "VALUE"), help="vary a notebook parameter")
    run.add_argument("--out", type=Path, default=Path("runs"), metavar="DIR", help="where batches go (default: runs)")
    where = run.add_mutually_exclusive_group()
    where.add_argument(
        "--jobs", type=_whole("jobs", 1), metavar="N", help="notebooks at once (default: the cores, up to 4)"
    )
    where.add_argument("--scheduler", metavar="ADDRESS", help="send the notebooks to this Dask cluster")
    reading = run.add_argument_group("reading the data")
    for role in "user", "item", "rating":
        reading.add_argument(f"--{role}-column", metavar="NAME", help=f"the {role} column, by name or position from 1")
    several(reading, "--context", "NAME", "the context columns (default: decided from the data)")
    several(reading, "--missing", "TEXT", "more markers of missing context, besides empty, NA and NULL")
    reading.add_argument("--timezone", metavar="ZONE", help="for timestamps, such as Europe/Paris (default: UTC)")
    reading.add_argument("--encoding", metavar="NAME", help="of text files, such as cp1252 (default: UTF-8)")
    reading.add_argument("--sheet", metavar="NAME", help="of a workbook, or all (default: the one with ratings)")
    reading.add_argument("--relevant", type=float, metavar="RATING", help="the lowest rating that counts as liked")
    reading.add_argument("--test", metavar="FILE", help="score on this file, not on folds")
    compare = commands.add_parser("compare", help="show what differs between two batches", allow_abbrev=False)
    compare.add_argument("batches", type=Path, nargs=2, metavar="DIR")
    init = commands.add_parser("init", help="copy the notebooks to a folder, to work on", allow_abbrev=False)
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument("--student", action="store_true", help="leave out the solutions, and what would give them away")
    several(init, "--only", "NOTEBOOK", "ours by number or name, or a file of your own (default: all ours)", _notebook)
    progress = commands.add_parser("progress", help="show the checks passed in saved notebooks", allow_abbrev=False)
    progress.add_argument("folder", type=Path, metavar="DIR", help="your own notebooks, or a class's hand-ins")
    progress.add_argument("--out", type=Path, metavar="FILE", help="a new CSV file, with the written answers too")
    return top


def main(arguments: list[str] | None = None) -> int:
    given = parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace", line_buffering=True)  # a console may lack a label's letters
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if given.command == "init":
            from .classroom.copies import copy_notebooks

            print(copy_notebooks(given.folder, given.student, given.only))
            return 0
        if given.command == "progress":
            from cpbcf_utils.notebook.hand_ins import progress

            print(progress(given.folder, given.out))
            return 0
        if given.command == "compare":
            from .batch.compare import compare

            print(compare(*given.batches))
            return 0
        from .batch.plan import plan
        from .batch.runner import run_batch

        return 1 if run_batch(plan(given), given.out, given.jobs, given.scheduler).failures else 0
    except (InputError, OSError) as error:
        flags = {f"`{name}`": f"--{name.replace('_', '-')}" for name in vars(given)}
        message = re.sub(r"`\w+`", lambda option: flags.get(option[0], option[0]), str(error))
        print(f"cpbcf: {message}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nStopped. The same command finishes what is left.", file=sys.stderr)
        return 130
