import pytest

import mfjax


@pytest.fixture
def read_text(tmp_path):
    """`mfjax.read` of a file with this content."""

    def read(content, name="run.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return mfjax.read(path, **options)

    return read
