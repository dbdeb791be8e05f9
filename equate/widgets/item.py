"""The item explorer."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import ipywidgets as w
from matplotlib.axes import Axes

from ..core.forms import Form, require_forms
from ..core.models import MODELS, Model, Span
from ..examples import simulated_form
from ..plots import style
from ..plots.forms import abilities_of, category_label
from ..teaching import guessing_curve
from .canvas import label
from .controls import Slider, choice, grid
from .explorer import Explorer

_MODEL_NAMES = {
    "mcm": "multiple-choice",
    "nrm": "nominal response",
    "3pl": "three-parameter logistic",
    "2pl": "two-parameter logistic",
    "1pl": "one-parameter logistic",
    "rasch": "Rasch",
    "grm": "graded response",
    "gpcm": "generalized partial credit",
    "pcm": "partial credit",
}
_MOST_IN_A_LEGEND = 9


def _in_full(model: Model) -> str:
    """A user's own model has only the name that she gave it."""
    if model.name not in _MODEL_NAMES:
        return f"{model.name} model"
    return f"{_MODEL_NAMES[model.name]} model ({model.name})"


def _meaning(model: Model, parameter: str) -> str:
    if model.keyed:
        meanings = {"a": "slope", "b": "intercept", "d": "guessing share"}
    else:
        place = "threshold" if model.parameters.get("b") is Span.STEPS else "difficulty"
        meanings = {"a": "slope", "b": place, "c": "lower asymptote"}
    return meanings.get(parameter, "parameter") if model.name in _MODEL_NAMES else "parameter"


class ItemExplorer(Explorer):
    title = "Item explorer"

    def __init__(self, form: Form, item: str) -> None:
        self.form, self.theta = form, abilities_of(form)
        # An item with many categories scrolls its sliders, and keeps the picture in view.
        self.rows = grid([], 150, max_height="max(236px, 30vh)")
        models = {id: form.item(id).layout.model for id in form.items}
        options = [
            (_in_full(model) if id == model.name else f"{id}: {_in_full(model)}", id)
            for id, model in models.items()
        ]
        chooser = choice("Item", options, value=form.item(item).id)
        chooser.layout.max_width = "420px"
        chooser.style.description_width = "32px"
        chooser.observe(self._choose, "value")
        self._build_sliders(item)
        super().__init__({"item": chooser, **self.sliders}, [grid([chooser]), self.rows])

    def _build_sliders(self, id: str) -> None:
        item = self.form.item(id)
        model, self.start = item.layout.model, self.form.select([id])
        group = self.form.assumed_population()
        low, high = group.abilities([-4, 4]).tolist()
        ranges = {"a": (0, 3 / group.sd), "b": (low, high)}
        if model.keyed:  # b is an intercept, which offsets a times the mean
            widest = 4 + 4 * abs(group.mean) / group.sd
            ranges = {"a": (-4 / group.sd, 4 / group.sd), "b": (-widest, widest)}
        units = {"a": 1 / group.sd, "b": 1 if model.keyed else group.sd}
        self.sliders = {
            name: Slider(name, value, *ranges.get(name[0], (0, 1)), unit=units.get(name[0], 1))
            for name, value in zip(item.layout.columns, item.values.tolist(), strict=True)
        }
        groups = item.layout.split(list(self.sliders.values()))  # type: ignore[arg-type]
        for parameter, sliders in groups.items():
            for slider in sliders:
                slider.style.description_width = "32px"
                slider.tooltip = f"{_meaning(model, parameter)} {slider.description}"
        self.rows.children = [w.VBox(group) for group in groups.values()]
        self._shares = [slider for name in model.shares for slider in groups[name]]
        for slider in self._shares:
            slider.observe(self._share_out, "value")

    def _choose(self, change: Any) -> None:
        for column in self.sliders:
            self.controls.pop(column).close()
        self._build_sliders(change.new)
        self.watch(self.sliders)

    def _share_out(self, change: Any) -> None:
        """The guessing shares sum to one, so the others give way to the one that moved."""
        moved = change.owner
        if self._holding or not moved.moved:
            return
        others = [slider for slider in self._shares if slider is not moved]
        total, left = sum(slider.exact for slider in others), 1 - moved.exact
        with self.holding():
            moved.place(moved.exact)
            for slider in others:
                slider.place(left * (slider.exact / total if total else 1 / len(others)))

    def compute(self) -> Form:
        return self.start.with_parameters([slider.exact for slider in self.sliders.values()])

    def describe(self) -> str:
        item = self.start.item(self.start.items[0])
        model = item.layout.model
        scaling = f", D = {item.scaling:g}" if model.scaled else ""
        return f"{self.form.name}, item {item.id}: the {_in_full(model)}{scaling}."

    def notes(self) -> list[str]:
        model = self.start.blocks[0].model
        if model.name not in _MODEL_NAMES:
            return []
        notes = ["; ".join(f"{name}: {_meaning(model, name)}" for name in model.parameters) + "."]
        if Span.LATENT in model.parameters.values():
            notes.append("Category 0 holds those who do not know, and guess.")
        return notes

    def scene(self) -> Hashable:
        return self.start.items

    def _draw_summary(self, ax: Axes, form: Form, **look: Any) -> None:
        """The guessing curve where the model has one, and otherwise the expected score."""
        (id,) = form.items
        if (guessing := guessing_curve(form, id, self.theta)) is not None:
            ax.plot(self.theta, guessing, **look)
        elif self._has_scores:
            ax.plot(self.theta, form.expected_score(self.theta), **look)

    @property
    def _has_scores(self) -> bool:
        (block,) = self.start.blocks
        return bool(block.key.all() or not block.model.keyed)

    def draw_stage(self, axes: Sequence[Axes]) -> None:
        (id,), (block,) = self.start.items, self.start.blocks
        self._draw_summary(axes[1], self.start, color=style.GUIDE, ls=":", label="at the start")
        top, words = 1, ("Probability of a guess", "The guessing curve")
        if guessing_curve(self.start, id, 0) is None:
            title = "The item score" if self._has_scores else "No key, so no item score"
            top, words = block.top_score, ("Expected score", title)
        axes[0].set(xlim=self.theta[[0, -1]], ylim=(-0.02, 1.02))
        axes[1].set(xlim=self.theta[[0, -1]], ylim=(-0.02 * top, 1.02 * top))
        label(axes[0], style.ABILITY, "Probability", "The category curves")
        label(axes[1], style.ABILITY, *words)

    def draw_moving(self, axes: Sequence[Axes]) -> None:
        form = self._result
        (id,) = form.items
        for k, curve in enumerate(form.probabilities(self.theta)[id].T):
            name = category_label(form, id, k) if k < _MOST_IN_A_LEGEND else None
            axes[0].plot(
                self.theta, curve, color=style.category_colour(k), lw=style.LINE, label=name
            )
        self._draw_summary(axes[1], form, color=style.TRUTH, lw=style.LINE, label="now")


def explore_item(form: Form | None = None, item: str | None = None) -> ItemExplorer:
    """Move an item's parameters, and watch its category curves and its guessing curve.

    Parameters
    ----------
    form
        By default, one simulated item of each model, with the model's name as its id.
    item
        The item to open on. By default the first.

    Returns
    -------
    ItemExplorer
        A widget whose ``result`` is a :class:`Form` of the one item, as the sliders have it.

    Examples
    --------
    >>> explorer = explore_item(item="3pl")
    >>> explorer.controls["c"].value = 0.5
    >>> explorer.result.rows()[0]["c"]
    0.5
    """
    if form is None:
        drawn = {model: simulated_form(model, 1, rng=3) for model in (*_MODEL_NAMES, *MODELS)}
        items = [one.item("Q01")._replace(id=model) for model, one in drawn.items()]
        items = [item._replace(values=item.values.round(2)) for item in items]
        form = drawn["mcm"].from_items(items, "Simulated items")
    require_forms(form=form)
    return ItemExplorer(form, form.items[0] if item is None else str(item))
