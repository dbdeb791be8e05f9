"""The common items of two forms, side by side."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..arrays import VALUES_AT_ONCE, Array, with_last_axis
from ..blocks import Block
from ..errors import EquateError, listing
from ..forms import Form
from ..grids import Grid
from ..population import Population

_UNCHOSEN = " If nobody in one group used the last category, calibrate again with categories=."


@dataclass(frozen=True, eq=False)
class Anchors:
    """The anchors of two forms. ``new_blocks[i]`` and ``old_blocks[i]`` hold the same items."""

    new: Form
    old: Form
    pairs: Mapping[str, str]
    """The id in the old form for each anchor's id in the new one."""
    excluded: Mapping[str, str]
    """Common items that take no part in the estimate."""
    new_blocks: tuple[Block, ...]
    old_blocks: tuple[Block, ...]
    order: tuple[Array, ...]
    """For each block, its items' places in ``pairs``."""
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.pairs)

    @property
    def common(self) -> dict[str, str]:
        return {**self.pairs, **self.excluded}

    @property
    def common_ids(self) -> tuple[Iterable[str], Iterable[str]]:
        return self.common.keys(), self.common.values()

    @property
    def sides(self) -> tuple[tuple[Form, tuple[Block, ...]], ...]:
        return (self.new, self.new_blocks), (self.old, self.old_blocks)

    @cached_property
    def fixes_slope(self) -> bool:
        return any(block.model.fixes_unit for block in self.new_blocks)

    @cached_property
    def populations(self) -> tuple[Population, Population]:
        return self.new.assumed_population(self.old), self.old.assumed_population(self.new)

    def require_keys(self) -> None:
        self.new.require_keys(self.new_blocks)
        self.old.require_keys(self.old_blocks)

    def swapped(self) -> Self:
        pairs, excluded = ({o: n for n, o in ids.items()} for ids in (self.pairs, self.excluded))
        blocks = self.old_blocks, self.new_blocks
        return type(self)(self.old, self.new, pairs, excluded, *blocks, self.order, self.notes)

    def batches(self, links: int, abilities: int) -> list[slice]:
        """Cut so many links into runs of the size that is fastest."""
        curves = sum(block.categories * len(block) for block in self.new_blocks)
        size = max(1, VALUES_AT_ONCE // (curves * abilities))
        return [slice(start, start + size) for start in range(0, links, size)]

    def misfit(self, slope: Any, intercept: Any, grid: Grid) -> Array:
        """Each anchor's root mean square difference in category probability, on the old scale."""
        theta = (grid.points - with_last_axis(intercept)) / with_last_axis(slope)
        squares = []
        for new, old in zip(self.new_blocks, self.old_blocks, strict=True):
            r = new.curves(theta)[0] - old.curves(grid.points)[0]
            squares.append(np.einsum("...kjq,...kjq->...jq", r, r) @ grid.weights / new.categories)
        return np.sqrt(self.in_order(squares))

    def in_order(self, parts: Sequence[Array]) -> Array:
        """Join one array ``(..., items)`` for each block, in the order of ``pairs``."""
        joined = np.empty((*(parts[0].shape[:-1] if parts else ()), len(self)))
        for places, part in zip(self.order, parts, strict=True):
            joined[..., places] = part
        return joined


def match(new: Form, old: Form, pairs: Mapping[str, str], excluded: Mapping[str, str]) -> Anchors:
    """Gather the paired items into blocks that line up."""
    groups: dict[tuple[int, int], list[tuple[int, int, int]]] = {}
    for place, (id, old_id) in enumerate(pairs.items()):
        (new_block, new_at), (old_block, old_at) = new.place(id), old.place(old_id)
        groups.setdefault((new_block, old_block), []).append((place, new_at, old_at))
    new_blocks, old_blocks, order = [], [], []
    for (new_block, old_block), members in groups.items():
        places, new_ats, old_ats = map(np.array, zip(*members, strict=True))
        new_blocks.append(new.blocks[new_block].take(new_ats))
        old_blocks.append(old.blocks[old_block].take(old_ats))
        order.append(places)
        if new_blocks[-1].weight != old_blocks[-1].weight:  # the anchors' score must be one score
            new_blocks[-1] = replace(new_blocks[-1], weight=old_blocks[-1].weight)
        _require_alike(new, new_blocks[-1], old, old_blocks[-1])
    return Anchors(new, old, pairs, excluded, tuple(new_blocks), tuple(old_blocks), tuple(order))


def _require_alike(new: Form, ours: Block, old: Form, theirs: Block) -> None:
    if not ours.model.meets(theirs.model) or ours.categories != theirs.categories:
        raise EquateError(
            f"The anchors {listing(new.ids(ours))} are {ours.model} with {ours.categories} "
            f"categories in {new.name}, but {theirs.model} with {theirs.categories} in {old.name}."
            + (_UNCHOSEN if ours.model.meets(theirs.model) else "")
        )
    if ours.model.keyed:
        differ = np.flatnonzero((ours.key != theirs.key) & (ours.key * theirs.key > 0))
        if len(differ):
            raise EquateError(
                f"The anchors {listing(new.ids(ours.take(differ)))} have one key in {new.name} "
                f"and another in {old.name}. Put their options in the same order, or exclude them."
            )
