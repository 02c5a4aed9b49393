"""The one error and the one warning that users are meant to see."""

import warnings


class InputError(ValueError):
    """A file, a table or an argument cannot be used. The message names the cause and remedy."""


class Remark(UserWarning):
    """Something was assumed, left out or looks doubtful, and the work went on."""


def remark(message: str) -> None:
    warnings.warn(message, Remark, stacklevel=3)
