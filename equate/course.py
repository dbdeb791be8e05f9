"""The course's notebooks: copy them out, or serve the explorers as an app."""

from __future__ import annotations

import os
from pathlib import Path

from .core.errors import EquateError
from .readers.lessons import course_files

_APP = "explorers.ipynb"


def course_folder() -> Path:
    """Where the notebooks are: inside an installed package, or beside it in a checkout."""
    package = Path(__file__).parent
    for folder in (package / "_course", package.parent / "notebooks"):
        if (folder / _APP).is_file():
            return folder
    raise EquateError(f"This installation of equate, in {package}, lacks the course's notebooks.")


def copy_course(folder: str | os.PathLike[str]) -> tuple[list[Path], list[Path]]:
    """Copy the notebooks, and the study results that they read, overwriting nothing.

    From a clone, these are the files as last committed, so nobody's own work is handed on.

    Returns
    -------
    copied, kept
        The files that were written, and those that were there already and are untouched.
    """
    target = Path(os.path.expanduser(folder))
    course = course_folder()
    try:
        files = {target / name: content for name, content in course_files(course).items()}
        (target / "results").mkdir(parents=True, exist_ok=True)
        copied = [path for path, content in files.items() if _create(path, content)]
    except (OSError, ValueError) as error:
        cause = "it is a file" if os.path.isfile(target) else getattr(error, "strerror", None)
        raise EquateError(f"Cannot copy the course into {folder}: {cause or error}.") from None
    return copied, [path for path in files if path not in copied]


def _create(path: Path, content: bytes) -> bool:
    """Write a new file, or return False if the name is taken."""
    if os.path.lexists(path):
        return False
    file = path.open("xb")
    try:
        with file:
            file.write(content)
    except BaseException:
        path.unlink()  # a second attempt would keep half a notebook
        raise
    return True


def serve_explorers(port: int = 8866, *, browser: bool = True) -> None:
    """Serve the app on 127.0.0.1, opened at the explorers, until interrupted.

    The address, which holds a token, goes to standard error. ``browser`` also opens it.
    """
    from .app.launch import serve

    serve(course_folder() / _APP, port, browser=browser)
