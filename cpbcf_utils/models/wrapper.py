"""What the models that are built on another model share."""

from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError, true_or_false
from .base import Model
from .ibcf import IBCF
from .plugin import as_model


@dataclass(eq=False)
class Wrapper(Model):
    """Brings context to a `base` model, which may be anyone's."""

    base: Any = field(default_factory=IBCF)

    def __post_init__(self) -> None:
        true_or_false(after_viewing=self.after_viewing)
        self._base = as_model(self.base)
        self._answer_like(self._base)

    @property
    def k(self) -> int | None:
        return self._base.k

    @k.setter
    def k(self, k: int | None) -> None:
        self.base.k = self._base.k = k

    def _require_predictions(self) -> None:
        if not self._predicts:
            raise InputError(f"{type(self).__name__} needs a base that predicts ratings, and this one only ranks.")

    def _usable_attributes(self) -> list[int]:
        attributes = enumerate(self.train.attributes)
        return [position for position, attribute in attributes if self.after_viewing or not attribute.after_viewing]
