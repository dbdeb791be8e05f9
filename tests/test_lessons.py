"""What a student meets in the lessons: solutions, figures, refusals and the template.

Running the lessons, under nbval, checks each stated answer. These tests see that none escapes.
"""

import ast
import io
import re
import runpy
import shutil
from contextlib import redirect_stdout
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook
from support import REFERENCE, ROOT

FOLDER = ROOT / "notebooks"
LESSONS = {path.stem: nbformat.read(path, 4).cells for path in sorted(FOLDER.glob("[0-9]*.ipynb"))}
each_lesson = pytest.mark.parametrize("lesson", LESSONS)
# The methods by which lists, dictionaries, sets, arrays and tables change in place.
MUTATORS = {
    *("add", "append", "clear", "discard", "extend", "fill", "insert", "pop", "popitem", "put"),
    *("remove", "resize", "reverse", "setdefault", "sort", "update"),
}


def code_cells(lesson):
    return [cell for cell in LESSONS[lesson] if cell.cell_type == "code"]


def sources(lesson, *, solutions):
    cells = code_cells(lesson)
    return [c.source for c in cells if ("solution" in c.metadata.get("tags", ())) == solutions]


def nodes(tree, *kinds):
    return [node for node in ast.walk(tree) if isinstance(node, kinds)]


def names(tree, context):
    return {node.id for node in nodes(tree, ast.Name) if isinstance(node.ctx, context)}


def free_names(function):
    arguments = {node.arg for node in nodes(function, ast.arg)}
    return names(function, ast.Load) - names(function, ast.Store) - arguments


def random_names(lesson):
    """A lesson's random generators, and its functions that draw from them."""
    found = set()
    for node in lesson.body:
        if isinstance(node, ast.FunctionDef) and free_names(node) & found:
            found.add(node.name)
        elif isinstance(node, ast.Assign) and re.match(
            r"[\w.]*default_rng", ast.unparse(node.value)
        ):
            found |= names(node, ast.Store)
    return found


def changed_in_place(function):
    """The names behind x[0] = 1, x.a = 1, x += 1, x.append(1) and x.f(inplace=True)."""
    targets = [node.target for node in nodes(function, ast.AugAssign)]
    for node in nodes(function, ast.Subscript, ast.Attribute):
        if not isinstance(node.ctx, ast.Load) or getattr(node, "attr", "") in MUTATORS:
            targets.append(node)
    for call in nodes(function, ast.Call):
        if any(keyword.arg == "inplace" for keyword in call.keywords):
            targets.append(call.func)
    return {re.match(r"\w*", ast.unparse(target))[0] for target in targets}


def leaks(solution, lesson):
    """The names by which a solution's cell could change what the student goes on to use."""
    cell = ast.parse(solution)
    function, *others = cell.body
    if others or not isinstance(function, ast.FunctionDef):
        return names(cell, ast.Store) or {"code outside a function"}
    declared = {name for node in nodes(function, ast.Global) for name in node.names}
    aliases = set()
    for node in nodes(function, ast.Assign):
        if isinstance(node.value, ast.Name | ast.Attribute | ast.Subscript):
            aliases |= names(node, ast.Store)
    free = free_names(function)
    changed = changed_in_place(function) & (free | aliases)
    return declared | changed | (free & random_names(ast.parse(lesson)))


@each_lesson
def test_a_solution_changes_nothing_that_the_student_uses(lesson):
    story = "\n".join(sources(lesson, solutions=False))
    for solution in sources(lesson, solutions=True):
        assert leaks(solution, story) == set(), solution


@pytest.mark.parametrize(
    ("solution", "expected"),
    [
        ("new, old = forms['nrm']", {"new", "old"}),
        ("def f():\n global new\n new = 1", {"new"}),
        ("def f(): table.loc[0, 'se'] = 1", {"table"}),
        ("def f(): errors.append(1)", {"errors"}),
        ("def f(): table.dropna(inplace=True)", {"table"}),
        ("def f():\n mine = table.se\n mine *= 2", {"mine"}),
        ("def f(): return eq.simulate(form, rng=rng)", {"rng"}),
        ("def f(): return draw()", {"draw"}),
        ("def f():\n new = table.copy()\n new.loc[0] = 1", set()),
    ],
)
def test_each_kind_of_leak_is_found(solution, expected):
    story = "rng = np.random.default_rng(0)\ndef draw(): return rng.normal()"
    assert leaks(solution, story) == expected


@each_lesson
def test_each_exercise_has_a_solution_with_a_checked_number(lesson):
    text = "\n".join(cell.source for cell in LESSONS[lesson] if cell.cell_type == "markdown")
    exercises = re.findall(r"^\*\*(\d+)\.\*\*", text.partition("## Exercises")[2], re.MULTILINE)
    functions = [ast.parse(source).body[0] for source in sources(lesson, solutions=True)]
    assert exercises and [f.name for f in functions] == [f"worked_solution_{n}" for n in exercises]
    for function in functions:
        assert list(map(ast.unparse, function.decorator_list)) == ["checked_answer"]
        assert re.search(r"\b\d", ast.get_docstring(function).partition("\n\n")[0])
        last = function.body[-1]
        assert isinstance(last, ast.Return) and names(last, ast.Load), "the numbers are typed in"


@each_lesson
def test_each_picture_has_its_own_sentence(lesson):
    for cell in code_cells(lesson):
        pictures = sum("image/png" in output.get("data", ()) for output in cell.outputs)
        assert pictures == ("alt" in cell.metadata), cell.source
        if pictures:
            assert len(cell.metadata.alt.split()) > 5 and cell.metadata.alt.endswith(".")


@each_lesson
def test_a_lesson_uses_nothing_private(lesson):
    tree = ast.parse("\n".join(cell.source for cell in code_cells(lesson)))
    used = [node.attr for node in nodes(tree, ast.Attribute)]
    used += [node.name for node in nodes(tree, ast.alias)]
    used += [node.module for node in nodes(tree, ast.ImportFrom)]
    assert [name for name in used if re.search(r"(^|\.)_", name)] == []


def test_without_its_data_a_lesson_stops_with_a_sentence(tmp_path, monkeypatch):
    monkeypatch.setenv("EQUATE_DATA", str(tmp_path))
    firsts = [code_cells(lesson)[0].source for lesson in LESSONS]
    cells = [new_code_cell(source) for source in firsts if "datasets" in source]
    assert len(cells) >= 5
    notebook = new_notebook(cells=[*cells, new_code_cell("1 / 0")])
    *refused, other = NotebookClient(notebook, allow_errors=True).execute().cells
    for cell in refused:
        error = cell.outputs[-1]
        assert error.traceback == [f"EquateError: {error.evalue}"]
        assert "equate.datasets.fetch()" in error.evalue
    assert "Traceback" in "".join(other.outputs[-1].traceback)


def test_the_template_advises_its_own_settings_and_says_where_it_saved(tmp_path, monkeypatch):
    for side in ("new", "old"):
        shutil.copy(REFERENCE / "lord" / f"{side}.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    script = (FOLDER / "src" / "18_your_own_forms.py").read_text(encoding="utf-8")
    script = re.sub(r'folder / "(new|old)\.json"', r'"\1.csv"', script)
    Path("mine.py").write_text(script.replace("OLD_N = None", "OLD_N = 900"), encoding="utf-8")
    with redirect_stdout(io.StringIO()) as output:
        found = runpy.run_path("mine.py")
    found["example"].cleanup()
    shown = f"{output.getvalue()}{found['link']}{found['table']}"
    assert "set NEW_N" in shown and "OLD_N" not in shown and "--" not in shown
    results = tmp_path.resolve() / "equate-results"
    assert f"in {results}\n" in shown
    assert all(path.name in shown for path in results.iterdir())
    assert (results / "conversion.csv").is_file()


def test_the_table_of_methods_has_the_row_that_is_discussed():
    (cell,) = (cell for cell in code_cells("03_linking") if "compare_methods" in cell.source)
    assert re.search(r"mean-sigma +\d", cell.outputs[0].data["text/plain"])
