"""What is known of LDOS-CoMoDa (Košir, Odić, Kunaver, Tkalčič and Tasič, 2011): columns and codebook."""

from .columns import CONTEXT, ITEM_FEATURE, USER_FEATURE, Attribute
from .ratings import Ratings

NAME = "LDOS-CoMoDa"
_EMOTIONS = ["sad", "happy", "scared", "surprised", "angry", "disgusted", "neutral"]
# Codes count from 1. After each label come its other spellings, in the data's description and in the paper.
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
CODEBOOK = tuple(
    Attribute(
        name,
        labels=tuple(entry.split("|")[0] for entry in entries),
        numbers=tuple(range(1, len(entries) + 1)),
        ordered=True,
        describes_choice=name in ("decision", "interaction"),
        aliases={word: at for at, entry in enumerate(entries) for word in (str(at + 1), *entry.split("|"))},
    )
    for name, entries in _SPELLINGS.items()
)
USER_COLUMNS = ["age", "sex", "city", "country"]
ITEM_COLUMNS = ["director", "movieCountry", "movieLanguage", "movieYear", "genre1", "genre2", "genre3"]
ITEM_COLUMNS += ["actor1", "actor2", "actor3", "budget"]
COLUMNS = ["userID", "itemID", "rating", *USER_COLUMNS, *_SPELLINGS, *ITEM_COLUMNS]
ROLES = dict.fromkeys(USER_COLUMNS, USER_FEATURE) | dict.fromkeys(_SPELLINGS, CONTEXT)
ROLES |= dict.fromkeys(ITEM_COLUMNS, ITEM_FEATURE)
FINGERPRINT = "e3209785c7e18f20eb807f699773b066b3a12f73a0a5adfb25dc37421fa2ea9c"


def is_comoda(ratings: Ratings) -> bool:
    """Whether these are the very ratings that the paper used, in whatever file form and row order."""
    same_shape = len(ratings) == 2296 and ratings.attributes == CODEBOOK and ratings.user_ids.dtype.kind == "i"
    return same_shape and ratings.fingerprint == FINGERPRINT
