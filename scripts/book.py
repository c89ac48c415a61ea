"""Build the web book and the slides from the committed outputs and figures/. It runs no notebook and reads no data."""

import argparse
import sys
from pathlib import Path

from slides import slides

from contextrec.data import comoda
from cpbcf_command.book.chapters import CLAIMS, chapter
from cpbcf_command.book.pages import render, section
from cpbcf_command.book.site import write_book
from cpbcf_utils import InputError
from cpbcf_utils.locations import HOME, notebooks

UNNUMBERED = {"07": "reconstruction.csv", "13": CLAIMS}


def build(folder: Path) -> None:
    chapters, tables = [], sorted(HOME.glob("figures/*.csv"))
    for name, path in notebooks().items():
        own = [table for table in tables if table.name[:2] == name[:2] or table.name == UNNUMBERED.get(name[:2])]
        chapters.append(chapter(name, comoda.NAME, name, {file.name: file.read_bytes() for file in [path, *own]}))
    if not (findings := section(render(notebooks()["00_start_here"].read_bytes()), "What we found")):
        raise InputError("00_start_here has no section 'What we found'.")
    extras = {"slides.html": slides(notebooks())}
    folder.mkdir(parents=True, exist_ok=True)
    write_book(folder, chapters, {comoda.NAME: "".join(map(str, findings))}, extras)
    print(f"Open index.html or slides.html in {folder}. Its book.zip holds the whole site.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("site"), help="where it goes (default: site)")
    try:
        build(parser.parse_args().folder)
    except (InputError, OSError) as error:
        sys.exit(f"No book: {error}")
