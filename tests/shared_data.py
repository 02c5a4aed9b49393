"""Access to reference data that belong to others and so live outside the repository."""

import os
from pathlib import Path

import pytest


def shared(relative: str) -> Path:
    """The path of a file in the folder `shared` beside the checkout, or in $MFJAX_SHARED.

    Where it is absent the calling test is skipped.
    Call this inside a test or a fixture, so that a bare clone still collects every test.
    """
    beside = Path(__file__).resolve().parents[2] / "shared"
    path = Path(os.environ.get("MFJAX_SHARED") or beside) / relative
    if not path.exists():
        pytest.skip(f"{path} is absent; set MFJAX_SHARED to the folder of reference data")
    return path
