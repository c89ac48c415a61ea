"""The slides of the 90-minute class in docs/teaching.md, cut from the committed notebooks."""

from collections.abc import Iterator
from pathlib import Path

from bs4 import BeautifulSoup

from cpbcf_command.book.chapters import PAGES
from cpbcf_command.book.pages import render, section
from cpbcf_command.book.site import TEMPLATES
from cpbcf_utils import InputError

FIGURE = "img"
EQUATION = "math[display=block]"
TABLE = ".output_html:has(table)"
FIRST_EXERCISE = "p:has(> strong:first-child:-soup-contains('1. '))"
# A slide names a section of the notebook, a CSS selector whose first match there is shown, and
# what to ask the class.
DECK = {
    "01_eda": [
        ("How full is the rating matrix?", FIGURE, "Who made most of the ratings?"),
        ("How full is the rating matrix?", TABLE, "What could be learned from so little?"),
    ],
    "03_ibcf_baseline": [
        ("A toy rating matrix", TABLE, "Which films are alike?"),
        ("Equation 2: similarity", EQUATION, "Work it out for two films of the toy matrix."),
        ("Equation 2: similarity", TABLE, "Which of these similarities would you trust?"),
        ("Equation 3: prediction", EQUATION, "Predict one empty cell of the toy matrix."),
        (
            "Equation 3: prediction",
            FIGURE,
            "Predict what another k will do. Then move the slider in your notebook.",
        ),
        ("Exercises", FIRST_EXERCISE, ""),
    ],
    "02_variance_selection": [
        ("Algorithm 1 on a toy history", TABLE, "Which attribute varies least for u1?"),
        (
            "Algorithm 1 on a toy history",
            EQUATION,
            "Compute it for each attribute. Which rows does the rule keep?",
        ),
        ("Exercises", FIRST_EXERCISE, ""),
    ],
    "04_cpbcf": [
        ("The pipeline", FIGURE, "Where do the two methods differ?"),
        ("A prediction explained", TABLE, "Why should filtering help here?"),
        (
            "One user, from variances to a list",
            FIGURE,
            "Try other users in your notebook. Why are the scores so high?",
        ),
    ],
    "05_evaluation": [
        (
            "Tables 5 and 6 on held-out ratings",
            "img[alt^='MAE and RMSE']",
            "What could explain the gap?",
        ),
    ],
    "07_reading_the_paper": [
        ("4. From in-sample to held-out", FIGURE, "Which step changes the error most, and why?"),
        (
            "4. From in-sample to held-out",
            "img[alt^='The error of one model']",
            "Flip the switches in your notebook.",
        ),
        ("Exercises", FIRST_EXERCISE, ""),
    ],
    "09_beyond_prefiltering": [
        (
            "The leaderboard",
            FIGURE,
            "Which models beat the one that knows only user and item biases?",
        ),
    ],
}


def slides(notebooks: dict[str, Path]) -> bytes:
    """Return the whole deck as one HTML page."""
    deck: list[dict[str, str]] = []
    for name in DECK:
        deck += _cut(name, notebooks[name])
    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    return TEMPLATES.from_string(source).render(slides=deck).encode()


def _cut(name: str, path: Path) -> Iterator[dict[str, str]]:
    page = render(path.read_bytes())
    title = page.h1.get_text() if page.h1 else name
    for heading, selector, question in DECK[name]:
        part = BeautifulSoup(section(page, heading), "html.parser")
        shown = part.select_one(selector)
        if shown is None:
            cause = f"{name} has no section {heading!r} that holds {selector}."
            raise InputError(f"{cause} Correct DECK in {__file__}.")
        yield {
            "page": f"{PAGES}/{name}.html",
            "title": title,
            "heading": heading,
            "shown": str(shown),
            "question": question,
        }
