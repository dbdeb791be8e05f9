"""Link a connected set of forms at once, by one criterion over all their common items."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from ...core._kernels import Relative, composition, inverse, relative
from ...core.arrays import Array
from ...core.errors import EquateError, listing, one_of
from ...core.forms import Form
from ...core.linking.criterion import Criterion, Haebara
from ...core.linking.methods import METHODS, Method, choose_method
from ...core.linking.solver import minimise
from ..pairing import refuse_mispairing
from ..two_forms import with_loss
from .joint_errors import JointErrors
from .network import (
    LinkedForms,
    Placement,
    anchors_between,
    excluded_ids,
    gathered,
    names_of,
    shared_ids,
)
from .walk import walk

MAX_PAIRS = 10_000
_MOST_STEPS = 200
_TOLERANCE = 1e-5


class _Pair(NamedTuple):
    """Two forms with common items. A point is ``(S, I)`` of every form, in one vector."""

    new: int
    old: int
    criterion: Criterion

    @property
    def slots(self) -> list[int]:
        return [2 * self.new, 2 * self.new + 1, 2 * self.old, 2 * self.old + 1]

    @property
    def weight(self) -> float:
        """What makes the criterion grow in proportion to the number of anchors."""
        is_mean = isinstance(self.criterion, Haebara)  # Stocking and Lord's squares a sum
        return self.criterion.curve_count if is_mean else 1 / len(self.criterion.anchors)

    def link_at(self, point: Array) -> Relative:
        """The pair's own constants, and their derivatives in its four slots."""
        return Relative(*map(np.array, relative(*point[self.slots].tolist())))


def link_forms(
    forms: Sequence[Form],
    *,
    to: Form,
    method: str = "haebara",
    grid: Any = None,
    symmetric: bool | None = None,
    preset: str | None = None,
    loss: Any = None,
    exclude: Any = None,
    check_anchors: bool = True,
) -> LinkedForms:
    """Put every form on the scale of ``to`` by minimising the sum of all the pairs' criteria.

    Items with equal ids are the anchors, and they must connect every form to the base. A pair
    weighs in proportion to its common items. The options are those of :func:`link`, with
    ``"haebara"`` or ``"stocking-lord"`` as the method. A one-way criterion runs towards the base.

    Examples
    --------
    >>> import equate as eq
    >>> middle, base = eq.examples.simulated_pair(slope=1.5)
    >>> eq.link_forms([middle.rescaled(0.5, 0), middle], to=base).slope.round(4)
    array([3. , 1.5, 1. ])
    """
    one_of("method", method, [name for name, known in METHODS.items() if known.uses_curves])
    estimator = with_loss(choose_method(method, grid, symmetric, preset), loss)
    forms, base = gathered(forms, to)
    exclude = excluded_ids(forms, exclude)
    pairs = _pairs(forms, base, estimator, exclude)
    if check_anchors:
        for pair in pairs:
            refuse_mispairing(pair.criterion.anchors)
    start, free = _start(pairs, len(forms), base, estimator)
    point, hessian = _minimise(pairs, start, free)

    # By the implicit function theorem. The sources are the criterion's gradient.
    errors = JointErrors(forms, -free @ np.linalg.solve(hessian, free.T))
    for pair in pairs:
        constants, jacobian, _ = pair.link_at(point)
        in_forms = pair.criterion.cross_derivatives(*constants)
        for place, in_form in zip((pair.new, pair.old), in_forms, strict=True):
            errors.add(place, pair.slots, pair.weight * jacobian.T @ in_form)
    ids, placements, depends_on = shared_ids(forms), [], _depends_on(pairs, len(forms), base)
    settings = {"linking": "joint", **estimator.keywords(), "exclude": exclude}
    for place, (S, I) in enumerate(point.reshape(-1, 2).tolist()):
        involved, anchors = tuple(forms[k] for k in depends_on[place]), (ids[place], ids[base])
        placements.append(Placement(involved, S, I, depends_on[place], errors, anchors, settings))
    count = "1 pair" if len(pairs) == 1 else f"{len(pairs)} pairs"
    return LinkedForms(tuple(placements), f"{estimator}, over {count} of forms at once")


def _pairs(forms: list[Form], base: int, estimator: Method, exclude: list[str]) -> list[_Pair]:
    ids = [set(form.items).difference(exclude) for form in forms]
    edges = [(a, b) for a, b in combinations(range(len(ids)), 2) if not ids[a].isdisjoint(ids[b])]
    if len(edges) > MAX_PAIRS:
        raise EquateError(
            f"{len(edges):,} pairs of forms have common items, and the limit is {MAX_PAIRS:,}. "
            "Use chain or chain_links."
        )
    distances = {base: 0} | {step.far: step.depth for step in walk(edges, base)}
    if apart := [name for k, name in enumerate(names_of(forms)) if k not in distances]:
        raise EquateError(
            f"No common items connect {listing(apart)} to {forms[base].name}, directly or through "
            "other forms. Give common items the same id."
        )
    pairs = []
    for edge in edges:
        old, new = sorted(edge, key=distances.__getitem__)
        matched = anchors_between(forms[new], forms[old], exclude)
        pairs.append(_Pair(new, old, estimator.criterion(matched)))
    return pairs


def _depends_on(pairs: Sequence[_Pair], count: int, base: int) -> dict[int, tuple[int, ...]]:
    """For each form: itself, those that it reaches without passing the base, and the base."""
    edges = [(pair.new, pair.old) for pair in pairs if base not in (pair.new, pair.old)]
    found: dict[int, tuple[int, ...]] = {base: (base,)}
    for first in range(count):
        if first not in found:
            branch = sorted([first, *(step.far for step in walk(edges, first))])
            for place in branch:
                nearest_first = np.argsort(np.abs(np.subtract(branch, place)), kind="stable")
                found[place] = (*np.take(branch, nearest_first).tolist(), base)
    return found


def _start(pairs: list[_Pair], count: int, base: int, estimator: Method) -> tuple[Array, Array]:
    """The chain along the best-anchored pairs, and the directions in which it may move.

    A unit move is as long as the form's slope, so that the search is the same on every scale.
    Rasch anchors give two forms one slope. Such pairs come first, so the start respects them all.
    """
    ranked = sorted(
        pairs, key=lambda p: (not p.criterion.anchors.fixes_slope, -len(p.criterion.anchors))
    )
    found, slope_of = {base: (1.0, 0.0)}, np.arange(count)
    for edge, near, far, _ in walk([(pair.new, pair.old) for pair in ranked], base, in_order=True):
        criterion = ranked[edge].criterion
        S, I, converged = minimise(criterion)
        if not converged:
            raise estimator.refusal(criterion.anchors)
        if far != ranked[edge].new:
            S, I = inverse(S, I).constants
        found[far] = composition(S, I, *found[near]).constants
        if criterion.anchors.fixes_slope:
            slope_of[far] = slope_of[near]
    unknowns = np.column_stack([slope_of, count + np.arange(count)]).ravel()
    free = unknowns[:, None] == np.setdiff1d(unknowns, [base, count + base])
    start = np.ravel([found[place] for place in range(count)])
    return start, free * start[::2].repeat(2)[:, None]


class _Sum(NamedTuple):
    loss: float
    gradient: Array
    hessian: Array


def _sum(pairs: Sequence[_Pair], point: Array, free: Array) -> _Sum:
    """The pairs' weighted criteria, with the gradient and the Hessian along ``free``."""
    loss, gradient, hessian = 0.0, np.zeros(len(point)), np.zeros((len(point), len(point)))
    for pair in pairs:
        constants, jacobian, hessians = pair.link_at(point)
        terms, weight, slots = pair.criterion.terms(*constants), pair.weight, np.array(pair.slots)
        loss += weight * terms.loss
        gradient[slots] += weight * (terms.gradient @ jacobian)
        second = jacobian.T @ terms.hessian @ jacobian + hessians.T @ terms.gradient
        hessian[slots[:, None], slots] += weight * second
    return _Sum(loss, gradient @ free, free.T @ hessian @ free)


def _minimise(pairs: Sequence[_Pair], start: Array, free: Array) -> tuple[Array, Array]:
    """The minimum, and the Hessian there."""

    @lru_cache(maxsize=2)
    def at(*move: float) -> _Sum:
        return _sum(pairs, start + free @ move, free)

    move = np.zeros(free.shape[1])
    if len(pairs) >= len(start) // 2:  # with no second path, the chain is the minimum already
        from scipy.optimize import minimize

        move = minimize(
            lambda x: at(*x).loss,
            move,
            jac=lambda x: at(*x).gradient,
            hess=lambda x: at(*x).hessian,
            method="trust-exact",
            options={"gtol": 1e-10, "initial_trust_radius": 0.25, "maxiter": _MOST_STEPS},
        ).x
    # scipy stops where rounding hides any further gain. Newton's step says how far off that is.
    _, gradient, hessian = at(*move)
    point = start + free @ move
    if np.linalg.eigvalsh(hessian)[0] > 0 and point[::2].min() > 0:
        step = -np.linalg.solve(hessian, gradient)
        if np.abs(step).max() < _TOLERANCE:
            return point + free @ step, hessian
    raise EquateError(
        "The joint link did not converge: the paths between the forms contradict each other. "
        "Link each pair with link, and look at its drift."
    )
