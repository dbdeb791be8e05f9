"""Several forms on the scale of one of them, however they were put there."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...core.arrays import Array, frozen
from ...core.errors import EquateError, listing
from ...core.forms import Form, as_ids, require_forms
from ...core.link import Link
from ...core.linking.anchors import Anchors
from ...core.linking.methods import choose_method
from ...core.linking.transformation import Transformation
from ...core.results import Columns, Result, Summary
from ...core.uncertainty import have_covariances, notes_on_constants
from ...readers.anchors import find_anchors
from ..tables import Link as PublicLink
from ..tables import apply, observed_score, true_score
from ..two_forms import with_loss
from .joint_errors import JointErrors

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_FORMS = 500
_NUMBERS = ("slope", "intercept", "se_slope", "se_intercept")


@dataclass(frozen=True, eq=False, repr=False)
class Placement(Transformation):
    """One form on the base scale: ``theta_base = slope * theta_form + intercept``."""

    places: tuple[int, ...]
    """The place of each of ``forms`` among all the linked forms."""
    errors: JointErrors
    anchor_ids: tuple[frozenset[str], frozenset[str]]
    """The items that tie the new form, and the base form, to any other."""
    keywords: dict[str, Any]

    exported = (*_NUMBERS, "direction", "settings")
    apply = apply
    true_score = true_score
    observed_score = observed_score

    @cached_property
    def jacobians(self) -> list[Array]:
        return [self.errors.jacobian(self.places[0], place) for place in self.places]

    @cached_property
    def covariance(self) -> Array:
        """The 2 by 2 covariance of the slope and the intercept; NaN if a form has none."""
        if not have_covariances(self.forms):
            return frozen(np.full((2, 2), np.nan))
        return frozen(self.errors.covariance[self.places[0], :2, self.places[0], :2])

    @property
    def common_ids(self) -> tuple[Iterable[str], Iterable[str]]:
        return self.anchor_ids

    @property
    def settings(self) -> dict[str, Any]:
        return self.keywords

    def columns(self) -> Columns:
        return {"form": [self.new.name]} | {name: [getattr(self, name)] for name in _NUMBERS}

    def summary(self) -> Summary:
        facts = self.constants_in_words() | {"rests on": listing(f.name for f in self.forms)}
        return Summary(f"Link {self.direction}", facts, notes=notes_on_constants(self.forms))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw where the form's scale lies on the base scale."""
        from ...plots.several import plot_placements

        return plot_placements([self], [self.new.name], ax)


class Growth(NamedTuple):
    """Each form's population on the base scale, and its gain on that of the form before it."""

    mean: Array
    sd: Array
    effect_size: Array
    se_effect_size: Array


class _Moments(NamedTuple):
    mean: float
    sd: float
    place: int
    jacobian: Array
    """Of the mean and the SD, in S, I and the population's own mean and SD."""


def _on_base(placed: Placement) -> _Moments:
    """A population that was estimated has an error of its own, beside that of the constants."""
    group, S = placed.new.assumed_population(), placed.slope
    mean, sd = (np.nan, np.nan) if group.source else (group.mean, group.sd)
    jacobian = np.array([[mean, 1, S, 0], [sd, 0, 0, S]])
    if np.isnan(placed.covariance).any():
        jacobian[:] = np.nan
    return _Moments(S * mean + placed.intercept, S * sd, placed.places[0], jacobian)


def _effect_size(before: _Moments, after: _Moments, errors: JointErrors) -> tuple[float, float]:
    """Yen's (1986): the gain over the root mean square of the two SDs. Then its standard error."""
    pooled = np.sqrt((before.sd**2 + after.sd**2) / 2)
    size = (after.mean - before.mean) / pooled
    gradients = [
        (side.place, [sign, -size * side.sd / (2 * pooled)] @ side.jacobian / pooled)
        for sign, side in ((-1, before), (1, after))
    ]
    variance = sum(g @ errors.covariance[j, :, k] @ h for j, g in gradients for k, h in gradients)
    return size, np.sqrt(np.maximum(variance, 0))


@dataclass(frozen=True, eq=False, repr=False)
class LinkedForms(Result):
    """The result of :func:`chain` or :func:`link_forms`.

    Index it by a form, its name or its place to get that form's :class:`Placement`, which has
    ``apply``, ``true_score`` and ``observed_score`` as a link does.

    Attributes
    ----------
    slope, intercept, se_slope, se_intercept
        One entry a form. The base form has 1 and 0, with no error.
    growth
        ``mean``, ``sd``, ``effect_size`` and ``se_effect_size``, with one entry a form.
    links
        For a chain, its links of two forms.
    """

    placements: tuple[Placement, ...]
    method: str
    links: tuple[Link, ...] = ()
    notes: tuple[str, ...] = ()

    exported = ("settings", "notes")

    @property
    def forms(self) -> tuple[Form, ...]:
        return tuple(placement.new for placement in self)

    @property
    def base(self) -> Form:
        return self.placements[0].old

    @property
    def settings(self) -> dict[str, Any]:
        return self.placements[0].settings

    def _each(self, name: str) -> Array:
        return np.array([getattr(placement, name) for placement in self])

    slope = property(lambda self: self._each("slope"))
    intercept = property(lambda self: self._each("intercept"))
    se_slope = property(lambda self: self._each("se_slope"))
    se_intercept = property(lambda self: self._each("se_intercept"))

    @cached_property
    def growth(self) -> Growth:
        groups = [_on_base(placed) for placed in self]
        errors = self.placements[0].errors
        sizes = [(np.nan, np.nan), *(_effect_size(*pair, errors) for pair in pairwise(groups))]
        moments = [(group.mean, group.sd) for group in groups]
        return Growth(*frozen(np.hstack([moments, sizes])).T)

    def pairwise_links(self) -> tuple[Link, ...]:
        """A chain's own links. Otherwise, each pair of forms with common items, linked alone."""
        if self.links:
            return self.links
        method, grid, symmetric = map(self.settings.get, ("method", "grid", "symmetric"))
        estimator = with_loss(
            choose_method(str(method), grid, symmetric), self.settings.get("loss")
        )
        exclude = self.settings["exclude"]
        return tuple(
            PublicLink.estimate(anchors_between(new, old, exclude), estimator)
            for old, new in combinations(self.forms, 2)
            if (new.places.keys() & old.places.keys()).difference(exclude)
        )

    def __len__(self) -> int:
        return len(self.placements)

    def __iter__(self) -> Iterator[Placement]:
        return iter(self.placements)

    def __getitem__(self, which: Form | str | int) -> Placement:
        names = names_of(self.forms)
        place: Any = which
        if isinstance(which, Form):
            place = place_of(which, self.forms)
        elif isinstance(which, str) and which in names:
            place = names.index(which)
        if not isinstance(place, int | np.integer) or not -len(self) <= place < len(self):
            asked = which.name if isinstance(which, Form) else repr(which)
            raise EquateError(f"{asked} is not among the linked forms: {listing(names)}.")
        return self.placements[place]

    def columns(self) -> Columns:
        anchors = [len(placement.anchor_ids[0]) for placement in self]
        numbers = {name: self._each(name) for name in _NUMBERS}
        names = names_of(self.forms)
        return {"form": names, **numbers, "common_items": anchors, **self.growth._asdict()}

    def summary(self) -> Summary:
        facts = {"equation": "theta_base = slope * theta_form + intercept", "method": self.method}
        facts["effect size"] = "the gain in mean on the form before, over their pooled SD"
        if excluded := self.settings.get("exclude"):
            facts["excluded"] = listing(excluded, most=50)
        assumed = dict.fromkeys(note for placed in self for note in placed.population_notes())
        notes = [*self.notes, *assumed, *notes_on_constants(self.forms)]
        title = f"{len(self)} forms on the scale of {self.base.name}"
        return Summary(title, facts, self.columns(), notes)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw where each form's scale lies on the base scale."""
        from ...plots.several import plot_placements

        return plot_placements(self.placements, names_of(self.forms), ax)


def names_of(forms: Sequence[Form]) -> list[str]:
    """The forms' names, with the place, from 0, after any that is not unique."""
    counts = Counter(form.name for form in forms)
    return [f.name if counts[f.name] == 1 else f"{f.name} [{k}]" for k, f in enumerate(forms)]


def place_of(form: Form, forms: Sequence[Form]) -> int | None:
    """A form that was read twice is still one calibration, with one set of errors."""
    return next((k for k, other in enumerate(forms) if other.digest == form.digest), None)


def gathered(forms: Any, base: Form) -> tuple[list[Form], int]:
    """The forms, with the base last if it was not among them, and the base's place."""
    if isinstance(forms, str | Mapping) or not np.iterable(forms):
        raise EquateError("forms must be a list of forms.")
    found: list[Form] = []
    twins: dict[str, Form] = {}
    for form in forms:
        require_forms(**{"Each of the forms": form})
        if len(found) == MAX_FORMS:
            raise EquateError(f"At most {MAX_FORMS} forms can be linked together.")
        if twin := twins.get(form.digest):
            raise EquateError(
                f"{twin.name} and {form.name} hold the same estimates. Give each form once."
            )
        twins[form.digest] = form
        found.append(form)
    require_forms(to=base)
    if (place := place_of(base, found)) is None:
        place = len(found)
        found.append(base)
    if len(found) < 2:
        raise EquateError("Linking needs a form besides the base.")
    return found, place


def excluded_ids(forms: Sequence[Form], exclude: Any) -> list[str]:
    ids = [] if exclude is None else as_ids(exclude)
    if unknown := [id for id in ids if sum(id in form.places for form in forms) < 2]:
        raise EquateError(f"exclude names items that are not anchors: {listing(unknown)}.")
    return ids


def anchors_between(new: Form, old: Form, exclude: Sequence[str]) -> Anchors:
    ours = [id for id in exclude if id in new.places and id in old.places]
    return find_anchors(new, old, None, ours)


def shared_ids(forms: Sequence[Form]) -> list[frozenset[str]]:
    """For each form, its items that any other form has too."""
    counts = Counter(id for form in forms for id in form.items)
    return [frozenset(id for id in form.items if counts[id] > 1) for form in forms]
