"""The linking methods. Each is one object, which also holds its settings."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from .._kernels import LeastSquares, MeanMean, MeanShift, MeanSigma
from ..arrays import Array
from ..errors import MAX_MAGNITUDE, EquateError, one_of
from ..grids import Grid, as_grid
from .anchors import Anchors
from .criterion import Criterion, Haebara, StockingLord
from .moments import Moments, require_mean_slopes, require_thresholds
from .solver import Estimate, minimise

DEFAULT_GRID = "normal:-4:4:41"
# A preset is a one-way criterion on its grid.
PRESETS = {"kim-hanson": "uniform:-3:3:25", "plink": "uniform:-4:4:40", "equateirt": "hermite:30"}


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    """A moment method keeps the default grid and criterion, to report its loss and misfit."""

    name: str
    description: str
    failure: str
    require: Callable[[Anchors], None] | None = None
    """Refuses anchors that the method cannot use."""
    criterion_class: type[Criterion] = Haebara
    grid: str | Grid | None = None
    """As the user gave it. None follows each form's population."""
    symmetric: bool = True
    uses_curves: bool = False
    loss: Any = LeastSquares

    def criterion(self, anchors: Anchors) -> Criterion:
        if self.require:
            self.require(anchors)
        grids = [self.grid_of(anchors), *([self.grid_of(anchors, "new")] if self.symmetric else [])]
        return self.criterion_class(anchors, grids, self.loss)

    def grid_of(self, anchors: Anchors, scale: Literal["new", "old"] = "old") -> Grid:
        """The abilities on one form's scale."""
        new, old = anchors.populations
        own, other = (old, new) if scale == "old" else (new, old)
        if self.grid is None:
            return own.grid(DEFAULT_GRID)
        # A grid that is meant for one form's scale is carried over to the other's.
        for group in (own, other):
            if (grid := as_grid(self.grid, group.mean, group.sd)).reaches(group.mean, group.sd):
                stretch = own.sd / group.sd
                return grid.moved(stretch, own.mean - stretch * group.mean)
        raise EquateError(
            f"The grid {grid} lies outside the abilities of {anchors.old.name} ({old}). "
            "Give a grid in the units of that scale, or none."
        )

    @abstractmethod
    def estimate(self, anchors: Anchors, shape: tuple[int, ...] = ()) -> Estimate:
        """The constants of one link, or of a batch of this ``shape``."""

    @abstractmethod
    def jacobians(self, anchors: Anchors, slope: float, intercept: float) -> list[Array]:
        """The constants' derivatives in the new and the old form: each (2, parameters)."""

    def refusal(self, anchors: Anchors) -> EquateError:
        return EquateError(f"The link from {anchors.new.name} to {anchors.old.name} {self.failure}")

    def keywords(self) -> dict[str, Any]:
        """What to pass to ``link`` to get this method again."""
        return {"method": self.name}

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, kw_only=True)
class CurveMethod(Method):
    uses_curves: bool = True
    failure: str = (
        "did not converge: no positive slope and finite intercept match the anchors' curves. "
        "Check that the scales run the same way, and that the curves vary over the grid."
    )

    def estimate(self, anchors: Anchors, shape: tuple[int, ...] = ()) -> Estimate:
        return minimise(self.criterion(anchors), shape)

    def jacobians(self, anchors: Anchors, slope: float, intercept: float) -> list[Array]:
        return self.criterion(anchors).jacobians(slope, intercept)

    def keywords(self) -> dict[str, Any]:
        grid = self.grid and as_grid(self.grid).setting
        loss = {"loss": self.loss.setting} if self.loss.setting else {}
        return {"method": self.name, "grid": grid, "symmetric": self.symmetric} | loss

    def __str__(self) -> str:
        way = "symmetric" if self.symmetric else "one way"
        loss = f", loss {self.loss.setting}" if self.loss.setting else ""
        return f"{self.name}, {way}, on {self.grid or DEFAULT_GRID}{loss}"


@dataclass(frozen=True, kw_only=True)
class MomentMethod(Method):
    kernels: Any
    require: Callable[[Anchors], None]

    @np.errstate(all="ignore")  # a division by zero is reported as not converged
    def estimate(self, anchors: Anchors, shape: tuple[int, ...] = ()) -> Estimate:
        self.require(anchors)
        new, old = (Moments(*side) for side in anchors.sides)
        kernels = MeanShift if anchors.fixes_slope else self.kernels
        slope, intercept = kernels.constants(*new.values, *old.values)
        in_range = (slope > 1 / MAX_MAGNITUDE) & (np.maximum(slope, abs(intercept)) < MAX_MAGNITUDE)
        return Estimate(slope * np.ones(shape), intercept, in_range)

    def jacobians(self, anchors: Anchors, slope: float, intercept: float) -> list[Array]:
        new, old = (Moments(*side) for side in anchors.sides)
        kernels = MeanShift if anchors.fixes_slope else self.kernels
        in_new, in_old = kernels.jacobians(*new.values, *old.values)
        return [in_new @ new.jacobian(), in_old @ old.jacobian()]


@dataclass(frozen=True, kw_only=True)
class GivenConstants(Method):
    """Constants that are known without error, such as (1, 0) for forms on one scale."""

    constants: tuple[float, float]
    name: str = "given constants"
    description: str = "constants that were given, and not estimated"
    failure: str = "needs a positive slope."

    def estimate(self, anchors: Anchors, shape: tuple[int, ...] = ()) -> Estimate:
        slope, intercept = (np.full(shape, constant) for constant in self.constants)
        return Estimate(slope, intercept, slope > 0)

    def jacobians(self, anchors: Anchors, slope: float, intercept: float) -> list[Array]:
        return [np.zeros((2, len(form.parameters))) for form, _ in anchors.sides]

    def keywords(self) -> dict[str, Any]:
        return {"constants": self.constants}


HAEBARA = CurveMethod(
    name="haebara",
    description="Haebara's method, which matches the curves of every observed category",
)
STOCKING_LORD = CurveMethod(
    name="stocking-lord",
    description="Stocking and Lord's method, which matches the test characteristic curves",
    require=Anchors.require_keys,
    criterion_class=StockingLord,
)
MEAN_MEAN = MomentMethod(
    name="mean-mean",
    description="the mean/mean method, which matches the mean slopes and the mean thresholds",
    failure="has no mean-mean slope: the mean slopes are near zero or differ in sign.",
    require=require_mean_slopes,
    kernels=MeanMean,
)
MEAN_SIGMA = MomentMethod(
    name="mean-sigma",
    description="the mean/sigma method, which matches the thresholds' means and spreads",
    failure="has no mean-sigma slope: it needs two or more thresholds that differ.",
    require=require_thresholds,
    kernels=MeanSigma,
)
METHODS: dict[str, Method] = {m.name: m for m in (HAEBARA, STOCKING_LORD, MEAN_MEAN, MEAN_SIGMA)}


def choose_method(name: str, grid: Any = None, symmetric: Any = None, preset: Any = None) -> Method:
    """The method that the keywords of ``link`` describe."""
    method = METHODS[one_of("method", name, METHODS)]
    given = [key for key, value in (("grid", grid), ("symmetric", symmetric)) if value is not None]
    if given and not method.uses_curves:
        raise EquateError(f"{name} compares no curves, so it would ignore {' and '.join(given)}.")
    if not isinstance(symmetric, bool | np.bool_ | None):
        raise EquateError(f"symmetric must be True or False, not {symmetric!r}.")
    usual: Any = None
    if preset is not None:  # its points and weights are the program's, whatever the population
        usual = as_grid(PRESETS[one_of("preset", str(preset).lower(), PRESETS)])
    if not method.uses_curves or (not given and preset is None):
        return method  # the presets' programs share our moment methods
    if grid is not None:
        parsed = as_grid(grid)
        usual = parsed.text if isinstance(grid, str) else parsed
    symmetric = preset is None if symmetric is None else bool(symmetric)
    return replace(method, grid=usual, symmetric=symmetric)
