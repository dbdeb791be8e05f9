"""Search the settings, solve the closest exactly, and judge whether a match is more than luck."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.errors import EquateError
from ...core.forms import Form
from ...core.linking.anchors import Anchors
from ...core.linking.methods import HAEBARA, METHODS, Method, MomentMethod
from ...estimation.progress import progress_bar
from ...estimation.threads import one_thread
from ...readers.anchors import find_anchors
from ..pairing import refuse_mispairing
from ..tables import Link
from . import candidates
from .allowance import CONVERGED, FITS, Published, published, units
from .candidates import WAYS, Candidate, GridChoice, Reading
from .result import Match, Replication
from .screening import kept_matrix, predict_curves, predict_moments

# A candidate's level says how plain it is. Level 0 has a usual grid and level 1 another. From
# level 2 on it departs from the forms as given: one level for each departure, and for another grid.
_FIRST_WITH_DEPARTURES, _LAST_LEVEL = 2, 4
_SOLVED_AT_EACH_LEVEL = 12
# Arbitrary constants nearby are those within this many SDs of the published ones.
_NEARBY = 0.05
_MOST_CHANCE = 0.02


class _Batch(NamedTuple):
    """Candidates of one level, reading and method."""

    level: int
    reading: Reading
    method: Method
    dropped: list[tuple[int, ...]]
    choices: Sequence[GridChoice]
    constants: Array
    """As predicted: (2, ways, sets, grids)."""

    def candidate(self, place: int) -> Candidate:
        way, subset, grid = map(int, np.unravel_index(place, self.constants.shape[1:]))
        ids = list(self.reading.anchors.pairs)
        dropped = tuple(ids[j] for j in self.dropped[subset])
        if not self.method.uses_curves:
            return Candidate(self.reading, self.method, "", dropped)
        method = replace(self.method, grid=self.choices[grid].setting)
        return Candidate(self.reading, method, WAYS[way], dropped)


class _Level(NamedTuple):
    number: int
    matches: list[Match]
    """The best first."""
    chance: float

    @property
    def explains(self) -> bool:
        """A departure is a claim that someone erred, so it must be more than a coincidence."""
        is_credible = self.number < _FIRST_WITH_DEPARTURES or self.chance <= _MOST_CHANCE
        return self.matches[0].fit != "no" and is_credible


@one_thread()
def replicate(
    new: Form,
    *,
    to: Form,
    constants: Any,
    digits: int | None = None,
    item_digits: int | None = None,
    anchors: Any = None,
    exclude: Any = None,
    check_anchors: bool = True,
    progress: bool | None = None,
) -> Replication:
    """Find the settings of :func:`link` that give published constants.

    It searches the methods, the grids in common use, symmetry, a reversed direction, a mistaken
    D, a slope for Rasch items, and one or two dropped anchors.

    Parameters
    ----------
    constants
        The slope and the intercept, as printed. Text keeps trailing zeros: ``("1.180", "0.300")``.
    digits, item_digits
        The decimals to which the constants, and the anchors' parameters, were rounded. By default
        they are counted from the numbers.
    anchors, exclude, check_anchors
        As in :func:`link`.
    progress
        Show a progress bar. By default one appears if the search takes more than two seconds.

    Examples
    --------
    >>> import equate as eq
    >>> new, old = eq.estimated_pair(items=8, anchors=6, n=500)
    >>> theirs = eq.link(new, to=old, preset="plink", exclude="W02")
    >>> printed = round(theirs.slope, 6), round(theirs.intercept, 6)
    >>> found = eq.replicate(new, to=old, constants=printed)
    >>> found.best.grid, found.departures
    ('uniform:-4:4:40', ('without W02',))
    """
    matched = find_anchors(new, to, anchors, exclude)
    target = published(matched, constants, digits, item_digits)
    if check_anchors:
        refuse_mispairing(matched)
    methods, notes = _usable_methods(matched)
    batches: list[_Batch] = []
    readings = list(candidates.readings(matched))
    alike = {reading.anchors.populations: reading.anchors for reading in readings}
    grids = {groups: candidates.grid_choices(sample) for groups, sample in alike.items()}
    with progress_bar("Searching settings", progress, iterable=readings) as bar:
        for reading in bar:
            batches += _screened(reading, methods, grids[reading.anchors.populations], target)
    levels = [level for n in range(_LAST_LEVEL + 1) if (level := _solved(n, batches, target))]
    if not levels:
        raise EquateError(f"No setting links {new.name} to {to.name}. Try link, for the reason.")

    # The match that luck explains least comes first, and of equals the plainer one.
    best, *others = sorted(levels, key=lambda x: (not x.explains, x.chance, x.number))
    verdict, ranking = _judged(best, others)
    notes = _notes_on_luck(best, others) + notes + _notes_on_size(len(matched))
    default = None
    with suppress(EquateError):
        default = Link.estimate(matched, HAEBARA)
    settings = {
        "constants": tuple(target.constants.tolist()),
        "digits": target.digits,
        "item_digits": max(target.item_digits) if item_digits is not None else None,
        "anchors": matched.common,
        "exclude": list(matched.excluded),
    }
    tried = sum(batch.constants[0].size for batch in batches)
    return Replication(verdict, ranking, best.chance, tried, default, settings, tuple(notes))


def _judged(best: _Level, others: list[_Level]) -> tuple[str, tuple[Match, ...]]:
    """The verdict, and the best match, its rivals, and the closest of each less plain level."""
    first, *rivals = best.matches
    less_plain = []
    for level in others:
        # A less plain match that is more than luck is a rival if it fits better, or if some
        # departure is needed anyway.
        fits_better = FITS.index(level.matches[0].fit) < FITS.index(first.fit)
        is_open = fits_better or bool(first.departures)
        is_rival = level.number < best.number or (level.explains and is_open)
        for match in level.matches:
            if is_rival or match.departures == first.departures:
                rivals.append(match)
            elif match is level.matches[0]:
                less_plain.append(match)
    rivals.sort(key=_rank)
    verdict = "unique"
    if not best.explains:
        verdict = "no match"
    elif rivals and FITS.index(rivals[0].fit) <= FITS.index(first.fit):
        verdict = "one of many"
    return verdict, (first, *rivals, *less_plain)


def _usable_methods(anchors: Anchors) -> tuple[list[Method], list[str]]:
    methods, notes = [], []
    for method in METHODS.values():
        try:
            method.criterion(anchors)
            methods.append(method)
        except EquateError as error:
            notes.append(f"{method.name} was not searched. {error}")
    return methods, notes


def _screened(
    reading: Reading, methods: list[Method], choices: list[GridChoice], target: Published
) -> Iterator[_Batch]:
    anchors = reading.anchors
    for size in (0, 1, 2):
        if not (dropped := candidates.dropped_sets(len(anchors), size)):
            continue
        kept, departures = kept_matrix(len(anchors), dropped), len(reading.departures) + size
        for is_usual in (True, False):
            level = (departures + 1 if departures else 0) + (not is_usual)
            if level > _LAST_LEVEL:
                continue
            some = [choice for choice in choices if choice.is_usual == is_usual]
            for method in methods:
                if not isinstance(method, MomentMethod):
                    constants = predict_curves(anchors, method, some, kept, target.constants)
                elif is_usual:
                    constants = predict_moments(anchors, method, kept)
                else:
                    continue
                yield _Batch(level, reading, method, dropped, some, constants)


def _solved(number: int, batches: list[_Batch], target: Published) -> _Level | None:
    """Solve the candidates of one level that are predicted to come closest."""
    closest = []
    for batch in batches:
        if batch.level == number:
            gaps = np.abs(batch.constants.reshape(2, -1).T - target.constants).max(axis=1)
            gaps = np.where(np.isnan(gaps), np.inf, gaps)
            places = np.argsort(gaps)[:_SOLVED_AT_EACH_LEVEL]
            closest += [(gaps[place], batch, place) for place in places]
    closest.sort(key=lambda entry: entry[0])
    matches = []
    # Predictions are rough far from the published constants, so all the plainest are solved.
    for _, batch, place in closest[: _SOLVED_AT_EACH_LEVEL if number else None]:
        with suppress(EquateError):
            matches.append(_match(batch.candidate(place), target))
    if not matches:
        return None
    matches.sort(key=_rank)
    as_plain = [batch.constants.reshape(2, -1) for batch in batches if batch.level <= number]
    return _Level(number, matches, _chance(np.hstack(as_plain), matches[0], target))


def _match(candidate: Candidate, target: Published) -> Match:
    link = candidate.link()
    gaps = target.gaps(link)
    allowances = target.allowances(link, is_reversed="reversed" in candidate.reading.departures)
    fit, rounding = FITS[(gaps > allowances).any(axis=1).sum()], allowances[-1]
    # The allowance that is shown is that of the constant that uses up more of its own.
    allowance = gaps.max() / (gaps / rounding).max() if gaps.any() else rounding.min()
    return Match(link, candidate.way, candidate.departures, gaps.max(), allowance, fit)


def _rank(match: Match) -> tuple[int, float]:
    return FITS.index(match.fit), match.gap


def _chance(constants: Array, match: Match, target: Published) -> float:
    """The share of the neighbourhood that lies as close to one of these constants as the match.

    It is cut into squares of that size, and those that hold a candidate are counted.
    """
    unit = units(match.link)
    offsets = (constants.T - target.constants) / unit
    reach = max(*np.maximum(target.gaps(match.link), target.half_unit) / unit, CONVERGED)
    squares = np.round(offsets[np.abs(offsets).max(axis=1) <= _NEARBY] / (2 * reach))
    occupied = max(1, len(np.unique(squares[:, 0] + 1j * squares[:, 1])))
    return float(min(1, occupied * (reach / _NEARBY) ** 2))


def _notes_on_luck(best: _Level, others: list[_Level]) -> list[str]:
    lucky = [level for level in (best, *others) if level.matches[0].fit != "no"]
    if best.explains or not lucky:
        return []
    return [
        f"{lucky[0].matches[0].label} is within rounding, but such a search would come as close "
        f"to {lucky[0].chance:.0%} of arbitrary constants nearby, so that is no evidence. More "
        "digits, or the anchors that were used, could settle it."
    ]


def _notes_on_size(count: int) -> list[str]:
    if count > candidates.MOST_ANCHORS_TO_DROP:
        return [f"With more than {candidates.MOST_ANCHORS_TO_DROP} anchors, none is dropped."]
    if count > candidates.MOST_ANCHORS_FOR_PAIRS:
        return [f"With more than {candidates.MOST_ANCHORS_FOR_PAIRS} anchors, no pair is dropped."]
    return []
