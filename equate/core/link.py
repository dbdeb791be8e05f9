"""Link two forms. The public class, in ``analysis/tables.py``, adds the conversion tables."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ._kernels import inverse
from .arrays import Array
from .errors import EquateError, listing
from .grids import Grid
from .linking.anchors import Anchors
from .linking.methods import DEFAULT_GRID, Method
from .linking.transformation import Transformation
from .population import STANDARD
from .results import Columns, Summary
from .uncertainty import notes_on_constants

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Link(Transformation):
    """The result of :func:`link`: ``theta_old = slope * theta_new + intercept``."""

    matched: Anchors
    estimator: Method
    inverse_of: Self | None = None

    exported = (
        *("slope", "intercept", "se_slope", "se_intercept", "direction", "method", "grid"),
        *("symmetric", "anchors", "excluded", "loss", "misfit", "weights", "settings"),
    )

    @classmethod
    def estimate(cls, anchors: Anchors, method: Method) -> Self:
        slope, intercept, converged = method.estimate(anchors)
        if not converged:
            raise method.refusal(anchors)
        return cls((anchors.new, anchors.old), float(slope), float(intercept), anchors, method)

    @property
    def method(self) -> str:
        return self.estimator.name

    @property
    def grid(self) -> Any:
        """None for a moment method, and for a default grid that follows other populations."""
        grid = self.estimator.keywords().get("grid")
        if self.matched.populations == (STANDARD, STANDARD):
            return grid or (DEFAULT_GRID if self.estimator.uses_curves else None)
        if isinstance(fixed := self.estimator.grid, Grid) and "uniform" not in str(fixed):
            return replace(fixed, text=None).setting  # as text it would follow the population
        return grid

    @property
    def symmetric(self) -> bool:
        return self.estimator.symmetric

    @property
    def anchors(self) -> tuple[str, ...]:
        """The ids, in the new form, of the items that the estimate rests on."""
        return tuple(self.matched.pairs)

    @property
    def excluded(self) -> tuple[str, ...]:
        return tuple(self.matched.excluded)

    @property
    def common(self) -> dict[str, str]:
        """The anchors and the excluded items, from new id to old id."""
        return self.matched.common

    @property
    def common_ids(self) -> tuple[Iterable[str], Iterable[str]]:
        return self.matched.common_ids

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords of the ``link`` call. An inverse has those of the link that it inverts."""
        if self.inverse_of is not None:
            return self.inverse_of.settings
        keywords = self.estimator.keywords() | ({"grid": self.grid} if self.grid else {})
        return keywords | {"anchors": self.common, "exclude": list(self.excluded)}

    @cached_property
    def jacobians(self) -> list[Array]:
        if (original := self.inverse_of) is None:
            return self.estimator.jacobians(self.matched, self.slope, self.intercept)
        in_constants = inverse(original.slope, original.intercept).jacobian
        return [in_constants @ jacobian for jacobian in reversed(original.jacobians)]

    @cached_property
    def loss(self) -> float:
        """The criterion at its minimum. For a moment method, the default Haebara criterion."""
        return float(self.loss_at(self.slope, self.intercept)) if self.anchors else np.nan

    def loss_at(self, slope: Any, intercept: Any) -> Array:
        """The criterion at other constants. Arrays broadcast against each other."""
        slope, intercept = np.broadcast_arrays(np.asarray(slope, dtype=float), intercept)
        if not (self.anchors and ((slope > 0) & np.isfinite(slope + intercept)).all()):
            raise EquateError("The loss needs anchors, positive slopes and finite intercepts.")
        if self.inverse_of is not None:
            return self.inverse_of.loss_at(*inverse(slope, intercept).constants)
        criterion, S, I = self.estimator.criterion(self.matched), slope.ravel(), intercept.ravel()
        runs = self.matched.batches(slope.size, len(criterion.directions[0].grid.points))
        values = [criterion.value(S[run], I[run]) for run in runs]
        return np.concatenate(values).reshape(slope.shape)

    @property
    def misfit(self) -> dict[str, float]:
        """Each anchor's root mean square difference in category probability over the grid."""
        each = self.matched.misfit(self.slope, self.intercept, self.estimator.grid_of(self.matched))
        return dict(zip(self.anchors, each.tolist(), strict=True))

    @property
    def weights(self) -> dict[str, float]:
        """How much each anchor counts under ``loss=``. Without one, all count fully."""
        link, each = self.inverse_of or self, np.ones(len(self.anchors))
        if not self.estimator.loss.is_linear:
            each = self.estimator.criterion(link.matched).weights(link.slope, link.intercept)
        return dict(zip(self.anchors, each.tolist(), strict=True))

    def inverse(self) -> Self:
        """The same line solved for the other ability, with its standard errors.

        Unless the link is symmetric, this differs from linking the forms the other way round.
        """
        if self.inverse_of is not None:
            return self.inverse_of
        slope, intercept = inverse(self.slope, self.intercept).constants
        swapped = self.matched.swapped()
        return type(self)(self.forms[::-1], slope, intercept, swapped, self.estimator, self)

    @property
    def notes(self) -> list[str]:
        return [*self.matched.notes, *super().notes]

    def columns(self) -> Columns:
        names = ("method", "slope", "intercept", "se_slope", "se_intercept", "loss", "symmetric")
        row = {name: [getattr(self, name)] for name in names}
        grid = str(self.estimator.grid or DEFAULT_GRID) if self.estimator.uses_curves else None
        return row | {"grid": [grid], "anchors": [len(self.anchors)]}

    def summary(self) -> Summary:
        facts = self.constants_in_words() | {
            "method": str(self.estimator) + (", then inverted" if self.inverse_of else ""),
            "loss": f"{self.loss:.8f}" + ("" if self.estimator.uses_curves else " (haebara's)"),
            "anchors": str(len(self.anchors)),
        }
        if self.matched.fixes_slope and self.slope == 1:
            facts["slope"] = "1 (fixed by the Rasch model)"
        if self.excluded:
            facts["excluded"] = listing(self.excluded, most=50)
        table: dict[str, Any] = {"anchor": self.anchors}
        if any(id != old_id for id, old_id in self.matched.pairs.items()):
            table["in the old form"] = list(self.matched.pairs.values())
        table["misfit"] = list(self.misfit.values())
        if not self.estimator.loss.is_linear:
            table["weight"] = list(self.weights.values())
        notes = [*self.notes, *notes_on_constants(self.forms)]
        return Summary(f"Link {self.direction}", facts, table if self.anchors else {}, notes)

    def plot(self, ax: Axes | None = None, *, item: str | None = None) -> Axes:
        """Draw the anchors' curves in both forms, or one anchor's, on the old scale."""
        from ..plots.linking import plot_link

        return plot_link(self, ax, item)
