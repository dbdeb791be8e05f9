"""From the vector at the maximum to forms that share one sample, with their populations."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.covariance import Covariance, Dependence
from ...core.forms import Form
from ...core.grids import as_grid
from ...core.population import Population
from .design import Design
from .objective import Objective, Point, Problem
from .populations import Density, WorkingPopulation


class Scale(NamedTuple):
    """θ = slope x + intercept at the grid's points x. ``jacobian`` is (2, vector entries)."""

    slope: float
    intercept: float
    jacobian: Array


def _moments(population: WorkingPopulation, density: Density, points: Array, size: int) -> Scale:
    """The SD and the mean on the grid, which are also the scale of the standard scores."""
    mean, sd = density.moments(points)
    jacobian = np.zeros((2, size))
    terms = np.array([(points - mean) ** 2 / (2 * sd), points])
    jacobian[:, population.index] = terms * density.weights @ density.scores.T
    return Scale(sd, mean, jacobian)


def scale_of(design: Design, problem: Problem, point: Point, points: Array) -> Scale:
    """The bank's scale, or the reference group's: mean 0, and SD 1 unless Rasch items set it."""
    size = len(point.vector)
    if isinstance(design.to, Form):
        group = design.to.assumed_population()
        return Scale(group.sd, group.mean, np.zeros((2, size)))
    g = list(design.groups).index(design.to)
    sd, mean, (d_sd, d_mean) = 1.0, 0.0, np.zeros((2, size))
    if problem.has_shape(problem.populations[g]):
        sd, mean, (d_sd, d_mean) = _moments(
            problem.populations[g], point.densities[g], points, size
        )
    slope, d_slope = 1 / sd, -d_sd / sd**2
    if units := [block.index[0, 0] for block in problem.blocks if block.table.model.fixes_unit]:
        slope, d_slope = float(point.vector[units[0]]), 1.0 * (np.arange(size) == units[0])
    return Scale(slope, 0.0 - slope * mean, np.array([d_slope, -mean * d_slope - slope * d_mean]))


def item_values(
    outline: Form, problem: Problem, vector: Array, scale: Scale
) -> tuple[Array, Array]:
    """The form's parameters, and their Jacobian in the vector."""
    values, jacobian = outline.parameters.copy(), np.zeros((len(outline.parameters), len(vector)))
    for block in problem.blocks:
        slots = block.table.slots
        # The working layout has a first column more where it holds the Rasch items' slope.
        own, moved = (
            slice(-len(slots), None),
            block.at(vector).rescaled(scale.slope, scale.intercept),
        )
        values[slots] = moved.values[own]
        within = np.einsum("pw,wcj->cjp", block.layout.free, moved.in_values[:, own])
        jacobian[slots[:, :, None], block.index] = within
        if scale.jacobian.any():
            jacobian[slots] += np.tensordot(moved.in_constants[:, own], scale.jacobian, (0, 0))
    for anchor in problem.anchors:
        jacobian[anchor.table.slots.T, anchor.index] = 1
    return values, jacobian


def _population(
    problem: Problem, g: int, point: Point, points: Array, scale: Scale
) -> tuple[Population, Array]:
    """A group's population on the final scale, and its inputs' Jacobian in the vector."""
    working, density, size = problem.populations[g], point.densities[g], len(point.vector)
    sd, mean, (d_sd, d_mean) = 1.0, 0.0, np.zeros((2, size))
    if problem.free[working.index].any():
        sd, mean, (d_sd, d_mean) = _moments(working, density, points, size)
    S, I, (d_S, d_I) = scale
    rows, shape = [mean * d_S + S * d_mean + d_I, sd * d_S + S * d_sd], None
    if problem.has_shape(working):
        z = (points - mean) / sd
        shape, in_weights = as_grid((z, density.weights)), np.zeros((len(z), size))
        in_weights[:, working.index] = (density.scores * density.weights).T
        # The points move with the mean and the SD, so the weights must not move for those too.
        flow = density.weights[:, None] * (d_mean + z[:, None] * d_sd) / sd
        rows += list(in_weights + np.gradient(flow, z, axis=0))
    return Population(S * mean + I, round(S * sd, 14), shape), np.array(rows)


class Rival(NamedTuple):
    """A fit with another shape that the responses do not rule out, and how likely it is."""

    weight: float
    objective: Objective
    point: Point

    def gap(self, design: Design, values: Array, populations: list[Population]) -> Array:
        """From these estimates to its own: the items', then each population's inputs."""
        problem, points = self.objective.problem, self.objective.grid.points
        scale = scale_of(design, problem, self.point, points)
        gaps = [item_values(design.outline, problem, self.point.vector, scale)[0] - values]
        for g, ours in enumerate(populations):
            its, _ = _population(problem, g, self.point, points, scale)
            gaps.append(np.pad([its.mean - ours.mean, its.sd - ours.sd], (0, ours.inputs - 2)))
        return np.concatenate(gaps)


class Errors(NamedTuple):
    """What the estimates' covariance is made of, in the free entries of the vector."""

    inverse: Array
    """Of the negative Hessian."""
    gradient_covariance: Array | None
    """None takes the negative Hessian for it."""
    cross: Array
    """The negative Hessian between the free entries and the held ones."""
    held_in_bank: Array
    """The derivatives of the held entries in the bank's parameters."""
    rivals: list[Rival]


class Estimates(NamedTuple):
    form: Form
    forms: dict[str, Form]
    scale: Scale


def estimates(
    design: Design, problem: Problem, point: Point, points: Array, errors: Errors
) -> Estimates:
    scale = scale_of(design, problem, point, points)
    values, in_items = item_values(design.outline, problem, point.vector, scale)
    found = [_population(problem, g, point, points, scale) for g in range(len(design.groups))]
    jacobian = np.vstack([in_items, *(rows for _, rows in found)])
    influence = jacobian[:, problem.free] @ errors.inverse
    # The estimate solves gradient = 0. Under priors only the data's share of that is random.
    if errors.gradient_covariance is None:
        covariance = influence @ jacobian[:, problem.free].T
    else:
        covariance = influence @ errors.gradient_covariance @ influence.T
    for rival in errors.rivals:  # the mean squared error of choosing the wrong shape
        gap = rival.gap(design, values, [population for population, _ in found])
        covariance += rival.weight * np.outer(gap, gap)
    whole = design.outline.with_parameters(values).with_errors(
        Covariance.full(covariance), "calibration", float(design.codes.shape[1])
    )
    samples = list(whole.samples)
    if design.bank:
        # A change in the anchors moves the maximum, by the implicit function theorem.
        in_held = jacobian[:, ~problem.free] - influence @ errors.cross
        in_anchors = (in_held @ errors.held_in_bank).T
        for sample, in_sample in design.bank.in_samples(np.eye(len(in_anchors))):
            nowhere = np.full(len(jacobian), -1)
            samples.append(Dependence(sample, nowhere, links=((in_anchors, in_sample),)))

    forms, start = {}, len(values)
    for name, (population, rows) in zip(design.groups, found, strict=True):
        inputs = np.r_[: len(values), start : (start := start + len(rows))]
        parts = tuple(part.select(inputs) for part in samples)
        forms[name] = replace(whole, population=population, samples=parts)
    first = forms[design.to if isinstance(design.to, str) else next(iter(forms))]
    if len(forms) > 1:
        forms = {
            name: replace(form.select(design.items_of(name)), name=name)
            for name, form in forms.items()
        }
    return Estimates(first, forms, scale)
