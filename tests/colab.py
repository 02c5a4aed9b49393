"""Follows the recipe for Colab in a new environment that has Colab's versions of the libraries.

    python -m tests.colab [--whole]

It installs packages, so pytest does not run it. CI does, with Python 3.13. It runs the notebook up
to the first call of mfjax, or to its end with `--whole`.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nbclient
import nbformat

ROOT = Path(__file__).parents[1]
PINS = """jax==0.7.2 numpy==2.1.3 scipy==1.16.3 pandas==2.2.3 matplotlib==3.10.0
    ipykernel==6.17.1 ipython==7.34.0""".split()
"""Colab's published versions. This JAX is too old for mfjax, so pip has to replace it."""
AT_THE_START = "import matplotlib.pyplot, numpy, pandas"
"""Colab's kernel has loaded libraries before the first cell runs."""
AT_THE_END = """
assert mfjax.__file__.startswith(__import__("sys").prefix) and np.__version__ == "2.1.3"
assert float(jax.jit(mfjax.example_tire().forces)(4000.0, alpha=0.05).fy) < -2000
print(f"mfjax runs on Colab's pins, with JAX {jax.__version__} and NumPy {np.__version__}")
"""
FIRST_CALL = "mfjax.example_measurements"


def run(*command):
    subprocess.run(command, check=True)


def main(folder, whole):
    os.environ.pop("PYTHONPATH", None)
    python, source = folder / "venv" / "bin" / "python", folder / "source"
    run(sys.executable, "-m", "venv", folder / "venv")
    run(python, "-m", "pip", "install", "--no-compile", *PINS)
    run(python, "-m", "ipykernel", "install", "--prefix", folder, "--name", "colab")
    os.environ["JUPYTER_PATH"] = str(folder / "share" / "jupyter")
    shutil.copytree(ROOT / "mfjax", source / "mfjax")
    for name in ("README.md", "pyproject.toml"):
        shutil.copy(ROOT / name, source)
    run(python, "-m", "pip", "wheel", "--no-deps", "-w", folder, source)

    notebook = nbformat.read(ROOT / "notebooks" / "peak_friction.ipynb", as_version=4)
    cells, cell = notebook.cells, nbformat.v4.new_code_cell
    if not whole:
        cells = cells[: 1 + next(i for i, x in enumerate(cells) if FIRST_CALL in x.source)]
    notebook.cells = [cell(AT_THE_START), *cells, cell(AT_THE_END)]
    nbclient.execute(notebook, cwd=str(folder), kernel_name="colab")
    print(notebook.cells[-1].outputs[-1].text)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), "--whole" in sys.argv)
