"""What true-score and observed-score equating share: from a link to a table with errors."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..arrays import Array
from ..linking.transformation import Transformation
from ..uncertainty import have_covariances, in_runs, missing_covariances, standard_errors
from .table import Metric, ScoreTable, items_in_words, scored_blocks


class Derivatives(NamedTuple):
    """Of the solved scores, one row a score: in each form's inputs for some rows, and in S, I."""

    in_forms: Callable[[slice], list[Array]]
    in_constants: Array


class Equating(ABC):
    """Equated number-right scores under a link. A subclass sets the three arrays."""

    name: ClassVar[str]
    extrapolation_note: ClassVar[str]
    equated: Array
    extrapolated: Array
    solved: Array
    """The scores that depend on the estimates, and so have rows in the derivatives."""

    def __init__(self, link: Transformation, scores: Any, anchor: str, **metric: Any) -> None:
        self.link, self.settings = link, link.settings | {"anchor": anchor}
        scored = scored_blocks(link.new, link.old, link.common_ids, anchor)
        self.new_blocks, self.old_blocks = scored
        self.metric = Metric.of_items(self.new_blocks, self.old_blocks, scores, **metric)
        counts = (sum(map(len, blocks)) for blocks in scored)
        self.facts = items_in_words(anchor, len([*link.common_ids[0]]), *counts)

    @cached_property
    @abstractmethod
    def derivatives(self) -> Derivatives: ...

    def table(self) -> ScoreTable:
        link, se = self.link, np.full(len(self.equated), np.nan)
        if have_covariances(link.forms):
            # A parameter moves a score through the constants, and through its own form's curves.
            (in_forms, in_constants), forms = self.derivatives, [link.new, link.old, *link.forms]
            se[:], solved = 0, np.flatnonzero(self.solved)
            for rows in in_runs(len(solved), forms):
                through_link = [in_constants[rows] @ jacobian for jacobian in link.jacobians]
                se[solved[rows]] = standard_errors(forms, in_forms(rows) + through_link)
        notes = [self.extrapolation_note] if self.extrapolated.any() else []
        title = f"{self.name} equating of {link.new.name} to {link.old.name}"
        notes += [*link.notes, *missing_covariances(link.forms)]
        table = self.metric.table(title, self.equated, se, self.extrapolated, self.settings, notes)
        return replace(table, facts=self.facts)
