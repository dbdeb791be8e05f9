"""A file that is held in memory, which the readers take in place of a path."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .companions import companion_file


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes = field(repr=False)
    companion: Upload | None = None
    """The file that was saved beside a table, and would be found beside its path."""

    @classmethod
    def of_path(cls, path: str | os.PathLike[str]) -> Upload:
        beside = companion_of(path)
        path = Path(path).expanduser()
        return cls(path.name, path.read_bytes(), beside and cls.of_path(beside))


def companion_of(source: Any) -> Any:
    """The source of the whole form that was saved beside this table, or None."""
    if isinstance(source, Upload):
        return source.companion
    if isinstance(source, str | os.PathLike) and os.path.isfile(companion_file(source)):
        return companion_file(source)
    return None
