"""User-based neighbours: the people whose choices are most like yours vote for their items."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy import sparse

from ...data.ratings import Ratings
from ...errors import whole_number
from ..answers import Abilities
from .ranker import Ranker


@dataclass(eq=False, repr=False)
class UserKNN(Ranker):
    """Ranks by score(i) = Σ cosine(user, v), over those of the nearest users v who chose i.

    Args:
        neighbours: How many users vote. Anyone who ties with the last of them votes too.
        liked_only: Learn only from the items that users liked, not from all that they rated.
    """

    neighbours: int = 50
    _: KW_ONLY
    liked_only: bool = False

    def abilities(self) -> Abilities:
        whole_number("neighbours", self.neighbours)
        return super().abilities()

    def _fit(self, train: Ratings) -> None:
        self._voters = self.choices()

    def scores(self, requests: Ratings) -> np.ndarray:
        histories = self.histories(requests)
        voters = self._voters.shape[0]
        shared_items = (self._voters @ histories.T.toarray(order="C")).T
        sizes = np.outer(histories.sum(axis=1), np.diff(self._voters.indptr))
        cosine = (shared_items / np.sqrt(sizes).clip(min=1)).round(9)
        themselves = requests.user.clip(max=voters - 1)
        cosine[np.arange(len(requests)), themselves] = 0
        if self.neighbours < voters:
            last_place = np.partition(cosine, -self.neighbours)[:, [-self.neighbours]]
            cosine *= cosine >= last_place
        return (sparse.csr_array(cosine) @ self._voters).toarray()
