"""The notebook runs from top to bottom in a Jupyter kernel, as it is written."""

import json
import re
from pathlib import Path

import jax
import numpy as np
import pytest

import mfjax

NOTEBOOK = Path(__file__).parents[1] / "notebooks" / "peak_friction.ipynb"


def test_the_notebook_stores_no_output():
    cells = json.loads(NOTEBOOK.read_text("utf-8"))["cells"]
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


@pytest.mark.slow
def test_the_notebook_finds_the_true_friction_shows_its_plot_and_ends_with_a_batch(tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("print(table.to_json(orient='split'))"))
    nbclient.execute(notebook, cwd=str(tmp_path))
    outputs = (cell.outputs for cell in notebook.cells if cell.get("outputs"))
    *_, (plot,), headline, (table,) = outputs
    assert "image/png" in plot.data and mfjax.load(tmp_path / "tire.tir").channels
    loads, grip, slope, mu, _ = np.array(json.loads(table.text)["data"], float).T
    np.testing.assert_allclose(mu, mfjax.peak(mfjax.example_tire(), loads, "fy").mu, rtol=0.01)
    assert (grip <= mu + 1e-6).all() and (slope < 0).all()
    printed = "".join(output.text for output in headline)
    assert f"Device: {jax.devices()[0].device_kind}" in printed
    counts = re.search(r"(\d+) of (\d+) tires identified in \d", printed.replace(",", ""))
    identified, count = map(int, counts.groups())
    assert count >= 2000 and identified >= 0.99 * count
    assert float(re.search(r"PDY1 is (.*)%", printed)[1]) < 0.5


@pytest.mark.slow
def test_the_first_cell_keeps_numpy_and_upgrades_a_cuda_plugin_with_jax(tmp_path):
    """`tests/colab.py` runs this cell with the real pip."""
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    (tmp_path / "mfjax-1.whl").touch()
    (plugin := tmp_path / "jax_cuda12_plugin-0.7.2.dist-info").mkdir()
    (plugin / "METADATA").write_text("Name: jax-cuda12-plugin\nVersion: 0.7.2\n")
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    echo = "get_ipython().register_magic_function(lambda line: print(line), magic_name='pip')"
    notebook.cells = [nbformat.v4.new_code_cell(echo), notebook.cells[1]]
    nbclient.execute(notebook, cwd=str(tmp_path))
    printed = notebook.cells[1].outputs[0].text
    assert printed.startswith(f'install "mfjax-1.whl" numpy=={np.__version__} ')
    assert '"jax[cuda12]"' in printed
