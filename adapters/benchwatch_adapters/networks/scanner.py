"""A position in a text file, for the hand-made formats BIF and NET."""

import re

from benchwatch_bn.errors import InputError


class Scanner:
    """Takes one regular expression after another, skipping white space and comments."""

    def __init__(self, text: str, comment: str) -> None:
        self._text = text
        self._gap = re.compile(rf"(?:\s++|{comment})*+", re.DOTALL)
        self._position = 0

    def take(self, pattern: str) -> re.Match[str] | None:
        """Move past the pattern if it comes next."""
        if gap := self._gap.match(self._text, self._position):
            self._position = gap.end()
        found = re.compile(pattern, re.DOTALL | re.IGNORECASE).match(self._text, self._position)
        if found:
            self._position = found.end()
        return found

    def expect(self, pattern: str, what: str) -> re.Match[str]:
        if found := self.take(pattern):
            return found
        line = self._text.count("\n", 0, self._position) + 1
        ahead = self._text[self._position : self._position + 30].partition("\n")[0]
        instead = repr(ahead) if ahead else "the end of the file"
        raise InputError(f"line {line}: expected {what}, but found {instead}")

    def at_end(self) -> bool:
        return self.take(r"\Z") is not None
