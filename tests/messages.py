"""Matches the library's errors and remarks as the command line shows them, with flags."""

import re
from contextlib import contextmanager

import pytest

import mfjax
from mfjax.cli.wording import as_flags


def _shown(problem):
    assert not re.search(r"(^|\s)--[a-z]", str(problem)), "a Python user is told of a flag"
    return as_flags(problem)


@contextmanager
def refused(match):
    with pytest.raises(mfjax.InputError) as error:
        yield error
    assert re.search(match, _shown(error.value)), _shown(error.value)


@contextmanager
def remarked(match):
    with pytest.warns(mfjax.Remark) as heard:
        yield heard
    shown = [_shown(warning.message) for warning in heard]
    assert any(re.search(match, text) for text in shown), shown
