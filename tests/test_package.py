"""The shape of the package: its layers, its folders and what importing it does."""

import ast
import graphlib
import inspect
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import mfjax
from mfjax.measurements.container import COLUMNS
from mfjax.models.quantities import CONDITIONS, INPUTS

ROOT = Path(mfjax.__file__).parents[1]
LAYERS = """models tirefiles measurements analysis fitting simulators vehicle friction control
    export views cli""".split()
TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text(encoding="utf-8")
    )
    for path in sorted(ROOT.glob("mfjax/**/*.py"))
}


def imports(tree):
    """Our modules that this one imports, also inside functions and behind `TYPE_CHECKING`."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "relative imports would hide from these tests"
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            names |= {name if name in TREES else node.module for name in inner}
    return names & TREES.keys()


IMPORTS = {module: imports(tree) for module, tree in TREES.items()}


def rank(module):
    """The layer's place. The shared files come before all layers, and the public faces after."""
    folder = [*module.split("."), ""][1]
    if folder in LAYERS:
        return LAYERS.index(folder)
    return LAYERS.index("views") if folder in ("", "plot", "sensitivity") else -1


def test_importing_changes_no_setting_and_loads_no_heavy_library():
    script = (
        "import sys, jax; before = dict(jax.config.values); import mfjax;"
        "[getattr(m, name) for m in (mfjax, mfjax.vehicle) for name in m.__all__];"
        "assert before == dict(jax.config.values);"
        "assert not {'pandas', 'matplotlib', 'typer', 'torch', 'casadi'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_every_public_name_is_listed_and_the_stub_that_lists_them_is_shipped():
    assert {*mfjax.__all__, "plot"} <= set(dir(mfjax)) and "fit" in mfjax.__all__
    assert not hasattr(mfjax, "fitted")
    tools = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]
    assert "**/*.pyi" in tools["setuptools"]["package-data"]["mfjax"]


def test_the_list_of_commands_does_not_wait_for_jax():
    command = [sys.executable, "-X", "importtime", "-m", "mfjax", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Fit a tire" in done.stdout and " typer" in done.stderr and " jax" not in done.stderr


def test_a_layer_imports_only_from_those_before_it():
    pairs = [(a, b) for a in IMPORTS.keys() - {"mfjax.__main__"} for b in IMPORTS[a]]
    assert any(a.count(".") > 2 for a, _ in pairs)
    assert [(a, b) for a, b in pairs if rank(b) > rank(a)] == []


def test_no_import_runs_in_a_circle():
    graphlib.TopologicalSorter(IMPORTS).prepare()


def test_the_search_for_circles_sees_hidden_imports():
    hidden = "if TYPE_CHECKING:\n import mfjax.files\ndef f():\n from mfjax import errors"
    assert imports(ast.parse(hidden)) == {"mfjax.files", "mfjax.errors"}


def test_the_least_squares_solver_knows_no_tire():
    allowed = ("mfjax.fitting.lsq", "mfjax.models.backend", "mfjax.errors")
    used = set().union(*(x for module, x in IMPORTS.items() if module.startswith(allowed[0])))
    assert used and all(module.startswith(allowed) for module in used)


@pytest.mark.parametrize("top", ["mfjax", "tests"])
def test_a_folder_holds_at_most_twenty_files(top):
    for folder in {path.parent for path in (ROOT / top).rglob("*.py")}:
        assert sum(path.is_file() for path in folder.iterdir()) <= 20, folder


def test_every_public_class_function_and_method_has_a_docstring():
    modules = (mfjax, mfjax.plot, mfjax.sensitivity, mfjax.export, mfjax.vehicle, mfjax.control)
    public = [getattr(m, name) for m in (*modules, mfjax.vehicle.manoeuvres) for name in m.__all__]
    for kind in filter(inspect.isclass, public.copy()):
        members = (x for name, x in inspect.getmembers(kind) if not name.startswith(("_", "tree_")))
        own = (getattr(x, "fget", x) for x in members if not isinstance(x, float))
        public += [x for x in own if getattr(x, "__module__", "").startswith("mfjax")]
    # A dataclass without a docstring gets its signature as one.
    assert not [x for x in public if (x.__doc__ or x.__name__ + "(").startswith(x.__name__ + "(")]


def test_signatures_and_columns_follow_the_declared_inputs():
    parameters = list(inspect.signature(mfjax.Tire.forces).parameters)
    assert parameters == ["self", *INPUTS, "mode"]
    assert list(inspect.signature(mfjax.Tire.properties).parameters)[1:-1] == list(CONDITIONS)
    assert list(inspect.signature(mfjax.Measurements).parameters) == [
        *COLUMNS,
        "info",
        "units_checked",
        "assumed_load",
    ]


def test_every_dependency_has_a_floor_and_the_manual_names_every_extra():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    page = (ROOT / "docs" / "install.md").read_text("utf-8")
    assert not [x for x in project["dependencies"] if not re.search("[>!]=", x)]
    assert not [x for x in project["optional-dependencies"] if f"`{x}`" not in page]
