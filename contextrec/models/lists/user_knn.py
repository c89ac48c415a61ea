"""User-based nearest neighbours: the people whose choices are most like yours vote for their items."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy import sparse

from ...data.ratings import Ratings
from ...errors import true_or_false, whole_number
from .ranker import Ranker


@dataclass(eq=False, repr=False)
class UserKNN(Ranker):
    """score(i) = Σ cosine(user, v), over those v of the nearest `neighbours` who chose i.

    Anyone who ties with the last of the nearest counts too.
    """

    neighbours: int = 50
    _: KW_ONLY
    liked_only: bool = False

    def _configure(self) -> None:
        whole_number("neighbours", self.neighbours)
        true_or_false(liked_only=self.liked_only)

    def _fit(self, train: Ratings) -> None:
        self._voters = self.choices()

    def scores(self, requests: Ratings) -> np.ndarray:
        histories, voters = self.histories(requests), self._voters
        lengths = np.sqrt(np.outer(histories.sum(axis=1), np.diff(voters.indptr))).clip(min=1)
        cosine = ((voters @ histories.T.toarray(order="C")).T / lengths).round(9)
        cosine[np.arange(len(requests)), requests.user.clip(max=voters.shape[0] - 1)] = 0  # nobody votes for themselves
        if self.neighbours < cosine.shape[1]:
            cosine *= cosine >= np.partition(cosine, -self.neighbours)[:, [-self.neighbours]]
        return (sparse.csr_array(cosine) @ voters).toarray()
