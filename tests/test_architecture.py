"""The layout: imports run one way, the core is small, and it never asks which model it has."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest
from support import ROOT

from equate.core.models import MODELS

# Each may import those before it.
LAYERS = """
core symbolic readers estimation datasets examples analysis baker teaching papers plots widgets
report supplement app course cli __main__
""".split()  # noqa: SIM905
MOST_LINES_IN_CORE = 3_500
PATHS = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted((ROOT / "equate").rglob("*.py"))
}
TREES = {name: ast.parse(path.read_text("utf-8")) for name, path in PATHS.items()}


def within(*packages):
    prefixes = tuple(f"equate.{package}." for package in packages)
    return [name for name in PATHS if f"{name}.".startswith(prefixes)]


def imports(module, node=None, scope=""):
    """Each module that is imported, with the function or the condition that encloses the import."""
    node = node or TREES[module]
    if isinstance(node, ast.Import):
        yield from ((alias.name, scope) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        package = ".".join(PATHS[module].relative_to(ROOT).parts[:-1])
        source = resolve_name("." * node.level + (node.module or ""), package)
        for alias in node.names:
            yield (name if (name := f"{source}.{alias.name}") in PATHS else source), scope
    elif isinstance(node, ast.FunctionDef):
        scope = node.name
    elif isinstance(node, ast.If):
        scope = scope or ast.unparse(node.test)
    for child in ast.iter_child_nodes(node):
        yield from imports(module, child, scope)


def own_imports(module):
    """Type-only imports count. The lazy calls behind plot() and save() do not."""
    lazy = {("plot", "equate.plots"), ("save", "equate.readers")}
    return {
        name
        for name, scope in imports(module)
        if name.startswith("equate.") and (scope, name.rpartition(".")[0]) not in lazy
    }


def test_no_files_import_each_other():
    order = list(TopologicalSorter({name: own_imports(name) for name in PATHS}).static_order())
    assert sorted(order) == sorted(PATHS)


def test_imports_run_one_way():
    def rank(module):
        return LAYERS.index(module.split(".")[1])

    pairs = [(name, target) for name in within(*LAYERS) for target in own_imports(name)]
    assert len(pairs) > 100
    assert [(name, target) for name, target in pairs if rank(target) > rank(name)] == []


def test_the_top_level():
    found = {name.split(".")[1] for name in PATHS if "." in name}
    assert found == set(LAYERS)
    assert len(list((ROOT / "equate").glob("[a-z]*.py"))) <= 6


def test_the_core_imports_only_numpy_and_itself():
    """pandas is loaded only to hand over a DataFrame that was asked for."""
    outside = {
        (name.partition(".")[0], scope)
        for module in within("core")
        for name, scope in imports(module)
        if scope != "TYPE_CHECKING"
    }
    free = {*sys.stdlib_module_names, "numpy", "equate"}
    assert {pair for pair in outside if pair[0] not in free} == {("pandas", "data_frame")}


def test_the_core_is_small():
    paths = [PATHS[name] for name in within("core") if not name.endswith("_kernels")]
    assert sum(len(path.read_text("utf-8").splitlines()) for path in paths) <= MOST_LINES_IN_CORE


def test_a_link_and_its_tables_load_only_the_core_and_the_checks_of_input():
    program = """
import sys
import equate as eq
rows = [{"item": j, "a": 1 + j / 9, "b": j / 3 - 1} for j in range(8)]
form = eq.Form.from_rows(rows, D=1).with_sample(n=1000)
link = eq.link(form.rescaled(1.2, 0.3), to=form)
repr([link, link.apply(), link.true_score(), link.observed_score()])
repr(eq.lord(form, to=form, anchor="internal"))
print(*sys.modules)
"""
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    ours = {name for name in loaded if name.startswith("equate.")}
    assert ours - set(within("core")) == {
        *("equate.readers", "equate.readers.form", "equate.readers.rows", "equate.readers.origin"),
        *("equate.readers.covariance_checks", "equate.readers.anchors", "equate.analysis"),
        *("equate.analysis.two_forms", "equate.analysis.pairing", "equate.analysis.tables"),
        "equate.readers.options",
    }
    assert not loaded & {"sympy", "scipy", "pandas", "matplotlib", "ipywidgets"}


@pytest.mark.parametrize("package", ["core", "estimation"])
def test_no_model_is_named_outside_the_models(package):
    named = [
        (module, node.value)
        for module in within(package)
        if module != "equate.core.models"
        for node in ast.walk(TREES[module])
        if isinstance(node, ast.Constant) and node.value in MODELS
    ]
    assert named == []
