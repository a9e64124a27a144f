"""Short, distinct names for the signals heard on a broker."""

import re
from collections import Counter

from benchwatch.broker.json_layouts import Guess
from benchwatch.config.checks import RESERVED_FAULT
from benchwatch.config.drafts import Names

_PLAIN_ENDING = re.compile(r"((^|\.)(\w*Value|value|Payload|payload|v|[vV]al|data|Body))+$")
_PLAIN_START = re.compile(r"^((d|data|values?|payload|fields|tags|body)\.)+", re.I)


def sensor_names(guesses: list[Guess]) -> list[str]:
    """The field's own name, with as much of its context as it takes to tell it from the rest."""
    words = [_words(guess) for guess in guesses]
    lengths = [1] * len(words)
    for _ in range(max(map(len, words))):
        tails = [
            "_".join(own[-length:]).lower() for own, length in zip(words, lengths, strict=True)
        ]
        counts = Counter(tails)
        lengths = [n + (counts[tail] > 1) for n, tail in zip(lengths, tails, strict=True)]
    names = Names([RESERVED_FAULT])
    return [names.derive(tail) for tail in tails]


def own_name(guess: Guess) -> str:
    """As the sender spells it, without context."""
    return _words(guess)[-1]


def _words(guess: Guess) -> list[str]:
    keys = guess.keys
    field = _PLAIN_ENDING.sub("", keys.get("field", "").removeprefix(guess.within))
    context = [keys.get("measurement"), guess.within, *map(str, keys.get("match", {}).values())]
    parts = [*keys["topic"].split("/"), *context]
    wrapper = _PLAIN_START.match(field)
    parts += [wrapper[0], field[wrapper.end() :]] if wrapper else [field]
    return [word for part in parts if (word := _PLAIN_ENDING.sub("", part or ""))] or ["signal"]
