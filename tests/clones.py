"""Scratch clones of the course, and what a student does in one."""

import os
import runpy
import shutil
import subprocess

import nbformat
import pytest
from support import ROOT

from equate.readers.lessons import START, listed

FOLDER = ROOT / "notebooks"
NOTEBOOKS = [FOLDER / name for name in listed((FOLDER / START).read_bytes())]
RESULTS = sorted(FOLDER.glob("results/*"))
MARK = "herownwork"


def script(name):
    return runpy.run_path(str(ROOT / "scripts" / f"{name}.py"))


def commit(root):
    settings = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "--all"], ["commit", "--message=Course"]):
        subprocess.run([*git, *words], cwd=root, env=settings, check=True, capture_output=True)


def clone(root):
    """Commit the course as it now stands in a new repository, and return its folder."""
    if not shutil.which("git"):
        pytest.skip("there is no git on PATH")
    scripts = [FOLDER / "src" / f"{path.stem}.py" for path in NOTEBOOKS]
    settings = [ROOT / "jupytext.toml", FOLDER / "jupytext.toml", ROOT / ".gitignore"]
    for path in (*NOTEBOOKS, *RESULTS, *scripts, *settings):
        copy = root / path.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    commit(root)
    return root / "notebooks"


def add_cell(path, text):
    """Edit a notebook in a program that knows nothing of its script."""
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(nbformat.v4.new_markdown_cell(text))
    nbformat.write(notebook, path)


def run_without_data(path):
    notebook = nbformat.read(path, as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell in code:
        cell.outputs = []
    code[0].outputs = [nbformat.v4.new_output("error", ename="EquateError", evalue=MARK)]
    nbformat.write(notebook, path)


def study(folder):
    """Leave a student's work in the clone, one notebook of it committed."""
    nbformat.write(nbformat.v4.new_notebook(), folder / f"23_{MARK}.ipynb")
    commit(folder.parent)
    nbformat.write(nbformat.v4.new_notebook(), folder / "Untitled.ipynb")
    add_cell(folder / "18_your_own_forms.ipynb", MARK)
    add_cell(folder / START, f"[My notes](Untitled.ipynb) {MARK}")
    run_without_data(folder / "05_act_example.ipynb")
    (folder / "results" / f"{MARK}.csv").write_text(MARK)
    (folder / "03_linking.ipynb").unlink()


def contents(folder):
    files = filter(os.path.isfile, folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def the_course():
    return {p.relative_to(FOLDER).as_posix(): p.read_bytes() for p in (*NOTEBOOKS, *RESULTS)}
