import runpy
from pathlib import Path

import pytest

# The friction studies take minutes, so tests/friction runs their parts on fewer runs.
FOLDER = Path(__file__).parents[1] / "experiments"
SCRIPTS = sorted(set(FOLDER.glob("*.py")) - set(FOLDER.glob("*_friction.py")))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_an_experiment_writes_its_figure_and_table(script, tmp_path):
    copy = tmp_path / script.name
    copy.write_bytes(script.read_bytes())
    runpy.run_path(str(copy), run_name="__main__")
    for suffix in (".png", ".csv"):
        assert (tmp_path / "out" / script.stem).with_suffix(suffix).stat().st_size > 50
