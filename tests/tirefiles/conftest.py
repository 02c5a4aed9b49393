import pytest

import mfjax


@pytest.fixture
def load_text(tmp_path):
    """Load a tire from text or bytes, by way of a file called tire.tir."""

    def load(content):
        path = tmp_path / "tire.tir"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return mfjax.load(path)

    return load


@pytest.fixture
def saved_text(tmp_path):
    def save(tire, **options):
        mfjax.save(tire, tmp_path / "saved.tir", **options)
        return (tmp_path / "saved.tir").read_text(encoding="utf-8")

    return save
