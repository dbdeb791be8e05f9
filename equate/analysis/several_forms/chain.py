"""Put forms on a base scale one link after another."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core._kernels import composition
from ...core.errors import EquateError, listing
from ...core.forms import Form
from ...core.link import Link
from ...core.linking.methods import choose_method
from ..pairing import checked_link
from ..two_forms import with_loss
from .joint_errors import JointErrors
from .network import (
    LinkedForms,
    Placement,
    anchors_between,
    excluded_ids,
    gathered,
    names_of,
    place_of,
    shared_ids,
)
from .walk import walk

Steps = dict[int, tuple[int, Link]]
"""For each form but the base: the place of the form that it is linked to, and the link."""


def chain(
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
    """Link each form to its neighbour in the list, in the direction of the base form ``to``.

    The base may stand anywhere in the list, and follows it if it is not there. Items with equal
    ids are the anchors, and the other options are those of :func:`link`. For links with options
    of their own, see :func:`chain_links`.

    Examples
    --------
    >>> import equate as eq
    >>> middle, base = eq.examples.simulated_pair(slope=1.5)
    >>> eq.chain([base, middle, middle.rescaled(0.5, 0)], to=base).slope.round(4)
    array([1. , 1.5, 3. ])
    """
    estimator = with_loss(choose_method(method, grid, symmetric, preset), loss)
    forms, base = gathered(forms, to)
    exclude = excluded_ids(forms, exclude)
    steps: Steps = {}
    for place, form in enumerate(forms):
        if place != base:
            nearer = place + (1 if place < base else -1)
            matched = anchors_between(form, forms[nearer], exclude)
            steps[place] = nearer, checked_link(matched, estimator, check_anchors)
    ids, links = shared_ids(forms), tuple(link for _, link in steps.values())
    notes = []
    if unused := frozenset.union(*ids).difference(*(link.common for link in links)):
        notes.append(
            f"The common items {listing(sorted(unused))} join no neighbours, so the chain leaves "
            "them out. link_forms uses them."
        )
    settings = {"linking": "chain", **estimator.keywords(), "exclude": exclude}
    placements = composed(forms, base, steps, ids, settings)
    return LinkedForms(placements, f"chain of {estimator}", links, tuple(notes))


def chain_links(links: Sequence[Link], *, to: Form) -> LinkedForms:
    """Chain links that are already estimated, each with its own anchors and settings.

    They may come in any order, run either way and branch, but must give each form exactly one
    path to the base form ``to``.

    Examples
    --------
    >>> import equate as eq
    >>> middle, base = eq.examples.simulated_pair(slope=1.5)
    >>> last = middle.rescaled(0.5, 0)
    >>> links = [eq.link(last, to=middle, method="mean-mean"), eq.link(middle, to=base)]
    >>> round(eq.chain_links(links, to=base)[last].slope, 4)
    3.0
    """
    links = list(links) if np.iterable(links) else []
    if not links or not all(isinstance(link, Link) for link in links):
        raise EquateError("links must be a list of links, each from link(new, to=old).")
    forms: list[Form] = []
    for form in (form for link in links for form in link.forms):
        if place_of(form, forms) is None:
            forms.append(form)
    edges: list[Any] = [tuple(place_of(form, forms) for form in link.forms) for link in links]
    forms, base = gathered(forms, to)
    steps: Steps = {}
    unused, ids = dict(enumerate(links)), [frozenset[str]()] * len(forms)
    for step in walk(edges, base, in_order=True):
        link, (new, old) = unused.pop(step.edge), edges[step.edge]
        ids[new], ids[old] = ids[new].union(link.common), ids[old].union(link.common.values())
        steps[step.far] = step.near, link if step.far == new else link.inverse()
    reached = {base, *steps}
    if second := [link for edge, link in unused.items() if reached.issuperset(edges[edge])]:
        raise EquateError(
            f"The link {second[0].direction} makes a second path to {to.name}. Leave one link "
            "out, or use link_forms, which takes every path at once."
        )
    if apart := [name for place, name in enumerate(names_of(forms)) if place not in reached]:
        raise EquateError(f"No link leads from {listing(apart)} to {to.name}.")
    settings = {"linking": "chain", "links": [link.settings for link in links]}
    method = "chain of " + "; ".join(dict.fromkeys(str(link.estimator) for link in links))
    return LinkedForms(composed(forms, base, steps, ids, settings), method, tuple(links))


def composed(
    forms: Sequence[Form],
    base: int,
    steps: Steps,
    ids: Sequence[frozenset[str]],
    settings: dict[str, Any],
) -> tuple[Placement, ...]:
    """Work outwards from the base, composing each link with the rest of its path.

    A form in the middle is old in one link and new in the next. Its two Jacobians are added
    before its covariance is applied, so the errors that it passes to both can cancel.
    """
    response = np.zeros((2 * len(forms),) * 2)  # the sources are the links' own constants
    errors = JointErrors(forms, response)

    def place(path: tuple[int, ...], slope: float, intercept: float) -> Placement:
        involved, anchors = tuple(forms[at] for at in path), (ids[path[0]], ids[base])
        return Placement(involved, slope, intercept, path, errors, anchors, settings)

    placed = {base: place((base,), 1.0, 0.0)}
    for _, near, far, _ in walk([(far, near) for far, (near, _) in steps.items()], base):
        (_, link), rest, own = steps[far], placed[near], [2 * far, 2 * far + 1]
        both = composition(link.slope, link.intercept, rest.slope, rest.intercept)
        response[own] = np.array(both.in_second) @ response[2 * near : 2 * near + 2]
        response[np.ix_(own, own)] = both.in_first
        for at, jacobian in zip((far, near), link.jacobians, strict=True):
            errors.add(at, own, jacobian)
        placed[far] = place((far, *rest.places), *both.constants)
    return tuple(placed[at] for at in range(len(forms)))
