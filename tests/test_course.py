"""The course's structure, and its copy for wheel users."""

import os
import re
import shutil
import socket
import subprocess
import sys

import jupytext
import nbformat
import pytest
from clones import FOLDER, NOTEBOOKS

import equate as eq
from equate import course
from equate.readers.lessons import course_files, last_committed

LESSONS = [path for path in NOTEBOOKS if path.stem[0].isdigit()]
LINK = re.compile(r"\]\((?!https?:|#)([^)#\s]+)")


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


def cells(path, kind=None):
    return [c for c in nbformat.read(path, as_version=4).cells if kind in (None, c.cell_type)]


def is_solution(cell):
    return "solution" in cell.metadata.get("tags", ())


def test_the_lessons_are_one_path():
    assert [int(path.stem[:2]) for path in LESSONS] == list(range(len(LESSONS)))
    committed = [name for name in last_committed(FOLDER) or () if name.startswith("src/")]
    assert set(committed) <= {f"src/{path.stem}.py" for path in NOTEBOOKS}
    listed = {link for cell in cells(LESSONS[0], "markdown") for link in LINK.findall(cell.source)}
    assert listed == {path.name for path in NOTEBOOKS[1:]}
    for lesson, following in zip(LESSONS, [*LESSONS[1:], LESSONS[0]], strict=True):
        assert following.name in LINK.findall(cells(lesson)[-1].source), lesson.name


@each(NOTEBOOKS)
def test_the_pair_agrees(path):
    config = jupytext.config.load_jupytext_config(str(path))
    script = jupytext.writes(jupytext.read(path, config=config), "py:percent", config=config)
    assert script == (FOLDER / "src" / f"{path.stem}.py").read_text(encoding="utf-8")


@each(NOTEBOOKS)
def test_every_cell_was_run_in_order_and_cleanly(path):
    code = cells(path, "code")
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    for output in (output for cell in code for output in cell.outputs):
        assert output.output_type != "error" and output.get("name") != "stderr"
        if "application/vnd.jupyter.widget-view+json" in output.get("data", ()):
            assert "image/png" in output.data


@each(LESSONS)
def test_a_lesson_ends_with_exercises_and_folded_solutions(path):
    lesson = cells(path)
    assert lesson[0].source.startswith("# ")
    (start,) = [at for at, cell in enumerate(lesson) if "## Exercises" in cell.source]
    solutions = [cell for cell in lesson[start:] if cell.cell_type == "code"]
    assert solutions and solutions == list(filter(is_solution, lesson))
    for cell in solutions:
        assert cell.metadata.jupyter.source_hidden and not cell.outputs
        assert cell.source.startswith("# Solution") and "assert" in cell.source


@each(NOTEBOOKS)
def test_links_resolve_wherever_the_course_is_copied(path):
    links = {link for cell in cells(path, "markdown") for link in LINK.findall(cell.source)}
    assert links <= {notebook.name for notebook in NOTEBOOKS}


@each(LESSONS)
def test_a_lesson_on_published_data_says_so(path):
    needs_data = any("datasets" in cell.source for cell in cells(path, "code"))
    assert ("datasets.fetch()" in cells(path)[0].source) == needs_data
    marked = any(f"({path.name}) †" in cell.source for cell in cells(LESSONS[0]))
    assert marked == needs_data


@each(NOTEBOOKS)
def test_a_notebook_reads_nothing_outside_the_course(path):
    assert not any("../" in cell.source for cell in cells(path, "code"))


def test_every_explorer_is_in_the_app_and_in_a_lesson():
    for paths in (LESSONS, [FOLDER / "explorers.ipynb"]):
        code = "".join(cell.source for path in paths for cell in cells(path, "code"))
        assert set(re.findall(r"explore_\w+", code)) == {n for n in dir(eq) if "explore_" in n}


def test_a_lesson_is_skipped_where_its_data_are_absent(tmp_path):
    shutil.copy(FOLDER / "conftest.py", tmp_path)
    shutil.copy(FOLDER / "05_act_example.ipynb", tmp_path)
    shutil.copy(FOLDER / "05_act_example.ipynb", tmp_path / "my_copy.ipynb")
    start = nbformat.v4.new_markdown_cell("[ACT](05_act_example.ipynb)")
    nbformat.write(nbformat.v4.new_notebook(cells=[start]), tmp_path / "00_start.ipynb")
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-vrs", "--nbval", "--nbval-current-env"],
        cwd=tmp_path,
        env=os.environ | {"EQUATE_DATA": "nothing-here"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0 and "needs published data (act)" in run.stdout
    assert "my_copy" not in run.stdout


def test_copying_overwrites_nothing(tmp_path):
    folder = tmp_path / "my" / "course"
    copied, kept = course.copy_course(folder)
    assert [p.read_bytes() for p in copied] == list(course_files(FOLDER).values()) and not kept
    copied[0].write_text("my notes")
    copied[1].unlink()
    assert course.copy_course(folder) == ([copied[1]], [copied[0], *copied[2:]])
    assert copied[0].read_text() == "my notes"
    with pytest.raises(eq.EquateError, match="it is a file"):
        course.copy_course(copied[0])


def test_an_installed_package_holds_its_own_notebooks(tmp_path, monkeypatch):
    monkeypatch.setattr(course, "__file__", str(tmp_path / "equate" / "course.py"))
    with pytest.raises(eq.EquateError, match="lacks the course"):
        course.course_folder()
    shutil.copytree(FOLDER, tmp_path / "equate" / "_course")
    assert course.course_folder() == tmp_path / "equate" / "_course"


def test_the_app_refuses_a_port_that_it_cannot_have():
    pytest.importorskip("voila")
    with pytest.raises(eq.EquateError, match="1 to 65535"):
        course.serve_explorers(70000)
    with (
        socket.create_server(("127.0.0.1", 0)) as ours,
        pytest.raises(eq.EquateError, match="port"),
    ):
        course.serve_explorers(ours.getsockname()[1])
