"""The course's files: what the start page lists, as last committed.

Students work in the folder that holds the course, so whatever hands the course on reads it here.
The build of the wheel runs this file on its own, so it imports only the standard library.
"""

from __future__ import annotations

import io
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

START = "00_start.ipynb"
_LINK = re.compile(rb"\]\((\w+\.ipynb)")


def listed(start_page: bytes) -> list[str]:
    """The names of the start page and of the notebooks that it links to, in order."""
    return sorted({START, *(name.decode() for name in _LINK.findall(start_page))})


def last_committed(folder: Path) -> dict[str, bytes] | None:
    """The files of a folder at the top of a clone, by relative path. None with no clone or git."""
    if not (folder.parent / ".git").exists() or not shutil.which("git"):
        return None
    command = ["git", "-c", "core.autocrlf=false", "archive", "--format=zip", "-0"]
    run = subprocess.run([*command, f"HEAD:{folder.name}"], cwd=folder.parent, capture_output=True)
    if run.returncode:
        cause = run.stderr.decode(errors="replace").strip()
        raise OSError(f"git cannot read the last commit of {folder}: {cause}")
    with zipfile.ZipFile(io.BytesIO(run.stdout)) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}


def course_files(folder: Path) -> dict[str, bytes]:
    """The notebooks, then the study results that they read, by relative path.

    An installed package and a downloaded archive have no commit, so their files count as they are.
    """
    files = last_committed(folder)
    if files is None:
        paths = filter(Path.is_file, [*folder.glob("*.ipynb"), *folder.glob("results/*")])
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    notebooks = listed(files.get(START, b""))
    if missing := [name for name in notebooks if name not in files]:
        raise OSError(f"the course in {folder} lacks {', '.join(missing)}")
    results = sorted(name for name in files if name.startswith("results/"))
    return {name: files[name] for name in [*notebooks, *results]}
