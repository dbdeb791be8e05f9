"""The public form: the core's, with the checks of a user's numbers and what a file said of them."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..core import forms
from ..core.arrays import Array, numbers
from ..core.blocks import in_pieces
from ..core.errors import MAX_ITEMS, EquateError, blaming, listing, number, one_of
from ..core.results import Columns, Summary
from .covariance_checks import checked_covariance
from .options import OptionError
from .origin import Origin, recorded
from .rows import is_empty, is_extreme, parse_item

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Form(forms.Form):
    """Item parameters on one ability scale. Get one from :func:`read_form` or :func:`calibrate`.

    Attributes
    ----------
    items
        The item ids, in order.
    name
        What messages and summaries call the form.
    extreme
        Items whose estimates are a program's stand-in for infinity. They are never anchors.
    left_out
        The headings of the filled columns of its table that were not read.
    origin
        The calls that made it from files, which a report shows.
    """

    extreme: frozenset[str] = frozenset()
    left_out: tuple[str, ...] = ()
    origin: Origin | None = field(default=None, metadata={"is_provenance": True})

    if not TYPE_CHECKING:  # a type checker would lose their Self
        with_sample = recorded()(forms.Form.with_sample)
        with_population = recorded()(forms.Form.with_population)
        select = recorded()(forms.Form.select)

    @classmethod
    def from_rows(
        cls,
        rows: Iterable[Mapping[str, Any]],
        name: str = "form",
        *,
        D: float | None = None,
        model: str | None = None,
    ) -> Self:
        """Build a form from the rows of an item table, as dictionaries with lower-case keys.

        >>> Form.from_rows([{"item": "Q1", "a": 1.2, "b": 0.5}], D=1.7).items
        ('Q1',)
        """
        rows = list(rows)
        if not 0 < len(rows) <= MAX_ITEMS:
            raise EquateError(f"{name}: a form has 1 to {MAX_ITEMS:,} items, not {len(rows):,}.")
        D = None if D is None else number("D", D, positive=True)
        items, extreme = [], set()
        for place, row in enumerate(rows, start=1):
            if is_empty(row.get("item")):
                raise EquateError(f"{name}: item number {place} has no id in the column 'item'.")
            with blaming(f"{name}, item {row['item']}"):
                items.append(parse_item(row, D, model))
                if is_extreme(row):
                    extreme.add(items[-1].id)
        if D not in (None, 1) and not any(item.layout.model.scaled for item in items):
            raise OptionError(
                f"{name}: D={D:g} would be ignored, as none of its models has a D.", D=()
            )
        return replace(cls.from_items(items, name), extreme=frozenset(extreme))

    def rows(self) -> list[dict[str, Any]]:
        return [
            row | {"extreme": 1} if row["item"] in self.extreme else row for row in super().rows()
        ]

    def columns(self) -> Columns:
        rows = self.rows()
        used = dict.fromkeys(name for row in rows for name in row)
        leading = [name for name in ("item", "model", "scaling", "key", "weight") if name in used]
        rest = sorted(set(used) - set(leading), key=lambda c: (c[-1].isdigit(), c[0], len(c), c))
        usual = {"weight": 1}
        return {name: [row.get(name, usual.get(name)) for row in rows] for name in leading + rest}

    def to_frame(self) -> pd.DataFrame:
        frame = super().to_frame()
        return frame.astype({"key": "Int64"}) if "key" in frame else frame

    def summary(self) -> Summary:
        models = Counter(self.item(id).layout.model.name for id in self.items)
        facts = {
            "items": ", ".join(f"{count} {model}" for model, count in models.items()),
            "covariance": "known" if self.samples else "unknown",
        }
        if self.population:
            facts["population"] = str(self.population)
        if extreme := [id for id in self.items if id in self.extreme]:
            facts["extreme, so never anchors"] = listing(extreme, 30)
        if self.left_out:
            facts["columns left out"] = listing(self.left_out, 30)
        return Summary(f"Form {self.name}", facts, self.columns(), digits=3)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the form as JSON, which keeps the covariance, or as an item table."""
        from .saving import save_form

        save_form(self, path)

    def with_covariance(self, frame: pd.DataFrame) -> Self:
        """The form with this covariance: a square DataFrame labelled ``item:parameter``."""
        with blaming(self.name):
            try:
                rows, columns = ([str(x).strip() for x in axis] for axis in frame.axes)
                matrix = frame.to_numpy(dtype=float)
            except (AttributeError, TypeError, ValueError):
                raise EquateError(
                    "the covariance must be a DataFrame of numbers, labelled item:parameter "
                    "on both axes (read a CSV file with index_col=0)."
                ) from None
            if sorted(rows) != sorted(columns):
                odd = listing(sorted(set(rows) ^ set(columns)))
                raise EquateError(f"the covariance's row and column labels differ: {odd}.")
            order = {label: place for place, label in enumerate(columns)}
            square = matrix[:, [order[label] for label in rows]]
            covariance = checked_covariance(self.labels, self.blocks, [(rows, square)])
        return self.with_errors(covariance)

    def information(self, theta: Any) -> Array:
        """The test information: the sum of P'² / P over every item's categories."""
        theta = numbers("theta", theta)
        total = np.zeros(len(theta))
        for block in in_pieces(self.blocks, len(theta)):
            P, slope = block.curves(theta, 1)
            total += (slope**2 / np.where(P > 0, P, np.inf)).sum(axis=(0, 1))
        return total

    def plot(
        self, ax: Axes | None = None, *, item: str | None = None, show: str = "curves"
    ) -> Axes:
        """Draw the ``"curves"`` or the ``"information"``, of one item or of the whole form."""
        from ..plots.forms import plot_form
        from ..plots.scores import plot_information

        if one_of("show", show, ("curves", "information")) == "curves":
            return plot_form(self, ax, item)
        return plot_information(self if item is None else self.select([item]), ax)
