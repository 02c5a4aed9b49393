"""The notebook runs from top to bottom in a Jupyter kernel, as it is written."""

import json
from pathlib import Path

import numpy as np
import pytest

import mfjax

NOTEBOOK = Path(__file__).parents[1] / "notebooks" / "peak_friction.ipynb"


def test_the_notebook_stores_no_output():
    cells = json.loads(NOTEBOOK.read_text("utf-8"))["cells"]
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


@pytest.mark.slow
def test_the_notebook_finds_the_true_friction_and_shows_its_plot(tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("print(table.to_json(orient='split'))"))
    nbclient.execute(notebook, cwd=str(tmp_path))
    *_, (plot,), (table,) = (cell.outputs for cell in notebook.cells if "outputs" in cell)
    assert "image/png" in plot.data and mfjax.load(tmp_path / "tire.tir").channels
    loads, grip, slope, mu, _ = np.array(json.loads(table.text)["data"], float).T
    np.testing.assert_allclose(mu, mfjax.peak(mfjax.example_tire(), loads, "fy").mu, rtol=0.01)
    assert (grip <= mu + 1e-6).all() and (slope < 0).all()
