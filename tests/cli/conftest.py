import sys
import warnings
from contextlib import nullcontext
from types import SimpleNamespace

import jax
import pytest

from mfjax import cli


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Run `mfjax ...` in this process, which saves compiling, and in an empty folder."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["mfjax", *map(str, arguments)])
        with jax.enable_x64(True), warnings.catch_warnings(), pytest.raises(SystemExit) as stop:
            cli.main()
        out, err = capsys.readouterr()
        code = stop.value.code
        message = code if isinstance(code, str) else ""
        return SimpleNamespace(status=1 if message else code or 0, out=out, err=err + message)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli.process, "managed", nullcontext)
    monkeypatch.setattr(cli.process, "configure_jax", lambda: None)
    return run
