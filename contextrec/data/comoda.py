"""The columns and the codebook of LDOS-CoMoDa.

The data set is by Košir, Odić, Kunaver, Tkalčič and Tasič (2011).
"""

from .columns import CONTEXT, ITEM_FEATURE, USER_FEATURE, Attribute
from .ratings import Ratings

NAME = "LDOS-CoMoDa"
_EMOTIONS = ["sad", "happy", "scared", "surprised", "angry", "disgusted", "neutral"]
# Codes count from 1. After each label come the other spellings that are in use.
_SPELLINGS = {
    "time": ["morning", "afternoon", "evening", "night"],
    "daytype": ["working day", "weekend", "holiday"],
    "season": ["spring", "summer", "autumn", "winter"],
    "location": ["home", "public place", "friend's house"],
    "weather": ["sunny|sunny / clear|sunny/clear|clear", "rainy", "stormy", "snowy", "cloudy"],
    "social": [
        "alone",
        "partner|my partner",
        "friends",
        "colleagues",
        "parents",
        "public",
        "family|my family",
    ],
    "endEmo": _EMOTIONS,
    "dominantEmo": _EMOTIONS,
    "mood": ["positive", "neutral", "negative"],
    "physical": ["healthy", "ill"],
    "decision": [
        "own choice|user decided which movie to watch|user's choice|user decided",
        "given|user was given a movie|given by other",
    ],
    "interaction": [
        "first|first interaction with a movie|first interaction",
        "n-th|n-th interaction with a movie|n-th interaction",
    ],
}


def _attribute(name: str, entries: list[str]) -> Attribute:
    labels = []
    aliases = {}
    for position, entry in enumerate(entries):
        spellings = entry.split("|")
        labels.append(spellings[0])
        code = str(position + 1)
        for alias in [code, *spellings]:
            aliases[alias] = position
    return Attribute(
        name,
        labels=tuple(labels),
        numbers=tuple(range(1, len(labels) + 1)),
        ordered=True,
        describes_choice=name in ("decision", "interaction"),
        aliases=aliases,
    )


CODEBOOK = tuple(_attribute(name, entries) for name, entries in _SPELLINGS.items())
USER_COLUMNS = ["age", "sex", "city", "country"]
ITEM_COLUMNS = [
    "director",
    "movieCountry",
    "movieLanguage",
    "movieYear",
    "genre1",
    "genre2",
    "genre3",
    "actor1",
    "actor2",
    "actor3",
    "budget",
]
COLUMNS = ["userID", "itemID", "rating", *USER_COLUMNS, *_SPELLINGS, *ITEM_COLUMNS]
ROLES = {
    **dict.fromkeys(USER_COLUMNS, USER_FEATURE),
    **dict.fromkeys(_SPELLINGS, CONTEXT),
    **dict.fromkeys(ITEM_COLUMNS, ITEM_FEATURE),
}
ROWS = 2296
FINGERPRINT = "e3209785c7e18f20eb807f699773b066b3a12f73a0a5adfb25dc37421fa2ea9c"


def is_comoda(ratings: Ratings) -> bool:
    """Say whether these are LDOS-CoMoDa's very ratings, in whatever file form and row order."""
    if len(ratings) != ROWS or ratings.attributes != CODEBOOK:
        return False
    has_integer_ids = ratings.user_ids.dtype.kind == "i"
    return has_integer_ids and ratings.fingerprint == FINGERPRINT
