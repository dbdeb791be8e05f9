"""A progress bar that short jobs and logs never show."""

from __future__ import annotations

import sys
from typing import Any

QUIET_SECONDS = 2.0


def progress_bar(title: str, shown: bool | None, **options: Any) -> Any:
    """A bar on standard error: at once, never, or (for None) when someone waits for a long job."""
    from tqdm import tqdm

    if not _is_watched():
        shown = bool(shown)
        options |= {"mininterval": 10}  # a log keeps every update
    delay = 0 if shown else QUIET_SECONDS
    return tqdm(desc=title, delay=delay, disable=shown is False, leave=False, miniters=0, **options)


def _is_watched() -> bool:
    """Whether standard error is a terminal or a notebook."""
    is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return is_notebook or (sys.stderr is not None and sys.stderr.isatty())
