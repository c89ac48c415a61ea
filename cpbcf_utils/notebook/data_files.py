"""Where the user's data files are."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from contextrec.errors import InputError
from contextrec.reading.files import no_such_file
from contextrec.reading.load import load_ratings

STAND_IN = "stand-in"
SUFFIXES = (".xls", ".xlsx", ".csv", ".tsv", ".txt", ".parquet")
DATA_SETS = {
    "LDOS-CoMoDa": ("ldoscomoda", "comoda"),
    "DePaulMovie": ("depaulmovie", "moviedepaulmovie"),
    "STS": ("sts", "datasts", "travelsts"),
    "TripAdvisor": ("tripadvisor", "datatripadvisorv2", "traveltripadvisorv2"),
}
LARGEST_DATA_SET = 5 * 10**6  # bytes, in any file form
SEARCH_DEPTH = 4  # the main file may lie in a home folder, which is too large to walk whole


def data_folders() -> list[Path]:
    """Find `data/` from the project's root, or from a folder of notebooks inside it."""
    return [folder for folder in (Path("data"), Path("..", "data")) if folder.is_dir()]


def data_set_name(path: Path) -> str | None:
    """Return the known data set that a file's name stands for, if there is one."""
    if path.suffix.lower() not in SUFFIXES:
        return None
    # Several are published as `ratings.txt`, in a folder that has their name.
    stem = path.parent.name if path.stem.lower() == "ratings" else path.stem
    spelling = "".join(filter(str.isalnum, stem.lower()))
    for name, spellings in DATA_SETS.items():
        if spelling in spellings:
            return name
    return None


def _named_like_data_sets(folders: list[Path]) -> Iterator[Path]:
    for top in folders:
        for folder, children, files in os.walk(top):
            # The walk goes on only into what is left in `children`.
            children[:] = sorted(child for child in children if not child.startswith("."))
            depth = len(Path(folder).relative_to(top).parts)
            if depth >= SEARCH_DEPTH:
                children.clear()
            paths = [Path(folder, file) for file in sorted(files)]
            yield from filter(data_set_name, paths)


def other_data_sets(main: Path | None) -> dict[str, Path]:
    """Find the known data sets beside the file `main`, beside CPBCF_DATA and in `data/`.

    A file's content decides which data set it is, not its name.
    """
    from_environment = Path(os.environ.get("CPBCF_DATA", "")).expanduser()
    named = [path for path in (main, from_environment) if path and path.is_file()]
    folders = [path.parent for path in named] + data_folders()
    candidates = [*_named_like_data_sets(folders), *named]
    paths: dict[str, Path] = {}
    for path in dict.fromkeys(candidates):
        with suppress(InputError, OSError):
            if path.stat().st_size < LARGEST_DATA_SET:
                name = load_ratings(path).source.name
                paths.setdefault(name, path)
    return {name: paths[name] for name in DATA_SETS if name in paths}


def choose_data(data: str | Path | None) -> Path | None:
    """Return the file `data`, else CPBCF_DATA, else LDOS-CoMoDa in `data/`.

    None means the stand-in.
    """
    named = str(data or os.environ.get("CPBCF_DATA", ""))
    if named == STAND_IN:
        return None
    if not named:
        files = _named_like_data_sets(data_folders())
        return next((path for path in files if data_set_name(path) == "LDOS-CoMoDa"), None)
    path = Path(named).expanduser()
    if not path.is_file():
        source = "`data`" if data else "CPBCF_DATA"
        raise InputError(f"{path}: {no_such_file(path)} Correct {source}, or use '{STAND_IN}'.")
    return path
