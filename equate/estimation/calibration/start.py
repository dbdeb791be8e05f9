"""Give every item and population its places in the vector, and its starting values."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.blocks import Block
from ...core.forms import Form
from .design import Design
from .likelihood import GroupLikelihood
from .objective import Problem
from .parameters import FixedBlock, WorkingBlock, working_blocks
from .populations import NORMAL_TERMS, SPLINE_TERMS, WorkingPopulation
from .priors import priors_of

# A tail that the responses cannot determine falls as a normal one does, from this many SDs on.
_HIDDEN_TAIL, _KEYED_TAIL, _FAR_TAIL = 3.5, 4.0, 10.0


class SetUp(NamedTuple):
    problem: Problem
    start: Array
    in_bank: Array
    """(entries, the bank's parameters): how the entries that are held follow from the bank."""


def set_up(design: Design) -> SetUp:
    outline, bank = design.outline, design.bank
    is_anchor = np.isin(outline.items, bank.items if bank else [])
    blocks = working_blocks(_parts(outline, ~is_anchor), design.codes)
    size = 1 + max((block.index.max() for block in blocks), default=-1)

    def places(*shape: int) -> Array:
        nonlocal size
        return np.arange(size, size := size + int(np.prod(shape))).reshape(shape)

    terms, tails = NORMAL_TERMS + SPLINE_TERMS, _tails(outline)
    populations = [WorkingPopulation(places(terms), tails) for _ in design.groups]
    anchors = [
        FixedBlock(block, places(*block.slots.T.shape), bank.assumed_population())
        for block in _parts(outline, is_anchor)
        if bank
    ]
    start, free = np.zeros(size), np.zeros(size, dtype=bool)
    for block in blocks:
        start[block.index], free[block.index] = block.start(), True
    for name, population in zip(design.groups, populations, strict=True):
        free[population.index[:NORMAL_TERMS]] = name != design.to

    in_bank = np.zeros((size, len(bank.parameters) if bank else 0))
    if bank:
        for anchor in anchors:
            own = [
                bank.blocks[n].slots[:, at] for n, at in map(bank.place, outline.ids(anchor.table))
            ]
            in_bank[anchor.index, own] = 1
        for block in blocks:
            if shared := _shared_slope(block, bank):
                place = block.index[0, 0]
                start[place], in_bank[place], free[place] = *shared, False
    tables = [block.table for block in blocks] + [anchor.table for anchor in anchors]
    groups = [GroupLikelihood(tables, design.codes[:, rows]) for rows in design.groups.values()]
    return SetUp(Problem(blocks, anchors, populations, groups, free), start, in_bank)


def _tails(form: Form) -> tuple[float, float]:
    """Guessing hides the lower tail. Priors shrink every slope, the multiple-choice ones most, and
    the upper tail would grow to let them."""
    with_guessing = [block.model for block in form.blocks if priors_of(block.model)]
    is_keyed = any(model.keyed for model in with_guessing)
    return -_HIDDEN_TAIL if with_guessing else -_FAR_TAIL, _KEYED_TAIL if is_keyed else _FAR_TAIL


def _parts(form: Form, chosen: Array) -> list[Block]:
    places = (np.flatnonzero(chosen[block.positions]) for block in form.blocks)
    return [block.take(at) for block, at in zip(form.blocks, places, strict=True) if len(at)]


def _shared_slope(block: WorkingBlock, bank: Form) -> tuple[float, Array] | None:
    """The working slope that the bank sets for Rasch or 1PL items, and its derivatives."""
    model, sd = block.table.model, bank.assumed_population().sd
    in_bank = np.zeros(len(bank.parameters))
    if model.fixes_unit:
        return sd, in_bank
    alike = [theirs for theirs in bank.blocks if theirs.model is model and model.shared]
    for theirs in alike:
        in_bank[theirs.slots[0]] = sd * theirs.scaling / sum(map(len, alike))
    return (float(in_bank @ bank.parameters), in_bank) if alike else None
