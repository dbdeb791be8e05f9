"""One item: its values, and where each parameter of its model lies among them."""

from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np

from .arrays import Array, frozen
from .errors import MAX_MAGNITUDE, EquateError
from .models import Model


class Layout:
    """Where each parameter of a model lies in the vector of an item with so many categories."""

    def __init__(self, model: Model, categories: int) -> None:
        self.model, self.categories = model, categories
        self.columns: tuple[str, ...] = ()
        self.slices: dict[str, slice] = {}
        for name, span in model.parameters.items():
            start = len(self.columns)
            self.columns += tuple(name + suffix for suffix in span.suffixes(categories))
            self.slices[name] = slice(start, len(self.columns))
        self.identity = frozen(np.eye(len(self.columns)))
        self.free = frozen(np.vstack([self._free_directions(name) for name in self.slices]))
        """Orthonormal rows that span the moves which the model's constraints allow."""

    def __reduce__(self) -> tuple[Any, ...]:
        return layout_of, (self.model, self.categories)

    def _free_directions(self, name: str) -> Array:
        units = self.identity[self.slices[name]]
        if name not in self.model.centred + self.model.shares:
            return units
        helmert = [units[:k].sum(axis=0) - k * units[k] for k in range(1, len(units))]
        return helmert / np.linalg.norm(helmert, axis=1, keepdims=True)

    def moving(self, names: tuple[str, ...]) -> Array:
        """Which rows of ``free`` move these parameters."""
        rows = np.zeros(len(self.free), dtype=bool)
        for name in names:
            rows |= self.free[:, self.slices[name]].any(axis=1)
        return rows

    def split(self, values: Array) -> dict[str, Array]:
        """Name the parts of an array whose first axis runs over the columns."""
        return {name: values[part] for name, part in self.slices.items()}


@cache
def layout_of(model: Model, categories: int) -> Layout:
    return Layout(model, int(categories))  # the cache takes a numpy integer for the same key


class Item(NamedTuple):
    id: str
    layout: Layout
    values: Array
    scaling: float
    key: int
    weight: int = 1

    def to_row(self) -> dict[str, Any]:
        model = self.layout.model
        row: dict[str, Any] = {"item": self.id, "model": model.name}
        if model.scaled:
            row["scaling"] = self.scaling
        if self.key:
            row["key"] = self.key
        if self.weight != 1:
            row["weight"] = self.weight
        return row | dict(zip(self.layout.columns, self.values.tolist(), strict=True))

    def checked(self) -> Self:
        """Return the item if its values are possible."""
        if not (np.abs(self.values) <= MAX_MAGNITUDE).all():
            column = self.layout.columns[np.argmin(np.abs(self.values) <= MAX_MAGNITUDE)]
            raise EquateError(f"{column} must be a finite number within ±{MAX_MAGNITUDE:g}.")
        if problem := self.layout.model.problem(**self.layout.split(self.values)):
            raise EquateError(f"{problem}.")
        return self
