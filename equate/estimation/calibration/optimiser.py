"""Limited-memory BFGS, with an EM step in place of its first guess at the inverse Hessian."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

import numpy as np

from ...core.arrays import Array
from .objective import Objective, Point
from .populations import NORMAL_TERMS

# The EM step follows the changing curvature, and a long memory would only hold it back.
_MEMORY = 2
# Several groups add slow directions, as each spline term does, and those do need remembering.
_MEMORY_A_GROUP = 3
_LONGEST_STEP = 2.0
_HALVINGS = 30


def em_step(objective: Objective, point: Point, gradient: Array) -> Array:
    """One Newton step for each item and population, as if the expected counts had been observed."""
    problem = objective.problem
    indices = [block.index for block in problem.blocks]
    curvatures = list(point.curvatures)
    coupled = [~block.coordinates(block.layout.model.shared) for block in problem.blocks]
    for population, group, density in zip(
        problem.populations, problem.groups, point.densities, strict=True
    ):
        if problem.free[population.index].any():
            indices.append(population.index[None])
            prior = population.log_prior(point.vector)[2]
            curvatures.append((group.examinees * density.information + prior)[None])
            coupled.append(problem.free[population.index])
    step, pooled = np.zeros((2, len(gradient)))
    for index, curvature in zip(indices, curvatures, strict=True):
        np.add.at(pooled, index, np.einsum("jpp->jp", curvature))
    for index, curvature, own in zip(indices, curvatures, coupled, strict=True):
        matrices = curvature * np.outer(own, own)
        # Damping keeps a step short where information vanishes, and fades out at the top.
        damping = np.abs(point.gradient[index]) + 1e-9
        np.einsum("jpp->jp", matrices)[:] = pooled[index] + damping
        step[index] = np.linalg.solve(matrices, gradient[index][..., None])[..., 0]
    return (step + _scale_step(objective, point, gradient)) * problem.free


def _scale_step(objective: Objective, point: Point, gradient: Array) -> Array:
    """EM steps barely move the scale of a long test, so shift and stretch it as a whole.

    All that is free moves against the reference group, and each other group moves with the items
    that it alone took. n examinees give the information n about a mean, and 2 n about a log SD.
    """
    problem, points = objective.problem, objective.grid.points
    moves = np.zeros((2, len(gradient)))
    for block in problem.blocks:
        moves[:, block.index] = block.scale_moves(point.vector)
    parts: list[tuple[Array | None, int]] = []
    takers = np.zeros(len(gradient))
    for population, group, density in zip(
        problem.populations, problem.groups, point.densities, strict=True
    ):
        own = np.zeros(len(gradient), dtype=bool)
        for block, taken in zip(problem.blocks, group.taken, strict=False):
            own[block.index[taken]] = True
        takers += own
        if problem.free[population.index[0]]:
            slopes = np.gradient(density.log_weights, points) * [np.ones(len(points)), points]
            normal = density.scores[:NORMAL_TERMS] * density.weights
            change = np.linalg.solve(normal @ density.scores[:NORMAL_TERMS].T, normal @ slopes.T)
            moves[:, population.index[:NORMAL_TERMS]], own[population.index] = change.T, True
            parts.append((own, group.examinees))
        else:
            parts.append((None, group.examinees))
    step = np.zeros(len(gradient))
    for moving, n in parts:
        part = (
            moves * problem.free
            if moving is None
            else moves * (moving & (takers <= 1) & problem.free)
        )
        step += (part @ gradient / [n, 2 * n]) @ part
    return step


def advance(objective: Objective, point: Point, step: Array) -> Point | None:
    """The first of ever shorter steps that gains, if any does."""
    step = step / max(1.0, np.abs(step).max() / _LONGEST_STEP)
    for _ in range(_HALVINGS):
        trial = objective(point.vector + step)
        if trial is not None and trial.value >= point.value + 1e-4 * (point.gradient @ step):
            return trial
        step = step / 2
    return None


def climb(objective: Objective, point: Point, tolerance: float) -> Iterator[Point]:
    """Yield better and better points, until the predicted gain is below ``tolerance``.

    While the predicted gain falls by two thirds a step, two more digits are cheap, so it goes on.
    """
    free, groups = objective.problem.free, len(objective.problem.groups)
    splines = sum(int(free[p.index[NORMAL_TERMS:]].sum()) for p in objective.problem.populations)
    memory = _MEMORY + _MEMORY_A_GROUP * (groups - 1) + splines
    history: deque[tuple[Array, Array]] = deque(maxlen=memory)  # moves, and gradient changes
    predicted_gain = np.inf
    while True:
        rest, coefficients = point.gradient * free, []
        for move, change in reversed(history):
            coefficients.append(move @ rest / (move @ change))
            rest = rest - coefficients[-1] * change
        step = em_step(objective, point, rest)
        for (move, change), coefficient in zip(history, reversed(coefficients), strict=True):
            step += (coefficient - change @ step / (move @ change)) * move
        last, predicted_gain = predicted_gain, float(point.gradient @ step)
        enough = tolerance if predicted_gain > last / 3 else tolerance / 100
        if predicted_gain < enough or not (better := advance(objective, point, step)):
            return
        move, change = better.vector - point.vector, (point.gradient - better.gradient) * free
        if move @ change > 0:
            history.append((move, change))
        point = better
        yield point
