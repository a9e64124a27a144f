"""Belief that nothing known fits, from single steps that do not."""

import numpy as np

from benchwatch_bn.arrays import Flags, Floats

_CALM, _ALARMED = -6.0, 4.0  # the bounds of the log-odds, which a step moves by up to 1


class Strangeness:
    """High once steps have been strange for a while: a known fault is too, as it sets in."""

    def __init__(self) -> None:
        self._log_odds = _CALM

    def follow(self, strange: Floats, starts: Flags) -> Floats:
        log_odds = []
        for chance, is_start in zip(strange.tolist(), starts.tolist(), strict=True):
            before = _CALM if is_start else self._log_odds
            self._log_odds = min(max(before + 2 * chance - 1, _CALM), _ALARMED)
            log_odds.append(self._log_odds)
        return np.asarray(1 / (1 + np.exp(-np.array(log_odds))))
