"""The one error that means "your input", as opposed to a bug of ours."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause, and the CLI shows it without a traceback."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """The tail of a message about an unknown name: the nearest known one, or the choices."""
    by_folded = {choice.casefold(): choice for choice in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"did you mean {by_folded[nearest[0]]!r}?"
    choices = list(by_folded.values())
    if not choices:
        return "there are none"
    return "choose from " + ", ".join(choices[:12]) + (", …" if len(choices) > 12 else "")
