"""Short, distinct names for the signals heard on a broker."""

import re
from collections import Counter
from typing import Any

from benchwatch.config.checks import RESERVED_FAULT
from benchwatch.drafts import Names
from benchwatch.traffic.layouts import Guess

_PLAIN_ENDING = re.compile(r"(^|\.)(value|payload|v|val)$")


def sensor_names(guesses: list[Guess]) -> list[str]:
    """The field's own name, with as much of its context as it takes to tell it from the rest."""
    words = [_words(guess.keys) for guess in guesses]
    lengths = [1] * len(words)
    for _ in range(max(map(len, words))):
        tails = [
            "_".join(own[-length:]).lower() for own, length in zip(words, lengths, strict=True)
        ]
        counts = Counter(tails)
        lengths = [n + (counts[tail] > 1) for n, tail in zip(lengths, tails, strict=True)]
    names = Names([RESERVED_FAULT])
    return [names.derive(tail) for tail in tails]


def _words(keys: dict[str, Any]) -> list[str]:
    context = [keys.get("measurement"), *map(str, keys.get("match", {}).values())]
    parts = [*keys["topic"].split("/"), *context, keys.get("field")]
    return [word for part in parts if (word := _PLAIN_ENDING.sub("", part or ""))] or ["signal"]
