"""Chapters bound into one site: `index.html`, a folder of pages, and both again in `book.zip`."""

import posixpath
import re
from collections import defaultdict
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from jinja2 import Environment, PackageLoader
from pygments.formatters import HtmlFormatter

from ..batch.store import write_folder, write_whole
from .chapters import PAGES, Chapter

TEMPLATES = Environment(loader=PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True)
TEMPLATES.globals["colours"] = HtmlFormatter().get_style_defs(".highlight")
LINK_TO_FILE = re.compile(r'<a href="(?!\w+:)([^"#]+)(#[^"]*)?"[^>]*>(.*?)</a>', re.DOTALL)


def write_book(folder: Path, chapters: list[Chapter], leads: dict[str, str], extras: dict[str, bytes]) -> None:
    """`leads` is the HTML that opens each part's findings, and `extras` are more files for the top of the site."""
    parts = defaultdict(list)
    for chapter in chapters:
        parts[chapter.part].append(chapter)
    order = [chapter for part in parts.values() for chapter in part]
    top = {"index.html": _page("index.html", order, parts=parts, leads=leads, extras=list(extras))} | extras
    inner = {}
    for previous, chapter, following in zip([None, *order], order, [*order[1:], None]):
        around = {"previous": previous, "chapter": chapter, "following": following}
        inner[chapter.path] = _page(chapter.path, order, parts={chapter.part: parts[chapter.part]}, **around)
        inner |= {f"{PAGES}/{chapter.folder}/{name}": table for name, table in chapter.tables.items()}
    write_folder(folder / PAGES, {name.partition("/")[2]: content for name, content in inner.items()})
    for name, content in (top | {"book.zip": _zipped(top | inner)}).items():
        write_whole(folder / name, content)


def _page(path: str, chapters: list[Chapter], **values: Any) -> bytes:
    def address(target: str) -> str:
        return quote(posixpath.relpath(f"/{target}", posixpath.dirname(f"/{path}")))

    def linked(markup: str, origin: Chapter) -> str:
        """A link to a notebook leads to its page. One to any file that the site lacks becomes plain text."""

        def link(match: re.Match[str]) -> str:
            target = _nearest(posixpath.basename(unquote(match[1])), origin, chapters)
            return f'<a href="{address(target.path)}{match[2] or ""}">{match[3]}</a>' if target else match[3]

        return LINK_TO_FILE.sub(link, markup)

    template = TEMPLATES.get_template("chapter.html" if "chapter" in values else "findings.html")
    return template.render(values, address=address, linked=linked).encode()


def _nearest(file: str, origin: Chapter, chapters: list[Chapter]) -> Chapter | None:
    """That notebook's run on the same data, with the same seed and as many of the same settings as may be."""
    data = Path(origin.folder).parent.parent
    runs = [run for run in chapters if f"{run.notebook}.ipynb" == file and Path(run.folder).parent.parent == data]
    return max(runs, key=lambda run: (run.part == origin.part, len({*run.settings} & {*origin.settings})), default=None)


def _zipped(files: dict[str, bytes]) -> bytes:
    with ZipFile(buffer := BytesIO(), "w") as archive:
        for name, content in files.items():
            entry = ZipInfo(name)  # with a fixed date, so that the same book has the same bytes
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, ZIP_DEFLATED)
    return buffer.getvalue()
