"""A study's finished replications, one line of JSON each, so that it can resume.

The first line holds the settings. A line ``{"code": ...}`` identifies the code that made the
replications below it. Version 1 has no such lines.
"""

from __future__ import annotations

import json
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from ...core.errors import EquateError, listing
from ...readers.writing import write_whole

_FORMAT, _FIRST_FORMAT = "equate study 2", "equate study 1"

Outcome = dict[str, Any]
Task = tuple[int, int]
"""The number of a condition, and of its replication."""


class Saved(NamedTuple):
    outcome: Outcome
    code: Mapping[str, str]


class Checkpoint:
    """The file at ``path``. Its settings are None until it exists."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.settings: dict[str, Any] | None = None
        self.replications: dict[Task, Saved] = {}
        self.code: Mapping[str, str] = {}
        self._lines: list[Any] = []
        self._is_open = False
        try:
            content = self.path.read_bytes() if self.path.exists() else b""
            if not content:
                return
            # An interrupt can cut the last line short.
            first, *self._lines = map(json.loads, content.split(b"\n")[:-1])
            self.settings = first[_FORMAT if _FORMAT in first else _FIRST_FORMAT]
            code: dict[str, str] = {}
            for line in self._lines:
                if isinstance(line, dict):
                    code = dict(line["code"])
                else:
                    condition, replication, outcome = line
                    self.replications[condition, replication] = Saved(dict(outcome), code)
        except OSError as error:
            raise EquateError(f"Cannot read {path}: {error.strerror}.") from None
        except (ValueError, LookupError, TypeError):
            raise EquateError(f"{path} is not a study's checkpoint. Name another file.") from None

    def begin(self, settings: dict[str, Any], code: Mapping[str, str]) -> None:
        """Say which study and which code go on. A file that exists is not yet touched."""
        if self.settings not in (None, settings):
            self._refuse("has another seed or other conditions")
        is_new, self.settings, self.code = self.settings is None, settings, code
        if is_new:
            self._open()

    def sound(self, tasks: Sequence[Task]) -> dict[Task, Outcome]:
        """Those of the tasks that are saved and did not fail."""
        saved = ((task, self.replications.get(task)) for task in tasks)
        return {task: one.outcome for task, one in saved if one and "error" not in one.outcome}

    def doubtful(self, tasks: Sequence[Task]) -> list[Task]:
        """What to run again before the file is trusted.

        That is all that other code made. It is also one replication of each condition, since the
        code's identity does not cover the files that it reads.
        """
        first_of: dict[int, Task] = {}
        return [
            task
            for task in self.sound(tasks)
            if self.replications[task].code != self.code
            or first_of.setdefault(task[0], task) == task
        ]

    def confirm(self, task: Task, outcome: Outcome) -> None:
        """Take the new outcome of a saved replication, if it is the same."""
        before, code = self.replications[task]
        if not _agree(outcome, before):
            changed = [name for name in code if code[name] != self.code.get(name)]
            why = f" What has changed: {listing(changed)}." if changed else ""
            self._refuse("holds a replication that now gives another result", why)
        if code != self.code:
            self.add(task, outcome)

    def add(self, task: Task, outcome: Outcome) -> None:
        if self.replications.get(task) == (outcome, self.code):  # it has failed again
            return
        if not self._is_open:
            self._open()
        self.replications[task] = Saved(outcome, self.code)
        try:
            with self.path.open("a", encoding="utf-8", newline="") as file:
                file.write(json.dumps([*task, outcome]) + "\n")
        except OSError as error:
            raise EquateError(f"Cannot write {self.path}: {error.strerror}.") from None

    def _open(self) -> None:
        lines = [{_FORMAT: self.settings}, *self._lines, {"code": self.code}]
        write_whole(self.path, "".join(json.dumps(line) + "\n" for line in lines))
        self._is_open = True

    def _refuse(self, finding: str, why: str = "") -> NoReturn:
        raise EquateError(
            f"The checkpoint {self.path} {finding}, so it is not of this study.{why} "
            "Name another file, or delete it to start again."
        )


def _agree(new: Any, old: Any) -> bool:
    if isinstance(new, float) and isinstance(old, float):
        return math.isclose(new, old, rel_tol=1e-6, abs_tol=1e-9) or repr(new) == repr(old)
    if isinstance(new, dict) and isinstance(old, dict):
        return new.keys() == old.keys() and all(_agree(new[name], old[name]) for name in new)
    if isinstance(new, list) and isinstance(old, list):
        return len(new) == len(old) and all(map(_agree, new, old))
    return bool(new == old)
