"""Drift, influence, sensitivity, the error budget, cut scores and groups."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from ..core.arrays import Array
from . import style
from .labels import shortened

if TYPE_CHECKING:
    from ..analysis.diagnostics.alternatives import Alternatives
    from ..analysis.diagnostics.anchor_drift import Drift
    from ..analysis.diagnostics.budget import ErrorBudget
    from ..analysis.diagnostics.changes import Changes
    from ..analysis.diagnostics.cut_scores import CutScores
    from ..analysis.groups import Groups

_MOST_ROWS = 16
_LONGEST_ID, _LONGEST_SETTING = 18, 30
_BELOW: dict[str, Any] = {
    "loc": "lower center",
    "borderaxespad": 0.1,
    "columnspacing": 1,
    "handlelength": 1,
}


def _rows(
    ax: Axes, labels: tuple[str, ...], sizes: Array, longest: int = _LONGEST_ID
) -> tuple[Array, Array, str]:
    """Label the y axis with the largest entries. Returns which, their heights, and a title."""
    shown = np.argsort(-sizes.round(9), kind="stable")[:_MOST_ROWS]
    texts, heights = shortened(labels, longest), -np.arange(len(shown))
    ax.set_yticks(heights, [style.literal(texts[k]) for k in shown])
    ax.set_ylim(min(-len(shown), -3) + 0.4, 0.6)
    title = f"The {len(shown)} largest of {len(labels)}" if len(shown) < len(labels) else ""
    return shown, heights, title


def plot_drift(drift: Drift, ax: Axes | None) -> Axes:
    ax = style.axes_or_new(ax)
    excluded = {id: misfit for id, misfit in drift.excluded.items() if np.isfinite(misfit)}
    ids, misfit = (*drift.anchor, *excluded), np.r_[drift.misfit, list(excluded.values())]
    marked = {"flagged": drift.flagged, "undecided": drift.undecided, "excluded": tuple(excluded)}
    kinds = {id: kind for kind, members in marked.items() for id in members}
    # No misfit reaches 1, so the flagged anchors come first.
    shown, y, title = _rows(ax, ids, misfit + np.isin(ids, drift.flagged))
    looks: dict[str, dict[str, Any]] = {
        "": {"color": style.GUIDE},
        "flagged": {"color": style.FLAGGED},
        "undecided": {"color": "white", "edgecolor": style.FLAGGED, "hatch": "////"},
        "excluded": {"color": "white", "edgecolor": style.GUIDE},
    }
    for kind, look in looks.items():
        if (own := np.array([kinds.get(ids[k], "") == kind for k in shown])).any():
            ax.barh(y[own], misfit[shown][own], 0.6, label=kind, **look)
    if (limit := drift.settings["max_misfit"]) is not None:
        ax.axvline(limit, color=style.TRUTH, ls=":", label="max_misfit")
    ax.set_xlim(0, max(ax.get_xlim()[1], 0.01))
    ax.locator_params(axis="x", nbins=5)
    if kinds or limit is not None:
        ax.set_ylim(bottom=ax.get_ylim()[0] - max(0.5, len(shown) / 9))
    return style.finish(ax, "Misfit, in probability", "Anchor", title, ncols=3, **_BELOW)


def plot_alternatives(found: Alternatives, ax: Axes | None) -> Axes:
    ax, link, change = style.axes_or_new(ax), found.link, found.solved_change
    longest = _LONGEST_ID if found.label == "dropped" else _LONGEST_SETTING
    if change is None:
        moves = np.array([found.slope - link.slope, found.intercept - link.intercept])
        shown, y, title = _rows(ax, found.labels, np.hypot(*moves), longest)
        ax.barh(y + 0.18, moves[0, shown], 0.36, color=style.OLD, label="slope")
        ax.barh(y - 0.18, moves[1, shown], 0.36, color=style.NEW, label="intercept")
        what = "Change in the constant"
    else:
        shown, y, title = _rows(ax, found.labels, np.abs(change).max(axis=1), longest)
        low, high = change[shown].min(axis=1), change[shown].max(axis=1)
        ax.barh(y, high - low, 0.6, low, color=style.EQUATED, label="all scores")
        if cuts := found.conversion.cuts:
            at_cuts = np.array([cuts.read(cuts.table.equated, row) for row in change[shown]])
            for k, name in enumerate(["the cut"] if cuts.is_single else cuts.names("cut", " ")):
                marker = "Dos^v"[k % 5]
                ax.plot(at_cuts[:, k], y, marker, color=style.TRUTH, ms=5, label=f"at {name}")
        what = "Change in the equated score"
    ax.axvline(0, color=style.GUIDE, lw=1)
    reach = 1.05 * max(*np.abs(ax.get_xlim()), 0.01)
    ax.set_xlim(-reach, reach)
    ax.locator_params(axis="x", nbins=4)
    lines = (len(ax.get_legend_handles_labels()[1]) + 1) // 2
    ax.set_ylim(bottom=ax.get_ylim()[0] - lines * max(0.6, len(shown) / 8))
    return style.finish(ax, what, found.label.capitalize(), title, ncols=2, **_BELOW)


def plot_budget(budget: ErrorBudget, ax: Axes | None) -> Axes:
    ax, table = style.axes_or_new(ax), budget.table
    parts = [("jackknife over anchors", budget.jackknife, style.FLAGGED)]
    if not np.isnan(budget.sampling).all():
        parts = [
            ("total", budget.total, style.TRUTH),
            ("examinee sampling", budget.sampling, style.OLD),
            ("choice of anchors", budget.anchors, style.FLAGGED),
        ]
    for k, (label, errors, colour) in enumerate(parts):
        if table is None:
            x = np.arange(2) + 0.25 * (k - (len(parts) - 1) / 2)
            ax.bar(x, errors, 0.25, color=colour, label=label)
            ax.set_xticks(range(2), budget.quantity)
        else:
            errors = errors[-len(table.score) :]
            ax.plot(table.score, errors, "--" if k else "-", c=colour, lw=style.LINE, label=label)
    ax.set_ylim(0, max(1.3 * ax.get_ylim()[1], 0.01))
    return style.finish(ax, "" if table is None else "Score on the new form", "Standard error")


def plot_changes(found: Changes, ax: Axes | None) -> Axes:
    ax, is_one = style.axes_or_new(ax), len(found.each) == 1
    scored = [change for change in found.each if change.equated is not None]
    shown = sorted(scored, key=lambda change: -np.abs(change.solved).max()) or list(found.each)
    shown = shown[: len(style.CATEGORIES)]
    names = shortened([change.conversion.link.new.name for change in shown], _LONGEST_ID)
    for k, (change, name) in enumerate(zip(shown, names, strict=True)):
        link, table = change.conversion.link, change.conversion.table
        if table is None:
            x = link.new.assumed_population().abilities([-3, 3])
            y = (change.slope - link.slope) * x + change.intercept - link.intercept
        else:
            x, y = table.score, np.where(table.extrapolated, np.nan, change.solved)
            if is_one and np.isfinite(table.se).any():
                # The error near chance can be huge, and must not flatten the rest of the picture.
                reach = 2.5 * np.nanmedian(table.se)
                ax.set_ylim(np.nanmin([*y, 0]) - reach - 0.01, np.nanmax([*y, 0]) + reach + 0.01)
                band = ax.fill_between(x, -2 * table.se, 2 * table.se, color="#D9D9D9", lw=0)
                band.set_label("two standard errors")
        label = "change" if is_one else style.literal(name)
        ax.plot(x, y, color=style.category_colour(k), lw=style.LINE, label=label)
    ax.axhline(0, color=style.GUIDE, lw=1)
    if not scored:
        return style.finish(ax, "Ability θ on the new scale", "Change in the linked ability")
    return style.finish(ax, "Score on the new form", "Change in the equated score")


def plot_cuts(found: CutScores, ax: Axes | None) -> Axes:
    ax, table = style.axes_or_new(ax), found.table
    ax.plot(table.score, table.equated, color=style.EQUATED, lw=style.LINE)
    for k, (cut, x, y) in enumerate(zip(found.cut, found.on_new, found.cuts.raw, strict=True)):
        way = [table.score[0], x, x], [y, y, table.equated[0]]
        ax.plot(*way, "--", color=style.category_colour(k), label=f"cut {cut:g}")
    return style.finish(ax, "Score on the new form", "Equated score")


def plot_groups(groups: Groups, ax: Axes | None) -> Axes:
    ax, x = style.axes_or_new(ax), np.arange(len(groups.forms))
    band = ax.bar(x, 2 * groups.sd, 0.5, groups.mean - groups.sd, color=style.GUIDE, alpha=0.2)
    band.set_label("one SD")
    bars = ax.errorbar(x, groups.mean, 2 * groups.se_mean, fmt="o", color=style.OLD, capsize=5)
    bars.set_label("mean ± 2 SE")
    ax.use_sticky_edges = False
    ax.margins(y=0.2)
    style.item_ticks(ax, [form.name for form in groups.forms])
    return style.finish(ax, "", style.ABILITY, loc="upper left", ncols=2)


def plot_verification(compared: Mapping[str, int], differing: list[str], ax: Axes | None) -> Axes:
    ax, files = style.axes_or_new(ax), tuple(dict.fromkeys([*differing, *compared]))
    counts = np.array([compared.get(file, 0) for file in files])
    differs = np.isin(files, differing)
    shown, y, title = _rows(ax, files, counts + differs * (1 + counts.max()), _LONGEST_SETTING)
    ax.barh(y, counts[shown], 0.6, color=style.GUIDE)
    if differing:
        marked = differs[shown]
        ax.plot(counts[shown][marked], y[marked], "X", color=style.NEW, ms=10, label="differs")
    return style.finish(ax, "Numbers compared", "", title, loc="lower right")
