import runpy
from pathlib import Path

import pytest

SCRIPTS = sorted((Path(__file__).parents[1] / "experiments").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_an_experiment_writes_its_figure_and_table(script, tmp_path):
    copy = tmp_path / script.name
    copy.write_bytes(script.read_bytes())
    runpy.run_path(str(copy), run_name="__main__")
    for suffix in (".png", ".csv"):
        assert (tmp_path / "out" / script.stem).with_suffix(suffix).stat().st_size > 50
