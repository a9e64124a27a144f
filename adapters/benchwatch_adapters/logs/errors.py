"""What a reader says when it goes on, but the user should know."""

import warnings


class LogWarning(UserWarning):
    """Something in a log was left out or assumed."""


def warn(message: str) -> None:
    warnings.warn(message, LogWarning, stacklevel=2)
