"""A test form: its items and, where known, the covariance of their estimates."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ._kernels import composition, inverse
from .arrays import Array, frozen, numbers
from .blocks import Block, expected_score, unit_and_centre
from .covariance import Covariance, Dependence, Sample
from .errors import MAX_FULL_MATRIX, EquateError, blaming, listing, number
from .grids import as_grid
from .information import known_ability_covariance
from .items import Item, Layout
from .marginal import marginal_covariance
from .population import ItemScale, Population, assumed
from .results import Result, data_frame

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Form(Result):
    """Item parameters on one ability scale, in blocks of items that are evaluated together."""

    items: tuple[str, ...]
    blocks: tuple[Block, ...]
    name: str = "form"
    population: Population | None = None
    samples: tuple[Dependence, ...] = ()
    """The samples that its estimates rest on. With none, their covariance is unknown."""
    linked_to: str = ""
    """After ``Link.apply``, the digest of the form whose scale this one is on."""

    @classmethod
    def from_items(cls, items: Sequence[Item], name: str = "form") -> Self:
        """Build a form from items that are already checked."""
        ids = tuple(item.id for item in items)
        if repeated := [id for id, count in Counter(ids).items() if count > 1]:
            raise EquateError(f"{name}: duplicate item ids: {listing(repeated)}.")
        starts = np.cumsum([0, *(len(item.values) for item in items)])
        alike: dict[tuple[Layout, int], list[int]] = {}
        for position, item in enumerate(items):
            alike.setdefault((item.layout, item.weight), []).append(position)
        blocks = (
            Block(
                layout,
                values=frozen(np.array([items[p].values for p in positions]).T.copy()),
                scaling=frozen(np.array([items[p].scaling for p in positions])),
                key=frozen(np.array([items[p].key for p in positions])),
                positions=np.array(positions),
                slots=starts[positions] + np.arange(len(layout.columns))[:, None],
                weight=weight,
            )
            for (layout, weight), positions in alike.items()
        )
        return cls(ids, tuple(blocks), name)

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def places(self) -> dict[str, tuple[int, int]]:
        """For each id, the number of its block and its place there."""
        places = {
            position: (which, place)
            for which, block in enumerate(self.blocks)
            for place, position in enumerate(block.positions.tolist())
        }
        return {id: places[position] for position, id in enumerate(self.items)}

    def place(self, id: str) -> tuple[int, int]:
        if id not in self.places:
            raise EquateError(f"{self.name} has no item {id}.")
        return self.places[id]

    def item(self, id: str) -> Item:
        which, at = self.place(id := str(id))
        block = self.blocks[which]
        scaling, key = float(block.scaling[at]), int(block.key[at])
        return Item(id, block.layout, block.values[:, at], scaling, key, block.weight)

    def ids(self, block: Block) -> list[str]:
        return [self.items[position] for position in block.positions.tolist()]

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """``item:parameter`` for each entry of :attr:`parameters`."""
        return tuple(f"{id}:{c}" for id in self.items for c in self.item(id).layout.columns)

    @cached_property
    def parameters(self) -> Array:
        """Every parameter in one vector, item by item."""
        vector = np.empty(sum(block.slots.size for block in self.blocks))
        for block in self.blocks:
            vector[block.slots] = block.values
        return frozen(vector)

    @cached_property
    def design(self) -> Hashable:
        """Equal for forms that differ in their parameter values alone."""
        fixed = (
            (b.layout, b.weight, *(x.tobytes() for x in (b.positions, b.scaling, b.key)))
            for b in self.blocks
        )
        return self.items, *fixed

    @cached_property
    def digest(self) -> str:
        """Equal for forms with the same estimates."""
        content = repr(self.items).encode() + self.parameters.tobytes()
        return hashlib.sha256(content).hexdigest()[:32]

    @cached_property
    @np.errstate(all="ignore")
    def item_scale(self) -> ItemScale:
        return ItemScale(*map(float, unit_and_centre(self.blocks)))

    def assumed_population(self, other: Form | None = None) -> Population:
        """The stated population, or else one that suits the items."""
        return self.population or assumed(self.item_scale, other.population if other else None)

    def with_population(self, mean: Any = None, sd: Any = None, *, grid: Any = None) -> Self:
        """The form with the abilities of its group: normal, or on ``grid=(points, weights)``."""
        if grid is None and mean is not None and sd is not None:
            population = Population(number("mean", mean), number("sd", sd, positive=True))
        elif grid is not None and mean is None and sd is None:
            population = Population.of_grid(as_grid(grid))
        else:
            raise EquateError(f"{self.name}: give the population's mean and sd, or its grid.")
        items = np.arange(len(self.parameters))  # a stated population has no error
        samples = tuple(part.select(items) for part in self.samples)
        return replace(self, population=population, samples=samples)

    def with_parameters(self, parameters: Any) -> Self:
        """The same items with other values, in the order of :attr:`labels`, and no covariance."""
        vector = numbers("parameters", parameters)
        if vector.shape != self.parameters.shape:
            raise EquateError(f"{self.name} has {len(self.labels)} parameters, not {len(vector)}.")
        blocks = tuple(block.with_values(frozen(vector[block.slots])) for block in self.blocks)
        form = replace(self, blocks=blocks, samples=())
        for id in self.items:
            with blaming(f"{self.name}, item {id}"):
                form.item(id).checked()
        return form

    def rescaled(self, slope: float, intercept: float) -> Self:
        """The form on the scale ``slope * theta + intercept``, for constants known without error.

        For estimated constants use :meth:`Link.apply`, which adds their error to the covariance.
        """
        slope, intercept = number("slope", slope, positive=True), number("intercept", intercept)
        if slope != 1 and (rasch := [b for b in self.blocks if b.model.fixes_unit]):
            raise EquateError(
                f"{self.name}: the items {listing(self.ids(rasch[0]))} are {rasch[0].model}, which "
                f"cannot take a slope of {slope:g}. Restate them as 1pl or gpcm with D a = 1."
            )
        vector = np.empty(len(self.parameters))
        for block in self.blocks:
            vector[block.slots] = block.rescaled(slope, intercept).values
        samples = []
        for part in self.samples:
            S, I = composition(part.slope, part.intercept, slope, intercept).constants
            links = tuple((self._chain(J, slope, intercept, True), K) for J, K in part.links)
            samples.append(part._replace(slope=S, intercept=I, links=links))
        population = self.population and self.population.rescaled(slope, intercept)
        changes: dict[str, Any] = {"population": population, "samples": tuple(samples)}
        return replace(self.with_parameters(vector), linked_to="", **changes)

    def _chain(self, rows: Array, slope: float, intercept: float, forward: bool) -> Array:
        """Multiply by the Jacobian of rescaling this form or, backward, of its original."""
        product, count = rows.copy(), len(self.parameters)
        product[:, count : count + 2] *= slope  # the population's mean and SD
        for block in self.blocks:
            if not forward:
                original = block.rescaled(*inverse(slope, intercept).constants)
                block = block.with_values(original.values)
            T = block.rescaled(slope, intercept).in_values
            T = T.transpose(2, 0, 1) if forward else T.T
            moved = rows[:, block.slots].transpose(2, 0, 1) @ T
            product[:, block.slots] = moved.transpose(1, 2, 0)
        return product

    def in_samples(self, jacobian: Array) -> Iterator[tuple[Sample, Array]]:
        """From derivatives in the parameters, and perhaps the population, to those in a sample."""
        for sample, slots, slope, intercept, links in self.samples:
            J = jacobian[:, : len(slots)]
            slots, total = slots[: J.shape[1]], np.zeros((len(J), sample.covariance.size + 1))
            is_rescaled = (slope, intercept) != (1, 0) and slots.max() >= 0
            total[:, slots] = self._chain(J, slope, intercept, False) if is_rescaled else J
            for in_constants, in_sample in links:
                total[:, :-1] += J @ in_constants[:, : len(slots)].T @ in_sample
            yield sample, total[:, :-1]  # the last column took the inputs that have no place

    def select(self, items: Iterable[str]) -> Self:
        """The form of these items alone, with its population and its samples."""
        ids = as_ids(items)
        if not ids:
            raise EquateError(f"{self.name}: select at least one item.")
        form = self.from_items([self.item(id) for id in ids])
        slots = np.concatenate([self.blocks[n].slots[:, at] for n, at in map(self.place, ids)])
        count = len(self.parameters)  # a population's inputs follow these
        samples = tuple(part.select(np.r_[slots, count : len(part.slots)]) for part in self.samples)
        return replace(self, items=form.items, blocks=form.blocks, samples=samples)

    def scored_blocks(self, without: Iterable[str] = ()) -> list[Block]:
        """The blocks of the items that count in the score, which must have their keys."""
        blocks = list(self.blocks)
        if dropped := set(without):
            kept = ([i for i, id in enumerate(self.ids(b)) if id not in dropped] for b in blocks)
            blocks = [block.take(k) for block, k in zip(self.blocks, kept, strict=True) if k]
        if not blocks:
            raise EquateError(
                f"{self.name} has no items outside the anchor, so the anchor cannot be external."
            )
        self.require_keys(blocks)
        return blocks

    def require_keys(self, blocks: Iterable[Block]) -> None:
        keyed = [block for block in blocks if block.model.keyed and not block.key.all()]
        if unknown := [self.items[p] for block in keyed for p in block.positions[block.key == 0]]:
            raise EquateError(
                f"{self.name}: scores need the key, and there is none for the items "
                f"{listing(unknown)}. Fill in the key column; it is never guessed."
            )

    def probabilities(self, theta: Any) -> dict[str, Array]:
        """For each item id, an array ``(len(theta), categories)`` of category probabilities."""
        curves = [block.curves(numbers("theta", theta))[0] for block in self.blocks]
        return {id: curves[which][:, at].T for id, (which, at) in self.places.items()}

    def expected_score(self, theta: Any) -> Array:
        """The test characteristic curve."""
        return expected_score(self.scored_blocks(), numbers("theta", theta))[0]

    @property
    def covariance(self) -> pd.DataFrame | None:
        """The covariance of the estimates, labelled ``item:parameter``, or None if unknown."""
        if not self.samples:
            return None
        labels = list(self.labels)
        return data_frame(self.covariance_matrix(), index=labels, columns=labels, copy=False)

    def covariance_matrix(self) -> Array:
        if (size := len(self.parameters)) > MAX_FULL_MATRIX:
            raise EquateError(
                f"A full covariance of {size:,} parameters is above the limit of "
                f"{MAX_FULL_MATRIX:,}. Select fewer items first."
            )
        matrix = np.zeros((size, size))
        for sample, J in self.in_samples(np.eye(size)):
            matrix += sample.covariance.times(J) @ J.T
        return (matrix + matrix.T) / 2

    def with_errors(self, covariance: Covariance, source: str = "given", n: Any = None) -> Self:
        """The form with a sample of its own, in which its parameters have this covariance."""
        variances = (np.einsum("npp->np", part).tobytes() for _, part in covariance.diagonal)
        key = hashlib.sha256(b"".join([self.digest.encode(), *variances])).hexdigest()[:32]
        sample = Sample(covariance, key, source in ("sample size", "known abilities"), source, n)
        return replace(self, samples=(Dependence(sample, np.arange(covariance.size)),))

    def with_sample(
        self,
        n: float | None = None,
        *,
        abilities: Any = None,
        mean: float | None = None,
        sd: float | None = None,
        known_abilities: bool = False,
    ) -> Self:
        """The form with the covariance that a marginal calibration on ``n`` examinees would have.

        They come from the form's population, whose ``mean`` or ``sd`` may be stated here.
        ``known_abilities=True`` gives Lord's covariance, and so does a list of ``abilities``.
        """
        with blaming(self.name):
            if (n is None) == (abilities is None):
                raise EquateError("give either the sample size n or the abilities.")
            if n is None:
                if mean is not None or sd is not None:
                    raise EquateError("mean and sd would be ignored beside abilities.")
                theta = numbers("abilities", abilities)
                lords = known_ability_covariance(self.blocks, theta, np.ones(len(theta)))
                return self.with_errors(lords, "known abilities", float(len(theta)))
            if not 1 <= (n := number("n", n)) <= 1e15:
                raise EquateError(f"n must be a sample size of 1 or more, not {n:g}.")
            form, group = self, self.assumed_population()
            if mean is not None or sd is not None:
                moments = group.mean if mean is None else mean, group.sd if sd is None else sd
                group = (form := self.with_population(*moments)).assumed_population()
            if not known_abilities:
                marginal = marginal_covariance(self.blocks, group, n)
                return form.with_errors(marginal, "sample size", n)
            grid = group.grid("normal:-6:6:121")
            lords = known_ability_covariance(self.blocks, grid.points, n * grid.weights)
            return form.with_errors(lords, "known abilities", n)

    def rows(self) -> list[dict[str, Any]]:
        """The item table as dictionaries, without the empty cells."""
        return [self.item(id).to_row() for id in self.items]


def as_ids(items: Any) -> list[str]:
    """Item ids as users give them: a list, or a single id."""
    return [str(id) for id in (items if np.iterable(items) and not np.isscalar(items) else [items])]


def require_forms(**forms: Any) -> None:
    for name, form in forms.items():
        if not isinstance(form, Form):
            raise EquateError(
                f"{name} must be a Form, not {type(form).__name__}. Read it with read_form first."
            )
