"""What Baker's (1993) gradient does to a link of nominal items."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .analysis.two_forms import link
from .core.arrays import Array, numbers
from .core.errors import EquateError, listing, one_of
from .core.forms import Form
from .core.link import Link
from .core.linking.criterion import Criterion
from .core.results import Columns, Result, Summary
from .examples import simulated_pair

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CONSTRAINTS = ("sum", "first", "key")
# Half a point decides how a raw score is rounded.
MATERIAL = 0.5
_TRUE_SLOPE, _TRUE_INTERCEPT = 1.15, 0.3
_EXAMINEES = np.linspace(-2, 2, 41)


@cache
def _formulas() -> Callable[..., list[Array]]:
    """Baker's dP/dS and dP/dI, compiled from the formulas as they are printed."""
    import sympy as sp

    from .symbolic.kim_hanson import BAKER_42, BAKER_43, NRM

    P, a, k, *scalars = NRM.symbols("P* a* k theta S I")
    return sp.lambdify([P[k], a[k], *scalars], [BAKER_42.sides[1], BAKER_43.sides[1]], cse=True)


class Run(NamedTuple):
    """A quasi-Newton search: its ``(steps + 1, 2)`` slopes and intercepts, and how it ended."""

    path: Array
    converged: bool
    message: str

    @property
    def end(self) -> tuple[float, float]:
        return float(self.path[-1, 0]), float(self.path[-1, 1])


@dataclass(frozen=True, eq=False, repr=False)
class Experiment(Result):
    """One loss, searched with the right gradient and with Baker's. See :func:`experiment`."""

    link: Link
    start: tuple[float, float]

    exported = ("start",)

    @cached_property
    def _criterion(self) -> Criterion:
        return self.link.estimator.criterion(self.link.matched)

    def gradient(self, slope: Any, intercept: Any) -> Array:
        """dF/dS and dF/dI along the first axis. Arrays of constants broadcast."""
        return np.array(self._criterion.terms(*np.broadcast_arrays(slope, intercept)).gradient)

    def baker_gradient(self, slope: Any, intercept: Any) -> Array:
        """The same with Baker's derivatives of the probabilities."""
        anchors, grid = self.link.matched, self._criterion.directions[0].grid
        S, I = (part[..., None] for part in np.broadcast_arrays(slope, intercept))
        wide_S, wide_I = S[..., None, None], I[..., None, None]
        total, curves = np.zeros((2, *S.shape[:-1])), 0
        for new, old in zip(anchors.new_blocks, anchors.old_blocks, strict=True):
            (P,), (target,) = new.curves((grid.points - I) / S), old.curves(grid.points)
            starred = new.values[new.layout.slices["a"], :, None] / wide_S
            changes = np.array(_formulas()(P, starred, grid.points, wide_S, wide_I))
            total += ((P - target) * changes).sum(axis=(-3, -2)) @ grid.weights
            curves += new.categories * len(new)
        return 2 * total / curves

    @property
    def minimum(self) -> tuple[float, float]:
        return self.link.slope, self.link.intercept

    @cached_property
    def zero(self) -> tuple[float, float] | None:
        """Where Baker's gradient vanishes, or None if no such point is found near the minimum."""
        from scipy.optimize import root

        found = root(lambda x: self.baker_gradient(*x), self.minimum, tol=1e-10)
        slope, intercept = found.x.tolist()
        shift = abs(intercept - self.link.intercept) / self.link.matched.populations[1].sd
        # Far out every curve is flat, and any gradient vanishes.
        near = 0.2 < slope / self.link.slope < 5 and shift < 3
        return (slope, intercept) if near and np.abs(found.fun).max() < 1e-10 else None

    def _search(self, gradient: Callable[..., Array]) -> Run:
        from scipy.optimize import minimize

        path = [np.array(self.start)]
        found = minimize(
            lambda x: float(self._criterion.value(*x)) if x[0] > 0 else 1.0,
            self.start,
            jac=lambda x: gradient(*x),
            method="BFGS",
            callback=path.append,
            options={"gtol": 1e-8},
        )
        return Run(np.array(path), bool(found.success), found.message)

    @cached_property
    def right_run(self) -> Run:
        return self._search(self.gradient)

    @cached_property
    def baker_run(self) -> Run:
        return self._search(self.baker_gradient)

    def score_error(self, slope: float, intercept: float) -> float:
        """The most that these constants move an equated true score, within 2 SDs of the mean."""
        theta = self.link.matched.populations[0].abilities(_EXAMINEES)
        wrong, right = (
            self.link.old.expected_score(S * theta + I)
            for S, I in ((slope, intercept), self.minimum)
        )
        return float(np.abs(wrong - right).max())

    def columns(self) -> Columns:
        points = {
            "minimum of the loss": self.minimum,
            "BFGS, right gradient": self.right_run.end,
            "BFGS, Baker's gradient": self.baker_run.end,
        } | ({"zero of Baker's gradient": self.zero} if self.zero else {})
        slopes, intercepts = zip(*points.values(), strict=True)
        return {"point": list(points), "slope": slopes, "intercept": intercepts}

    def summary(self) -> Summary:
        runs = {"right gradient": self.right_run, "Baker's gradient": self.baker_run}
        facts = {name: "converged" if run.converged else "stalled" for name, run in runs.items()}
        notes = [] if self.zero else ["Baker's gradient has no zero near the minimum."]
        return Summary(f"Baker's experiment, {self.link.direction}", facts, self.columns(), notes)

    def plot(self, ax: Axes | None = None, *, zoom: bool = False, fields: bool = False) -> Axes:
        """Draw both paths on the loss, or with ``zoom`` their ends; ``fields`` adds arrows."""
        from .plots.baker import plot_experiment

        return plot_experiment(self, ax, zoom, fields)


def experiment(new: Form, *, to: Form, start: Any = (1.0, 0.0), grid: Any = None) -> Experiment:
    """Repeat Kim and Hanson's experiment on two forms with nominal anchors.

    Parameters
    ----------
    start
        The slope and intercept from which both searches set out.
    grid
        As for :func:`equate.link`. The default is the paper's.

    Examples
    --------
    >>> new, old = simulated_estimates(error=0.2, rng=1)
    >>> result = experiment(new, to=old)
    >>> result.right_run.converged, result.baker_run.converged
    (True, False)
    """
    point = numbers("start", start).tolist()
    if len(point) != 2 or not 1e-3 <= point[0] <= 1e3:
        raise EquateError("start must be a slope from 0.001 to 1000, and an intercept.")
    fitted = link(new, to=to, preset="kim-hanson", grid=grid, check_anchors=False)
    for block in fitted.matched.new_blocks:
        if block.model.name != "nrm":
            raise EquateError(
                f"{new.name}: Baker's gradient is for nominal items, and the anchors "
                f"{listing(new.ids(block))} are {block.model}."
            )
    return Experiment(fitted, (point[0], point[1]))


def constrained(form: Form, constraint: str) -> Form:
    """The same nominal curves under another identifying constraint.

    The slopes and the intercepts of each item ``"sum"`` to zero, or are zero for its ``"first"``
    option or for its ``"key"``.
    """
    one_of("constraint", constraint, CONSTRAINTS)
    if constraint == "key":
        form.require_keys(form.blocks)
    parameters = form.parameters.copy()
    for block in form.blocks:
        for name in block.model.centred:
            part = block.layout.slices[name]
            values = block.values[part]
            # Counting from the end skips a latent category.
            option = (block.key if constraint == "key" else 1) - 1 - block.categories
            origin = values.mean(0) if constraint == "sum" else values[option, range(len(block))]
            parameters[block.slots[part]] = values - origin
    return form.with_parameters(parameters)


def simulated_estimates(
    anchors: int = 10,
    categories: int = 4,
    error: float = 0.1,
    constraint: str = "sum",
    *,
    rng: Any = 0,
) -> tuple[Form, Form]:
    """A simulated new and old form of 40 nominal items, whose true link is S = 1.15, I = 0.3.

    Every parameter has independent normal error of standard deviation ``error``.
    """
    if not 0 <= error <= 10:
        raise EquateError(f"error must be a standard deviation from 0 to 10, not {error!r}.")
    rng = np.random.default_rng(rng)
    constants: dict[str, Any] = {"slope": _TRUE_SLOPE, "intercept": _TRUE_INTERCEPT}
    truth = simulated_pair("nrm", 40, anchors, categories=categories, rng=rng, **constants)
    new, old = (form.with_parameters(rng.normal(form.parameters, error)) for form in truth)
    return constrained(new, constraint), constrained(old, constraint)


@dataclass(frozen=True, eq=False, repr=False)
class Search(Result):
    """How wrong Baker's gradient makes a link, by condition. See :func:`search`.

    Attributes
    ----------
    conditions
        The number of anchors and of categories, the error and the constraint.
    errors
        ``(conditions, replications, 4)``: score points between the minimum and the end of BFGS
        with the right gradient, its end with Baker's, the zero of Baker's (infinite if there is
        none) and, for scale, the true link.
    """

    conditions: tuple[tuple[int, int, float, str], ...]
    errors: Array

    def columns(self) -> Columns:
        names = ("anchors", "categories", "error", "constraint")
        right, stalled, zero, truth = self.errors.transpose(2, 0, 1)
        return dict(zip(names, zip(*self.conditions, strict=True), strict=True)) | {
            "right_worst": right.max(axis=1),
            "bfgs_median": np.median(stalled, axis=1),
            "bfgs_worst": stalled.max(axis=1),
            "bfgs_material": (stalled > MATERIAL).mean(axis=1),
            "zero_median": np.median(zero, axis=1),
            "zero_material": (zero > MATERIAL).mean(axis=1),
            "truth_median": np.median(truth, axis=1),
        }

    def summary(self) -> Summary:
        facts = {
            "tests": f"{self.errors.shape[1]} simulated pairs of 40 items for each condition",
            "unit": "points of equated true score, at most, for abilities within ±2",
            "material": f"the share of tests that are off by more than {MATERIAL} points",
        }
        return Summary("Baker's gradient on simulated tests", facts, self.columns(), digits=2)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each test's error where BFGS with Baker's gradient ends."""
        from .plots.baker import plot_search

        return plot_search(self.conditions, self.errors[..., 1], MATERIAL, ax)


def search(
    anchors: Sequence[int] = (5, 20),
    categories: Sequence[int] = (2, 5),
    errors: Sequence[float] = (0.1, 0.3),
    constraints: Sequence[str] = CONSTRAINTS,
    *,
    replications: int = 20,
    rng: Any = 0,
) -> Search:
    """Run the experiment on :func:`simulated_estimates` for every combination of conditions.

    Every condition uses the same seeds, so the constraints are compared on the same curves.
    """
    conditions = tuple(product(anchors, categories, errors, constraints))
    if not conditions or replications < 1:
        raise EquateError("A search needs at least one condition and one replication.")
    seeds = np.random.default_rng(rng).integers(2**32, size=replications)
    found = []
    for condition, seed in product(conditions, seeds):
        new, old = simulated_estimates(*condition, rng=seed)
        trial = experiment(new, to=old)
        points = (
            trial.right_run.end,
            trial.baker_run.end,
            trial.zero,
            (_TRUE_SLOPE, _TRUE_INTERCEPT),
        )
        found.append([trial.score_error(*point) if point else np.inf for point in points])
    return Search(conditions, np.reshape(found, (len(conditions), replications, -1)))
