"""Recognise the public data sets by their content, whatever a file's name and form."""

from . import comoda
from .ratings import Ratings

FINGERPRINTS = {  # by number of rows
    5043: ("DePaulMovie", "f13d6ef57acc72fa795847f352783040c4b3bb7a0a9e0514d9221b1f70291e0c"),
    2534: ("STS", "0ea0895e3b0075e3b51f9c4a06d56ead20e1db6d2972c65b06fd514598e1fc2f"),
    14175: ("TripAdvisor", "260c02ed81b44bcf416db59945d6a922361398cc16eafb34287e2a150d73c01d"),
}


def public_name(ratings: Ratings) -> str | None:
    """Return the name of the public data set that these ratings are, if there is one."""
    if len(ratings) not in FINGERPRINTS:
        return comoda.NAME if comoda.is_comoda(ratings) else None
    name, expected = FINGERPRINTS[len(ratings)]
    return name if ratings.fingerprint == expected else None
