import ast
import subprocess
import sys
from pathlib import Path

import mfjax

LAYERS = "models tirefiles measurements analysis fitting vehicle friction export views cli".split()


def test_importing_changes_no_setting_and_loads_no_heavy_library():
    script = (
        "import sys, jax; before = dict(jax.config.values); import mfjax;"
        "assert before == dict(jax.config.values);"
        "assert not {'pandas', 'matplotlib', 'typer', 'torch', 'casadi'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_layer_imports_only_from_those_before_it():
    package = Path(mfjax.__file__).parent
    for rank, layer in enumerate(LAYERS):
        for path in (package / layer).glob("*.py"):
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, ast.ImportFrom) and node.module.startswith("mfjax."):
                    assert node.module.split(".")[1] not in LAYERS[rank + 1 :], path
