"""Figures that the lessons use, kept out of their story."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from ..core.arrays import Array
from . import style
from .forms import abilities_of

if TYPE_CHECKING:
    from ..core.link import Link


def plot_difficulties(new: Array, old: Array, slope: float, intercept: float) -> Axes:
    """Each item's difficulty in two calibrations, with the identity and the given line."""
    ax, ends = style.panels()[0], np.array([new.min() - 0.2, new.max() + 0.2])
    ax.plot(ends, ends, ":", color=style.GUIDE, lw=style.LINE, label="if the scales agreed")
    line = f"S = {slope:.2f}, I = {intercept:z.2f}"
    ax.plot(ends, slope * ends + intercept, color=style.EQUATED, lw=style.LINE, label=line)
    ax.plot(new, old, "o", color=style.TRUTH, label="an item")
    return style.finish(ax, "Difficulty b in the new calibration", "Difficulty b in the old one")


def plot_strategies(theta: Array, guessed: Array, chosen: Array) -> Axes:
    """The probability of a right answer, split by the strategy that produced it."""
    ax = style.panels()[0]
    colours, labels = (style.GUIDE, style.category_colour(0)), ("by guessing", "by choosing")
    ax.stackplot(theta, guessed, chosen, colors=colours, labels=labels)
    ax.set(xlim=(theta[0], theta[-1]), ylim=(0, 1.02))
    return style.finish(ax, style.ABILITY, "Probability of the key", loc="upper left")


def plot_true_score_path(link: Link, theta: float) -> Axes:
    """Both test characteristic curves on the old scale, joined at the ability ``theta``."""
    ax, abilities = style.panels()[0], abilities_of(link.old, link.new)
    for form, name, colour in ((link.apply(), "new", style.NEW), (link.old, "old", style.OLD)):
        (score,) = form.expected_score(theta)
        ax.plot(abilities, form.expected_score(abilities), color=colour, lw=style.LINE)
        path = [abilities[0], theta, theta], [score, score, 0]
        ax.plot(*path, "--", color=colour, label=f"{score:.2f} on the {name} form")
    ax.set_xlim(abilities[0], abilities[-1])
    ax.set_ylim(bottom=0)
    return style.finish(ax, "Ability θ on the old scale", "True score", loc="lower right")


def plot_tangent(moves: Array, relinked: Array, predicted: Array, se: float) -> Axes:
    """The intercept as one difficulty moves, by linking again and by the Jacobian."""
    ax = style.panels()[0]
    ax.axvspan(-2 * se, 2 * se, color=style.GUIDE, alpha=0.2, lw=0, label="two standard errors")
    ax.plot(moves, relinked, color=style.EQUATED, lw=style.LINE, label="linked again")
    ax.plot(moves, predicted, "--", color=style.TRUTH, label="the Jacobian's tangent")
    return style.finish(ax, "Change in one difficulty", "Intercept I")


def plot_replications(constants: Array, truth: tuple[float, float], covariance: Array) -> Axes:
    """Links from repeated studies, one a row, and the ellipse that should hold 95% of them."""
    ax, angle = style.panels()[0], np.linspace(0, 2 * np.pi, 200)
    radius = np.sqrt(-2 * np.log(0.05))  # of the circle that holds 95% of a standard normal pair
    circle = radius * np.array([np.cos(angle), np.sin(angle)])
    ellipse = truth + (np.linalg.cholesky(covariance) @ circle).T
    ax.plot(*constants.T, "o", color=style.EQUATED, ms=4, alpha=0.6, label="a simulated study")
    ax.plot(*ellipse.T, color=style.TRUTH, lw=style.LINE, label="predicted to hold 95%")
    ax.plot(*truth, "+", color=style.TRUTH, ms=14, mew=2, label="the truth")
    return style.finish(ax, "Slope S", "Intercept I", loc="center left", bbox_to_anchor=(1, 0.5))
