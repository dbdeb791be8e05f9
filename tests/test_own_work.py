"""A student's work in a clone is never lost, and never handed on as the course."""

import os
import shutil
import subprocess
import sys
import tarfile
import time
import zipfile

import jupytext
import nbformat
import pytest
from clones import MARK, add_cell, clone, commit, contents, script, study, the_course
from support import ROOT

import equate as eq
from equate import course

LESSON = "18_your_own_forms"
sync = script("sync_lessons")["main"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return clone(tmp_path_factory.mktemp("original")).parent


@pytest.fixture
def folder(original, tmp_path, monkeypatch):
    folder = shutil.copytree(original, tmp_path / "clone") / "notebooks"
    monkeypatch.setattr(course, "course_folder", lambda: folder)
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    return folder


def pair(folder):
    return folder / f"{LESSON}.ipynb", folder / "src" / f"{LESSON}.py"


def add_to_script(path, text):
    with path.open("a", encoding="utf-8") as file:
        file.write(f"\n# %% [markdown]\n# {text}\n")


def make_newest(path):
    os.utime(path, (time.time() + 60,) * 2)


def holds(path, text):
    return text in path.read_text("utf-8")


def lab(root):
    """What reads and saves notebooks for a JupyterLab that was started in `root`."""
    return jupytext.TextFileContentsManager(root_dir=str(root))


@pytest.mark.parametrize("depth", range(3), ids=["in notebooks", "in the clone", "above it"])
def test_lab_saves_both_sides_wherever_it_starts(folder, depth):
    roots = [folder, *folder.parents[:2]]
    notebook, source = pair(folder)
    before, files = source.read_text("utf-8"), set(contents(folder))
    os.utime(source, (0, 0))  # a clone is older than its edits

    path = notebook.relative_to(roots[depth]).as_posix()
    model = lab(roots[depth]).get(path)
    model["content"].cells.append(nbformat.v4.new_markdown_cell(MARK))
    lab(roots[depth]).save(model, path)

    assert source.read_text("utf-8") == f"{before}\n# %% [markdown]\n# {MARK}\n"
    assert {name for name in contents(folder) if "checkpoint" not in name} == files
    for root in roots:
        cells = lab(root).get(notebook.relative_to(root).as_posix())["content"].cells
        assert cells[-1].source == MARK
        assert any(cell.get("outputs") for cell in cells)


def test_pairs_that_agree_are_not_touched(folder):
    nbformat.write(nbformat.v4.new_notebook(), folder / "Untitled.ipynb")
    before = contents(folder)
    assert sync([], folder) == 0
    assert contents(folder) == before


@pytest.mark.parametrize("newest", [0, 1], ids=["notebook is newer", "script is newer"])
@pytest.mark.parametrize("edited", [0, 1], ids=["notebook", "script"])
def test_an_edit_reaches_the_other_side_whatever_the_times(folder, edited, newest, capsys):
    sides = pair(folder)
    (add_cell, add_to_script)[edited](sides[edited], MARK)
    make_newest(sides[newest])
    assert sync([LESSON], folder) == 0
    assert all(holds(side, MARK) for side in sides)
    assert f"{sides[1 - edited].name} from" in capsys.readouterr().out
    assert holds(sides[0], "image/png")
    assert lab(folder).get(sides[0].name)["content"].cells[-1].source == MARK


@pytest.mark.parametrize("has_git", [True, False])
@pytest.mark.parametrize("newest", [0, 1], ids=["notebook", "script"])
def test_of_two_edits_the_newer_wins_and_the_other_is_kept(folder, newest, has_git, capsys):
    if not has_git:
        (folder.parent / ".git").rename(folder.parent / "history")
    sides, edits = pair(folder), ("in the notebook alone", "in the script alone")
    add_cell(sides[0], edits[0])
    add_to_script(sides[1], edits[1])
    older = sides[1 - newest].read_bytes()
    make_newest(sides[newest])
    assert sync([LESSON], folder) == 0
    assert all(holds(side, edits[newest]) for side in sides)
    (kept,) = folder.glob("replaced/*/*")
    assert kept.read_bytes() == older and str(kept) in capsys.readouterr().out


def test_a_damaged_notebook_is_named_and_left_alone(folder, capsys):
    pair(folder)[0].write_text("<<<<<<< a merge")
    before = contents(folder)
    assert sync(["--run", LESSON], folder) == 1
    assert f"{LESSON}.ipynb cannot be read" in capsys.readouterr().err
    assert sync(["--run", "no_such_lesson"], folder) == 1
    assert contents(folder) == before


def test_a_new_script_becomes_a_notebook_that_has_run(folder):
    header = pair(folder)[1].read_text("utf-8").partition("# %%")[0]
    (folder / "src" / "new.py").write_text(f"{header}# %%\nprint(6 * 7)\n")
    assert sync(["--run", "new"], folder) == 0
    assert nbformat.read(folder / "new.ipynb", as_version=4).cells[0].outputs[0].text == "42\n"


def test_a_copy_of_the_course_holds_none_of_her_work(folder, tmp_path):
    study(folder)
    before = contents(folder)
    course.copy_course(tmp_path / "copy")
    assert contents(tmp_path / "copy") == the_course()
    assert contents(folder) == before


def test_a_teacher_changes_the_course_by_a_commit(folder, tmp_path):
    add_cell(pair(folder)[0], MARK)
    commit(folder.parent)
    course.copy_course(tmp_path / "copy")
    assert holds(tmp_path / "copy" / f"{LESSON}.ipynb", MARK)


def test_without_a_commit_the_course_is_what_the_start_page_lists(folder, tmp_path):
    (folder.parent / ".git").rename(folder.parent / "history")
    nbformat.write(nbformat.v4.new_notebook(), folder / "Untitled.ipynb")
    course.copy_course(tmp_path / "copy")
    assert contents(tmp_path / "copy") == the_course()
    pair(folder)[0].unlink()
    with pytest.raises(eq.EquateError, match=f"lacks {LESSON}.ipynb"):
        course.copy_course(tmp_path / "copy")


def test_a_clone_that_git_cannot_read_is_refused(folder, tmp_path):
    (folder.parent / ".git" / "HEAD").write_text("ref: refs/heads/nothing\n")
    with pytest.raises(eq.EquateError, match="git cannot read the last commit"):
        course.copy_course(tmp_path / "copy")


def test_the_wheel_and_the_sdist_hold_none_of_her_work(folder):
    pytest.importorskip("hatchling")
    root = folder.parent
    for name in ("equate", "scripts"):
        shutil.copytree(ROOT / name, root / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, root)
    study(folder)
    (root / f"{MARK}.ipynb").write_text("{}")  # where a Lab that starts in the clone puts it
    subprocess.run([sys.executable, "-m", "hatchling", "build"], cwd=root, check=True)

    with zipfile.ZipFile(next(root.glob("dist/*.whl"))) as wheel:
        wheel.extractall(root / "wheel")
    assert contents(root / "wheel" / "equate" / "_course") == the_course()
    with tarfile.open(next(root.glob("dist/*.tar.gz"))) as sdist:
        names = [name.partition("/")[2] for name in sdist.getnames()]
    assert not [name for name in names if MARK in name]
    in_course = {name for name in names if name.startswith("notebooks/")}
    assert in_course == {f"notebooks/{name}" for name in the_course()}
